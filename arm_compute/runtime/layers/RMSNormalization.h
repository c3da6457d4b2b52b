#pragma once

#include "arm_compute/core/LayerDescriptor.h"

namespace arm_compute::layers
{
/// RMS normalization over consecutive axes: act(gamma * x / sqrt(mean(x^2) + epsilon) + beta).
template <typename Front, typename T = typename Front::Argument>
class RMSNormalization : public Front
{
public:
    using Front::Front;

    /// A null output means in place. Gamma and beta have the shape of the normalized axes, or are flat. Either may be
    /// null.
    void configure(T *input, T *output, const T *gamma = nullptr, const T *beta = nullptr,
                   const RMSNormalizationLayerInfo &info = {}, const NormalizationExtras<T> &extras = {})
    {
        configure(Front::default_context(), input, output, gamma, beta, info, extras);
    }
    void configure(const typename Front::Context &context, T *input, T *output, const T *gamma = nullptr,
                   const T *beta = nullptr, const RMSNormalizationLayerInfo &info = {},
                   const NormalizationExtras<T> &extras = {})
    {
        Front::bind(context, detail::describe(info), detail::operands(input, output, gamma, beta, extras));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const ITensorInfo *gamma = nullptr,
                           const ITensorInfo *beta = nullptr, const RMSNormalizationLayerInfo &info = {},
                           const NormalizationExtras<const ITensorInfo> &extras = {})
    {
        return detail::validate_layer(detail::describe(info), detail::operands(input, output, gamma, beta, extras));
    }
};
} // namespace arm_compute::layers
