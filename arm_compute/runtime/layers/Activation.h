#pragma once

#include "arm_compute/core/LayerDescriptor.h"

namespace arm_compute::layers
{
/// An activation function on its own.
template <typename Front, typename T = typename Front::Argument>
class Activation : public Front
{
public:
    using Front::Front;

    /// A null output means in place.
    void configure(const T *input, T *output, const ActivationLayerInfo &act_info)
    {
        configure(Front::default_context(), input, output, act_info);
    }
    void configure(const typename Front::Context &context, const T *input, T *output,
                   const ActivationLayerInfo &act_info)
    {
        Front::bind(context, detail::describe(act_info), detail::operands(input, output));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const ActivationLayerInfo &act_info)
    {
        return detail::validate_layer(detail::describe(act_info), detail::operands(input, output));
    }
};
} // namespace arm_compute::layers
