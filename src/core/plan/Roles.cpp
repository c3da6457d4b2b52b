#include "src/core/plan/Roles.h"

namespace arm_compute::detail
{
namespace
{
constexpr DimensionSet dimensions(size_t first, size_t count)
{
    return ((1U << count) - 1) << first;
}

constexpr DimensionSet all_dimensions = dimensions(0, max_dimensions);
constexpr Shape ones = {1, 1, 1, 1, 1, 1};

DimensionSet window_dimensions(NormType type, size_t channel, size_t width)
{
    return type == NormType::CROSS_MAP ? dimensions(channel, 1)
                                       : dimensions(width, type == NormType::IN_MAP_2D ? 2 : 1);
}
} // namespace

Roles roles_of(const LayerDescriptor &layer, DataLayout data_layout)
{
    // Shapes drop their trailing ones, so the layout alone places the axes. Whatever follows them is the batch.
    const bool is_channels_last = data_layout == DataLayout::NHWC || data_layout == DataLayout::NDHWC;
    const size_t num_spatial = data_layout == DataLayout::NCDHW || data_layout == DataLayout::NDHWC ? 3 : 2;
    const size_t width = is_channels_last ? 1 : 0;
    const bool is_convolution =
        layer.kind == LayerKind::FuseBatch && layer.weights == FuseBatchNormalizationType::CONVOLUTION;
    const size_t channel = is_convolution ? 3 : is_channels_last ? 0 : num_spatial;
    const DimensionSet channels = dimensions(channel, 1);
    const DimensionSet space = dimensions(width, num_spatial);

    switch (layer.kind)
    {
    case LayerKind::Batch:
    case LayerKind::BatchTraining:
    case LayerKind::PlanarYUV:
    case LayerKind::FuseBatch:
        return {all_dimensions & ~channels, channels, channel, 0};
    case LayerKind::Instance:
        return {space, channels, channel, 0};
    case LayerKind::Group:
        return {space, channels, channel, layer.num_groups};
    case LayerKind::Layer:
    case LayerKind::RMS:
    case LayerKind::L2:
    case LayerKind::MeanStdDev:
    {
        const DimensionSet axes = dimensions(layer.first_axis, layer.num_axes);
        return {axes, axes, channel, 0};
    }
    case LayerKind::LocalResponse:
        return {window_dimensions(layer.local_response.type(), channel, width), 0, channel, 0};
    case LayerKind::Activation:
    case LayerKind::Multiplication:
        break;
    }
    return {all_dimensions, 0, channel, 0};
}

Rules rules_of(LayerKind kind)
{
    constexpr uint32_t fusions = set_of(Gamma, Beta, ResidualBefore, Sum, ResidualAfter);
    switch (kind)
    {
    case LayerKind::Batch:
        return {given_statistics, fusions, false, true};
    case LayerKind::BatchTraining:
        return {0, fusions | saved_statistics | running_statistics, false, true};
    case LayerKind::Instance:
    case LayerKind::Group:
        return {0, fusions | given_statistics | saved_statistics, false, true};
    case LayerKind::Layer:
        return {0, fusions | given_statistics | saved_statistics, false, false};
    case LayerKind::RMS:
        return {0, fusions | set_of(Variance, SavedVariance), false, false};
    case LayerKind::L2:
        return {0, fusions, false, false};
    case LayerKind::MeanStdDev:
        return {0, 0, false, false};
    case LayerKind::PlanarYUV:
        return {given_statistics, 0, false, true};
    case LayerKind::FuseBatch:
        return {given_statistics, set_of(Gamma, Beta, Bias, FusedBias), true, true};
    case LayerKind::LocalResponse:
        return {0, set_of(ResidualBefore), true, true};
    case LayerKind::Multiplication:
        return {set_of(ResidualBefore, Output), 0, true, false};
    case LayerKind::Activation:
        break;
    }
    return {0, 0, true, false};
}

Shape parameter_shape(const Roles &roles, const Shape &input)
{
    Shape shape = ones;
    for (size_t dimension = 0, rank = 0; dimension < max_dimensions; ++dimension)
    {
        if (roles.indexes_parameters(dimension))
        {
            shape[rank++] = input[dimension];
        }
    }
    return shape;
}

Shape statistics_shape(const Roles &roles, const Shape &input)
{
    Shape shape = ones;
    for (size_t dimension = 0, rank = 0; dimension < max_dimensions; ++dimension)
    {
        if (!roles.reduces(dimension))
        {
            shape[rank++] = dimension == roles.channel && roles.num_groups != 0 ? roles.num_groups : input[dimension];
        }
    }
    return shape;
}
} // namespace arm_compute::detail
