/// @file
/// A view of a box inside an OpenCL tensor.
#pragma once

#include "arm_compute/core/CL/ICLTensor.h"
#include "arm_compute/core/SubTensorInfo.h"
#include "arm_compute/runtime/CL/CLScheduler.h"

namespace arm_compute
{
/// A tensor that uses the strides and the present buffer of a parent, which must outlive it. Mapping it maps the
/// parent.
class CLSubTensor : public ICLTensor
{
public:
    CLSubTensor() = default;
    /// The box of @p shape at @p coords. Throws as SubTensorInfo does.
    CLSubTensor(ICLTensor *parent, const TensorShape &shape, const Coordinates &coords, bool extend_parent = false)
        : _parent(parent), _info(parent != nullptr ? parent->info() : nullptr, shape, coords, extend_parent)
    {
    }

    ICLTensor *parent() { return _parent; }
    const ICLTensor *parent() const { return _parent; }

    using ICLTensor::map;
    using ICLTensor::unmap;
    void map(bool blocking = true) { map(CLScheduler::get().queue(), blocking); }
    void unmap() { unmap(CLScheduler::get().queue()); }

    ITensorInfo *info() const override { return &_info; }
    ITensorInfo *info() override;
    /// The parent's buffer; null if the parent has since become too small for the box.
    const cl::Buffer &cl_buffer() const override { return _info.fits_parent() ? _parent->cl_buffer() : _no_buffer; }
    uint8_t *buffer() const override { return _info.fits_parent() ? _parent->buffer() : nullptr; }

protected:
    uint8_t *do_map(cl::CommandQueue &queue, bool blocking) override
    {
        ARM_COMPUTE_EXIT_ON_MSG(!_info.fits_parent(), "the sub-tensor has no parent, or does not fit in it");
        _parent->map(queue, blocking);
        return _parent->buffer();
    }
    void do_unmap(cl::CommandQueue &queue) override
    {
        if (_parent != nullptr)
        {
            _parent->unmap(queue);
        }
    }

private:
    ICLTensor *_parent = nullptr;
    mutable SubTensorInfo _info;
    cl::Buffer _no_buffer;
};
} // namespace arm_compute
