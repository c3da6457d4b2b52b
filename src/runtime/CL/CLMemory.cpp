// Buffers, their regions, and the tensors' allocator.

#include "arm_compute/runtime/CL/CLBufferAllocator.h"
#include "arm_compute/runtime/CL/CLScheduler.h"
#include "arm_compute/runtime/CL/CLSubTensor.h"
#include "arm_compute/runtime/CL/CLTensor.h"
#include "src/core/CL/Import.h"
#include "src/core/CL/Kernel.h"
#include "src/core/CL/Queues.h"
#include "src/core/threads/Immortal.h"
#include "src/runtime/CL/Errors.h"

namespace arm_compute
{
using detail::with_cl_errors;

// These two are not inline, so that the virtual tables have type information in an app built with -fno-rtti too.
TensorInfo *CLTensor::info()
{
    return &_allocator.info();
}

ITensorInfo *CLSubTensor::info()
{
    return &_info;
}

namespace
{
const normkit::opencl::Programs &scheduler_programs()
{
    CLScheduler::get().initialise_once();
    return *with_cl_errors(normkit::opencl::default_queue)->programs;
}

cl::Buffer make_buffer(size_t size)
{
    return cl::Buffer(
        with_cl_errors([&] { return normkit::opencl::make_buffer(scheduler_programs(), size, true); }).release());
}
} // namespace

CLBufferMemoryRegion::CLBufferMemoryRegion(const cl::Buffer &buffer)
    : IMemoryRegion(with_cl_errors([&] { return QUERIED(size_t, clGetMemObjectInfo, buffer(), CL_MEM_SIZE); })),
      _buffer(with_cl_errors([&] { return buffer; }))
{
    normkit::opencl::forget_buffers();
}

CLBufferMemoryRegion::CLBufferMemoryRegion(std::shared_ptr<normkit::opencl::Import> import)
    : CLBufferMemoryRegion(with_cl_errors([&] { return cl::Buffer(import->buffer(), true); }))
{
    _import = std::move(import);
}

CLBufferMemoryRegion::~CLBufferMemoryRegion()
{
    if (_mapping != nullptr && _import == nullptr)
    {
        normkit::opencl::api::clEnqueueUnmapMemObject(_mapping_queue(), _buffer(), _mapping, 0, nullptr, nullptr);
    }
}

void *CLBufferMemoryRegion::map(cl::CommandQueue &queue, bool blocking)
{
    with_cl_errors(
        [&]
        {
            if (_import != nullptr)
            {
                _mapping = _import->map(queue(), blocking);
            }
            else if (_mapping == nullptr)
            {
                _mapping_queue = cl::CommandQueue(normkit::opencl::retained(queue()).release());
                _mapping = CREATED(clEnqueueMapBuffer, queue(), _buffer(), blocking ? CL_TRUE : CL_FALSE,
                                   CL_MAP_READ | CL_MAP_WRITE, 0, _size, 0, nullptr, nullptr);
            }
            else if (blocking)
            {
                CHECKED(clFinish, _mapping_queue()); // The first map may not have blocked.
            }
        });
    ++_num_maps;
    return _mapping;
}

void CLBufferMemoryRegion::unmap(cl::CommandQueue &queue)
{
    if (_num_maps == 1)
    {
        with_cl_errors(
            [&]
            {
                _import != nullptr
                    ? _import->unmap(queue())
                    : CHECKED(clEnqueueUnmapMemObject, queue(), _buffer(), _mapping, 0, nullptr, nullptr);
            });
        _mapping = nullptr;
        _mapping_queue = cl::CommandQueue();
    }
    _num_maps -= _num_maps != 0 ? 1 : 0;
}

std::unique_ptr<IMemoryRegion> CLBufferMemoryRegion::extract_subregion(size_t offset, size_t size)
{
    if (offset > _size || size > _size - offset || size == 0)
    {
        return nullptr;
    }
    const cl_buffer_region region{offset, size};
    return std::make_unique<CLBufferMemoryRegion>(cl::Buffer(with_cl_errors(
        [&] { return CREATED(clCreateSubBuffer, _buffer(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region); })));
}

void *CLBufferAllocator::allocate(size_t size, size_t /*alignment*/)
{
    return std::exchange(make_buffer(size)(), nullptr);
}

void CLBufferAllocator::free(void *memory)
{
    if (memory != nullptr)
    {
        with_cl_errors([&] { CHECKED(clReleaseMemObject, static_cast<cl_mem>(memory)); });
    }
}

std::unique_ptr<IMemoryRegion> CLBufferAllocator::make_region(size_t size, size_t /*alignment*/)
{
    // OpenCL has no empty buffer.
    return std::make_unique<CLBufferMemoryRegion>(make_buffer(std::max<size_t>(size, 1)));
}

CLBufferMemoryRegion *CLTensorAllocator::buffer_region() const
{
    // A client may have populated the tensor's memory manager with host memory.
    return dynamic_cast<CLBufferMemoryRegion *>(region());
}

const cl::Buffer &CLTensorAllocator::cl_data() const
{
    const CLBufferMemoryRegion *memory = buffer_region();
    return memory != nullptr ? memory->cl_data() : _no_buffer;
}

uint8_t *CLTensorAllocator::data() const
{
    CLBufferMemoryRegion *memory = buffer_region();
    return memory != nullptr ? static_cast<uint8_t *>(memory->buffer()) : nullptr;
}

uint8_t *CLTensorAllocator::map(cl::CommandQueue &queue, bool blocking)
{
    CLBufferMemoryRegion *memory = buffer_region();
    ARM_COMPUTE_EXIT_ON_MSG(memory == nullptr && info().total_size() != 0, "the tensor has no memory");
    return memory != nullptr ? static_cast<uint8_t *>(memory->map(queue, blocking)) : nullptr;
}

void CLTensorAllocator::unmap(cl::CommandQueue &queue)
{
    if (CLBufferMemoryRegion *memory = buffer_region())
    {
        memory->unmap(queue);
    }
}

Status CLTensorAllocator::import_memory(const cl::Buffer &buffer)
{
    ARM_COMPUTE_RETURN_ERROR_ON_MSG(buffer() == nullptr, "the buffer is null");
    try
    {
        ARM_COMPUTE_RETURN_ERROR_ON_MSG(QUERIED(cl_context, clGetMemObjectInfo, buffer(), CL_MEM_CONTEXT) !=
                                            CLScheduler::get().context()(),
                                        "the buffer is from another context than CLScheduler's");
        auto memory = std::make_unique<CLBufferMemoryRegion>(buffer);
        ARM_COMPUTE_RETURN_ERROR_ON_MSG_VAR(memory->size() < info().total_size(),
                                            "import_memory: the buffer has %zu bytes; the tensor needs %zu",
                                            memory->size(), info().total_size());
        return import_region(std::move(memory));
    }
    catch (const std::runtime_error &error)
    {
        ARM_COMPUTE_RETURN_ERROR_MSG(error.what());
    }
}

Status CLTensorAllocator::import_memory(const CLExternalMemory &memory)
{
    using Kind = normkit::opencl::ExternalMemory::Kind;
    static_assert(static_cast<Kind>(CLExternalMemory::Kind::HardwareBuffer) == Kind::HardwareBuffer);
    ARM_COMPUTE_RETURN_ERROR_ON_MSG_VAR(memory.size < info().total_size(),
                                        "import_memory: the memory has %zu bytes; the tensor needs %zu", memory.size,
                                        info().total_size());
    try
    {
        CLScheduler::get().initialise_once();
        const normkit::opencl::ExternalMemory external{static_cast<Kind>(memory.kind),
                                                       memory.pointer,
                                                       memory.size,
                                                       memory.descriptor,
                                                       memory.is_read_only,
                                                       memory.is_uncached};
        return import_region(std::make_unique<CLBufferMemoryRegion>(
            std::make_shared<normkit::opencl::Import>(CLScheduler::get().queue()(), external)));
    }
    catch (const std::runtime_error &error)
    {
        return {ErrorCode::RUNTIME_ERROR, error.what()};
    }
}

IAllocator &CLTensorAllocator::default_allocator() const
{
    static normkit::Immortal<CLBufferAllocator> allocator;
    return allocator.value;
}

size_t CLTensorAllocator::default_alignment() const
{
    return std::max(scheduler_programs().facts().base_alignment, Allocator::default_alignment);
}
} // namespace arm_compute
