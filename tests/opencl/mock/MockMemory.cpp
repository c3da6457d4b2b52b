// The mock driver's buffers. Imports are held to cl_arm_import_memory (revision 5, on a system without coherent
// caches), cl_qcom_ext_host_ptr and cl_qcom_ion_host_ptr. Any file stands for a dma-buf.

#include "tests/opencl/mock/Objects.h"

#include <algorithm>
#include <utility>

#include <sys/mman.h>
#include <sys/stat.h>

namespace
{
constexpr cl_uint qualcomm_dma_buf = 0x411D;
constexpr cl_uint qualcomm_hardware_buffer = 0x4119;
constexpr cl_mem_flags access_flags = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;

bool offers(const std::string &extension)
{
    return (" " + state.extensions + " ").find(" " + extension + " ") != std::string::npos;
}

std::nullptr_t fail(cl_int *error, cl_int code)
{
    *error = code;
    return nullptr;
}

cl_mem make_buffer(const char *call, cl_int *error, void *context, size_t size, const Memory &memory)
{
    auto *buffer = make<cl_mem>(call, error, {1, context, nullptr, size, {}, memory});
    if (buffer != nullptr)
    {
        buffers.insert(buffer);
        ++state.live_buffers;
    }
    return buffer;
}

char *bytes_of(void *buffer)
{
    Object &own = object(buffer);
    if (own.memory.parent != nullptr)
    {
        return bytes_of(own.memory.parent) + own.memory.offset;
    }
    own.bytes.resize(own.number);
    return own.memory.host != nullptr ? own.memory.host : own.bytes.data();
}

/// Starts a command that gives the host some bytes of a buffer.
cl_int enter_with(const char *call, cl_mem buffer, size_t offset, size_t size)
{
    const Memory &memory = object(buffer).memory;
    if (memory.is_arm_import || ((memory.flags & CL_MEM_EXT_HOST_PTR_QCOM) != 0 && memory.host == nullptr))
    {
        return violation("an import was mapped, read, written, filled or divided", CL_INVALID_OPERATION);
    }
    return offset + size > object(buffer).number ? violation("past a buffer's end", CL_INVALID_VALUE) : enter(call);
}

size_t size_of_file(int descriptor)
{
    struct stat status = {};
    return fstat(descriptor, &status) == 0 ? status.st_size : 0;
}

uintptr_t page_of(const char *address)
{
    return reinterpret_cast<uintptr_t>(address) / MockState::page_size;
}

/// Whether the host's pages are mapped, and none is another import's.
bool can_import(char *start, size_t size)
{
    char *first = start - reinterpret_cast<uintptr_t>(start) % sysconf(_SC_PAGESIZE);
    return msync(first, start + size - first, MS_ASYNC) == 0 &&
           std::none_of(buffers.begin(), buffers.end(),
                        [&](void *buffer)
                        {
                            const Object &other = object(buffer);
                            return other.memory.is_arm_import && other.memory.host != nullptr &&
                                   page_of(start) <= page_of(other.memory.host + other.number - 1) &&
                                   page_of(other.memory.host) <= page_of(start + size - 1);
                        });
}

cl_mem import_memory(cl_context context, cl_mem_flags flags, const cl_import_properties_arm *properties, void *memory,
                     size_t size, cl_int *error)
{
    auto &import = state.last_import = {};
    import.type = CL_IMPORT_TYPE_HOST_ARM;
    import.is_consistent_with_host = !state.knows_consistency_property;
    for (; properties != nullptr && properties[0] != 0; properties += 2)
    {
        if (properties[0] == CL_IMPORT_TYPE_ARM)
        {
            import.type = properties[1];
        }
        else if (properties[0] == CL_IMPORT_DMA_BUF_DATA_CONSISTENCY_WITH_HOST_ARM && state.knows_consistency_property)
        {
            import.is_consistent_with_host = properties[1] == CL_TRUE;
        }
        else
        {
            return fail(error, CL_INVALID_PROPERTY);
        }
    }
    const std::map<cl_uint, const char *> extensions = {
        {CL_IMPORT_TYPE_HOST_ARM, "cl_arm_import_memory_host"},
        {CL_IMPORT_TYPE_DMA_BUF_ARM, "cl_arm_import_memory_dma_buf"},
        {CL_IMPORT_TYPE_ANDROID_HARDWARE_BUFFER_ARM, "cl_arm_import_memory_android_hardware_buffer"}};
    if (extensions.count(import.type) == 0 || !offers(extensions.at(import.type)))
    {
        return fail(error, violation("a type of import that is not offered", CL_INVALID_PROPERTY));
    }
    if (memory == nullptr || (flags & ~access_flags) != 0)
    {
        return fail(error, violation("an import's memory is null, or its flags are wrong", CL_INVALID_VALUE));
    }

    Memory made{flags, nullptr, nullptr, 0, true};
    import.pointer = memory;
    if (import.type == CL_IMPORT_TYPE_HOST_ARM)
    {
        made.host = static_cast<char *>(memory);
        if (reinterpret_cast<uintptr_t>(memory) % 64 != 0)
        {
            return fail(error, violation("host memory is not aligned to a cache line", CL_INVALID_VALUE));
        }
        if (!can_import(made.host, size))
        {
            return fail(error, CL_INVALID_OPERATION);
        }
    }
    else if (import.type == CL_IMPORT_TYPE_DMA_BUF_ARM)
    {
        import.descriptor = *static_cast<int *>(memory);
        if (size > size_of_file(import.descriptor))
        {
            return fail(error, violation("past a dma-buf's end", CL_INVALID_BUFFER_SIZE));
        }
    }
    else if (std::exchange(size, state.hardware_buffer_size) != CL_IMPORT_MEMORY_WHOLE_ALLOCATION_ARM)
    {
        return fail(error, violation("a part of a hardware buffer", CL_INVALID_BUFFER_SIZE));
    }
    return static_cast<cl_mem>(import.buffer = make_buffer("clImportMemoryARM", error, context, size, made));
}

/// Null, or the rule that is broken.
const char *read_qualcomm_import(const void *given, size_t size, Memory &memory)
{
    const auto &head = *static_cast<const cl_mem_ext_host_ptr *>(given);
    const std::map<cl_uint, const char *> extensions = {
        {CL_MEM_ION_HOST_PTR_QCOM, "cl_qcom_ion_host_ptr"},
        {qualcomm_dma_buf, "cl_qcom_dmabuf_host_ptr"},
        {qualcomm_hardware_buffer, "cl_qcom_android_ahardwarebuffer_host_ptr"}};
    if ((memory.flags & CL_MEM_USE_HOST_PTR) == 0 || extensions.count(head.allocation_type) == 0 ||
        !offers(extensions.at(head.allocation_type)))
    {
        return "an external allocation without CL_MEM_USE_HOST_PTR, or of a type that is not offered";
    }
    if (head.host_cache_policy != CL_MEM_HOST_UNCACHED_QCOM && head.host_cache_policy != CL_MEM_HOST_WRITEBACK_QCOM)
    {
        return "a cache policy that ION does not have";
    }
    state.last_import = {head.allocation_type, head.host_cache_policy};
    memory.host = nullptr;
    if (head.allocation_type == qualcomm_hardware_buffer)
    {
        state.last_import.pointer = static_cast<const cl_mem_android_native_buffer_host_ptr *>(given)->anb_ptr;
        return size > state.hardware_buffer_size ? "past a hardware buffer's end" : nullptr;
    }
    const auto &ion = *static_cast<const cl_mem_ion_host_ptr *>(given);
    state.last_import.descriptor = ion.ion_filedesc;
    state.last_import.pointer = memory.host = static_cast<char *>(ion.ion_hostptr);
    return reinterpret_cast<uintptr_t>(memory.host) % MockState::page_size != 0 ? "not aligned to the device's page"
           : size + state.qualcomm_padding > size_of_file(ion.ion_filedesc)     ? "without the device's padding"
                                                                                : nullptr;
}
} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *clGetExtensionFunctionAddressForPlatform(cl_platform_id, const char *name)
{
    const bool is_offered = std::strcmp(name, "clImportMemoryARM") == 0 && offers("cl_arm_import_memory");
    return is_offered ? reinterpret_cast<void *>(import_memory) : nullptr;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    state.last_buffer_flags = flags;
    Memory memory{flags, (flags & CL_MEM_USE_HOST_PTR) != 0 ? static_cast<char *>(host) : nullptr};
    if ((flags & CL_MEM_EXT_HOST_PTR_QCOM) == 0)
    {
        return make_buffer(__func__, error, context, size, memory);
    }
    if (const char *rule = read_qualcomm_import(host, size, memory))
    {
        return fail(error, violation(rule, CL_INVALID_VALUE));
    }
    return static_cast<cl_mem>(state.last_import.buffer = make_buffer(__func__, error, context, size, memory));
}

cl_mem clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type, const void *info, cl_int *error)
{
    const auto &region = *static_cast<const cl_buffer_region *>(info);
    if (const cl_int code = enter_with(__func__, parent, region.origin, region.size))
    {
        return fail(error, code);
    }
    ++object(parent).references;
    return make_buffer(nullptr, error, object(parent).context, region.size,
                       {flags != 0 ? flags : object(parent).memory.flags, nullptr, parent, region.origin});
}

cl_int clGetMemObjectInfo(cl_mem buffer, QUESTION)
{
    const Memory &memory = object(buffer).memory;
    ANSWER({CL_MEM_CONTEXT, object(buffer).context}, {CL_MEM_SIZE, static_cast<size_t>(object(buffer).number)},
           {CL_MEM_TYPE, cl_mem_object_type{CL_MEM_OBJECT_BUFFER}}, {CL_MEM_FLAGS, memory.flags},
           {CL_MEM_ASSOCIATED_MEMOBJECT, memory.parent}, {CL_MEM_OFFSET, memory.offset},
           {CL_MEM_HOST_PTR, static_cast<void *>(memory.is_arm_import ? nullptr : memory.host)});
}

void *clEnqueueMapBuffer(cl_command_queue, cl_mem buffer, cl_bool, cl_map_flags, size_t offset, size_t size, WAIT_LIST,
                         cl_int *error)
{
    *error = enter_with(__func__, buffer, offset, size);
    object(buffer).memory.num_maps += *error == CL_SUCCESS ? 1 : 0;
    return *error == CL_SUCCESS ? bytes_of(buffer) + offset : nullptr;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue, cl_mem buffer, void *, WAIT_LIST)
{
    const cl_int code = enter_with(__func__, buffer, 0, 0);
    // A failure that a test asked for is no fault of the client's, which cannot do better than try again.
    int &num_maps = object(buffer).memory.num_maps;
    num_maps -= num_maps != 0 ? 1 : 0;
    return code;
}

cl_int clEnqueueReadBuffer(cl_command_queue, cl_mem buffer, cl_bool, size_t offset, size_t size, void *host, WAIT_LIST)
{
    const cl_int code = enter_with(__func__, buffer, offset, size);
    std::memcpy(host, bytes_of(buffer) + offset, code == CL_SUCCESS ? size : 0);
    return code;
}

cl_int clEnqueueWriteBuffer(cl_command_queue, cl_mem buffer, cl_bool, size_t offset, size_t size, const void *host,
                            WAIT_LIST)
{
    const cl_int code = enter_with(__func__, buffer, offset, size);
    std::memcpy(bytes_of(buffer) + offset, host, code == CL_SUCCESS ? size : 0);
    return code;
}

cl_int clEnqueueFillBuffer(cl_command_queue, cl_mem buffer, const void *, size_t, size_t offset, size_t size, WAIT_LIST)
{
    return enter_with(__func__, buffer, offset, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
