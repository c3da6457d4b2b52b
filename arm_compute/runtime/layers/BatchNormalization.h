#pragma once

#include "arm_compute/core/LayerDescriptor.h"

namespace arm_compute::layers
{
/// Batch normalization: act(gamma * (x - mean) / sqrt(variance + epsilon) + beta), with one value of each per channel.
/// A null output means in place. Gamma and beta are optional.
template <typename Front, typename T = typename Front::Argument>
class BatchNormalization : public Front
{
public:
    using Front::Front;

    /// From given statistics. Mind the order, which is ACL's: beta comes before gamma.
    void configure(T *input, T *output, const T *mean, const T *var, const T *beta = nullptr, const T *gamma = nullptr,
                   float epsilon = 0.001f, ActivationLayerInfo act_info = {})
    {
        configure(Front::default_context(), input, output, mean, var, beta, gamma, epsilon, act_info);
    }
    void configure(const typename Front::Context &context, T *input, T *output, const T *mean, const T *var,
                   const T *beta = nullptr, const T *gamma = nullptr, float epsilon = 0.001f,
                   ActivationLayerInfo act_info = {})
    {
        Front::bind(context, {detail::LayerKind::Batch, epsilon, act_info},
                    detail::with_statistics(detail::operands(input, output, gamma, beta), mean, var));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const ITensorInfo *mean,
                           const ITensorInfo *var, const ITensorInfo *beta = nullptr,
                           const ITensorInfo *gamma = nullptr, float epsilon = 0.001f,
                           ActivationLayerInfo act_info = {})
    {
        return detail::validate_layer({detail::LayerKind::Batch, epsilon, act_info},
                                      detail::with_statistics(detail::operands(input, output, gamma, beta), mean, var));
    }

    /// From the batch's own statistics, unless `extras` has a mean and a variance. Write out the type of `info`: a bare
    /// `{}` selects the overload above.
    void configure(T *input, T *output, const T *gamma, const T *beta, const BatchNormalizationLayerInfo &info,
                   const NormalizationExtras<T> &extras = {})
    {
        configure(Front::default_context(), input, output, gamma, beta, info, extras);
    }
    void configure(const typename Front::Context &context, T *input, T *output, const T *gamma, const T *beta,
                   const BatchNormalizationLayerInfo &info, const NormalizationExtras<T> &extras = {})
    {
        Front::bind(context, detail::describe(info, extras), detail::operands(input, output, gamma, beta, extras));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const ITensorInfo *gamma,
                           const ITensorInfo *beta, const BatchNormalizationLayerInfo &info,
                           const NormalizationExtras<const ITensorInfo> &extras = {})
    {
        return detail::validate_layer(detail::describe(info, extras),
                                      detail::operands(input, output, gamma, beta, extras));
    }
};
} // namespace arm_compute::layers
