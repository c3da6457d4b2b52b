#include "tests/support/Reference.h"

#include "tests/support/Gradients.h"

#include <algorithm>

namespace arm_compute::test
{
namespace
{
/// The tensor that receives an operand, if any does.
const ITensor *destination(const Operands<ITensor> &tensors, Operand operand)
{
    return tensors[tensors[operand] != nullptr ? operand
                   : operand == Output         ? Input
                   : operand == FusedBias      ? Bias
                                               : operand];
}

/// In planar YUV normalization, a tensor of the input's type is quantized as the input is, unless it is an output with
/// a scale of its own. A tensor of scales takes the place of that scale.
ElementType element_type(LayerKind kind, const Operands<ITensor> &tensors, Operand operand)
{
    const ITensorInfo &input = *tensors[Input]->info();
    const ITensorInfo &own = *destination(tensors, operand)->info();
    const bool borrows = kind == LayerKind::PlanarYUV && own.data_type() == input.data_type() &&
                         (operand != Output || own.quantization_info().empty());
    const bool has_scales = (operand == Input && tensors[InputScales] != nullptr) ||
                            (operand == Output && (tensors[OutputScales] != nullptr || tensors[Scales] != nullptr));
    ElementType element = element_type_of(borrows ? input : own);
    element.scale = has_scales ? 1 : element.scale;
    return element;
}
} // namespace

const char *name_of(Operand operand)
{
    return normkit::operand_rules[operand].name;
}

Reference::Reference(const LayerDescriptor &layer, const Operands<ITensor> &tensors) : _kind(layer.kind)
{
    const ITensorInfo &input = *tensors[Input]->info();
    const ITensorInfo &output = *destination(tensors, Output)->info();
    PlainCall call{sizes_of(input.tensor_shape()), (_kind == LayerKind::Pixels ? output : input).data_layout(),
                   input.data_type(), output.data_type()};
    if (tensors[ResidualBefore] != nullptr)
    {
        call.second_sizes = sizes_of(tensors[ResidualBefore]->info()->tensor_shape());
        call.residual_type = tensors[ResidualBefore]->info()->data_type();
    }
    for (const Operand operand : normkit::OperandsIn(normkit::read_operands | normkit::set_of(Scales)))
    {
        if (const ITensor *tensor = tensors[operand])
        {
            call.values[operand] = read_values(*tensor, element_type(_kind, tensors, operand));
            call.shapes[operand] = sizes_of(tensor->info()->tensor_shape());
        }
    }
    for (const Operand gradient : written_gradients)
    {
        if (tensors[gradient] != nullptr)
        {
            call.shapes[gradient] = sizes_of(tensors[gradient]->info()->tensor_shape());
        }
    }
    _expected = (tensors[OutputGradient] != nullptr ? expect_gradients : expect)(layer, std::move(call));
}

Comparison Reference::compare(const Operands<ITensor> &tensors) const
{
    Comparison all;
    for (size_t index = 0; index < num_operands; ++index)
    {
        const auto operand = static_cast<Operand>(index);
        const ITensor *tensor = destination(tensors, operand);
        if (_expected[operand].empty() || tensor == nullptr)
        {
            continue;
        }
        const ElementType element = element_type(_kind, tensors, operand);
        const Values actual = read_values(*tensor, element);
        const Comparison one =
            operand == Output && tensors[Scales] != nullptr
                ? test::compare(dynamic_codes(_expected, read_values(*tensors[Scales])), actual, element)
                : test::compare(_expected[operand], actual, element);
        all.worst_share = std::max(all.worst_share, one.worst_share);
        if (!one.fault.empty())
        {
            all.fault += (all.fault.empty() ? "" : "\n") + (name_of(operand) + (" " + one.fault));
        }
    }
    return all;
}
} // namespace arm_compute::test
