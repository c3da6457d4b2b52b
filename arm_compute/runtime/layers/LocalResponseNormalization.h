#pragma once

#include "arm_compute/core/LayerDescriptor.h"

namespace arm_compute::layers
{
/// Local response normalization: x / (kappa + scale_coeff * S)^beta, where S sums the squares in a window around x that
/// is clipped at the edges. It takes one pass and no intermediate tensor.
template <typename Front, typename T = typename Front::Argument>
class LocalResponseNormalization : public Front
{
public:
    using Front::Front;

    /// The output may be the input, or null for the same effect.
    void configure(const T *input, T *output, const NormalizationLayerInfo &norm_info)
    {
        configure(Front::default_context(), input, output, norm_info);
    }
    void configure(const typename Front::Context &context, const T *input, T *output,
                   const NormalizationLayerInfo &norm_info)
    {
        Front::bind(context, detail::describe(norm_info), detail::operands(input, output));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const NormalizationLayerInfo &norm_info)
    {
        return detail::validate_layer(detail::describe(norm_info), detail::operands(input, output));
    }
};
} // namespace arm_compute::layers
