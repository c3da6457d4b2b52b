/// @file
/// How an OpenCL tensor gets its memory.
#pragma once

#include "arm_compute/core/CL/CLExternalMemory.h"
#include "arm_compute/core/Error.h"
#include "arm_compute/runtime/CL/CLMemoryRegion.h"
#include "arm_compute/runtime/ITensorAllocator.h"

namespace arm_compute
{
/// The info and the buffer of a CLTensor. allocate() takes it from a CLBufferAllocator.
class CLTensorAllocator final : public ITensorAllocator
{
public:
    /// A null buffer without memory.
    const cl::Buffer &cl_data() const;
    /// The host address of the buffer; null unless it is mapped.
    uint8_t *data() const;

    /// Throws if a tensor that is not empty has no memory.
    uint8_t *map(cl::CommandQueue &queue, bool blocking);
    void unmap(cl::CommandQueue &queue);

    /// Uses the client's buffer in place of any other memory, and keeps a reference to it until free(). Refuses a null
    /// buffer, one that is too small or is not in CLScheduler's context, and a managed tensor.
    Status import_memory(const cl::Buffer &buffer);
    /// The same for memory that is not OpenCL's, which the device then uses where it lies. The host may use it only
    /// between map() and unmap(). free() waits for the queue that CLScheduler has now, so that the memory may then be
    /// freed.
    Status import_memory(const CLExternalMemory &memory);

private:
    IAllocator &default_allocator() const override;
    size_t default_alignment() const override;
    CLBufferMemoryRegion *buffer_region() const;

    cl::Buffer _no_buffer;
};
} // namespace arm_compute
