/// @file
/// A tensor in host memory.
#pragma once

#include "arm_compute/core/ITensor.h"
#include "arm_compute/runtime/MemoryGroup.h"
#include "arm_compute/runtime/TensorAllocator.h"

namespace arm_compute
{
class IRuntimeContext;

/// A CPU tensor: `allocator()->init(info)`, configure the functions, then allocate or import its memory.
///
/// Moving it takes the info and the memory along, and leaves it uninitialised. Functions and sub-tensors keep the old
/// address.
class Tensor : public ITensor, public IMemoryManageable
{
public:
    Tensor() = default;
    /// The context is not used.
    explicit Tensor(IRuntimeContext * /*context*/) {}

    TensorAllocator *allocator() override { return &_allocator; }

    ITensorInfo *info() const override { return &_allocator.info(); }
    ITensorInfo *info() override;
    uint8_t *buffer() const override { return _allocator.data(); }

private:
    mutable TensorAllocator _allocator;
};

/// A two-dimensional tensor.
using Image = Tensor;
} // namespace arm_compute
