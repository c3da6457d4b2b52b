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

DataType any_type()
{
    return !one_in(4)
               ? any_float_type()
               : any_of({DataType::QASYMM8, DataType::QASYMM8_SIGNED, DataType::QSYMM8, DataType::S8, DataType::U8});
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

/// For the layers that take `NormalizationExtras`.
void choose_options(Case &spec)
{
    LayerDescriptor &layer = spec.layer;
    const LayerKind kind = layer.kind;
    layer.epsilon = any_of({1e-5f, 1e-12f, 1e-37f, 0.5f, kind == LayerKind::Instance ? 1e-3f : 0.f});
    if (kind == LayerKind::Group)
    {
        const size_t channels = spec.sizes[dimension_of('C', spec.layout)];
        for (layer.num_groups = 1 + any_below(channels); channels % layer.num_groups != 0;)
        {
            --layer.num_groups;
        }
    }
    if (kind == LayerKind::Layer || kind == LayerKind::RMS || kind == LayerKind::L2)
    {
        layer.first_axis = one_in(2) ? any_below(4) : 0;
        layer.num_axes = kind != LayerKind::L2 && one_in(3) ? 1 + any_below(6 - layer.first_axis) : 1;
        layer.l2_rule = static_cast<L2EpsilonRule>(any_below(4));
        layer.unit_offset = kind == LayerKind::RMS && one_in(3);
    }
    if (kind == LayerKind::Group || kind == LayerKind::Layer || kind == LayerKind::RMS)
    {
        layer.scale = one_in(6) ? 0.37f : 1.f;
    }
    add_some(spec, {Gamma, Beta}, 2);
    add_some(spec, {ResidualAfter}, 5);
    spec.own_types[ResidualAfter] = one_in(3) ? any_type() : spec.input_type;
    if (is_data_type_float(spec.input_type) && one_in(4))
    {
        spec = one_in(2) ? spec.sum_over(any_of({Sum, Input, ResidualBefore})) : spec.with({ResidualBefore});
    }
    choose_statistics(spec);
}

void choose_output_place(Case &spec)
{
    const Operand place = any_of({Input, Output, ResidualBefore, ResidualAfter});
    const Operand host = place == Output ? Input : place;
    const bool broadcasts = spec.second_sizes[0] != 0;
    if (spec.has(host) && host != spec.sum_place && !broadcasts &&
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
    Case spec(static_cast<LayerKind>(any_below(static_cast<size_t>(LayerKind::Multiplication) + 1)));
    const LayerKind kind = spec.layer.kind;
    const bool is_float_only = kind >= LayerKind::FuseBatch;
    spec.sizes = any_sizes();
    spec.layout = any_of({DataLayout::NCHW, DataLayout::NHWC, DataLayout::NCDHW, DataLayout::NDHWC});
    spec.input_type = is_float_only ? any_float_type() : any_type();
    spec.output_type = !is_float_only && one_in(3) ? any_type() : spec.input_type;
    spec.parameter_type = is_data_type_float(spec.input_type) && one_in(2) ? spec.input_type : DataType::F32;
    if (kind <= LayerKind::L2)
    {
        choose_options(spec);
    }
    if (((kind <= LayerKind::L2 || kind == LayerKind::Multiplication) && one_in(3)) || kind == LayerKind::Activation)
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
        spec.layer.local_response = {static_cast<NormType>(any_below(3)),
                                     static_cast<uint32_t>(1 + any_below(one_in(5) ? 100 : 9)),
                                     any_of({0.8f, 1e-4f}),
                                     any_of({0.75f, 0.5f, 1.f, 0.3f, 1.7f}),
                                     any_of({1.f, 2.f, 0.f}),
                                     one_in(2),
                                     static_cast<EvenWindow>(any_below(2))};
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
    const bool has_wide_range = spec.input_type == DataType::F32 || spec.input_type == DataType::BFLOAT16;
    spec.data = one_in(2) && kind != LayerKind::FuseBatch ? any_data(has_wide_range ? 30 : 1) : spec.data;
    spec.strided_operands = one_in(2) ? any_below(1 << num_streams) : 0;
    spec.front = one_in(2) ? Front::Operator : Front::Function;
    spec.seed = any_below(1 << 20);
    return spec;
}

void perturb(Case &spec)
{
    const auto wrong_type = [] {
        return one_in(3) ? any_of({DataType::S32, DataType::F64, DataType::U16}) : any_type();
    };
    spec.output_place = Output;
    spec.sum_place = Sum;
    spec.operands |= 1U << Output;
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
        spec = spec.layer.kind <= LayerKind::L2 ? spec.with({static_cast<Operand>(any_below(Bias))}) : spec;
        break;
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
