#include "src/core/plan/Composition.h"

#include "src/core/plan/Build.h"
#include "src/core/plan/Counting.h"
#include "src/core/plan/GlobalResponse.h"

#include <algorithm>
#include <utility>

namespace normkit
{
namespace
{
/// What `Pass::block_size` would be, or 0 if one pass cannot make the layer's dynamic output.
size_t block_size_in_pass(const Description &layer)
{
    if (!layer.has(Scales) || layer.has(Variance) || layer.reduced != axes_from(0, 1) || layer.channels != 0 ||
        !layer[Output].is_dense || !layer[Scales].is_dense || layer.shape[0] > max_quantized_row)
    {
        return 0;
    }
    const size_t size = layer.shape[0] / layer[Scales].shape[0];
    return size % 16 == 0 ? size : 0;
}

/// The axes along which a parameter varies.
AxisSet varying_axes(const Description &layer, const Indexing &indexing)
{
    AxisSet axes = indexing.per_channel != 0 || indexing.per_group != 0 ? layer.channels : 0;
    for (size_t axis = 0; axis < layer.shape.rank; ++axis)
    {
        const bool varies = layer.shape[axis] > 1 && !contains(layer.channels, axis) && indexing.strides[axis] != 0;
        axes |= varies ? axes_from(axis, 1) : 0;
    }
    return axes;
}

/// The scales that the pass which normalizes can fold into its coefficients.
OperandSet folded_scales(const Description &layer, const Indexings &indexings)
{
    OperandSet folded = 0;
    if (layer.has(InputScales))
    {
        const bool joins_channels =
            layer.options.kind == Kind::Group && count_channels(layer) != layer.options.num_groups;
        const AxisSet within_groups = layer.reduced | (joins_channels ? layer.channels : 0);
        folded |= (varying_axes(layer, indexings[InputScales]) & within_groups) == 0 ? set_of(InputScales) : 0;
    }
    const Activation::Function activation = layer.options.activation.function;
    const bool commutes = (activation == Activation::Function::Identity || activation == Activation::Function::Relu) &&
                          !layer.has(ResidualAfter) && (!layer.has(Gate) || layer.options.gate_first);
    if (layer.has(OutputScales) && commutes)
    {
        // Scales that cross gamma or beta would make a table of all their pairs.
        AxisSet parameters = 0;
        for (const Operand parameter : OperandsIn(layer.present() & parameter_operands))
        {
            parameters |= varying_axes(layer, indexings[parameter]);
        }
        const bool crosses = parameters != 0 && (varying_axes(layer, indexings[OutputScales]) & ~parameters) != 0;
        folded |= crosses ? 0 : set_of(OutputScales);
    }
    return folded;
}

class Composer : Stages
{
public:
    Composer(const Description &layer, const Indexings &indexings, const Shape &shape, Steps &steps)
        : Stages(layer, indexings, shape, layer[Output], steps)
    {
    }

    void add_pixels()
    {
        const size_t channel_axis = __builtin_ctz(_layer.channels);
        Tensor input = own(Input);
        input.view.shape = _shape;
        for (size_t axis = 0; axis < _shape.rank; ++axis)
        {
            input.view.strides[axis] = _layer[Input].stride(axis == channel_axis ? 0 : axis + (axis < channel_axis));
        }
        start(_layer.options, input, own(Output));
        take_own(given_statistics);
        plan(_layer.rule().name);
    }

    /// The scales that are `apart` have passes of their own. With a `block_size`, the pass that normalizes makes the
    /// dynamic output.
    void add_scaled(OperandSet apart, size_t block_size)
    {
        const auto is_apart = [&](Operand scales) { return (apart & set_of(scales)) != 0; };
        Tensor input = own(Input);
        const bool has_float_result = is_apart(OutputScales) || is_apart(Scales);
        const Tensor floats = apart != 0 ? intermediate() : input;
        if (is_apart(InputScales))
        {
            add_scaling(InputScales, input, floats);
            input = floats;
        }
        start(_layer.options, input, has_float_result ? floats : own(Output));
        take_own(~apart & ~set_of(Input, Output, Scales));
        Step &step = plan_step(_layer.rule().name);
        if (block_size != 0)
        {
            step.pass.operands |= set_of(Scales);
            step.pass.block_size = block_size;
            step.places[Scales] = Place::of(Scales);
        }
        if (is_apart(OutputScales))
        {
            add_scaling(OutputScales, floats, own(Output));
        }
        if (is_apart(Scales))
        {
            add_dynamic_quantization(floats);
        }
    }

private:
    /// The scales act as given statistics, of groups that span the axes along which they do not vary.
    void add_scaling(Operand scales, const Tensor &input, const Tensor &output)
    {
        const Indexing &indexing = _indexings[scales];
        start({Kind::PlanarYUV}, input, output);
        take_floats(Variance, indexing, Place::of(scales));
        _stage.channels = indexing.per_channel != 0 ? _layer.channels : 0;
        _stage.reduced = 0;
        for (size_t axis = 0; axis < _shape.rank; ++axis)
        {
            _stage.reduced |= indexing.strides[axis] == 0 && !contains(_stage.channels, axis) ? axes_from(axis, 1) : 0;
        }
        plan(operand_rules[scales].name).deviation.given =
            scales == InputScales ? Deviation::Given::Multiplier : Deviation::Given::Divisor;
    }

    void add_dynamic_quantization(Tensor floats)
    {
        const View &scales = _layer[Scales];
        Tensor output = own(Output);
        // The fastest axis becomes two: within a block, and from block to block.
        Shape shape;
        shape.append(_shape[0] / scales.shape[0]);
        Indexing indexing{};
        for (size_t axis = 0; axis < std::max<size_t>(_shape.rank, 1); ++axis)
        {
            indexing.strides[shape.rank] = scales.stride(axis);
            shape.append(axis == 0 ? scales.shape[0] : _shape[axis]);
        }
        for (View *view : {&floats.view, &output.view})
        {
            std::copy_backward(view->strides.begin(), view->strides.begin() + shape.rank - 1,
                               view->strides.begin() + shape.rank);
            view->strides[1] *= shape[0];
            view->shape = shape;
        }
        Options options{Kind::L2};
        options.norm = Norm::Max;
        start(options, floats, output);
        _stage.shape = shape;
        _stage.set_axes(axes_from(0, 1), 0, shape.rank);
        take_floats(SavedVariance, indexing, Place::of(Scales));
        Pass &pass = plan(operand_rules[Scales].name);
        pass.deviation.gain = dynamic_limit;
        pass.saves_divisor = true;
    }
};

/// Cuts slabs along the slowest axes that no group spans. Returns a slab's shape, and the thickness of the remainder.
std::pair<Shape, size_t> cut_slabs(const Description &layer, const Indexings &indexings, size_t target, Slabs &slabs)
{
    const View &output = layer[Output];
    const AxisSet free_axes =
        (layer.kept | (layer.has(Variance) ? layer.reduced : 0)) & (layer.has(Scales) ? ~1U : ~0U);
    Shape shape = layer.shape;
    size_t elements = output.count;
    for (size_t axis = shape.rank; axis-- > 0 && elements > 2 * target && slabs.rank < slabs.axes.size();)
    {
        const size_t size = shape[axis];
        if (size == 1)
        {
            continue;
        }
        if (!contains(free_axes, axis) || output.stride(axis) == output.element_size)
        {
            break;
        }
        elements /= size;
        const size_t thickness = shape.sizes[axis] = std::max<size_t>(target / elements, 1);
        Slabs::Axis &cut = slabs.axes[slabs.rank++];
        slabs.count *= cut.size = divide_up(size, thickness);
        for (const Operand operand : OperandsIn(layer.present()))
        {
            const bool has_own_strides = operand < num_streams || operand == Scales;
            cut.steps[operand] =
                thickness * (has_own_strides ? layer[operand].stride(axis) : indexings[operand].strides[axis]);
        }
        if (thickness > 1)
        {
            return {shape, size % thickness};
        }
    }
    return {shape, 0};
}
} // namespace

void compose(const Description &layer, const Indexings &indexings, Steps &steps)
{
    if (is_built(Kind::Pixels) && layer.options.kind == Kind::Pixels)
    {
        return Composer(layer, indexings, layer.shape, steps).add_pixels();
    }
    if (is_built(Kind::GlobalResponse) && layer.options.kind == Kind::GlobalResponse)
    {
        steps.can_be_shared = false;
        return GlobalResponseStages(layer, indexings, layer.shape, layer[Output], steps).add_global_response();
    }
    if (!has_integers)
    {
        return;
    }
    const Abilities &abilities = steps.abilities;
    const size_t block_size = abilities.quantizes_in_pass ? block_size_in_pass(layer) : 0;
    const OperandSet folded = folded_scales(layer, indexings);
    const OperandSet apart = layer.present() & scale_operands & ~folded & ~(block_size != 0 ? set_of(Scales) : 0);
    steps.can_be_shared = apart == 0;
    auto [shape, remainder] = apart != 0 && abilities.slab_elements != 0
                                  ? cut_slabs(layer, indexings, abilities.slab_elements, steps.slabs)
                                  : std::pair(layer.shape, size_t{0});
    Composer(layer, indexings, shape, steps).add_scaled(apart, block_size);
    if (remainder != 0)
    {
        steps.slabs.first_for_remainder = steps.all.size();
        const size_t full_size = std::exchange(steps.workspace_size, 0);
        // The last axis that was cut is the fastest that differs.
        *std::mismatch(shape.sizes.begin(), shape.sizes.end(), layer.shape.sizes.begin()).first = remainder;
        Composer(layer, indexings, shape, steps).add_scaled(apart, block_size);
        steps.workspace_size = std::max(steps.workspace_size, full_size);
    }
}
} // namespace normkit
