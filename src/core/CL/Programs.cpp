#include "src/core/CL/Programs.h"

#include "src/core/CL/BinaryCache.h"
#include "src/core/CL/Devices.h"

namespace normkit::opencl
{
namespace
{
size_t first_max_work_item_size(cl_device_id device)
{
    std::vector<size_t> sizes(QUERIED(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
    CHECKED(clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizes.size() * sizeof(size_t), sizes.data(),
            nullptr);
    return sizes.at(0);
}
} // namespace

DeviceFacts::DeviceFacts(cl_device_id device)
    : name(QUERIED(std::string, clGetDeviceInfo, device, CL_DEVICE_NAME)),
      vendor(QUERIED(std::string, clGetDeviceInfo, device, CL_DEVICE_VENDOR)),
      is_cpu((QUERIED(cl_device_type, clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0),
      shares_host_memory(QUERIED(cl_bool, clGetDeviceInfo, device, CL_DEVICE_HOST_UNIFIED_MEMORY) != CL_FALSE),
      compute_units(QUERIED(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS)),
      max_work_group(first_max_work_item_size(device)),
      base_alignment(QUERIED(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8),
      local_memory(QUERIED(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE)),
      max_allocation(QUERIED(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
      address_bytes(QUERIED(cl_uint, clGetDeviceInfo, device, CL_DEVICE_ADDRESS_BITS) / 8),
      max_argument_bytes(QUERIED(size_t, clGetDeviceInfo, device, CL_DEVICE_MAX_PARAMETER_SIZE))
{
    const bool is_full = QUERIED(std::string, clGetDeviceInfo, device, CL_DEVICE_PROFILE) == "FULL_PROFILE";
    has_64_bits = address_bytes == 8 && (is_full || has_extension(device, "cles_khr_int64"));
    constexpr cl_device_fp_config ieee = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    has_ieee_floats =
        is_full || (QUERIED(cl_device_fp_config, clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG) & ieee) == ieee;

    auto *platform = QUERIED(cl_platform_id, clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    is_mesa = QUERIED(std::string, clGetPlatformInfo, platform, CL_PLATFORM_NAME) == "rusticl";
    may_flush_f16 = !is_full && !is_mesa; // Mesa tells its compilers to keep them.
    versions = QUERIED(std::string, clGetPlatformInfo, platform, CL_PLATFORM_VERSION) + "\n" +
               QUERIED(std::string, clGetDeviceInfo, device, CL_DEVICE_VERSION) + "\n" +
               QUERIED(std::string, clGetDeviceInfo, device, CL_DRIVER_VERSION);
}

Programs::Programs(cl_context context, cl_device_id device)
    : _context(retained(context)), _device(retained(device)), _facts(device)
{
}

Owned<cl_program> Programs::get(const ProgramSource &source)
{
    const std::string key = source.key();
    std::shared_ptr<Slot> slot;
    {
        const std::lock_guard lock(_mutex);
        std::shared_ptr<Slot> &entry = _slots[key];
        slot = entry = entry != nullptr ? entry : std::make_shared<Slot>();
    }
    const std::lock_guard lock(slot->mutex);
    if (slot->program == nullptr)
    {
        slot->program = load_or_build(source, key + _facts.name + "\n" + _facts.versions);
    }
    return retained(slot->program.get());
}

void Programs::clear()
{
    const std::lock_guard lock(_mutex);
    _slots.clear();
}

Owned<cl_program> Programs::load_or_build(const ProgramSource &source, const std::string &key) const
{
    const std::string folder = cache_folder();
    std::optional<std::string> binary = _keeps_binaries ? recall_binary(key) : std::nullopt;
    binary = binary || folder.empty() ? binary : load_binary(folder, key);
    if (Owned<cl_program> program = binary ? from_binary(*binary, source.options()) : nullptr)
    {
        return program;
    }
    const CompilerUse compiler;
    Owned<cl_program> program = from_source(source);
    const std::string built = _keeps_binaries || !folder.empty() ? binary_of(program.get()) : "";
    if (!built.empty() && _keeps_binaries)
    {
        remember_binary(key, built);
    }
    if (!built.empty() && !folder.empty())
    {
        store_binary(folder, key, built);
    }
    return program;
}

/// Null if the driver does not take it.
Owned<cl_program> Programs::from_binary(const std::string &binary, const std::string &options) const
{
    const size_t size = binary.size();
    const auto *bytes = reinterpret_cast<const unsigned char *>(binary.data());
    cl_device_id id = device();
    Owned<cl_program> program(api::clCreateProgramWithBinary(context(), 1, &id, &size, &bytes, nullptr, nullptr));
    if (program == nullptr ||
        api::clBuildProgram(program.get(), 1, &id, options.c_str(), nullptr, nullptr) != CL_SUCCESS)
    {
        return {};
    }
    return program;
}

Owned<cl_program> Programs::from_source(const ProgramSource &source) const
{
    const std::string text = source.text();
    const char *characters = text.c_str();
    cl_device_id id = device();
    Owned<cl_program> program(CREATED(clCreateProgramWithSource, context(), 1, &characters, nullptr));
    const cl_int code = api::clBuildProgram(program.get(), 1, &id, source.options().c_str(), nullptr, nullptr);
    if (code != CL_SUCCESS)
    {
        const auto log = QUERIED(std::string, clGetProgramBuildInfo, program.get(), device(), CL_PROGRAM_BUILD_LOG);
        fail_call("clBuildProgram", code, " on " + _facts.name + ". Its log:\n" + log);
    }
    return program;
}

/// Empty if the driver does not give one.
std::string Programs::binary_of(cl_program program) const
{
    try
    {
        // A program lists all the devices of its context, whichever it was built for.
        const size_t count = QUERIED(cl_uint, clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
        std::vector<cl_device_id> devices(count);
        std::vector<size_t> sizes(count);
        CHECKED(clGetProgramInfo, program, CL_PROGRAM_DEVICES, count * sizeof(void *), devices.data(), nullptr);
        CHECKED(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, count * sizeof(size_t), sizes.data(), nullptr);
        std::string binary;
        std::vector<char *> targets(count);
        for (size_t index = 0; index < count; ++index)
        {
            if (devices[index] == device())
            {
                binary.resize(sizes[index]);
                targets[index] = binary.data();
            }
        }
        CHECKED(clGetProgramInfo, program, CL_PROGRAM_BINARIES, count * sizeof(char *), targets.data(), nullptr);
        return binary;
    }
    catch (const DriverError &)
    {
        return {};
    }
}
} // namespace normkit::opencl
