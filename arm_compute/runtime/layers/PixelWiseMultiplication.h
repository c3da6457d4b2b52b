#pragma once

#include "arm_compute/core/LayerDescriptor.h"
#include "arm_compute/core/Rounding.h"

namespace arm_compute::layers
{
/// act(input1 * input2 * scale) on floats. A dimension of size 1 in either input is broadcast.
template <typename Front, typename T = typename Front::Argument>
class PixelWiseMultiplication : public Front
{
public:
    using Front::Front;

    /// The inputs have one type, and the output any float type. The scale is any finite number. The policies concern
    /// integers, and have no effect.
    void configure(const T *input1, const T *input2, T *output, float scale, ConvertPolicy overflow_policy,
                   RoundingPolicy rounding_policy, const ActivationLayerInfo &act_info = {})
    {
        configure(Front::default_context(), input1, input2, output, scale, overflow_policy, rounding_policy, act_info);
    }
    void configure(const typename Front::Context &context, const T *input1, const T *input2, T *output, float scale,
                   [[maybe_unused]] ConvertPolicy overflow_policy, [[maybe_unused]] RoundingPolicy rounding_policy,
                   const ActivationLayerInfo &act_info = {})
    {
        Front::bind(context, detail::describe_multiplication(scale, act_info),
                    detail::operands(input1, output).with(ACL_SRC_1, input2));
    }
    static Status validate(const ITensorInfo *input1, const ITensorInfo *input2, const ITensorInfo *output, float scale,
                           [[maybe_unused]] ConvertPolicy overflow_policy,
                           [[maybe_unused]] RoundingPolicy rounding_policy, const ActivationLayerInfo &act_info = {})
    {
        return detail::validate_layer(detail::describe_multiplication(scale, act_info),
                                      detail::operands(input1, output).with(ACL_SRC_1, input2));
    }
};
} // namespace arm_compute::layers
