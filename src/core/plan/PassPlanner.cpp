#include "src/core/plan/PassPlanner.h"

#include "src/core/plan/Build.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

namespace normkit
{
namespace
{
float saturated(double value)
{
    return static_cast<float>(std::min<double>(value, FLT_MAX));
}

Deviation plan_deviation(const Options &options, const Pass &pass)
{
    Deviation deviation;
    if (options.kind == Kind::PlanarYUV || options.kind == Kind::Pixels)
    {
        deviation.given = Deviation::Given::Divisor;
        return deviation;
    }
    const double epsilon = options.epsilon;
    double unit = pass.statistics == Statistics::Measured ? pass.encodings[Input].scale : 1.0;
    if (options.kind != Kind::L2)
    {
        (options.epsilon_outside ? deviation.outside : deviation.inside) =
            saturated(epsilon / (options.epsilon_outside ? unit : unit * unit));
        return deviation;
    }
    // Passes take means, so the L2 norm is the root of the count times theirs, and the L1 norm the count times.
    const auto count = static_cast<double>(pass.group_size);
    const double ratio = options.norm == Norm::L2 ? std::sqrt(count) : options.norm == Norm::L1 ? count : 1;
    unit *= ratio;
    deviation.gain = static_cast<float>(1 / ratio);
    // The other norms have no squares to apply epsilon to.
    const bool adds = options.l2_rule == L2Rule::AddSquares || options.l2_rule == L2Rule::AddNorm;
    switch (options.norm == Norm::L2 ? options.l2_rule : adds ? L2Rule::AddNorm : L2Rule::MaxNorm)
    {
    case L2Rule::MaxSquares:
        deviation.floor = saturated(std::sqrt(epsilon) / unit);
        break;
    case L2Rule::AddSquares:
        deviation.inside = saturated(epsilon / (unit * unit));
        break;
    case L2Rule::MaxNorm:
        deviation.floor = saturated(epsilon / unit);
        break;
    case L2Rule::AddNorm:
        deviation.outside = saturated(epsilon / unit);
        break;
    }
    return deviation;
}

RunningUpdate plan_running_update(const Options &options, size_t group_size)
{
    const float momentum = options.momentum;
    if (options.convention == Convention::Onnx)
    {
        return {momentum, 1.f - momentum, 1.f - momentum};
    }
    const auto count = static_cast<double>(std::max<size_t>(group_size, 2));
    return {1.f - momentum, momentum, static_cast<float>(momentum * count / (count - 1))};
}

ResponseWindow plan_window(const Options &options)
{
    const Options::Window &window = options.window;
    const size_t before = (options.convention == Convention::PyTorch ? window.size : window.size - 1) / 2;
    const auto size = static_cast<float>(window.size);
    const float coefficient = window.alpha / (!window.divides_alpha ? 1.f : window.is_planar ? size * size : size);
    return {false,        before,      window.size - 1 - before, coefficient,
            window.kappa, window.beta, window.is_planar,         window.border};
}
} // namespace

size_t PassPlanner::plan(const char *name)
{
    OperandSet staged = 0;
    Places own;
    for (const Operand operand : OperandsIn(_layer.present() & ~stream_operands))
    {
        if (_geometry.is_staged(operand))
        {
            staged |= set_of(operand);
            const size_t size = is_summed(operand) ? sizeof(float) : _layer[operand].element_size;
            own[operand] = std::exchange(_places[operand], _steps.allocate(_geometry.staged_count(operand) * size));
        }
    }
    for (const Operand operand : OperandsIn(staged & read_operands))
    {
        add_copy(operand, own[operand], _places[operand], true);
    }
    const size_t position = _steps.all.size();
    if (_options.kind == Kind::FuseBatch)
    {
        // The weights are scaled, as if the mean and beta were 0.
        const OperandSet scaling = _layer.present() & set_of(Input, Output, Variance, Gamma);
        add_main(name, scaling);
        add_folded_bias(scaling);
    }
    else
    {
        add_main(name, _layer.present());
    }
    for (const Operand operand : OperandsIn(staged & written_operands))
    {
        add_copy(operand, own[operand], is_summed(operand) ? add_sum(operand, position) : _places[operand], false);
        _steps.can_be_shared = false;
    }
    return position;
}

/// A pass that copies its input, until it is given more to do.
Step &PassPlanner::add(const char *name, Operand input, Operand output)
{
    Step &step = _steps.all.emplace_back();
    step.name = name;
    step.stages_input = false;
    step.places[Input] = _places[input];
    step.places[Output] = _places[output];
    Pass &pass = step.pass;
    pass.operation = Operation::Normalize;
    pass.operands = set_of(Input, Output);
    pass.encodings[Input] = _layer[input].encoding;
    pass.encodings[Output] = _layer[output].encoding;
    pass.statistics = Statistics::None;
    pass.is_centred = pass.allows_fast_math = false;
    pass.gamma = {1.f, 1.f};
    return step;
}

void PassPlanner::add_copy(Operand operand, Place own, Place staged, bool is_inwards)
{
    Step &step = add(operand_rules[operand].name, operand, operand);
    step.stages_input = is_inwards;
    step.places[Input] = is_inwards ? own : staged;
    step.places[Output] = is_inwards ? staged : own;
    step.pass.encodings[Input] = step.pass.encodings[Output] = {_layer[operand].encoding.storage};
    _geometry.arrange_copy(operand, is_inwards, step.pass);
}

/// A staged gradient has an element for each parameter index, which may be more than the caller's tensor has.
bool PassPlanner::is_summed(Operand staged) const
{
    return has_backward && (parameter_gradients & set_of(staged)) != 0 &&
           _layer[staged].count != _geometry.staged_count(staged);
}

/// Has the step at `position` write its gradient in F32, and returns where the sums of that go.
Place PassPlanner::add_sum(Operand gradient, size_t position)
{
    _steps.all[position].pass.encodings[gradient] = {};
    Step &step = add(operand_rules[gradient].name, gradient, gradient);
    Pass &pass = step.pass;
    pass.operation = Operation::NormalizeBackward;
    pass.operands = set_of(Input, Incoming, BetaGradient);
    pass.encodings[BetaGradient] = _layer[gradient].encoding;
    pass.encodings[Input] = pass.encodings[Incoming] = {};
    step.places[Incoming] = step.places[Input];
    _geometry.arrange_sum(gradient, pass);
    return step.places[BetaGradient] = _steps.allocate(_layer[gradient].count * _layer[gradient].element_size);
}

/// Gives a pass the layer's arithmetic, on some of its operands.
void PassPlanner::take_operands(OperandSet operands, Step &step) const
{
    const KindRule &rule = _layer.rule();
    Pass &pass = step.pass;
    pass.operation = !_layer.is_backward                          ? rule.operation
                     : rule.operation == Operation::LocalResponse ? Operation::LocalResponseBackward
                                                                  : Operation::NormalizeBackward;
    pass.operands = operands;
    for (const Operand operand : OperandsIn(operands & ~set_of(Input, Output)))
    {
        pass.encodings[operand] = _layer[operand].encoding;
        step.places[operand] = _places[operand];
    }
    if ((operands & set_of(InputBias, ResidualBefore)) != 0 && !_layer.is_backward)
    {
        pass.encodings[Sum] = {_layer.sum_storage()};
    }
    if (rule.operation == Operation::LocalResponse)
    {
        pass.window = plan_window(_options);
    }
    else if (rule.axes != KindRule::None)
    {
        pass.statistics = pass.has(Variance) ? Statistics::Given : Statistics::Measured;
        pass.is_centred = pass.has(Variance) ? pass.has(Mean) : rule.has(KindRule::Centres);
    }
    const float scale = _options.scale;
    pass.gamma =
        pass.has(Gamma) ? Parameter{scale, _options.unit_offset ? 1.f : 0.f} : Parameter{1.f, scale * _options.gamma};
    pass.beta = pass.has(Beta) ? Parameter{scale, 0.f} : Parameter{1.f, scale * _options.beta};
    if (_layer.is_backward)
    {
        // Their gradients need the scale, tensors or not.
        pass.gamma = pass.has(Gamma) ? pass.gamma : Parameter{scale, _options.gamma};
        pass.beta = {scale, pass.has(Beta) ? 0.f : _options.beta};
    }
    pass.activation = _options.activation;
    pass.allows_fast_math = _options.fast_math;
    pass.is_gate_first = _options.gate_first && pass.has(Gate);
    pass.norm = _options.norm;
}

void PassPlanner::add_main(const char *name, OperandSet operands)
{
    Step &step = add(name, Input, Output);
    Pass &pass = step.pass;
    take_operands(operands, step);
    pass.operation == Operation::Pixels ? _geometry.arrange_pixels(pass) : _geometry.arrange(pass);
    pass.deviation = plan_deviation(_options, pass);
    if ((operands & running_statistics) != 0)
    {
        pass.running = plan_running_update(_options, pass.group_size);
    }
}

/// The bias is normalized as a vector of channels. Without one, the pass takes the mean as its input and negates gamma.
void PassPlanner::add_folded_bias(OperandSet scaling)
{
    const bool has_bias = _layer.has(Bias);
    Step &step = add("FuseBatchNormalization's bias", has_bias ? Bias : Mean, FusedBias);
    Pass &pass = step.pass;
    take_operands(scaling | (_layer.present() & set_of(Beta)) | (has_bias ? set_of(Mean) : 0), step);
    _geometry.arrange_per_group(pass);
    pass.deviation = plan_deviation(_options, pass);
    (pass.has(Gamma) ? pass.gamma.scale : pass.gamma.offset) *= has_bias ? 1.f : -1.f;
}
} // namespace normkit
