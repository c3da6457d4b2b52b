#pragma once

#include "arm_compute/core/LayerDescriptor.h"

namespace arm_compute::layers
{
/// L2 normalization along one axis. A null output means in place.
template <typename Front, typename T = typename Front::Argument>
class L2Normalize : public Front
{
public:
    using Front::Front;

    /// x / sqrt(max(sum(x^2), epsilon)). As in ACL, the axis is taken modulo 3, and epsilon defaults to 1e-6 on the CPU
    /// and 1e-12 on OpenCL.
    void configure(T *input, T *output, int axis, float epsilon = Front::default_l2_epsilon)
    {
        configure(Front::default_context(), input, output, axis, epsilon);
    }
    void configure(const typename Front::Context &context, T *input, T *output, int axis,
                   float epsilon = Front::default_l2_epsilon)
    {
        Front::bind(context, detail::describe(L2NormalizeLayerInfo((axis % 3 + 3) % 3, epsilon)),
                    detail::operands(input, output));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, int axis,
                           float epsilon = Front::default_l2_epsilon)
    {
        return detail::validate_layer(detail::describe(L2NormalizeLayerInfo((axis % 3 + 3) % 3, epsilon)),
                                      detail::operands(input, output));
    }

    /// With any axis and epsilon rule. Gamma and beta hold a value per position along the axis, and either may be null.
    void configure(T *input, T *output, const T *gamma, const T *beta, const L2NormalizeLayerInfo &info,
                   const NormalizationExtras<T> &extras = {})
    {
        configure(Front::default_context(), input, output, gamma, beta, info, extras);
    }
    void configure(const typename Front::Context &context, T *input, T *output, const T *gamma, const T *beta,
                   const L2NormalizeLayerInfo &info, const NormalizationExtras<T> &extras = {})
    {
        Front::bind(context, detail::describe(info), detail::operands(input, output, gamma, beta, extras));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const ITensorInfo *gamma,
                           const ITensorInfo *beta, const L2NormalizeLayerInfo &info,
                           const NormalizationExtras<const ITensorInfo> &extras = {})
    {
        return detail::validate_layer(detail::describe(info), detail::operands(input, output, gamma, beta, extras));
    }
};
} // namespace arm_compute::layers
