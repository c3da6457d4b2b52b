#pragma once

#include "arm_compute/core/LayerDescriptor.h"

namespace arm_compute::layers
{
/// Layer normalization over consecutive axes: the fastest ones, or the channels of a channels-first tensor.
template <typename Front, typename T = typename Front::Argument>
class LayerNormalization : public Front
{
public:
    using Front::Front;

    /// A null output means in place. Gamma and beta have the shape of the normalized axes, or are flat. Either may be
    /// null.
    void configure(T *input, T *output, const T *gamma = nullptr, const T *beta = nullptr,
                   const LayerNormalizationLayerInfo &info = {}, const NormalizationExtras<T> &extras = {})
    {
        configure(Front::default_context(), input, output, gamma, beta, info, extras);
    }
    void configure(const typename Front::Context &context, T *input, T *output, const T *gamma = nullptr,
                   const T *beta = nullptr, const LayerNormalizationLayerInfo &info = {},
                   const NormalizationExtras<T> &extras = {})
    {
        Front::bind(context, detail::describe(info), detail::operands(input, output, gamma, beta, extras));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const ITensorInfo *gamma = nullptr,
                           const ITensorInfo *beta = nullptr, const LayerNormalizationLayerInfo &info = {},
                           const NormalizationExtras<const ITensorInfo> &extras = {})
    {
        return detail::validate_layer(detail::describe(info), detail::operands(input, output, gamma, beta, extras));
    }
};
} // namespace arm_compute::layers
