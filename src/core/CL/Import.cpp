// This follows cl_arm_import_memory (revision 5), cl_qcom_ext_host_ptr (5) and cl_qcom_ion_host_ptr (7). Arm's later
// tokens are those of Khronos's cl_ext.h.

#include "src/core/CL/Import.h"

#include "src/core/CL/Devices.h"
#include "src/core/CL/Kernel.h"
#include "src/core/CL/Queues.h"

#include <CL/cl_ext.h>

#include <cerrno>
#include <unistd.h>

namespace normkit::opencl
{
namespace
{
using Kind = ExternalMemory::Kind;

/// Mali needs this where its caches are not coherent with the CPU's, which no query tells. It is asked for on every
/// device, so that an app that works on one works on those.
constexpr size_t cache_line = 64;

// Two relatives of the ION extension that Khronos has no text or tokens for. The values are those in open-source
// clients of Qualcomm's driver, which give a dma-buf in ION's struct and a hardware buffer in a native buffer's.
constexpr cl_uint qualcomm_dma_buf = 0x411D;
constexpr cl_uint qualcomm_hardware_buffer = 0x4119;

/// The bytes of a dma-buf, or `SIZE_MAX` on a kernel that does not say.
size_t size_of_dma_buf(int descriptor)
{
    const off_t end = lseek(descriptor, 0, SEEK_END);
    if (end < 0 && errno == EBADF)
    {
        fail("import_memory: the descriptor is %d; it must be an open dma-buf", descriptor);
    }
    lseek(descriptor, 0, SEEK_SET);
    return end < 0 ? SIZE_MAX : static_cast<size_t>(end);
}

void check_memory(const ExternalMemory &memory, size_t alignment)
{
    if (memory.kind < Kind::Host || memory.kind > Kind::HardwareBuffer)
    {
        fail("import_memory: the kind is %d; it must be host memory, a dma-buf or a hardware buffer",
             static_cast<int>(memory.kind));
    }
    if (memory.size == 0 || memory.size > PTRDIFF_MAX)
    {
        fail("import_memory: the size is %zu; it must be that of the memory, in bytes", memory.size);
    }
    if (memory.kind != Kind::DmaBuf && memory.pointer == nullptr)
    {
        fail("import_memory: the pointer is null");
    }
    if (memory.kind == Kind::Host && reinterpret_cast<uintptr_t>(memory.pointer) % alignment != 0)
    {
        fail("import_memory: the pointer is %p; it must be aligned to %zu bytes", memory.pointer, alignment);
    }
    if (const size_t size = memory.kind == Kind::DmaBuf ? size_of_dma_buf(memory.descriptor) : SIZE_MAX;
        size < memory.size)
    {
        fail("import_memory: the size is %zu; the dma-buf has %zu bytes", memory.size, size);
    }
}

cl_mem_flags access_of(const ExternalMemory &memory)
{
    return memory.is_read_only ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
}

/// Null if the device lacks the extension.
cl_mem import_on_arm(const QueuePlace &place, const ExternalMemory &memory)
{
    constexpr std::pair<const char *, cl_import_properties_arm> types[] = {
        {"cl_arm_import_memory_host", CL_IMPORT_TYPE_HOST_ARM},
        {"cl_arm_import_memory_dma_buf", CL_IMPORT_TYPE_DMA_BUF_ARM},
        {"cl_arm_import_memory_android_hardware_buffer", CL_IMPORT_TYPE_ANDROID_HARDWARE_BUFFER_ARM}};
    const auto &[extension, kind_type] = types[static_cast<size_t>(memory.kind)];
    const auto type = kind_type; // A lambda cannot capture a binding before C++20.
    if (!has_extension(place.device, extension))
    {
        return nullptr;
    }
    constexpr const char *name = "clImportMemoryARM";
    auto *platform = QUERIED(cl_platform_id, clGetDeviceInfo, place.device, CL_DEVICE_PLATFORM);
    void *function = api::clGetExtensionFunctionAddressForPlatform(platform, name);
    function = function != nullptr ? function : driver().find(name);
    if (function == nullptr)
    {
        return nullptr;
    }

    int descriptor = memory.descriptor;
    const auto import = [&](bool asks_for_consistency, cl_int &code)
    {
        const cl_import_properties_arm properties[] = {
            CL_IMPORT_TYPE_ARM, type, asks_for_consistency ? CL_IMPORT_DMA_BUF_DATA_CONSISTENCY_WITH_HOST_ARM : 0,
            CL_TRUE, 0};
        const CancellationDeferred deferred;
        return reinterpret_cast<decltype(&clImportMemoryARM)>(function)(
            place.context, access_of(memory), properties, memory.kind == Kind::DmaBuf ? &descriptor : memory.pointer,
            memory.kind == Kind::HardwareBuffer ? CL_IMPORT_MEMORY_WHOLE_ALLOCATION_ARM : memory.size, &code);
    };
    // Drivers that know this property keep a dma-buf consistent with the host's caches on request. Earlier ones refuse
    // it, and always do so.
    const bool host_uses_dma_buf = memory.kind == Kind::DmaBuf && memory.pointer != nullptr;
    cl_int code = CL_SUCCESS;
    cl_mem buffer = import(host_uses_dma_buf, code);
    if (host_uses_dma_buf && (code == CL_INVALID_PROPERTY || code == CL_INVALID_VALUE))
    {
        buffer = import(false, code);
    }
    if (code != CL_SUCCESS)
    {
        const bool may_share_page = memory.kind == Kind::Host && code != CL_OUT_OF_HOST_MEMORY;
        fail_call(name, code,
                  may_share_page ? ". The memory must be mapped, and share no page with another import" : "");
    }
    return buffer;
}

/// Null if the device lacks the extensions.
cl_mem import_on_qualcomm(const QueuePlace &place, const ExternalMemory &memory)
{
    const auto has = [&](const char *extension) { return has_extension(place.device, extension); };
    const cl_uint type = memory.kind == Kind::DmaBuf ? (has("cl_qcom_dmabuf_host_ptr") ? qualcomm_dma_buf
                                                        : has("cl_qcom_ion_host_ptr")  ? CL_MEM_ION_HOST_PTR_QCOM
                                                                                       : 0)
                         : memory.kind == Kind::HardwareBuffer && has("cl_qcom_android_ahardwarebuffer_host_ptr")
                             ? qualcomm_hardware_buffer
                             : 0;
    if (type == 0)
    {
        return nullptr;
    }
    const cl_mem_ext_host_ptr head{type, memory.is_uncached ? cl_uint{CL_MEM_HOST_UNCACHED_QCOM}
                                                            : cl_uint{CL_MEM_HOST_WRITEBACK_QCOM}};
    const cl_mem_flags flags = access_of(memory) | CL_MEM_USE_HOST_PTR | CL_MEM_EXT_HOST_PTR_QCOM;
    if (memory.kind == Kind::HardwareBuffer)
    {
        cl_mem_android_native_buffer_host_ptr hardware_buffer{head, memory.pointer};
        return CREATED(clCreateBuffer, place.context, flags, memory.size, &hardware_buffer);
    }

    const auto page = QUERIED(size_t, clGetDeviceInfo, place.device, CL_DEVICE_PAGE_SIZE_QCOM);
    if (page != 0 && reinterpret_cast<uintptr_t>(memory.pointer) % page != 0)
    {
        fail("import_memory: the dma-buf is mapped at %p; the device needs it aligned to %zu bytes", memory.pointer,
             page);
    }
    const auto padding = QUERIED(size_t, clGetDeviceInfo, place.device, CL_DEVICE_EXT_MEM_PADDING_IN_BYTES_QCOM);
    if (const size_t size = size_of_dma_buf(memory.descriptor); size - memory.size < padding)
    {
        fail("import_memory: the dma-buf has %zu bytes; the device needs %zu to follow the %zu that are imported", size,
             padding, memory.size);
    }
    cl_mem_ion_host_ptr dma_buf{head, memory.descriptor, memory.pointer};
    return CREATED(clCreateBuffer, place.context, flags, memory.size, &dma_buf);
}
} // namespace

Import::Import(cl_command_queue queue, const ExternalMemory &memory) : Import(queue, memory, cache_line) {}

std::unique_ptr<Import> Import::borrow(const Programs &programs, cl_command_queue queue, void *address, size_t size,
                                       bool is_read_only)
{
    // GPUs' drivers may copy what CL_MEM_USE_HOST_PTR gives them, as Mali's does. A CPU's kernels need only their
    // vectors aligned. A GPU must not write a cache line in which the app has something else.
    const bool is_arm = has_extension(programs.device(), "cl_arm_import_memory_host");
    const size_t alignment = is_arm ? cache_line : sizeof(cl_uint4);
    const uintptr_t edges = reinterpret_cast<uintptr_t>(address) | (is_arm && !is_read_only ? size : 0);
    if (!(is_arm || programs.facts().is_cpu) || edges % alignment != 0)
    {
        return nullptr;
    }
    try
    {
        return std::unique_ptr<Import>(
            new Import(queue, {Kind::Host, address, size, -1, is_read_only, false}, alignment));
    }
    catch (const DriverError &) // Such as for a page that another import has.
    {
        return nullptr;
    }
}

Import::Import(cl_command_queue queue, const ExternalMemory &memory, size_t alignment)
    : _size(memory.size), _address(memory.kind != Kind::HardwareBuffer ? memory.pointer : nullptr)
{
    check_memory(memory, alignment);
    const QueuePlace place = place_of(queue);
    _queue = retained(queue);
    _buffer.reset(import_on_arm(place, memory));
    if (_buffer == nullptr)
    {
        _is_mapped_by_driver = _address != nullptr;
        _buffer.reset(memory.kind == Kind::Host ? CREATED(clCreateBuffer, place.context,
                                                          access_of(memory) | CL_MEM_USE_HOST_PTR, _size, _address)
                                                : import_on_qualcomm(place, memory));
    }
    if (_buffer == nullptr)
    {
        throw DriverError(CL_INVALID_OPERATION,
                          QUERIED(std::string, clGetDeviceInfo, place.device, CL_DEVICE_NAME) + " cannot import " +
                              (memory.kind == Kind::DmaBuf
                                   ? "a dma-buf: that needs cl_arm_import_memory_dma_buf, cl_qcom_dmabuf_host_ptr or "
                                     "cl_qcom_ion_host_ptr"
                                   : "a hardware buffer: that needs cl_arm_import_memory_android_hardware_buffer or "
                                     "cl_qcom_android_ahardwarebuffer_host_ptr"));
    }
    if (const auto size = QUERIED(size_t, clGetMemObjectInfo, buffer(), CL_MEM_SIZE); size < _size)
    {
        fail("import_memory: the size is %zu; the hardware buffer has %zu bytes", _size, size);
    }
    forget_buffers();
}

Import::~Import()
{
    if (_is_mapped && _is_mapped_by_driver)
    {
        api::clEnqueueUnmapMemObject(queue(), buffer(), _address, 0, nullptr, nullptr);
    }
    api::clFinish(queue());
}

void *Import::map(cl_command_queue queue, bool blocking)
{
    if (_is_mapped_by_driver && !_is_mapped)
    {
        _address = CREATED(clEnqueueMapBuffer, queue, buffer(), blocking ? CL_TRUE : CL_FALSE,
                           CL_MAP_READ | CL_MAP_WRITE, 0, _size, 0, nullptr, nullptr);
    }
    else if (blocking)
    {
        CHECKED(clFinish, queue);
    }
    _is_mapped = true;
    return _address;
}

void Import::unmap(cl_command_queue queue)
{
    if (_is_mapped && _is_mapped_by_driver)
    {
        CHECKED(clEnqueueUnmapMemObject, queue, buffer(), _address, 0, nullptr, nullptr);
    }
    _is_mapped = false;
}
} // namespace normkit::opencl
