#include "src/core/plan/GlobalResponse.h"

#include <cmath>

namespace normkit
{
void GlobalResponseStages::add_global_response()
{
    const Tensor output = own(Output);
    // The later residual may be the output's own memory.
    const bool fits_output = output.view.encoding.storage == Storage::F32 && !_layer.has(ResidualAfter);
    const Tensor x = activate_input(fits_output ? &output : nullptr);
    const Responses responses = measure_channels(x);
    start_factors(responses, responses);
    plan_factors("GlobalResponseNormalization's factors");
    apply_factors(_layer.options, x, responses, output);
}

GlobalResponseStages::Responses GlobalResponseStages::allocate_responses() const
{
    const size_t channels = count_channels(_layer);
    Indexing indexing{{}, sizeof(float), 0};
    size_t count = channels;
    for (size_t axis = 0; axis < _shape.rank; ++axis)
    {
        indexing.strides[axis] = contains(_layer.kept, axis) ? count * sizeof(float) : 0;
        count *= contains(_layer.kept, axis) ? _shape[axis] : 1;
    }
    View view(Input);
    view.element_size = sizeof(float);
    view.count = count;
    view.is_dense = true;
    view.shape = {2, {channels, count / channels}};
    view.strides = {sizeof(float), channels * sizeof(float)};
    return {{view, _steps.allocate(count * sizeof(float))}, indexing};
}

Tensor GlobalResponseStages::activate_input(const Tensor *room)
{
    if (_layer.options.input_activation.function == Activation::Function::Identity)
    {
        return own(Input);
    }
    const Tensor activated = room != nullptr ? *room : intermediate();
    start_elementwise(own(Input), activated, _layer.options.input_activation);
    plan("GlobalResponseNormalization's activation");
    return activated;
}

GlobalResponseStages::Responses GlobalResponseStages::measure_channels(const Tensor &x)
{
    const Responses norms = allocate_responses();
    start({Kind::GlobalResponse}, x, {dense_view(), x.place});
    leave_output_unwritten();
    take_floats(SavedVariance, norms.indexing, norms.tensor.place);
    Pass &measure = plan("GlobalResponseNormalization's norms");
    measure.saves_divisor = true;
    _channel_size = measure.group_size;
    return norms;
}

void GlobalResponseStages::start_factors(const Responses &norms, const Responses &output)
{
    Options options{Kind::L2};
    options.norm = Norm::L1;
    options.unit_offset = _layer.options.unit_offset;
    options.beta = 1.f;
    start(options, norms.tensor, output.tensor);
    _stage.shape = norms.tensor.view.shape;
    _stage.set_axes(axes_from(0, 1), 0, 2);
    take_own(set_of(Gamma));
}

void GlobalResponseStages::plan_factors(const char *name)
{
    for (const Operand operand : OperandsIn(_stage.present() & parameter_operands))
    {
        _stage_indexings[operand] = {{_indexings[operand].per_channel}, 0, 0};
    }
    // Epsilon is measured as the root mean squares are.
    const double epsilon = _layer.options.epsilon / std::sqrt(static_cast<double>(_channel_size));
    plan(name).deviation = {0.f, 0.f, static_cast<float>(epsilon), 1.f};
}

void GlobalResponseStages::apply_factors(const Options &options, const Tensor &x, const Responses &factors,
                                         const Tensor &output)
{
    start(options, x, output);
    _stage.options.epsilon = 0.f;
    take_own(set_of(Beta, ResidualAfter));
    take_floats(Variance, factors.indexing, factors.tensor.place);
    plan(_layer.rule().name).deviation.given = Deviation::Given::Multiplier;
}
} // namespace normkit
