#include "src/core/plan/Steps.h"

#include "src/core/plan/Geometry.h"
#include "src/core/plan/Validation.h"
#include "src/core/threads/FloatingPointMode.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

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
    deviation.is_given_directly = options.kind == Kind::PlanarYUV;
    const double epsilon = options.kind == Kind::PlanarYUV ? 0 : options.epsilon;
    double unit = pass.statistics == Statistics::Measured ? pass.encodings[Input].scale : 1.0;
    if (options.kind != Kind::L2)
    {
        deviation.inside = saturated(epsilon / (unit * unit));
        return deviation;
    }
    // The norm is the root mean square times the root of the count.
    const double root = std::sqrt(static_cast<double>(pass.group_size));
    unit *= root;
    deviation.gain = static_cast<float>(1 / root);
    switch (options.l2_rule)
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

class Planner
{
public:
    Planner(const Description &layer, const Indexings &indexings, Steps &steps)
        : _layer(layer), _options(layer.options), _geometry(layer, indexings), _steps(steps)
    {
    }

    void plan()
    {
        for (const Operand operand : OperandsIn(_layer.present() & ~stream_operands))
        {
            if (_geometry.is_staged(operand))
            {
                _steps.staged |= set_of(operand);
                _steps.staged_bytes[operand] = _geometry.staged_count(operand) * _layer[operand].element_size;
            }
        }
        add_copies(_steps.staged & read_operands, Step::Purpose::StageIn);
        _options.kind == Kind::FuseBatch ? add_folding() : add_main(_layer.present());
        add_copies(_steps.staged & written_operands, Step::Purpose::StageOut);
    }

private:
    /// A pass that copies its input, until it is given more to do.
    Pass &add(const char *name, Step::Purpose purpose, Operand input, Operand output)
    {
        Step &step = _steps.all.emplace_back();
        step.name = name;
        step.purpose = purpose;
        step.input = input;
        step.output = output;
        Pass &pass = step.pass;
        pass.operation = Operation::Normalize;
        pass.operands = set_of(Input, Output);
        pass.encodings[Input] = _layer[input].encoding;
        pass.encodings[Output] = _layer[output].encoding;
        pass.statistics = Statistics::None;
        pass.is_centred = pass.allows_fast_math = false;
        pass.gamma = {1.f, 1.f};
        return pass;
    }

    void add_copies(OperandSet operands, Step::Purpose purpose)
    {
        for (const Operand operand : OperandsIn(operands))
        {
            Pass &pass = add(operand_rules[operand].name, purpose, operand, operand);
            pass.encodings[Input] = pass.encodings[Output] = {_layer[operand].encoding.storage};
            _geometry.arrange_copy(operand, purpose == Step::Purpose::StageIn, pass);
        }
    }

    /// Gives a pass the layer's arithmetic, on some of its operands.
    void take_operands(OperandSet operands, Pass &pass) const
    {
        const KindRule &rule = _layer.rule();
        pass.operation = rule.operation;
        pass.operands = operands;
        for (const Operand operand : OperandsIn(operands & ~set_of(Input, Output)))
        {
            pass.encodings[operand] = _layer[operand].encoding;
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
        pass.gamma = pass.has(Gamma) ? Parameter{scale, _options.unit_offset ? 1.f : 0.f}
                                     : Parameter{1.f, scale * _options.gamma};
        pass.beta = pass.has(Beta) ? Parameter{scale, 0.f} : Parameter{1.f, scale * _options.beta};
        pass.activation = _options.activation;
        pass.allows_fast_math = _options.fast_math;
    }

    void add_main(OperandSet operands)
    {
        Pass &pass = add(_layer.rule().name, Step::Purpose::Compute, Input, Output);
        take_operands(operands, pass);
        _geometry.arrange(pass);
        pass.deviation = plan_deviation(_options, pass);
        if ((operands & running_statistics) != 0)
        {
            pass.running = plan_running_update(_options, pass.group_size);
        }
    }

    /// The weights are scaled, as if the mean and beta were 0. The bias is normalized as a vector of channels; without
    /// one, that pass takes the mean as its input and negates gamma.
    void add_folding()
    {
        const OperandSet scaling = _layer.present() & set_of(Input, Output, Variance, Gamma);
        add_main(scaling);

        const bool has_bias = _layer.has(Bias);
        Pass &pass = add("FuseBatchNormalization's bias", Step::Purpose::Compute, has_bias ? Bias : Mean, FusedBias);
        take_operands(scaling | (_layer.present() & set_of(Beta)) | (has_bias ? set_of(Mean) : 0), pass);
        _geometry.arrange_per_group(pass);
        pass.deviation = plan_deviation(_options, pass);
        (pass.has(Gamma) ? pass.gamma.scale : pass.gamma.offset) *= has_bias ? 1.f : -1.f;
    }

    const Description &_layer;
    const Options &_options;
    const Geometry _geometry;
    Steps &_steps;
};
} // namespace

void plan_steps(Description &layer, Steps &steps, const Description *configured)
{
    const DefaultFloatingPointMode mode;
    steps.all.clear();
    steps.staged = 0;
    Indexings indexings;
    validate(layer, indexings, configured);
    if (layer[Output].count != 0)
    {
        Planner(layer, indexings, steps).plan();
    }
}
} // namespace normkit
