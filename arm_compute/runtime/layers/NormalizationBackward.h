#pragma once

#include "arm_compute/core/LayerDescriptor.h"

namespace arm_compute::layers
{
/// The backward pass of a layer. It takes the forward call's info and the tensors that that call read, and needs
/// nothing that it wrote.
///
/// The type of `info` says which layer: `BatchNormalizationLayerInfo` (inference if `extras` has a mean and a variance,
/// and else training), `InstanceNormalizationLayerInfo`, `GroupNormalizationLayerInfo`, `LayerNormalizationLayerInfo`,
/// `RMSNormalizationLayerInfo`, `L2NormalizeLayerInfo`, `GlobalResponseNormalizationLayerInfo`,
/// `NormalizationLayerInfo` (LRN) or `ActivationLayerInfo`.
template <typename Front, typename T = typename Front::Argument>
class NormalizationBackward : public Front
{
public:
    using Front::Front;

    /// Gamma and beta may be null. A gradient that is not initialised takes after its tensor.
    template <typename Info>
    void configure(const T *input, const T *gamma, const T *beta, const NormalizationGradients<T> &gradients,
                   const Info &info, const NormalizationExtras<T> &extras = {})
    {
        configure(Front::default_context(), input, gamma, beta, gradients, info, extras);
    }
    template <typename Info>
    void configure(const typename Front::Context &context, const T *input, const T *gamma, const T *beta,
                   const NormalizationGradients<T> &gradients, const Info &info,
                   const NormalizationExtras<T> &extras = {})
    {
        Front::bind(context, backward(detail::describe(info, extras)),
                    detail::with_gradients(detail::operands<T>(input, nullptr, gamma, beta, extras), gradients));
    }
    template <typename Info>
    static Status validate(const ITensorInfo *input, const ITensorInfo *gamma, const ITensorInfo *beta,
                           const NormalizationGradients<const ITensorInfo> &gradients, const Info &info,
                           const NormalizationExtras<const ITensorInfo> &extras = {})
    {
        return detail::validate_layer(
            backward(detail::describe(info, extras)),
            detail::with_gradients(detail::operands<ITensorInfo>(input, nullptr, gamma, beta, extras), gradients));
    }

private:
    static detail::LayerDescriptor backward(detail::LayerDescriptor layer)
    {
        layer.is_backward = true;
        return layer;
    }
};
} // namespace arm_compute::layers
