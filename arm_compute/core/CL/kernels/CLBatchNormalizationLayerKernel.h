#pragma once

#include "arm_compute/core/CL/ICLKernel.h"
#include "arm_compute/core/LayerDescriptor.h"

#include <memory>

namespace arm_compute
{
namespace detail
{
class BoundOperator;
}

/// Batch normalization from given statistics, as a kernel for a client's own function to hold and give to
/// `CLScheduler::get().enqueue`. The arguments are `CLBatchNormalizationLayer`'s. Its window is a single step.
class CLBatchNormalizationLayerKernel : public ICLKernel
{
public:
    void configure(ICLTensor *input, ICLTensor *output, const ICLTensor *mean, const ICLTensor *var,
                   const ICLTensor *beta = nullptr, const ICLTensor *gamma = nullptr, float epsilon = 0.001f,
                   ActivationLayerInfo act_info = {});
    void configure(const CLCompileContext &compile_context, ICLTensor *input, ICLTensor *output, const ICLTensor *mean,
                   const ICLTensor *var, const ICLTensor *beta = nullptr, const ICLTensor *gamma = nullptr,
                   float epsilon = 0.001f, ActivationLayerInfo act_info = {});
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const ITensorInfo *mean,
                           const ITensorInfo *var, const ITensorInfo *beta = nullptr,
                           const ITensorInfo *gamma = nullptr, float epsilon = 0.001f,
                           ActivationLayerInfo act_info = {});

    void run(const Window &window, cl::CommandQueue &queue) override;

private:
    std::shared_ptr<const detail::BoundOperator> _bound;
};
} // namespace arm_compute
