#pragma once

#include "arm_compute/core/LayerDescriptor.h"

namespace arm_compute::layers
{
/// (x - mean) / std on camera frames, with a mean and a standard deviation for each of the output's three channels.
template <typename Front, typename T = typename Front::Argument>
class NormalizePixels : public Front
{
public:
    using Front::Front;

    /// The input is U8 or QASYMM8 of shape (3 or 4, W, H, N), and a fourth byte is dropped. The output's layout says
    /// whether it is interleaved (NHWC) or planar (NCHW). `reverses_channels` turns BGR into RGB, or the reverse.
    void configure(const T *input, T *output, const T *mean, const T *std, bool reverses_channels = false)
    {
        configure(Front::default_context(), input, output, mean, std, reverses_channels);
    }
    void configure(const typename Front::Context &context, const T *input, T *output, const T *mean, const T *std,
                   bool reverses_channels = false)
    {
        Front::bind(context, describe(reverses_channels),
                    detail::with_statistics(detail::operands(input, output), mean, std));
    }
    static Status validate(const ITensorInfo *input, const ITensorInfo *output, const ITensorInfo *mean,
                           const ITensorInfo *std, bool reverses_channels = false)
    {
        return detail::validate_layer(describe(reverses_channels),
                                      detail::with_statistics(detail::operands(input, output), mean, std));
    }

private:
    static detail::LayerDescriptor describe(bool reverses_channels)
    {
        detail::LayerDescriptor layer{detail::LayerKind::Pixels};
        layer.reverses_channels = reverses_channels;
        return layer;
    }
};
} // namespace arm_compute::layers
