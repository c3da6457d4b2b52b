#pragma once

#include "arm_compute/core/LayerDescriptor.h"

namespace arm_compute::layers
{
/// Folds batch normalization into the convolution before it. With s = gamma / sqrt(variance + epsilon), the weights
/// become weights * s and the bias (bias - mean) * s + beta.
template <typename Front, typename T = typename Front::Argument>
class FuseBatchNormalization : public Front
{
public:
    using Front::Front;

    /// A null `fused_weights` or `fused_bias` means in place; `fused_bias` and `input_bias` cannot both be null.
    void configure(const T *input_weights, const T *bn_mean, const T *bn_var, T *fused_weights, T *fused_bias,
                   const T *input_bias = nullptr, const T *bn_beta = nullptr, const T *bn_gamma = nullptr,
                   float epsilon = 0.001f,
                   FuseBatchNormalizationType fbn_type = FuseBatchNormalizationType::CONVOLUTION)
    {
        configure(Front::default_context(), input_weights, bn_mean, bn_var, fused_weights, fused_bias, input_bias,
                  bn_beta, bn_gamma, epsilon, fbn_type);
    }
    void configure(const typename Front::Context &context, const T *input_weights, const T *bn_mean, const T *bn_var,
                   T *fused_weights, T *fused_bias, const T *input_bias = nullptr, const T *bn_beta = nullptr,
                   const T *bn_gamma = nullptr, float epsilon = 0.001f,
                   FuseBatchNormalizationType fbn_type = FuseBatchNormalizationType::CONVOLUTION)
    {
        Front::bind(context, describe(epsilon, fbn_type),
                    with_biases(detail::with_statistics(
                                    detail::operands(input_weights, fused_weights, bn_gamma, bn_beta), bn_mean, bn_var),
                                input_bias, fused_bias));
    }
    static Status validate(const ITensorInfo *input_weights, const ITensorInfo *bn_mean, const ITensorInfo *bn_var,
                           const ITensorInfo *fused_weights, const ITensorInfo *fused_bias,
                           const ITensorInfo *input_bias = nullptr, const ITensorInfo *bn_beta = nullptr,
                           const ITensorInfo *bn_gamma = nullptr, float epsilon = 0.001f,
                           FuseBatchNormalizationType fbn_type = FuseBatchNormalizationType::CONVOLUTION)
    {
        return detail::validate_layer(
            describe(epsilon, fbn_type),
            with_biases(detail::with_statistics(detail::operands(input_weights, fused_weights, bn_gamma, bn_beta),
                                                bn_mean, bn_var),
                        input_bias, fused_bias));
    }

private:
    static detail::LayerDescriptor describe(float epsilon, FuseBatchNormalizationType weights)
    {
        detail::LayerDescriptor layer{detail::LayerKind::FuseBatch, epsilon};
        layer.weights = weights;
        return layer;
    }

    template <typename U>
    static detail::Operands<U> with_biases(detail::Operands<U> all, const U *bias, const U *fused_bias)
    {
        return all.with(ACL_INPUT_BIAS, bias).with(ACL_FUSED_BIAS, fused_bias);
    }
};
} // namespace arm_compute::layers
