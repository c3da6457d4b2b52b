/// @file
/// A tensor in an OpenCL buffer.
#pragma once

#include "arm_compute/core/CL/ICLTensor.h"
#include "arm_compute/runtime/CL/CLScheduler.h"
#include "arm_compute/runtime/CL/CLTensorAllocator.h"
#include "arm_compute/runtime/IMemoryGroup.h"

namespace arm_compute
{
class IRuntimeContext;

/// An OpenCL tensor: `allocator()->init(info)`, configure the functions, then allocate or import its memory. The host
/// reads and writes it between map() and unmap().
class CLTensor : public ICLTensor, public IMemoryManageable
{
public:
    CLTensor() = default;
    /// The context is not used.
    explicit CLTensor(IRuntimeContext * /*context*/) {}

    CLTensorAllocator *allocator() override { return &_allocator; }

    using ICLTensor::map;
    using ICLTensor::unmap;
    /// On CLScheduler's queue, so a blocking map waits for the layers that were run before it.
    void map(bool blocking = true) { map(CLScheduler::get().queue(), blocking); }
    void unmap() { unmap(CLScheduler::get().queue()); }

    TensorInfo *info() const override { return &_allocator.info(); }
    TensorInfo *info() override;
    const cl::Buffer &cl_buffer() const override { return _allocator.cl_data(); }
    uint8_t *buffer() const override { return _allocator.data(); }

protected:
    uint8_t *do_map(cl::CommandQueue &queue, bool blocking) override { return _allocator.map(queue, blocking); }
    void do_unmap(cl::CommandQueue &queue) override { _allocator.unmap(queue); }

private:
    mutable CLTensorAllocator _allocator;
};

/// A two-dimensional tensor.
using CLImage = CLTensor;
} // namespace arm_compute
