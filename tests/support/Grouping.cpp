#include "tests/support/Grouping.h"

#include <string_view>

namespace arm_compute::test
{
namespace
{
/// What each dimension is, fastest first.
std::string_view letters_of(DataLayout layout)
{
    switch (layout)
    {
    case DataLayout::NHWC:
        return "CWHNNN";
    case DataLayout::NCDHW:
        return "WHDCNN";
    case DataLayout::NDHWC:
        return "CWHDNN";
    default:
        return "WHCNNN";
    }
}
} // namespace

Operand primal_of(Operand operand)
{
    const normkit::OperandSet primal = normkit::operand_rules[operand].primal;
    return primal != 0 ? normkit::first_of(primal) : operand;
}

std::vector<size_t> blocks(const Sizes &sizes, const Sizes &cuts)
{
    return index_map(sizes, [&](size_t dimension, size_t coordinate)
                     { return coordinate / (sizes[dimension] / cuts[dimension]) * product(cuts, dimension); });
}

size_t dimension_of(char letter, DataLayout layout)
{
    return letters_of(layout).find(letter);
}

Grouping::Grouping(const LayerDescriptor &layer, const Sizes &sizes, DataLayout layout)
    : _broadcasts(layer.broadcasts_parameters), _sizes(sizes)
{
    const bool is_convolution =
        layer.kind == LayerKind::FuseBatch && layer.weights == FuseBatchNormalizationType::CONVOLUTION;
    const std::string_view letters = is_convolution ? "WHICNN" : letters_of(layout);
    for (size_t dimension = 0; dimension < _sizes.size(); ++dimension)
    {
        const size_t size = _sizes[dimension];
        const bool is_channel = letters[dimension] == 'C';
        const bool is_batch = letters[dimension] == 'N';
        const auto axis = static_cast<int64_t>(dimension);
        const bool is_chosen = axis >= layer.first_axis && axis - layer.first_axis < layer.num_axes;
        size_t &groups = _groups[dimension] = 1;
        size_t &parameters = _parameters[dimension] = is_channel ? size : 1;
        switch (layer.kind)
        {
        case LayerKind::Batch:
        case LayerKind::BatchTraining:
        case LayerKind::PlanarYUV:
        case LayerKind::FuseBatch:
        case LayerKind::Pixels:
            groups = is_channel ? size : 1;
            break;
        case LayerKind::Instance:
        case LayerKind::GlobalResponse:
            groups = is_channel || is_batch ? size : 1;
            break;
        case LayerKind::Group:
            groups = is_channel ? layer.num_groups : is_batch ? size : 1;
            break;
        case LayerKind::Layer:
        case LayerKind::RMS:
        case LayerKind::L2:
        case LayerKind::MeanStdDev:
            groups = is_chosen ? 1 : size;
            parameters = is_chosen ? size : 1;
            break;
        case LayerKind::LocalResponse:
        case LayerKind::Activation:
        case LayerKind::Multiplication:
            break;
        }
    }
    if (layer.kind <= LayerKind::Group || layer.kind == LayerKind::GlobalResponse)
    {
        add_channel_shapes(layer, letters.find('C'), letters.find('N'));
    }
}

void Grouping::add_channel_shapes(const LayerDescriptor &layer, size_t channel_dimension, size_t batch_dimension)
{
    for (const bool is_per_group : {false, true})
    {
        for (const bool is_per_sample : {false, true})
        {
            Sizes cuts = _parameters;
            Sizes compact{1, 1, 1, 1, 1, 1};
            compact[0] = cuts[channel_dimension] = is_per_group ? layer.num_groups : _sizes[channel_dimension];
            for (size_t dimension = batch_dimension; is_per_sample && dimension < cuts.size(); ++dimension)
            {
                compact[1 + dimension - batch_dimension] = cuts[dimension] = _groups[dimension];
            }
            for (const Sizes &shape : {compact, cuts})
            {
                // A shape such as (1, C) is a flat list of the channels, whatever else it could be.
                const bool is_flat = cuts != _parameters && shape[0] == 1 && product(shape) == num_parameters();
                if (!is_flat && (!is_per_group || layer.kind == LayerKind::Group))
                {
                    _channel_shapes.push_back({shape, cuts, is_per_group});
                }
            }
        }
    }
}

size_t Grouping::num_groups() const
{
    return product(_groups);
}

size_t Grouping::num_parameters() const
{
    return product(_parameters);
}

std::vector<size_t> Grouping::groups() const
{
    return blocks(_sizes, _groups);
}

std::vector<size_t> Grouping::parameters(const Sizes &shape) const
{
    for (const ChannelShape &each : _channel_shapes)
    {
        if (each.shape == shape)
        {
            return blocks(_sizes, each.cuts);
        }
    }
    return blocks(_sizes, _broadcasts && shape[0] != 0 ? shape : _parameters);
}

std::vector<Sizes> Grouping::channel_shapes(bool includes_groups) const
{
    std::vector<Sizes> shapes;
    for (const ChannelShape &each : _channel_shapes)
    {
        if (includes_groups || !each.is_per_group)
        {
            shapes.push_back(each.shape);
        }
    }
    return shapes;
}
} // namespace arm_compute::test
