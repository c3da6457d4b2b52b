#pragma once

#include "arm_compute/core/CPP/ICPPKernel.h"
#include "arm_compute/core/ITensor.h"
#include "arm_compute/core/LayerDescriptor.h"

#include <memory>

namespace arm_compute::detail
{
class BoundOperator;

/// The base of the public kernels that clients schedule themselves.
///
/// The window counts independent pieces of work along `Window::DimY`, rather than elements, so any split of it is
/// valid, in place too. Shapes are fixed at `configure`; strides and addresses are read in `run`.
class CpuLayerKernel : public ICPPKernel
{
public:
    void run(const Window &window, const ThreadInfo &info) override;

protected:
    void bind(const LayerDescriptor &layer, const Operands<ITensor> &tensors);

private:
    std::shared_ptr<const BoundOperator> _bound;
};
} // namespace arm_compute::detail
