// Other things to divide by: L1 and max norms, epsilon outside the root, and a sample's global response.

#include "tests/layers/Forms.h"

namespace arm_compute::test
{
namespace
{
const std::vector<L2EpsilonRule> rules = {L2EpsilonRule::MAX_SQUARES, L2EpsilonRule::ADD_SQUARES,
                                          L2EpsilonRule::MAX_NORM, L2EpsilonRule::ADD_NORM};

Case by_norm(Case spec, VectorNorm norm, L2EpsilonRule rule = L2EpsilonRule::MAX_NORM)
{
    spec.layer.norm = norm;
    spec.layer.l2_rule = rule;
    return spec;
}

Cases vectors(size_t length)
{
    return {l2.shaped({length, 5}),          l2.shaped({length, 19}).with({Gamma, Beta}),
            l2.shaped({19, length}).over(1), l2.shaped({3, length, 2}).over(1).with({Gamma}),
            l2.shaped({length, 3}).over(1),  l2.shaped({4, 2, length}).over(2)};
}

/// The results of a long L1 norm are far below the bound's unit, unless one element is as large as all the others.
Data with_a_peak()
{
    return {"a peak",
            [](const Point &p) { return p.index == (p.group + 1) * 7919 % p.count ? -1.0 * p.count : p.noise; }};
}

Cases long_vectors()
{
    const size_t n = by_level(4'096, 70'001, 600'001, 3'000'001);
    Cases cases;
    append(cases,
           {l2.shaped({n}), l2.shaped({n / 9, 3}), l2.shaped({3, n / 9}).over(1), l2.shaped({300, n / 900}),
            l2.shaped({n / 300, 100}).over(1)},
           [](const Case &c) { return c.filled(with_a_peak()); });
    return cases;
}

Form any_use_of(VectorNorm norm)
{
    return [norm](const Case &plain, Draw &draw)
    {
        Case spec = by_norm(plain, norm, draw.one_of(rules));
        spec = !draw.is_hard && draw.one_in(2) ? spec.filled(with_a_peak()) : spec;
        spec.layer.gate_first = draw.one_in(2);
        return !draw.is_hard && draw.one_in(5) ? spec.types(draw.one_of<DataType>({S8, U8, S16}), F32)
               : draw.one_in(5) ? spec.with({draw.one_of<Operand>({ResidualBefore, InputBias, Gate, ResidualAfter})})
                                : spec;
    };
}

TEST_P(Forms, L1Norm)
{
    sweep(any_use_of(VectorNorm::L1), vectors, long_vectors());
}

TEST_P(Forms, MaxNorm)
{
    sweep(any_use_of(VectorNorm::MAX), vectors, long_vectors());
}

TEST_P(Forms, EveryEpsilonRuleOfEveryNorm)
{
    const Data some_zeros{"zeros in even groups", [](const Point &p) { return p.group % 2 * p.noise; }};
    Cases cases;
    for (const VectorNorm norm : {VectorNorm::L2, VectorNorm::L1, VectorNorm::MAX})
    {
        for (const L2EpsilonRule rule : rules)
        {
            for (const Case &base : {l2.shaped({45, 17}), l2.shaped({45, 17}).over(1).with({Gamma})})
            {
                for (const float epsilon : {0.f, 1e-12f, 4.f, 100.f})
                {
                    const Case spec = by_norm(base, norm, rule).epsilon(epsilon);
                    append(cases, {spec, spec.types(U8, F32), spec.filled(some_zeros), spec.filled(noise(0, 1e-13)),
                                   spec.epsilon(epsilon * 1e-24f).filled(noise(0, 1e-24)),
                                   spec.epsilon(epsilon * 1e22f).filled(noise(0, 1e22))});
                }
            }
        }
    }
    check_sample(cases);
}

TEST_P(Forms, NormsAtTheEndOfTheRange)
{
    Cases cases;
    for (const VectorNorm norm : {VectorNorm::L1, VectorNorm::MAX})
    {
        for (const size_t length : {2, 45, 1100})
        {
            for (const Data &data : {repeating({3e38, -3e38}), noise(0, 1.3e38), repeating({2e-38, -3e-38, 0})})
            {
                append(cases, vectors(length),
                       [&](const Case &c) { return by_norm(c, norm).epsilon(0.f).filled(data); });
            }
        }
        const size_t n = by_level(40, 300, 1100, 2100);
        const Data moving{"the largest moves", [](const Point &p) { return p.index == p.group ? -1e4 : p.noise; }};
        append(cases, {l2.shaped({n, n}), l2.shaped({n, n}).over(1)},
               [&](const Case &c) { return by_norm(c, norm).filled(moving); });
    }
    check_sample(cases);
}

TEST_P(Forms, NormsByKnownAnswers)
{
    const Case pairs = l2.shaped({2, 3}).epsilon(0.f);
    const std::map<Operand, Values> inputs = {{Input, {3e38, -3e38, 0, 0, 3, -4}}};
    expect_output(by_norm(pairs, VectorNorm::L1), inputs, {0.5, -0.5, 0, 0, 3 / 7.0, -4 / 7.0});
    expect_output(by_norm(pairs, VectorNorm::MAX), inputs, {1, -1, 0, 0, 0.75, -1});
    expect_output(by_norm(pairs, VectorNorm::L2), inputs, {std::sqrt(0.5), -std::sqrt(0.5), 0, 0, 0.6, -0.8});
    expect_output(by_norm(pairs.epsilon(10.f), VectorNorm::L1), inputs, {0.5, -0.5, 0, 0, 0.3, -0.4});
    expect_output(by_norm(pairs.epsilon(1.f), VectorNorm::MAX, L2EpsilonRule::ADD_NORM), inputs,
                  {1, -1, 0, 0, 0.6, -0.8});
}

TEST_P(Forms, EpsilonOutside)
{
    sweep(
        [](Case spec, Draw &draw)
        {
            // An epsilon shows where it is about as large as the deviation.
            const double deviation = spec.data.value({1, 3, 0, 1}) - spec.data.value({1, 3, 0, 0});
            spec.layer.epsilon = deviation > 0 && spec.layer.kind != LayerKind::L2 && !draw.one_in(4)
                                     ? static_cast<float>(deviation)
                                     : spec.layer.epsilon;
            spec.layer.epsilon_outside = true;
            const LayerKind kind = spec.layer.kind;
            const bool may_be_given = kind != LayerKind::L2 && kind != LayerKind::BatchTraining;
            spec =
                may_be_given && draw.one_in(3) ? spec.with({kind == LayerKind::RMS ? Variance : Mean, Variance}) : spec;
            return !draw.is_hard && draw.one_in(5) ? spec.types(U8, F32) : spec;
        });
    Case pair = layer.shaped({2}).epsilon(1.f);
    pair.layer.epsilon_outside = true;
    expect_output(pair, {{Input, {1, 7}}}, {-0.75, 0.75});
    expect_output(pair.with({Mean, Variance}), {{Input, {1, 7}}, {Mean, {2}}, {Variance, {16}}}, {-0.2, 1});
}

Cases responses(size_t length)
{
    Cases cases;
    for (const DataLayout layout : {NCHW, NHWC})
    {
        append(cases, {global_response.image(layout, 2, 3, 1, length), global_response.image(layout, 1, 19, length, 1),
                       global_response.image(layout, 3, length, 2, 2)});
    }
    cases.push_back(global_response.image(DataLayout::NDHWC, 2, 5, 2, (length + 3) / 4, 2));
    return cases;
}

Cases large_responses()
{
    const size_t side = by_level(3, 14, 28, 56);
    Cases cases;
    for (const DataLayout layout : {NCHW, NHWC})
    {
        append(cases,
               {global_response.image(layout, 1, 320, side, side), global_response.image(layout, 3, 2560, 1, side),
                global_response.image(layout, 1, 2, side * 10, side * 10)});
    }
    return cases;
}

Case any_response(Case spec, Draw &draw)
{
    spec.output_type = is_data_type_float(spec.output_type) ? spec.output_type : spec.input_type;
    spec = draw.one_in(8) ? spec : spec.with({Gamma});
    spec = draw.one_in(8) ? spec : with_any_shape(spec, Beta, draw);
    spec = draw.one_in(4) ? spec.with({ResidualAfter}) : spec;
    return draw.one_in(8) ? spec.activated({ActivationFunction::LEAKY_RELU, 0.1f}) : spec;
}

TEST_P(Forms, GlobalResponse)
{
    sweep([](const Case &spec, Draw &draw)
          { return any_response(!draw.is_hard && draw.one_in(3) ? spec.epsilon(2.f) : spec, draw); },
          responses, large_responses());
}

TEST_P(Forms, GlobalResponseAfterAnActivation)
{
    sweep(
        [](Case spec, Draw &draw)
        {
            spec.layer.input_activation = draw.one_in(2) ? ActivationFunction::GELU : ActivationFunction::RELU;
            return any_response(spec, draw);
        },
        responses, large_responses());
    Cases cases;
    for (const ActivationLayerInfo &function : all_activations())
    {
        for (Case spec :
             {global_response.image(NCHW, 2, 5, 3, 7), global_response.image(NHWC, 2, 19, 3, 2).types(F16, F16)})
        {
            spec.layer.input_activation = function;
            cases.push_back(
                spec.with({Gamma, Beta}).filled(noise(function.activation() == ActivationFunction::SQRT ? 3 : 0, 1)));
        }
    }
    // One channel has all of the norm, which multiplies its activation's errors by the number of channels.
    const Data one_channel{"one channel", [](const Point &p) { return p.noise * (p.group == 0 ? 4 : 1e-3); }};
    for (const ActivationLayerInfo &function :
         {ActivationLayerInfo(ActivationFunction::SWISH, 1.f), ActivationLayerInfo(ActivationFunction::GELU)})
    {
        Case spec = global_response.image(NCHW, 1, 16, 5, 40).filled(one_channel);
        spec.layer.input_activation = function;
        cases.push_back(spec);
    }
    check_all(cases);
}

TEST_P(Forms, GlobalResponseByKnownAnswers)
{
    // The channels' norms are 5 and 15, and then both 0.
    Case spec = global_response.image(NCHW, 2, 2, 1, 2).epsilon(0.f).with({Gamma, Beta});
    const std::map<Operand, Values> inputs = {{Input, {3, -4, 9, 12, 0, 0, 0, 0}}, {Gamma, {2, -1}}, {Beta, {10, 20}}};
    expect_output(spec, inputs, {16, 2, 15.5, 14, 10, 10, 20, 20});
    expect_output(spec.epsilon(10.f), inputs, {14.5, 4, 22.25, 23, 10, 10, 20, 20});
    spec.layer.input_activation = ActivationFunction::RELU;
    expect_output(spec, inputs, {15, 10, 14, 12, 10, 10, 20, 20});
}
} // namespace
} // namespace arm_compute::test
