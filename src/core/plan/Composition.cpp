#include "src/core/plan/Composition.h"

#include "src/core/plan/Build.h"
#include "src/core/plan/Counting.h"
#include "src/core/plan/PassPlanner.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace normkit
{
namespace
{
/// The largest code of a dynamic output.
constexpr float dynamic_limit = 127.f;

/// A stream, and where it is.
struct Tensor
{
    View view;
    Place place;
};

/// Describes and plans one stage after another, on the whole layer or on a slab of it.
class Composer
{
public:
    Composer(const Description &layer, const Indexings &indexings, const Shape &shape, Steps &steps)
        : _layer(layer), _indexings(indexings), _shape(shape), _steps(steps), _stage(steps.stage)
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

    void add_scaled()
    {
        Tensor input = own(Input);
        const bool has_float_result = (_layer.present() & set_of(OutputScales, Scales)) != 0;
        const Tensor floats = intermediate();
        if (_layer.has(InputScales))
        {
            add_scaling(InputScales, input, floats);
            input = floats;
        }
        start(_layer.options, input, has_float_result ? floats : own(Output));
        take_own(_layer.present() & ~scale_operands & ~set_of(Input, Output));
        plan(_layer.rule().name);
        if (_layer.has(OutputScales))
        {
            add_scaling(OutputScales, floats, own(Output));
        }
        if (_layer.has(Scales))
        {
            add_dynamic_quantization(floats);
        }
    }

    /// y = x * (1 + gamma * norm / (the mean of the sample's norms + epsilon)) + beta
    void add_global_response()
    {
        Tensor input = own(Input);
        if (_layer.options.input_activation.function != Activation::Function::Identity)
        {
            // The later residual may be the output's own memory.
            const bool fits_output = _layer[Output].encoding.storage == Storage::F32 && !_layer.has(ResidualAfter);
            const Tensor activated = fits_output ? own(Output) : intermediate();
            Options options{Kind::Activation};
            options.activation = _layer.options.input_activation;
            start(options, input, activated);
            _stage.set_axes(0, 0, _shape.rank);
            plan("GlobalResponseNormalization's activation");
            input = activated;
        }

        // One value for each channel of each sample, channels fastest.
        const size_t channels = count_channels(_layer);
        Indexing per_channel{{}, sizeof(float), 0};
        size_t count = channels;
        for (size_t axis = 0; axis < _shape.rank; ++axis)
        {
            per_channel.strides[axis] = contains(_layer.kept, axis) ? count * sizeof(float) : 0;
            count *= contains(_layer.kept, axis) ? _shape[axis] : 1;
        }
        const Place norms = _steps.allocate(count * sizeof(float));

        // The output is not written, but it orders the loops, which an input with a stride of 0 could not.
        start({Kind::GlobalResponse}, input, own(Output));
        take_floats(SavedVariance, per_channel, norms);
        Pass &measure = plan("GlobalResponseNormalization's norms");
        measure.operands &= ~set_of(Output);
        measure.saves_divisor = true;
        // Those are root mean squares, so epsilon is measured as they are.
        const double epsilon = _layer.options.epsilon / std::sqrt(static_cast<double>(measure.group_size));

        add_response_factors(channels, count / channels, static_cast<float>(epsilon), norms);

        Options options = _layer.options;
        options.epsilon = 0.f;
        start(options, input, own(Output));
        take_own(_layer.present() & set_of(Beta, ResidualAfter));
        take_floats(Variance, per_channel, norms);
        plan(_layer.rule().name).deviation.given = Deviation::Given::Multiplier;
    }

private:
    Tensor own(Operand operand) const { return {_layer[operand], Place::of(operand)}; }

    /// F32, without gaps, and with its axes in the order of the output's.
    Tensor intermediate() const
    {
        View view = _layer[Output];
        view.encoding = {};
        view.element_size = sizeof(float);
        size_t count = 1;
        for (size_t axis = 0; axis < _shape.rank; ++axis)
        {
            count *= _shape[axis];
            view.strides[axis] = sizeof(float);
            for (size_t other = 0; other < _shape.rank; ++other)
            {
                view.strides[axis] *= _layer[Output].stride(other) < _layer[Output].stride(axis) ? _shape[other] : 1;
            }
        }
        return {view, _steps.allocate(count * sizeof(float))};
    }

    /// Starts on a stage with the layer's axes.
    void start(const Options &options, const Tensor &input, const Tensor &output)
    {
        _stage.clear();
        _stage.options = options;
        _stage.style = _layer.style;
        _stage.reduced = _layer.reduced;
        _stage.channels = _layer.channels;
        _stage.kept = _layer.kept;
        _stage.shape = _shape;
        take(Input, input.view, input.place);
        take(Output, output.view, output.place);
    }

    void take(Operand operand, const View &view, Place place)
    {
        (_stage.add(operand) = view).operand = operand;
        _places[operand] = place;
    }

    void take_own(OperandSet operands)
    {
        for (const Operand operand : OperandsIn(operands))
        {
            take(operand, _layer[operand], Place::of(operand));
            if (operand >= num_streams)
            {
                _stage_indexings[operand] = _indexings[operand];
            }
        }
    }

    void take_floats(Operand operand, const Indexing &indexing, Place place)
    {
        View &view = _stage.add(operand);
        view.element_size = sizeof(float);
        _stage_indexings[operand] = indexing;
        _places[operand] = place;
    }

    /// The pass lasts until the next stage is planned.
    Pass &plan(const char *name)
    {
        return _steps.all[PassPlanner(_stage, _stage_indexings, _places, _steps).plan(name)].pass;
    }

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

    /// Turns the channels' norms into their factors, in place.
    void add_response_factors(size_t channels, size_t samples, float epsilon, Place norms)
    {
        Tensor floats{View(Input), norms};
        floats.view.element_size = sizeof(float);
        floats.view.is_dense = true;
        floats.view.shape = {2, {channels, samples}};
        floats.view.strides = {sizeof(float), channels * sizeof(float)};
        Options options{Kind::L2};
        options.norm = Norm::L1;
        options.unit_offset = _layer.options.unit_offset;
        options.beta = 1.f;
        start(options, floats, floats);
        _stage.shape = floats.view.shape;
        _stage.set_axes(axes_from(0, 1), 0, 2);
        if (_layer.has(Gamma))
        {
            take_own(set_of(Gamma));
            _stage_indexings[Gamma] = {{_indexings[Gamma].per_channel}, 0, 0};
        }
        plan("GlobalResponseNormalization's factors").deviation = {0.f, 0.f, epsilon, 1.f};
    }

    const Description &_layer;
    const Indexings &_indexings;
    const Shape &_shape;
    Steps &_steps;
    Description &_stage;
    Indexings _stage_indexings;
    Places _places;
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

void compose(const Description &layer, const Indexings &indexings, size_t slab_elements, Steps &steps)
{
    if (is_built(Kind::Pixels) && layer.options.kind == Kind::Pixels)
    {
        return Composer(layer, indexings, layer.shape, steps).add_pixels();
    }
    steps.can_be_shared = false;
    if (is_built(Kind::GlobalResponse) && layer.options.kind == Kind::GlobalResponse)
    {
        return Composer(layer, indexings, layer.shape, steps).add_global_response();
    }
    if (!is_built(Storage::S8) && !is_built(Storage::U8) && !is_built(Storage::S16) && !is_built(Storage::U16))
    {
        return;
    }
    auto [shape, remainder] = slab_elements != 0 ? cut_slabs(layer, indexings, slab_elements, steps.slabs)
                                                 : std::pair(layer.shape, size_t{0});
    Composer(layer, indexings, shape, steps).add_scaled();
    if (remainder != 0)
    {
        steps.slabs.first_for_remainder = steps.all.size();
        const size_t full_size = std::exchange(steps.workspace_size, 0);
        // The last axis that was cut is the fastest that differs.
        *std::mismatch(shape.sizes.begin(), shape.sizes.end(), layer.shape.sizes.begin()).first = remainder;
        Composer(layer, indexings, shape, steps).add_scaled();
        steps.workspace_size = std::max(steps.workspace_size, full_size);
    }
}
} // namespace normkit
