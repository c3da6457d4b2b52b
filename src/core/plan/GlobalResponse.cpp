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
    const PerGroup responses = measure_channels(x);
    start_factors(responses, responses);
    plan_factors("GlobalResponseNormalization's factors");
    apply_factors(_layer.options, x, responses, output);
}

Tensor GlobalResponseStages::activate_input(const Tensor *room)
{
    if (_layer.options.input_activation.function == Activation::Function::Identity)
    {
        return own(Input);
    }
    const Tensor activated = room != nullptr ? *room : intermediate();
    start_elementwise(own(Input), activated, _layer.options.input_activation);
    // Gamma and the norms magnify its errors.
    _stage.options.activation.is_precise = true;
    plan("GlobalResponseNormalization's activation");
    return activated;
}

PerGroup GlobalResponseStages::measure_channels(const Tensor &x)
{
    const PerGroup norms = allocate_per_group();
    start({Kind::GlobalResponse}, x, {dense_view(), x.place});
    leave_output_unwritten();
    take_per_group(SavedVariance, norms);
    Pass &measure = plan("GlobalResponseNormalization's norms");
    measure.saves_divisor = true;
    _channel_size = measure.group_size;
    return norms;
}

void GlobalResponseStages::start_factors(const PerGroup &norms, const PerGroup &output)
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

void GlobalResponseStages::apply_factors(const Options &options, const Tensor &x, const PerGroup &factors,
                                         const Tensor &output)
{
    start(options, x, output);
    _stage.options.epsilon = 0.f;
    take_own(set_of(Beta, ResidualAfter));
    take_per_group(Variance, factors);
    plan(_layer.rule().name).deviation.given = Deviation::Given::Multiplier;
}
} // namespace normkit
