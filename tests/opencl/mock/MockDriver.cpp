// An OpenCL library that keeps count and computes nothing. Its first platform has a CPU, its second an OpenCL 1.1 GPU,
// and its third a GPU of OpenCL 1.2. The build makes two flawed libraries from it too.

#include "tests/opencl/mock/Objects.h"

namespace
{
struct Device
{
    const char *platform;
    const char *name;
    const char *version;
    cl_device_type type;
};
Device devices[] = {{"First", "Slow CPU", "OpenCL 3.0 mock", CL_DEVICE_TYPE_CPU},
                    {"Second", "Old GPU", "OpenCL 1.1 mock", CL_DEVICE_TYPE_GPU},
                    {"Third", nullptr, "OpenCL 1.2 mock", CL_DEVICE_TYPE_GPU}};
constexpr std::string_view binary = "a mock binary";

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#define COUNTED(Kind, Handle)                                                                                          \
    cl_int clRetain##Kind(Handle handle)                                                                               \
    {                                                                                                                  \
        return retain(__func__, handle);                                                                               \
    }                                                                                                                  \
    cl_int clRelease##Kind(Handle handle)                                                                              \
    {                                                                                                                  \
        return release(__func__, handle);                                                                              \
    }

COUNTED(Context, cl_context)
COUNTED(CommandQueue, cl_command_queue)
COUNTED(MemObject, cl_mem)
COUNTED(Program, cl_program)
COUNTED(Kernel, cl_kernel)
COUNTED(Event, cl_event)

cl_int clRetainDevice(cl_device_id)
{
    return enter(__func__);
}
cl_int clReleaseDevice(cl_device_id)
{
    abort_if_forked();
    state.releases.insert(__func__);
    return CL_SUCCESS;
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
#ifdef WITHOUT_PLATFORMS
    constexpr cl_uint total = 0;
#else
    constexpr cl_uint total = std::size(devices);
#endif
    for (cl_uint index = 0; index < std::min(room, total); ++index)
    {
        platforms[index] = reinterpret_cast<cl_platform_id>(&devices[index]);
    }
    *(count != nullptr ? count : &room) = total;
    return enter(__func__);
}

cl_int clGetPlatformInfo(cl_platform_id platform, QUESTION)
{
    const Device &device = *reinterpret_cast<Device *>(platform);
    ANSWER({CL_PLATFORM_NAME, device.platform}, {CL_PLATFORM_VERSION, device.version});
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type, cl_uint room, cl_device_id *ids, cl_uint *count)
{
    if (room > 0)
    {
        *ids = reinterpret_cast<cl_device_id>(platform);
    }
    *(count != nullptr ? count : &room) = 1;
    return enter(__func__);
}

cl_int clGetDeviceInfo(cl_device_id id, QUESTION)
{
    const Device &device = *reinterpret_cast<Device *>(id);
    const bool is_last = &device == &devices[2];
    ANSWER({CL_DEVICE_NAME, is_last ? state.name.c_str() : device.name}, {CL_DEVICE_VENDOR, "ARM"},
           {CL_DEVICE_VERSION, is_last ? state.version.c_str() : device.version},
           {CL_DEVICE_EXTENSIONS, state.extensions.c_str()}, {CL_DEVICE_PAGE_SIZE_QCOM, MockState::page_size},
           {CL_DEVICE_EXT_MEM_PADDING_IN_BYTES_QCOM, state.qualcomm_padding},
           {CL_DRIVER_VERSION, state.driver_version.c_str()}, {CL_DEVICE_TYPE, device.type}, {CL_DEVICE_PLATFORM, id},
           {CL_DEVICE_AVAILABLE, cl_bool{1}}, {CL_DEVICE_COMPILER_AVAILABLE, cl_bool{1}},
           {CL_DEVICE_ENDIAN_LITTLE, cl_bool{state.is_little_endian}},
           {CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool{state.shares_host_memory}},
           {CL_DEVICE_MAX_COMPUTE_UNITS, state.compute_units}, {CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, cl_uint{1}},
           {CL_DEVICE_MAX_WORK_ITEM_SIZES, state.max_work_items}, {CL_DEVICE_MEM_BASE_ADDR_ALIGN, cl_uint{1024}},
           {CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong{state.local_memory}}, {CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong{32 << 20}},
           {CL_DEVICE_PROFILE, state.profile.c_str()}, {CL_DEVICE_ADDRESS_BITS, state.address_bits},
           {CL_DEVICE_MAX_PARAMETER_SIZE, state.max_parameter_size},
           {CL_DEVICE_SINGLE_FP_CONFIG, cl_device_fp_config{state.float_features}});
}

cl_context clCreateContext(const cl_context_properties *, cl_uint, const cl_device_id *device,
                           void (*)(const char *, const void *, size_t, void *), void *, cl_int *error)
{
    return make<cl_context>(__func__, error, {1, nullptr, *device, 0, {}});
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int *error)
{
    return make<cl_command_queue>(__func__, error, {1, context, device, properties, {}});
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, QUESTION)
{
    ANSWER({CL_QUEUE_CONTEXT, object(queue).context}, {CL_QUEUE_DEVICE, object(queue).device},
           {CL_QUEUE_PROPERTIES, object(queue).number});
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint, const char **text, const size_t *, cl_int *error)
{
    state.sources.emplace_back(*text);
    return make<cl_program>(__func__, error, {1, context, object(context).device, 0, {}});
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint, const cl_device_id *, const size_t *size,
                                     const unsigned char **bytes, cl_int *, cl_int *error)
{
    const bool is_intact = binary == std::string_view(reinterpret_cast<const char *>(*bytes), *size);
    return is_intact ? make<cl_program>(__func__, error, {1, context, object(context).device, 1, {}}) : nullptr;
}

cl_int clBuildProgram(cl_program program, cl_uint, const cl_device_id *, const char *, void (*)(cl_program, void *),
                      void *)
{
    const bool fails = object(program).number != 0 ? state.refuses_binaries : !state.build_log.empty();
    return fails ? CL_BUILD_PROGRAM_FAILURE : enter(__func__);
}

cl_int clGetProgramBuildInfo(cl_program, cl_device_id, QUESTION)
{
    ANSWER({CL_PROGRAM_BUILD_LOG, state.build_log.c_str()});
}

cl_int clGetProgramInfo(cl_program program, QUESTION)
{
    if (name == CL_PROGRAM_BINARIES)
    {
        binary.copy(*static_cast<char **>(value), binary.size());
        return enter(__func__);
    }
    ANSWER({CL_PROGRAM_NUM_DEVICES, cl_uint{1}}, {CL_PROGRAM_DEVICES, object(program).device},
           {CL_PROGRAM_BINARY_SIZES, binary.size()});
}

cl_kernel clCreateKernel(cl_program, const char *, cl_int *error)
{
    return make<cl_kernel>(__func__, error, {});
}

cl_int clGetKernelWorkGroupInfo(cl_kernel, cl_device_id, QUESTION)
{
    ANSWER({CL_KERNEL_WORK_GROUP_SIZE, state.kernel_work_items}, {CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{0}},
           {CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, size_t{8}});
}

#ifndef WITHOUT_SYMBOLS
cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    void *buffer = nullptr;
    if (size == sizeof(buffer) && value != nullptr)
    {
        std::memcpy(&buffer, value, size);
    }
    const cl_int code = enter(__func__);
    object(kernel).arguments[index] = code == CL_SUCCESS && buffers.count(buffer) != 0 ? buffer : nullptr;
    object(kernel).local_sizes[index] = value == nullptr ? size : 0;
    return code;
}
#endif

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint, const size_t *,
                              const size_t *work_items, const size_t *work_group, cl_uint, const cl_event *,
                              cl_event *event)
{
    state.largest_work_group = std::max(state.largest_work_group, *work_group);
    state.work_groups.insert(*work_group);
    if (*work_group > state.kernel_work_items || *work_items % *work_group != 0)
    {
        return CL_INVALID_WORK_GROUP_SIZE;
    }
    size_t local_memory = sizeof(cl_uint); // A kernel that measures declares that much itself.
    for (const auto &[index, size] : object(kernel).local_sizes)
    {
        local_memory += size;
    }
    if (local_memory > state.local_memory)
    {
        return violation("a launch needs more local memory than the device has", CL_OUT_OF_RESOURCES);
    }
    for (const auto &[index, buffer] : object(kernel).arguments)
    {
        if (buffer == nullptr)
        {
            continue;
        }
        if (buffers.count(buffer) == 0 || object(buffer).context != object(queue).context ||
            object(buffer).memory.num_maps != 0)
        {
            return violation("a kernel's buffer was released, foreign or mapped", CL_INVALID_KERNEL_ARGS);
        }
        state.launched_buffers[queue].insert(buffer);
    }
    const cl_int code = enter(__func__);
    if (event != nullptr && code == CL_SUCCESS)
    {
        *event = make<cl_event>(nullptr, nullptr,
                                {1, nullptr, nullptr, *work_group == state.fastest_work_group ? 500U : 1000U, {}});
    }
    return code;
}

cl_int clGetEventProfilingInfo(cl_event event, QUESTION)
{
    ANSWER({CL_PROFILING_COMMAND_START, cl_ulong{0}}, {CL_PROFILING_COMMAND_END, object(event).number});
}

cl_int clFlush(cl_command_queue)
{
    return enter(__func__);
}
cl_int clFinish(cl_command_queue)
{
    return enter(__func__);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

extern "C" MockState *mock_state()
{
    return &state;
}
