#include "tests/properties/Arbitrary.h"

#include "tests/support/Random.h"
#include "tests/support/Target.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace arm_compute::test
{
namespace
{
DataType any_float_type()
{
    return any_of({DataType::F32, DataType::F32, DataType::F16, DataType::BFLOAT16});
}

DataType any_8_bit_type()
{
    return any_of({DataType::QASYMM8, DataType::QASYMM8_SIGNED, DataType::QSYMM8, DataType::S8, DataType::U8});
}

DataType any_type()
{
    return !one_in(4)   ? any_float_type()
           : !one_in(4) ? any_8_bit_type()
                        : any_of({DataType::QSYMM16, DataType::QASYMM16, DataType::S16, DataType::U16});
}

DataLayout any_layout()
{
    return any_of({DataLayout::NCHW, DataLayout::NHWC, DataLayout::NCDHW, DataLayout::NDHWC});
}

/// Any dimension may be the long one; most tensors are small.
Sizes any_sizes()
{
    size_t room = one_in(100) ? by_level(2'000, 200'000, 200'000, 200'000)
                  : one_in(8) ? by_level(2'000, 10'000, 10'000, 10'000)
                              : 1'000;
    const size_t rank = 1 + any_below(6);
    const size_t first = any_below(rank);
    Sizes sizes{1, 1, 1, 1, 1, 1};
    for (size_t i = 0; i < rank; ++i)
    {
        const size_t limit = any_of<size_t>({1, 4, 4, 20, 70, 600, room});
        room /= sizes[(first + i) % rank] = 1 + any_below(std::min(limit, room));
    }
    return sizes;
}

/// Each group draws its own form, mean and deviation, up to 10^`max_exponent` and down to its inverse.
Data any_data(int max_exponent)
{
    const size_t seed = any_below(1 << 20);
    const double spread = any_of({0, 3, max_exponent});
    const size_t forms = any_of({1, 7});
    return {"drawn " + std::to_string(seed), [=](const Point &p)
            {
                Random random(seed << 20 ^ p.group);
                const double scale = std::exp2(3.3 * spread * random.between(-1, 1));
                const double far = std::exp2(random.between(0, std::min(19.0, 3.0 * max_exponent)));
                const double mean = random.below(2) == 0 ? random.between(-3, 3) : far;
                const size_t place = random.below(2) == 0 ? random.below(p.count) : random.below(4);
                const double forms_of[] = {p.noise,
                                           p.index == place ? far : p.noise,
                                           p.index == place ? far : 0,
                                           p.index < place ? 1.0 : -1.0,
                                           p.index % (place + 2) == 0 ? 1.0 : -1.0,
                                           3.0 * p.index / p.count,
                                           0};
                return scale * (mean + forms_of[random.below(forms)]);
            }};
}

void add_some(Case &spec, std::initializer_list<Operand> operands, size_t odds)
{
    for (const Operand operand : operands)
    {
        spec = one_in(odds) ? spec.with({operand}) : spec;
    }
}

/// A divisor of `count`.
size_t any_divisor(size_t count)
{
    size_t divisor = 1 + any_below(count);
    while (count % divisor != 0)
    {
        --divisor;
    }
    return divisor;
}

/// Adds a parameter or scales, with any shape that the layer takes for it.
void add_with_any_shape(Case &spec, Operand operand)
{
    const auto shapes = Grouping(spec.layer, spec.sizes, spec.layout).channel_shapes(operand < InputScales);
    spec = spec.layer.broadcasts_parameters ? spec.with(operand, spec.sizes_along(any_below(64)))
           : !shapes.empty() && one_in(3)   ? spec.with(operand, shapes[any_below(shapes.size())])
                                            : spec.with({operand});
}

void choose_statistics(Case &spec)
{
    const LayerKind kind = spec.layer.kind;
    if (kind == LayerKind::Batch || kind == LayerKind::L2)
    {
        return;
    }
    if (kind != LayerKind::BatchTraining && one_in(6))
    {
        spec = spec.with({kind == LayerKind::RMS ? Variance : Mean, Variance});
        return;
    }
    add_some(spec, {kind == LayerKind::RMS ? SavedVariance : SavedMean, SavedVariance}, 4);
    if (kind == LayerKind::BatchTraining)
    {
        const bool has_spread = spec.num_elements() > spec.sizes[dimension_of('C', spec.layout)];
        spec.layer.running = has_spread && one_in(2) ? RunningStatistics::PYTORCH : RunningStatistics::ONNX;
        add_some(spec, {RunningMean, RunningVariance}, 2);
    }
}

/// The operands that only a float input can have.
void choose_float_fusions(Case &spec)
{
    if (one_in(6))
    {
        spec = spec.with(InputBias, spec.sizes_along(any_below(64))).typed(InputBias, any_float_type());
    }
    if (one_in(4))
    {
        spec = spec.with({ResidualBefore}).typed(ResidualBefore, one_in(3) ? any_float_type() : spec.input_type);
    }
    if ((spec.has(InputBias) || spec.has(ResidualBefore)) && one_in(2))
    {
        const Operand place = any_of({Sum, Input, ResidualBefore});
        spec = spec.with({Sum});
        spec.sum_place = spec.has(place) && spec.type_of(place) == spec.type_of(Sum) ? place : Sum;
    }
    if (one_in(5))
    {
        spec.layer.gate_first = one_in(2);
        spec = spec.with({Gate}).typed(Gate, any_float_type());
    }
}

void choose_scales(Case &spec)
{
    if (!is_data_type_float(spec.output_type) && one_in(2))
    {
        if (data_size_from_type(spec.output_type) == 1 && !one_in(3))
        {
            Sizes blocks = spec.sizes;
            blocks[0] = one_in(2) ? any_divisor(blocks[0]) : 1;
            spec = spec.with(Scales, blocks);
        }
        else
        {
            add_with_any_shape(spec, OutputScales);
        }
    }
    const bool has_output_scale = spec.has(Output) || spec.has(Scales) || spec.has(OutputScales);
    if (!is_data_type_float(spec.input_type) && has_output_scale && one_in(3))
    {
        add_with_any_shape(spec, InputScales);
    }
}

void choose_global_response(Case &spec)
{
    spec.output_type = one_in(3) ? any_float_type() : spec.input_type;
    spec.layer.epsilon = any_of({1e-6f, 0.5f, 0.f});
    spec.layer.unit_offset = one_in(4);
    spec.layer.input_activation = one_in(2) ? all_activations()[any_below(16)] : ActivationLayerInfo();
    add_some(spec, {Gamma, ResidualAfter}, 2);
    if (one_in(2))
    {
        add_with_any_shape(spec, Beta);
    }
}

/// For the layers that take `NormalizationExtras`.
void choose_options(Case &spec)
{
    LayerDescriptor &layer = spec.layer;
    const LayerKind kind = layer.kind;
    layer.epsilon = any_of({1e-5f, 1e-12f, 1e-37f, 0.5f, kind == LayerKind::Instance ? 1e-3f : 0.f});
    if (kind == LayerKind::Group)
    {
        layer.num_groups = any_divisor(spec.sizes[dimension_of('C', spec.layout)]);
    }
    if (kind == LayerKind::Layer || kind == LayerKind::RMS || kind == LayerKind::L2)
    {
        layer.first_axis = one_in(2) ? any_below(4) : 0;
        layer.num_axes = kind != LayerKind::L2 && one_in(3) ? 1 + any_below(6 - layer.first_axis) : 1;
        layer.l2_rule = static_cast<L2EpsilonRule>(any_below(4));
        layer.norm = kind == LayerKind::L2 ? static_cast<VectorNorm>(any_below(3)) : VectorNorm::L2;
        layer.broadcasts_parameters = kind != LayerKind::L2 && one_in(3);
    }
    if (kind == LayerKind::Group || kind == LayerKind::Layer || kind == LayerKind::RMS)
    {
        layer.scale = one_in(6) ? 0.37f : 1.f;
    }
    layer.unit_offset = one_in(4);
    layer.epsilon_outside = one_in(6);
    for (const Operand parameter : {Gamma, Beta})
    {
        if (one_in(2))
        {
            add_with_any_shape(spec, parameter);
        }
    }
    add_some(spec, {ResidualAfter}, 5);
    spec.own_types[ResidualAfter] = one_in(3) ? any_type() : spec.input_type;
    choose_statistics(spec);
    if (is_data_type_float(spec.input_type))
    {
        choose_float_fusions(spec);
    }
}

void choose_window(Case &spec)
{
    spec.layer.local_response = {static_cast<NormType>(any_below(3)),
                                 static_cast<uint32_t>(1 + any_below(one_in(5) ? 100 : 9)),
                                 any_of({0.8f, 1e-4f}),
                                 any_of({0.75f, 0.5f, 1.f, 0.3f, 1.7f}),
                                 any_of({1.f, 2.f, 0.f}),
                                 one_in(2),
                                 static_cast<EvenWindow>(any_below(2))};
}

void choose_data_and_front(Case &spec)
{
    const bool has_wide_range = spec.input_type == DataType::F32 || spec.input_type == DataType::BFLOAT16;
    spec.data = one_in(2) && spec.layer.kind != LayerKind::FuseBatch ? any_data(has_wide_range ? 30 : 1) : spec.data;
    spec.strided_operands = one_in(2) ? any_below(1 << normkit::num_forward_operands) : 0;
    spec.front = one_in(2) ? Front::Operator : Front::Function;
    spec.seed = any_below(1 << 20);
}

void choose_output_place(Case &spec)
{
    const Operand place = any_of({Input, Output, ResidualBefore, ResidualAfter});
    const Operand host = place == Output ? Input : place;
    const bool broadcasts = spec.second_sizes[0] != 0;
    if (spec.has(host) && host != spec.sum_place && !broadcasts && spec.layer.kind != LayerKind::Pixels &&
        (place != Output || spec.layer.kind != LayerKind::Multiplication))
    {
        spec.output_type = spec.type_of(host);
        spec = spec.output_over(place);
    }
}
} // namespace

size_t any_below(size_t limit)
{
    static const auto fraction = rc::gen::resize(rc::kNominalSize, rc::gen::inRange<uint64_t>(0, 1 << 24));
    return *fraction * limit >> 24;
}

Case any_valid_case()
{
    Case spec(static_cast<LayerKind>(any_below(static_cast<size_t>(LayerKind::Pixels) + 1)));
    const LayerKind kind = spec.layer.kind;
    const bool is_float_only = kind >= LayerKind::FuseBatch && kind != LayerKind::Pixels;
    spec.sizes = any_sizes();
    spec.layout = any_layout();
    spec.input_type = is_float_only ? any_float_type() : any_type();
    spec.output_type = !is_float_only && one_in(3) ? any_type() : spec.input_type;
    spec.parameter_type = any_float_type();
    if (kind <= LayerKind::L2)
    {
        choose_options(spec);
    }
    if (kind == LayerKind::GlobalResponse)
    {
        choose_global_response(spec);
    }
    if (kind == LayerKind::Pixels)
    {
        const size_t channel_dimension = dimension_of('C', spec.layout);
        std::swap(spec.sizes[channel_dimension], spec.sizes[any_below(6)]);
        spec.sizes[channel_dimension] = 3;
        spec.pixel_bytes = 3 + any_below(2);
        spec.input_type = any_of({DataType::QASYMM8, DataType::U8});
        spec.output_type = any_type();
        spec.layer.reverses_channels = one_in(2);
    }
    const bool may_activate =
        kind <= LayerKind::L2 || kind == LayerKind::Multiplication || kind == LayerKind::GlobalResponse;
    if ((may_activate && one_in(3)) || kind == LayerKind::Activation)
    {
        spec.layer.activation = all_activations()[any_below(16)];
    }
    if (kind == LayerKind::FuseBatch)
    {
        spec.layer.weights = static_cast<FuseBatchNormalizationType>(any_below(2));
        spec = spec.with({any_of({Bias, FusedBias})});
        add_some(spec, {Gamma, Beta, Bias, FusedBias}, 2);
    }
    if (kind == LayerKind::LocalResponse)
    {
        choose_window(spec);
    }
    if (kind == LayerKind::Multiplication && one_in(2))
    {
        spec.second_sizes = spec.sizes;
        for (size_t dimension = 0; dimension < spec.sizes.size(); ++dimension)
        {
            (one_in(2) ? spec.sizes : spec.second_sizes)[dimension] /= one_in(2) ? spec.sizes[dimension] : 1;
        }
    }
    if (one_in(3))
    {
        choose_output_place(spec);
    }
    if (kind <= LayerKind::L2)
    {
        choose_scales(spec);
    }
    choose_data_and_front(spec);
    return spec;
}

Case any_valid_backward_case()
{
    Case spec(any_of({LayerKind::Layer, LayerKind::RMS, LayerKind::Group, LayerKind::Instance, LayerKind::BatchTraining,
                      LayerKind::Batch, LayerKind::L2, LayerKind::GlobalResponse, LayerKind::LocalResponse}));
    const LayerKind kind = spec.layer.kind;
    spec.sizes = any_sizes();
    spec.layout = any_layout();
    spec.output_type = spec.input_type = any_float_type();
    spec.parameter_type = any_float_type();
    (kind <= LayerKind::L2               ? choose_options
     : kind == LayerKind::GlobalResponse ? choose_global_response
                                         : choose_window)(spec);
    spec.own_types[ResidualAfter] = one_in(3) ? any_float_type() : spec.input_type;
    if (kind != LayerKind::LocalResponse && one_in(3))
    {
        spec.layer.activation = all_activations()[any_below(16)];
    }
    std::vector<Operand> gradients;
    for (const Operand gradient : written_gradients)
    {
        if (spec.has(primal_of(gradient)) && !one_in(4))
        {
            gradients.push_back(gradient);
            spec = one_in(6) ? spec.typed(gradient, any_float_type()) : spec;
        }
    }
    spec = spec.backward(gradients.empty() ? std::vector{InputGradient} : gradients);
    spec = one_in(6) ? spec.typed(OutputGradient, any_float_type()) : spec;
    if (spec.has(InputGradient) && one_in(4))
    {
        spec = spec.typed(InputGradient, spec.type_of(OutputGradient)).output_over(OutputGradient);
    }
    if (one_in(3))
    {
        const size_t period = any_of<size_t>({1, 7, 100});
        spec = spec.filled(OutputGradient, {"1 every " + std::to_string(period),
                                            [=](const Point &p) { return p.index % period == 0 ? 1.0 : 0.0; }});
    }
    choose_data_and_front(spec);
    const size_t num_gradients = num_operands - normkit::num_forward_operands;
    spec.strided_operands |= one_in(2) ? any_below(1 << num_gradients) << normkit::num_forward_operands : 0;
    return spec;
}

void perturb(Case &spec)
{
    const auto wrong_type = [] {
        return one_in(3) ? any_of({DataType::S32, DataType::F64, DataType::U32}) : any_type();
    };
    spec.output_place = Output;
    spec.sum_place = Sum;
    spec.operands |= spec.has(OutputGradient) ? 0 : 1U << Output;
    switch (any_below(6))
    {
    case 0:
        spec.input_type = wrong_type();
        break;
    case 1:
        spec.output_type = wrong_type();
        break;
    case 2:
        spec.parameter_type = wrong_type();
        break;
    case 3:
    {
        // A convolution's biases are no members of the extras, and a backward call has no argument for an output.
        const auto operand = static_cast<Operand>(any_below(normkit::num_forward_operands));
        const bool takes_extras = spec.layer.kind <= LayerKind::L2 || spec.layer.kind == LayerKind::GlobalResponse;
        spec =
            takes_extras && operand != Bias && operand != FusedBias && operand != Output ? spec.with({operand}) : spec;
        break;
    }
    case 4:
        spec.layer.epsilon = spec.layer.kind <= LayerKind::MeanStdDev ? any_of({-1.f, NAN, 0.f}) : spec.layer.epsilon;
        break;
    default:
        spec.layer.num_axes += spec.layer.kind == LayerKind::Layer ? any_below(6) : 0;
    }
}

void check_property(const std::function<std::string()> &property)
{
    const std::string parameters = "seed=1 max_success=" + std::to_string(by_level(100, 2'000, 10'000, 1'000'000));
    setenv("RC_PARAMS", parameters.c_str(), 0);
    const bool holds = rc::check(
        [&]
        {
            const std::string fault = property();
            if (!fault.empty())
            {
                RC_FAIL(fault);
            }
        });
    EXPECT_TRUE(holds);
}
} // namespace arm_compute::test
