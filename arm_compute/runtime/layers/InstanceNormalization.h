#pragma once

#include "arm_compute/core/LayerDescriptor.h"

namespace arm_compute::layers
{
/// Instance normalization: each channel of each sample is normalized over its spatial axes. A null output means in
/// place.
template <typename Front, typename T = typename Front::Argument>
class InstanceNormalization : public Front
{
public:
    using Front::Front;

    /// With one gamma and one beta for all channels. Statistics are F32 whatever `use_mixed_precision` says.
    void configure(T *input, T *output, float gamma = 1.f, float beta = 0.f, float epsilon = 1e-12f,
                   bool use_mixed_precision = true)
    {
        configure(Front::default_context(), input, output, gamma, beta, epsilon, use_mixed_precision);
    }
    void configure(const typename Front::Context &context, T *input, T *output, float gamma = 1.f, float beta = 0.f,
                   float epsilon = 1e-12f, [[maybe_unused]] bool use_mixed_precision = true)
    {
        Front::bind(context, describe(epsilon, gamma, beta), detail::operands(input, output));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, float gamma = 1.f, float beta = 0.f,
                           float epsilon = 1e-12f, [[maybe_unused]] bool use_mixed_precision = true)
    {
        return detail::validate_layer(describe(epsilon, gamma, beta), detail::operands(input, output));
    }

    /// With a gamma and a beta per channel. Either may be null.
    void configure(T *input, T *output, const T *gamma, const T *beta, const InstanceNormalizationLayerInfo &info = {},
                   const NormalizationExtras<T> &extras = {})
    {
        configure(Front::default_context(), input, output, gamma, beta, info, extras);
    }
    void configure(const typename Front::Context &context, T *input, T *output, const T *gamma, const T *beta,
                   const InstanceNormalizationLayerInfo &info = {}, const NormalizationExtras<T> &extras = {})
    {
        Front::bind(context, detail::describe(info), detail::operands(input, output, gamma, beta, extras));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const ITensorInfo *gamma,
                           const ITensorInfo *beta, const InstanceNormalizationLayerInfo &info = {},
                           const NormalizationExtras<const ITensorInfo> &extras = {})
    {
        return detail::validate_layer(detail::describe(info), detail::operands(input, output, gamma, beta, extras));
    }

private:
    static detail::LayerDescriptor describe(float epsilon, float gamma, float beta)
    {
        detail::LayerDescriptor layer{detail::LayerKind::Instance, epsilon};
        layer.gamma = gamma;
        layer.beta = beta;
        return layer;
    }
};
} // namespace arm_compute::layers
