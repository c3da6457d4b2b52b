#pragma once

#include "arm_compute/core/LayerDescriptor.h"

namespace arm_compute::layers
{
/// Global response normalization, as in ConvNeXt V2: gamma * x * n + beta + x, where n is the L2 norm of x's channel in
/// its sample, over the mean of the sample's channels' norms plus epsilon. Of the extras it takes `residual_after`.
template <typename Front, typename T = typename Front::Argument>
class GlobalResponseNormalization : public Front
{
public:
    using Front::Front;

    /// A null output means in place. Gamma and beta hold a value per channel, and either may be null.
    void configure(T *input, T *output, const T *gamma, const T *beta,
                   const GlobalResponseNormalizationLayerInfo &info = {}, const NormalizationExtras<T> &extras = {})
    {
        configure(Front::default_context(), input, output, gamma, beta, info, extras);
    }
    void configure(const typename Front::Context &context, T *input, T *output, const T *gamma, const T *beta,
                   const GlobalResponseNormalizationLayerInfo &info = {}, const NormalizationExtras<T> &extras = {})
    {
        Front::bind(context, detail::describe(info), detail::operands(input, output, gamma, beta, extras));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const ITensorInfo *gamma,
                           const ITensorInfo *beta, const GlobalResponseNormalizationLayerInfo &info = {},
                           const NormalizationExtras<const ITensorInfo> &extras = {})
    {
        return detail::validate_layer(detail::describe(info), detail::operands(input, output, gamma, beta, extras));
    }
};
} // namespace arm_compute::layers
