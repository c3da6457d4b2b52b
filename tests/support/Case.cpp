#include "tests/support/Case.h"

#include "tests/support/Reference.h"

#include <algorithm>
#include <sstream>
#include <tuple>

namespace arm_compute::test
{
namespace
{
template <typename Change>
Case changed(Case copy, Change change)
{
    change(copy);
    return copy;
}

uint32_t bits_of(const std::vector<Operand> &operands)
{
    uint32_t bits = 0;
    for (const Operand operand : operands)
    {
        bits |= 1U << operand;
    }
    return bits;
}

std::ostream &operator<<(std::ostream &stream, const Sizes &sizes)
{
    return stream << string_from_shape(shape_of(sizes));
}

std::ostream &operator<<(std::ostream &stream, const LayerDescriptor &layer)
{
    constexpr const char *kinds[] = {"Batch",
                                     "BatchTraining",
                                     "Instance",
                                     "Group",
                                     "Layer",
                                     "RMS",
                                     "L2",
                                     "MeanStdDev",
                                     "PlanarYUV",
                                     "FuseBatch",
                                     "LocalResponse",
                                     "Activation",
                                     "Multiplication",
                                     "GlobalResponse",
                                     "Pixels"};
    stream << kinds[static_cast<int>(layer.kind)] << "{epsilon " << layer.epsilon << ", scale " << layer.scale;
    const NormalizationLayerInfo &window = layer.local_response;
    switch (layer.kind)
    {
    case LayerKind::Group:
        stream << ", groups " << layer.num_groups;
        break;
    case LayerKind::Layer:
    case LayerKind::RMS:
    case LayerKind::L2:
        stream << ", axes " << layer.first_axis << "+" << layer.num_axes << ", rule " << static_cast<int>(layer.l2_rule)
               << ", norm " << static_cast<int>(layer.norm);
        break;
    case LayerKind::GlobalResponse:
        stream << ", input activation "
               << (layer.input_activation.enabled() ? static_cast<int>(layer.input_activation.activation()) : -1);
        break;
    case LayerKind::LocalResponse:
        stream << ", type " << static_cast<int>(window.type()) << ", reach " << window.reach_before() << "+"
               << window.reach_after() << ", coefficient " << window.scale_coeff() << ", beta " << window.beta()
               << ", kappa " << window.kappa();
        break;
    default:
        break;
    }
    stream << (layer.unit_offset ? ", unit offset" : "") << (layer.gate_first ? ", gate first" : "")
           << (layer.epsilon_outside ? ", epsilon outside" : "") << (layer.broadcasts_parameters ? ", broadcasts" : "")
           << (layer.reverses_channels ? ", reversed" : "");
    if (layer.activation.enabled())
    {
        stream << ", activation " << static_cast<int>(layer.activation.activation()) << " a " << layer.activation.a()
               << " b " << layer.activation.b();
    }
    return stream << "}";
}
} // namespace

Data ordinary_data()
{
    return {"ordinary", [](const Point &point)
            { return (point.group * 7 + 3) % 17 / 4.0 - 2 + ((point.group * 5 + 2) % 7 + 2) / 4.0 * point.noise; }};
}

Data noise(double mean, double deviation)
{
    std::ostringstream name;
    name << mean << " + " << deviation << " * noise";
    return {name.str(), [=](const Point &point) { return mean + deviation * point.noise; }};
}

Data repeating(const Values &values)
{
    std::ostringstream name;
    name << values.size() << " values from " << values.front() << " to " << values.back();
    return {name.str(), [=](const Point &point) { return values[point.index % values.size()]; }};
}

Case::Case(LayerKind kind) : layer{kind}, operands(bits_of({Input, Output}))
{
    const bool takes_statistics = kind == LayerKind::Batch || kind == LayerKind::PlanarYUV ||
                                  kind == LayerKind::FuseBatch || kind == LayerKind::Pixels;
    operands |= takes_statistics ? bits_of({Mean, Variance}) : 0;
    operands |= kind == LayerKind::Multiplication ? bits_of({ResidualBefore}) : 0;
}

Case Case::shaped(std::initializer_list<size_t> extents) const
{
    return changed(*this, [&](Case &c) { c.sizes = sizes_from(extents); });
}

Case Case::image(DataLayout data_layout, size_t n, size_t c, size_t h, size_t w, size_t d) const
{
    Case copy = data_layout == DataLayout::NCHW    ? shaped({w, h, c, n})
                : data_layout == DataLayout::NHWC  ? shaped({c, w, h, n})
                : data_layout == DataLayout::NCDHW ? shaped({w, h, d, c, n})
                                                   : shaped({c, w, h, d, n});
    copy.layout = data_layout;
    return copy;
}

Case Case::over(int first_axis, int num_axes) const
{
    return changed(*this,
                   [&](Case &c) { std::tie(c.layer.first_axis, c.layer.num_axes) = std::pair(first_axis, num_axes); });
}

Case Case::types(DataType input, DataType output, DataType parameters) const
{
    return changed(*this,
                   [&](Case &c) {
                       std::tie(c.input_type, c.output_type, c.parameter_type) = std::tuple(input, output, parameters);
                   });
}

Case Case::typed(Operand operand, DataType type) const
{
    return changed(*this, [&](Case &c) { c.own_types[operand] = type; });
}

Case Case::with(Operand operand, const Sizes &shape) const
{
    return changed(with({operand}), [&](Case &c) { c.own_shapes[operand] = shape; });
}

Case Case::with(const std::vector<Operand> &more) const
{
    return changed(*this, [&](Case &c) { c.operands |= bits_of(more); });
}

Case Case::epsilon(float value) const
{
    return changed(*this, [&](Case &c) { c.layer.epsilon = value; });
}

Case Case::activated(const ActivationLayerInfo &activation) const
{
    return changed(*this, [&](Case &c) { c.layer.activation = activation; });
}

Case Case::output_over(Operand operand) const
{
    Case copy = *this;
    copy.output_place = operand;
    copy.operands &= operand == Output ? ~bits_of({Output}) : ~0U;
    return copy;
}

Case Case::sum_over(Operand operand) const
{
    return changed(with({has(InputBias) ? InputBias : ResidualBefore, Sum}), [&](Case &c) { c.sum_place = operand; });
}

Case Case::strided(const std::vector<Operand> &views) const
{
    return changed(*this, [&](Case &c) { c.strided_operands = bits_of(views); });
}

Case Case::strided(Operand operand, const Sizes &strides) const
{
    return changed(*this, [&](Case &c) { c.own_strides[operand] = strides; });
}

Case Case::backward() const
{
    std::vector<Operand> gradients;
    std::copy_if(std::begin(written_gradients), std::end(written_gradients), std::back_inserter(gradients),
                 [&](Operand gradient) { return has(primal_of(gradient)); });
    return backward(gradients);
}

Case Case::backward(const std::vector<Operand> &gradients) const
{
    Case copy = with(gradients).with({OutputGradient, has(Sum) ? SumGradient : OutputGradient});
    copy.operands &= ~bits_of({Output, Sum, SavedMean, SavedVariance, RunningMean, RunningVariance});
    copy.output_place = Output;
    copy.sum_place = Sum;
    return copy;
}

Case Case::through(Front how) const
{
    return changed(*this, [&](Case &c) { c.front = how; });
}

Case Case::filled(Data input) const
{
    return changed(*this, [&](Case &c) { c.data = std::move(input); });
}

Case Case::filled(Operand operand, Data values) const
{
    return changed(*this, [&](Case &c) { c.own_data[operand] = std::move(values); });
}

Operand Case::place_of(Operand operand) const
{
    const bool is_placed = operand == (has(OutputGradient) ? InputGradient : Output) && output_place != Output;
    return is_placed ? output_place : operand == Sum ? sum_place : operand;
}

DataType Case::type_of(Operand operand) const
{
    if (own_types.count(operand) != 0)
    {
        return own_types.at(operand);
    }
    if (primal_of(operand) != operand)
    {
        return type_of(primal_of(operand));
    }
    switch (operand)
    {
    case Input:
    case ResidualBefore:
    case ResidualAfter:
    case InputBias:
    case Gate:
        return input_type;
    case Sum:
        return has(ResidualBefore) && type_of(ResidualBefore) != input_type ? DataType::F32 : input_type;
    case Output:
        return output_type;
    case SavedMean:
    case SavedVariance:
    case InputScales:
    case OutputScales:
    case Scales:
        return DataType::F32;
    default:
        // Each parameter has its own type, so some seeds mix them.
        return seed % 3 == 2 && (operand + seed / 3) % 2 == 0 ? DataType::F32 : parameter_type;
    }
}

Sizes Case::sizes_along(size_t dimensions) const
{
    Sizes kept = sizes;
    for (size_t dimension = 0; dimension < kept.size(); ++dimension)
    {
        kept[dimension] = (dimensions >> dimension & 1) != 0 ? kept[dimension] : 1;
    }
    return kept;
}

size_t Case::num_elements() const
{
    return product(second_sizes[0] != 0 ? broadcast(sizes, second_sizes) : sizes);
}

std::string Case::text() const
{
    constexpr const char *fronts[] = {"function", "operator", "ACL's overload", "composed function"};
    std::ostringstream text;
    text << layer << " on " << sizes << " " << string_from_data_layout(layout);
    if (second_sizes[0] != 0)
    {
        text << " by " << second_sizes;
    }
    if (layer.kind == LayerKind::Pixels)
    {
        text << " from " << pixel_bytes << " bytes";
    }
    text << ", " << string_from_data_type(input_type) << " to " << string_from_data_type(output_type) << ", parameters "
         << string_from_data_type(parameter_type) << ", with";
    for (size_t index = 0; index < num_operands; ++index)
    {
        const auto operand = static_cast<Operand>(index);
        const Operand place = place_of(operand);
        if (has(operand))
        {
            text << " " << name_of(operand) << (is_strided(operand) ? "(strided)" : "")
                 << (place != operand ? std::string("=") + name_of(place) : "")
                 << (own_types.count(operand) != 0 ? ":" + string_from_data_type(type_of(operand)) : "")
                 << (own_shapes.count(operand) != 0 ? string_from_shape(shape_of(own_shapes.at(operand))) : "")
                 << (own_strides.count(operand) != 0
                         ? " strides " + string_from_shape(shape_of(own_strides.at(operand)))
                         : "")
                 << (own_data.count(operand) != 0 ? "[" + own_data.at(operand).name + "]" : "");
        }
    }
    text << ", as " << fronts[static_cast<int>(front)] << ", data " << data.name << ", seed " << seed;
    return text.str();
}

Sizes sizes_from(std::initializer_list<size_t> extents)
{
    Sizes sizes{1, 1, 1, 1, 1, 1};
    std::copy(extents.begin(), extents.end(), sizes.begin());
    return sizes;
}

Case group(unsigned int num_groups)
{
    return changed(Case(LayerKind::Group), [&](Case &c) { c.layer.num_groups = num_groups; });
}

Case pixels(size_t bytes, DataLayout layout, size_t n, size_t h, size_t w)
{
    Case spec = Case(LayerKind::Pixels).image(layout, n, 3, h, w).types(DataType::U8, DataType::F32);
    spec.pixel_bytes = bytes;
    return spec.filled(
        {"colours", [](const Point &p) { return 100 + 20.0 * p.group + (50 + 9.0 * p.group) * p.noise; }});
}

Case local_response(const NormalizationLayerInfo &info)
{
    return changed(Case(LayerKind::LocalResponse), [&](Case &c) { c.layer.local_response = info; });
}

const std::vector<ActivationLayerInfo> &all_activations()
{
    using F = ActivationFunction;
    static const std::vector<ActivationLayerInfo> all = {{F::LOGISTIC},
                                                         {F::TANH, 1.7f, 0.66f},
                                                         {F::RELU},
                                                         {F::BOUNDED_RELU, 1.25f},
                                                         {F::LU_BOUNDED_RELU, 1.5f, -0.5f},
                                                         {F::LEAKY_RELU, 0.1f},
                                                         {F::SOFT_RELU},
                                                         {F::ELU, 1.3f},
                                                         {F::ABS},
                                                         {F::SQUARE},
                                                         {F::SQRT},
                                                         {F::LINEAR, -1.5f, 0.25f},
                                                         {F::IDENTITY},
                                                         {F::HARD_SWISH},
                                                         {F::SWISH, 1.f},
                                                         {F::GELU}};
    return all;
}
} // namespace arm_compute::test
