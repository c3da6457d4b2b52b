// Buffers, their regions, and the tensors' allocator.

#include "arm_compute/runtime/CL/CLBufferAllocator.h"
#include "arm_compute/runtime/CL/CLScheduler.h"
#include "arm_compute/runtime/CL/CLTensorAllocator.h"
#include "src/core/CL/Buffers.h"
#include "src/core/CL/Kernel.h"
#include "src/core/threads/Immortal.h"

namespace arm_compute
{
namespace
{
const normkit::opencl::Programs &scheduler_programs()
{
    CLScheduler::get().initialise_once();
    return *CLScheduler::get().workspace().programs;
}
} // namespace

CLBufferMemoryRegion::CLBufferMemoryRegion(const cl::Buffer &buffer)
    : IMemoryRegion(QUERIED(size_t, clGetMemObjectInfo, buffer(), CL_MEM_SIZE))
{
    CHECKED(clRetainMemObject, buffer());
    _buffer() = buffer();
    normkit::opencl::forget_buffers();
}

CLBufferMemoryRegion::~CLBufferMemoryRegion()
{
    if (_mapping != nullptr)
    {
        clEnqueueUnmapMemObject(_mapping_queue(), _buffer(), _mapping, 0, nullptr, nullptr);
    }
}

void *CLBufferMemoryRegion::map(cl::CommandQueue &queue, bool blocking)
{
    if (_mapping == nullptr)
    {
        CHECKED(clRetainCommandQueue, queue());
        _mapping_queue = cl::CommandQueue(queue());
        _mapping = CREATED(clEnqueueMapBuffer, queue(), _buffer(), blocking ? CL_TRUE : CL_FALSE,
                           CL_MAP_READ | CL_MAP_WRITE, 0, _size, 0, nullptr, nullptr);
    }
    else if (blocking)
    {
        CHECKED(clFinish, _mapping_queue()); // The first map may not have blocked.
    }
    ++_num_maps;
    return _mapping;
}

void CLBufferMemoryRegion::unmap(cl::CommandQueue &queue)
{
    if (_num_maps == 1)
    {
        CHECKED(clEnqueueUnmapMemObject, queue(), _buffer(), _mapping, 0, nullptr, nullptr);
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
    return std::make_unique<CLBufferMemoryRegion>(
        cl::Buffer(CREATED(clCreateSubBuffer, _buffer(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region)));
}

void *CLBufferAllocator::allocate(size_t size, size_t /*alignment*/)
{
    return std::exchange(normkit::opencl::make_buffer(scheduler_programs(), size, true)(), nullptr);
}

void CLBufferAllocator::free(void *memory)
{
    if (memory != nullptr)
    {
        CHECKED(clReleaseMemObject, static_cast<cl_mem>(memory));
    }
}

std::unique_ptr<IMemoryRegion> CLBufferAllocator::make_region(size_t size, size_t /*alignment*/)
{
    // OpenCL has no empty buffer.
    return std::make_unique<CLBufferMemoryRegion>(
        normkit::opencl::make_buffer(scheduler_programs(), std::max<size_t>(size, 1), true));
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
    catch (const CLError &error)
    {
        ARM_COMPUTE_RETURN_ERROR_MSG(error.what());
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
