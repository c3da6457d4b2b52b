// What a normalization fuses with its float operands: parameters of any shape and type, a bias, residuals and a gate.

#include "tests/layers/Forms.h"

namespace arm_compute::test
{
namespace
{
const ActivationLayerInfo silu(ActivationFunction::SWISH, 1.f);

/// With several samples, and with axes on both sides of the normalized ones.
Cases batched_layers(size_t length)
{
    const size_t third = (length + 2) / 3;
    Cases cases;
    append(cases,
           {layer.shaped({length, 3, 2}), rms.shaped({length, 2, 3}), layer.shaped({third, 3, 2, 2}).over(0, 2),
            layer.shaped({9, length, 2}).over(1), rms.shaped({5, 2, length, 2}).over(2),
            instance.image(NCHW, 2, 3, 1, length), instance.image(NHWC, 2, 19, length, 1),
            instance.image(NHWC, 3, length, 1, 3), group(2).image(NCHW, 3, 6, third, 1),
            group(7).image(NHWC, 2, 21, 1, third), group(2).image(NHWC, 2, 2 * length, 2, 1),
            training.image(NCHW, 3, 4, 1, third), batch.image(NHWC, 2, length, 1, 3)},
           [](const Case &c) {
               return c.with({Gamma, Beta});
           });
    return cases;
}

/// Along any of the four dimensions that the cases use.
Case with_any_bias(const Case &spec, Draw &draw)
{
    return spec.with(InputBias, spec.sizes_along(draw.below(16))).typed(InputBias, draw.float_type());
}

/// At times with the sum, which may replace an input of its type.
Case with_any_sum(const Case &spec, Draw &draw)
{
    const auto place = draw.one_of<Operand>({Sum, Input, ResidualBefore});
    return draw.one_in(4) ? spec
                          : spec.sum_over(spec.has(place) && spec.type_of(place) == spec.type_of(Sum) ? place : Sum);
}

Case with_gate(Case spec, bool is_first, Draw &draw)
{
    spec.layer.gate_first = is_first;
    return spec.with({Gate}).typed(Gate, draw.one_in(3) ? draw.float_type() : spec.input_type);
}

TEST_P(Forms, ParametersOfEveryShape)
{
    sweep(
        [](Case spec, Draw &draw)
        {
            spec.layer.unit_offset = draw.one_in(3);
            spec = with_any_parameters(spec, draw);
            spec.operands &= ~(draw.one_in(4) ? 1U << draw.one_of<Operand>({Gamma, Beta}) : 0);
            return spec;
        },
        batched_layers);
}

TEST_P(Forms, EveryPairOfParameterShapes)
{
    Cases cases;
    for (Case spec : {layer.shaped({19, 3, 2}), rms.shaped({19, 3, 2}).over(1), layer.shaped({5, 4, 3}).over(0, 2)})
    {
        spec.layer.broadcasts_parameters = true;
        for (size_t pair = 0; pair < 64; ++pair)
        {
            cases.push_back(spec.with(Gamma, spec.sizes_along(pair % 8)).with(Beta, spec.sizes_along(pair / 8)));
        }
    }
    for (const DataLayout layout : {NCHW, NHWC, DataLayout::NDHWC})
    {
        // The second has as many groups in all as channels.
        for (const Case &spec : {instance.image(layout, 3, 20, 2, 5, 2), group(4).image(layout, 3, 12, 2, 5, 2)})
        {
            const std::vector<Sizes> shapes = Grouping(spec.layer, spec.sizes, layout).channel_shapes();
            for (size_t pair = 0; pair < shapes.size() * shapes.size(); ++pair)
            {
                cases.push_back(
                    spec.with(Gamma, shapes[pair % shapes.size()]).with(Beta, shapes[pair / shapes.size()]));
            }
        }
    }
    check_sample(cases);
}

TEST_P(Forms, ParametersByKnownAnswers)
{
    // Each group is (-1, 1) once normalized.
    Case adaptive = layer.shaped({2, 2, 2}).epsilon(0.f).with(Gamma, sizes_from({2, 1, 2})).with(Beta, sizes_from({1}));
    adaptive.layer.broadcasts_parameters = adaptive.layer.unit_offset = true;
    const Values input = {0, 1, 2, 4, -3, 3, 7, 9};
    expect_output(adaptive, {{Input, input}, {Gamma, {0, 1, 2, 3}}, {Beta, {10}}}, {9, 12, 9, 12, 7, 14, 7, 14});
    const Case groups = group(2).image(NHWC, 2, 4, 1, 1).epsilon(0.f);
    expect_output(groups.with(Gamma, sizes_from({2})).with(Beta, sizes_from({2, 2})),
                  {{Input, input}, {Gamma, {1, 2}}, {Beta, {10, 20, 30, 40}}}, {9, 11, 18, 22, 29, 31, 38, 42});
    expect_output(groups.with(Gamma, sizes_from({4, 2})), {{Input, input}, {Gamma, {1, 2, 3, 4, 5, 6, 7, 8}}},
                  {-1, 2, -3, 4, -5, 6, -7, 8});
}

TEST_P(Forms, UnitOffsetOnEveryLayer)
{
    Cases cases;
    Cases bases = scaling_layers(45);
    append(bases, {global_response.image(NCHW, 2, 5, 3, 7), global_response.image(NHWC, 2, 19, 3, 2)});
    for (Case spec : bases)
    {
        spec.layer.unit_offset = true;
        spec = spec.with({Gamma});
        // In BF16, 1 + gamma would lose the second of these.
        append(cases, {spec, spec.types(BF16, F32, BF16).filled(Gamma, noise(0, 1e-3)),
                       spec.types(F16, F16, F16).filled(Gamma, noise(-1, 0.01))});
    }
    check_all(cases);
}

TEST_P(Forms, ParametersOfAnyFloatType)
{
    Cases cases;
    for (const DataType input : {F32, F16, BF16, S8})
    {
        for (const DataType type : {F16, BF16})
        {
            const DataType other = type == F16 ? BF16 : F16;
            append(cases, scaling_layers(45), [&](const Case &c) { return c.types(input, F32, type); });
            append(cases,
                   {layer.shaped({700, 2}).with({Mean, Variance}),
                    group(2).image(NHWC, 2, 20, 3, 3).with({Mean, Variance}),
                    training.image(NCHW, 2, 19, 2, 3).with({RunningMean, RunningVariance})},
                   [&](const Case &c)
                   {
                       return c.with({Gamma, Beta})
                           .types(input, input, type)
                           .typed(Beta, other)
                           .typed(Variance, other)
                           .typed(RunningMean, other);
                   });
            cases.push_back(planar_yuv.image(NHWC, 1, 3, 5, 9).types(input, F32, type));
        }
    }
    check_all(cases);
}

TEST_P(Forms, LargeAndSmallParameters)
{
    Cases cases;
    for (const double size : {1e-6, 1e3, 1e12})
    {
        append(cases, scaling_layers(45), [&](const Case &c) { return c.filled(Gamma, noise(0, size)); });
        append(cases, scaling_layers(45),
               [&](const Case &c)
               {
                   return c.filled(noise(1e4, 1))
                       .with({Gate, ResidualAfter})
                       .filled(Beta, noise(0, size))
                       .filled(ResidualAfter, noise(0, size));
               });
    }
    check_all(cases);
}

TEST_P(Forms, InputBias)
{
    sweep([](const Case &spec, Draw &draw) { return with_any_sum(with_any_bias(spec, draw), draw); }, batched_layers);
}

TEST_P(Forms, InputBiasAndResidual)
{
    sweep([](const Case &spec, Draw &draw)
          { return with_any_sum(with_any_bias(spec, draw).with({ResidualBefore}), draw); });
}

TEST_P(Forms, InputBiasAlongEveryAxis)
{
    Cases cases;
    for (const Case &spec :
         {layer.shaped({19, 3, 2, 2}), rms.shaped({19, 3, 2, 2}).over(1, 2), group(3).image(NCHW, 2, 6, 3, 9),
          group(3).image(NHWC, 2, 21, 3, 2), batch.image(NHWC, 2, 3, 3, 9)})
    {
        for (size_t dimensions = 0; dimensions < 16; ++dimensions)
        {
            const Case biased = spec.with(InputBias, spec.sizes_along(dimensions));
            append(cases,
                   {biased.filled(InputBias, noise(1e5, 1)), biased.types(F16, F16).with({Sum}).strided({InputBias}),
                    biased.filled(noise(-1e5, 1)).filled(InputBias, noise(1e5, 1)).output_over(Input)});
        }
    }
    check_sample(cases);
}

/// The CPU keeps such a sum in a buffer between its sweeps, beside one that it pads for narrow groups.
TEST_P(Forms, NarrowGroupsOfASumThatTheOutputCannotHold)
{
    Cases cases;
    for (size_t length = 2; length < 16; ++length)
    {
        for (const size_t samples : {53, 57, 65})
        {
            const Case narrow = instance.image(NCHW, samples, 2, 1, length).types(F16, F16);
            cases.push_back(narrow.with({ResidualBefore}).typed(ResidualBefore, F32));
        }
    }
    check_sample(cases);
}

/// The CPU takes such rows one at a time, until it meets one that is not ordinary.
TEST_P(Forms, ABiasForEachChannelInWholeVectors)
{
    const auto images = [](size_t length)
    {
        return Cases{group(4).image(NHWC, 2, 80, 1, length / 8 + 1).with({Gamma}),
                     instance.image(NHWC, 1, 16, length, 1), group(2).image(NCHW, 2, 6, 1, length).with({Gamma, Beta}),
                     batch.image(NHWC, 2, 32, 1, length)};
    };
    sweep(
        [](const Case &spec, Draw &draw)
        {
            const size_t channels = size_t{1} << dimension_of('C', spec.layout);
            return spec.with(InputBias, spec.sizes_along(channels | 8 * draw.below(2)))
                .typed(InputBias, spec.input_type);
        },
        images, images(by_level(100, 5'000, 5'000, 20'000)));
}

TEST_P(Forms, ManyLongRows)
{
    const Data one_huge{"one huge group", [](const Point &p) { return p.noise * (p.group == 7 ? 1e25 : 1); }};
    const std::initializer_list<size_t> shape = {2051, by_level(2, 5, 5, 5), by_level(1, 3, 3, 3)};
    Cases cases;
    Draw draw(1);
    for (size_t index = 0; index < 120; ++index)
    {
        Case spec = (index % 2 == 0 ? layer : rms).shaped(shape).types(F32, F32, draw.float_type());
        spec.layer.broadcasts_parameters = true;
        const Sizes sizes = spec.sizes_along(draw.below(8) | 1);
        spec = index % 4 == 0 ? spec.with(Gamma, sizes).with(Beta, sizes) : spec.with(Gamma, sizes);
        spec.layer.unit_offset = draw.one_in(2);
        spec = draw.one_in(2) ? spec.filled(one_huge) : spec;
        spec = draw.one_in(2) ? spec.with({ResidualBefore}) : spec;
        if (draw.one_in(2))
        {
            spec = with_any_sum(spec.with(InputBias, spec.sizes_along(draw.below(8))).typed(InputBias, F32), draw);
        }
        cases.push_back(draw.one_in(3) ? spec.strided({Input, Output}) : spec);
    }
    check_all(cases);
}

TEST_P(Forms, ResidualsOfAnotherType)
{
    sweep(
        [](const Case &plain, Draw &draw)
        {
            const DataType other =
                plain.input_type != F32 && !draw.one_in(3)                                                ? F32
                : plain.input_type != BF16 && (draw.is_hard || plain.input_type == F16 || draw.one_in(2)) ? BF16
                : draw.is_hard                                                                            ? F32
                                                                                                          : F16;
            const Case spec = plain.with({ResidualBefore}).typed(ResidualBefore, other);
            return with_any_sum(draw.one_in(4) ? with_any_bias(spec, draw) : spec, draw);
        });
}

TEST_P(Forms, TheSumIsRoundedOnce)
{
    // F16 steps by 2 from 2048 on, so each addition alone would round back to it.
    const Case spec = rms.shaped({2}).with({InputBias, ResidualBefore, Sum}).types(F16, F32);
    for (const auto &[residual, sum] : {std::pair{F16, 2050.0}, {BF16, 2049.5}, {F32, 2049.5}})
    {
        const Case each = spec.typed(ResidualBefore, residual);
        const CaseTensors tensors(each);
        write_values(tensors[Input], {2048, 1});
        write_values(tensors[InputBias], {0.75, 2});
        write_values(tensors[ResidualBefore], {0.75, 4});
        check(each, tensors);
        EXPECT_EQ(read_values(tensors[Sum]), (Values{sum, 7}));
    }
}

TEST_P(Forms, ManyLongRowsOfWhichOneIsHard)
{
    Case l1 = l2;
    l1.layer.norm = VectorNorm::L1;
    Case heads = rms;
    heads.layer.broadcasts_parameters = true;
    Cases cases;
    for (const size_t n : {size_t{130}, by_level(130, 2050, 2050, 2050)})
    {
        // The hard row is in turn the first, the last on its axis, and the last of all.
        for (const size_t hard : {0, 3, 11})
        {
            const Data data{"row " + std::to_string(hard) + " is huge",
                            [=](const Point &p) { return p.noise * (p.group == hard ? 1e25 : 1); }};
            const Case rows = layer.shaped({n, 4, 3}).with({Gamma, Beta});
            const Case planes = instance.image(NCHW, 3, 4, 1, n).with({Gamma, Beta});
            const Case stream =
                rms.shaped({n, 12}).types(BF16, BF16).with({Gamma, ResidualBefore}).typed(ResidualBefore, F32);
            append(cases,
                   {l1.shaped({n, 12}), l1.shaped({n, 12}).with({ResidualBefore}).output_over(Input),
                    heads.shaped({n, 4, 3}).with(Gamma, sizes_from({n, 4})), planes,
                    planes.with(InputBias, sizes_from({1, 1, 4})).output_over(Input),
                    rows.with(InputBias, sizes_from({n})).with({ResidualBefore}).output_over(ResidualBefore),
                    rows.types(F32, F16), stream, stream.sum_over(ResidualBefore)},
                   [&](const Case &c) { return c.filled(data); });
        }
    }
    check_all(cases);
}

TEST_P(Forms, GateAfter)
{
    sweep(
        [](const Case &plain, Draw &draw)
        {
            Case spec = with_gate(plain, false, draw);
            const LayerKind kind = spec.layer.kind;
            const bool has_scale = kind == LayerKind::Group || kind == LayerKind::Layer || kind == LayerKind::RMS;
            spec.layer.scale = has_scale && draw.one_in(4) ? -0.37f : 1.f;
            return draw.one_in(4) ? spec.with({ResidualAfter}).activated({ActivationFunction::RELU}) : spec;
        });
}

TEST_P(Forms, GateFirst)
{
    sweep(
        [](const Case &plain, Draw &draw)
        {
            const Case spec = with_gate(plain, true, draw);
            return draw.one_in(4) ? with_any_sum(spec.with({ResidualBefore}), draw) : spec;
        });
}

TEST_P(Forms, GatesFarFromZero)
{
    Cases cases;
    for (Case spec : scaling_layers(45))
    {
        spec = spec.with({Gate});
        cases.push_back(spec.filled(Gate, repeating({0, -0.0, 88.8, -88.8, 200, -200, 1e30, -1e30, 1e-30, 20, -20})));
        spec.layer.gate_first = true;
        // The last needs SiLU's tail to relative accuracy.
        append(cases, {spec.filled(Gate, repeating({0, 88.8, -88.8, 200, -200, -1e30, 20, -20, 1})),
                       spec.filled(Gate, noise(0, 1e20)).filled(noise(0, 1)), spec.filled(Gate, repeating({0})),
                       spec.filled(noise(0, 1)).filled(Gate, noise(-12, 1)).epsilon(1e-20f)});
    }
    check_all(cases);
}

TEST_P(Forms, GateFirstAtFarMeans)
{
    sweep(
        [](Case spec, Draw &draw)
        {
            // A gate that hardly varies leaves the product's mean as far as the input's.
            const double gate = draw.one_of<double>({3, 0.01, -1, -12, 40});
            spec = with_gate(spec, true, draw).filled(Gate, noise(gate, draw.one_of<double>({0, 1e-6, 1e-3}) * gate));
            spec = draw.is_hard ? spec : spec.filled(noise(draw.one_of<double>({4, 30, 1000}), 1));
            const bool may_save = !spec.has(Variance) && spec.layer.kind != LayerKind::L2;
            spec = may_save && draw.one_in(3) ? spec.with({SavedVariance}) : spec;
            spec = may_save && spec.layer.kind != LayerKind::RMS && draw.one_in(3) ? spec.with({SavedMean}) : spec;
            return draw.one_in(4)   ? with_any_sum(spec.with({ResidualBefore}), draw)
                   : draw.one_in(4) ? spec.with({ResidualAfter})
                                    : spec;
        });
}

TEST_P(Forms, ConstantProductsOfAGateGiveBetaAndNoVariance)
{
    // Of these groups of one element, some need a second pivot, and all are then measured again.
    Case spec = training.shaped({1, 1, 251}).with({Gate, SavedVariance});
    spec.layer.gate_first = true;
    Cases cases;
    for (const double size : {1e15, 1e-15, 1e-20, 1e-30})
    {
        append(cases, {spec.filled(noise(0, size)).epsilon(1e-37f), spec.filled(noise(0, size))});
    }
    check_all(cases);
}

TEST_P(Forms, GateFirstAroundAFarGivenMean)
{
    const double product = 1e4 * 3 / (1 + std::exp(-3.0));
    Cases cases;
    for (const size_t length : {1, 5, 45, 600})
    {
        append(cases, {batch.image(NCHW, 2, 3, 1, length), batch.image(NHWC, 1, length, 2, 3)},
               [&](Case spec)
               {
                   spec.layer.gate_first = true;
                   return spec.with({Gate, Gamma})
                       .filled(noise(1e4, 1))
                       .filled(Gate, repeating({3}))
                       .filled(Mean, noise(product, 1))
                       .filled(Variance, repeating({9}));
               });
    }
    check_all(cases);
}

TEST_P(Forms, GateBringsBackWhatOverflowsF32)
{
    // The quotients reach 3e38 and gamma takes them past F32. The last gates need SiLU beyond F32's smallest numbers.
    Cases cases;
    for (const size_t length : {1, 5, 45, 600})
    {
        append(cases,
               {batch.image(NCHW, 2, 3, 1, length), batch.image(NHWC, 1, length, 2, 3),
                layer.shaped({length, 3}).with({Mean, Variance}),
                layer.shaped({19, length}).over(1).with({Mean, Variance})},
               [](const Case &c)
               {
                   return c.with({Gate, Gamma, Beta})
                       .epsilon(1e-37f)
                       .filled(repeating({9e19, -8e19, 1e-19, 5e19}))
                       .filled(Mean, repeating({0, 1e18}))
                       .filled(Variance, repeating({0}))
                       .filled(Gamma, repeating({1.5, 40, -3}))
                       .filled(Gate, repeating({0.01, -0.02, -8, 0, -20, -89, -95}));
               });
    }
    check_all(cases);
}

TEST_P(Forms, GateByKnownAnswers)
{
    // SiLU(log 3) = 3/4 log 3, and SiLU(-log 3) = -1/4 log 3.
    const double log3 = std::log(3.0);
    Case spec = rms.shaped({2}).epsilon(0.f).with({Gate, Beta, ResidualAfter});
    const std::map<Operand, Values> inputs = {
        {Input, {2, 2}}, {Gate, {log3, -log3}}, {Beta, {3, 7}}, {ResidualAfter, {10, 20}}};
    expect_output(spec, inputs, {10 + 3 * log3, 20 - 2 * log3});
    spec.layer.gate_first = true;
    expect_output(spec, inputs, {13 + 3 / std::sqrt(5.0), 27 - 1 / std::sqrt(5.0)});
}

TEST_P(Forms, EverythingAtOnce)
{
    sweep(
        [](const Case &plain, Draw &draw)
        {
            Case spec = with_gate(with_any_parameters(plain, draw), draw.one_in(2), draw);
            spec = with_any_bias(spec, draw)
                       .with({ResidualBefore, ResidualAfter})
                       .typed(ResidualBefore, draw.float_type());
            spec.layer.unit_offset = draw.one_in(2);
            spec.layer.epsilon_outside = draw.one_in(2);
            const bool may_save = !spec.has(Variance) && spec.layer.kind != LayerKind::L2;
            spec = may_save && draw.one_in(2) ? spec.with({SavedVariance}) : spec;
            return with_any_sum(draw.one_in(2) ? spec.activated(silu) : spec, draw);
        },
        batched_layers);
}
} // namespace
} // namespace arm_compute::test
