// The backward passes, against the float64 gradients.

#include "tests/layers/Forms.h"

#include <algorithm>

namespace arm_compute::test
{
namespace
{
/// A sweep draws integer outputs too, which have no gradient.
Case backward(Case spec)
{
    spec.output_type = is_data_type_float(spec.output_type) ? spec.output_type : spec.input_type;
    return spec.backward();
}

/// At times leaves out some of the gradients, or gives some another type.
Case varied(Case spec, Draw &draw)
{
    std::vector<Operand> gradients;
    std::copy_if(std::begin(written_gradients), std::end(written_gradients), std::back_inserter(gradients),
                 [&](Operand gradient) { return spec.has(gradient); });
    const Operand kept = draw.one_of(gradients);
    const bool drops = draw.one_in(3);
    const bool mixes = draw.one_in(6);
    for (const Operand gradient : gradients)
    {
        spec.operands &= drops && gradient != kept && draw.one_in(2) ? ~normkit::set_of(gradient) : ~0U;
        spec = mixes ? spec.typed(gradient, draw.float_type()) : spec;
    }
    return spec;
}

ActivationLayerInfo any_activation(Draw &draw)
{
    return draw.one_of(all_activations());
}

Data constant(double value)
{
    return repeating({value});
}

Cases responses(size_t length)
{
    Cases cases;
    append(cases,
           {global_response.image(NCHW, 2, 5, 1, length), global_response.image(NHWC, 2, 3, length, 1),
            global_response.image(NHWC, 1, 19, 1, length), global_response.image(NHWC, 2, length, 2, 2)},
           [](const Case &c) {
               return c.with({Gamma, Beta});
           });
    return cases;
}

/// Every layer that has a backward pass, in each order of memory.
Cases every_layer(size_t length)
{
    Cases cases = scaling_layers(length);
    append(cases, responses(length));
    append(cases, windows(5, 7, 3, length));
    cases.push_back(activation.activated({ActivationFunction::GELU}).shaped({length, 3}));
    return cases;
}

TEST_P(Gradients, OfEveryLayerThatScales)
{
    sweep([](const Case &spec, Draw &draw) { return varied(backward(spec), draw); });
}

TEST_P(Gradients, ThroughEveryActivation)
{
    sweep([](const Case &spec, Draw &draw) { return backward(spec.activated(any_activation(draw))); }, scaling_layers,
          thinned(scaling_layers(by_level(100, 3'000, 3'000, 30'000))));
    Cases alone;
    for (const ActivationLayerInfo &function : all_activations())
    {
        const DataType type = alone.size() % 3 == 0 ? F32 : alone.size() % 3 == 1 ? F16 : BF16;
        alone.push_back(activation.activated(function).shaped({67, 3}).types(type, type).backward());
        alone.push_back(activation.activated(function).shaped({400}).filled(noise(0, 20)).backward());
    }
    check_all(alone);
}

TEST_P(Gradients, OfParametersThatBroadcast)
{
    sweep(
        [](const Case &plain, Draw &draw)
        {
            Case spec = with_any_parameters(plain, draw);
            const LayerKind kind = spec.layer.kind;
            spec.layer.unit_offset = draw.one_in(2);
            spec.layer.scale = kind >= LayerKind::Group && kind <= LayerKind::RMS && draw.one_in(2) ? -0.37f : 1.f;
            spec = backward(spec);
            // A parameter has a gradient though it is not given.
            spec.operands &= draw.one_in(4) ? ~normkit::set_of(draw.one_of<Operand>({Gamma, Beta})) : ~0U;
            return varied(spec, draw);
        },
        scaling_layers, thinned(scaling_layers(by_level(100, 3'000, 3'000, 30'000))));
}

TEST_P(Gradients, OfResidualsBiasesAndGates)
{
    sweep(
        [](Case spec, Draw &draw)
        {
            const size_t forms = 1 + draw.below(15);
            spec = (forms & 1) != 0 ? spec.with({ResidualBefore}).typed(ResidualBefore, draw.float_type()) : spec;
            spec = (forms & 2) != 0 ? spec.with(InputBias, spec.sizes_along(draw.below(16))) : spec;
            spec = (forms & 3) != 0 && draw.one_in(2) ? spec.with({Sum}) : spec;
            spec = (forms & 4) != 0 ? spec.with({ResidualAfter}) : spec;
            spec = (forms & 8) != 0 ? spec.with({Gate}) : spec;
            spec.layer.gate_first = spec.has(Gate) && draw.one_in(2);
            return varied(backward(draw.one_in(2) ? spec.activated(any_activation(draw)) : spec), draw);
        });
}

TEST_P(Gradients, BehindAGateWhoseProductIsConstantOrFar)
{
    Cases cases;
    for (const size_t length : {1, 2, 45})
    {
        for (const Data &data : {constant(1e29), constant(3), noise(1e4, 1), noise(0, 1e-30)})
        {
            for (Case spec : {layer.shaped({length, 5}), instance.image(NHWC, 1, 19, length, 1)})
            {
                spec.layer.gate_first = true;
                spec = spec.with({Gamma, Beta, Gate}).filled(data).filled(Gate, constant(1.3));
                append(cases, {spec, spec.backward()});
            }
        }
    }
    check_all(cases);
}

TEST_P(Gradients, OfASumThatWasKept)
{
    Cases cases;
    append(cases, scaling_layers(45), [](const Case &c) { return c.with({SumGradient}).backward(); });
    append(cases, scaling_layers(17),
           [](const Case &c) { return c.with({SumGradient}).types(BF16, BF16).typed(SumGradient, F32).backward(); });
    check_all(cases);
}

TEST_P(Gradients, UnderEveryEpsilonRuleAndNorm)
{
    Cases cases;
    for (const size_t length : {1, 5, 16, 67})
    {
        // The largest epsilon is above some groups' norms, and below others'.
        for (const float epsilon : {0.f, 1e-5f, 0.7f * length})
        {
            for (const Case &plain : {l2.shaped({length, 9}), l2.shaped({19, length, 2}).over(1)})
            {
                for (size_t choice = 0; choice < 12; ++choice)
                {
                    Case spec = plain.with({Gamma}).epsilon(epsilon);
                    spec.layer.l2_rule = static_cast<L2EpsilonRule>(choice % 4);
                    spec.layer.norm = static_cast<VectorNorm>(choice / 4);
                    cases.push_back(spec.backward());
                    cases.push_back(spec.filled(repeating({2, 0, -2, 1, 2})).backward()); // Ties, and a kink.
                }
            }
            append(cases, scaling_layers(length),
                   [&](Case spec)
                   {
                       spec.layer.epsilon_outside = true;
                       return spec.epsilon(epsilon + 1e-9f).backward();
                   });
        }
    }
    check_sample(cases);
}

TEST_P(Gradients, OfHugeConstantsUnderATinyEpsilon)
{
    Cases cases;
    for (const double value : {1e15, 1e25})
    {
        for (Case spec : {layer.shaped({1, 7}), layer.shaped({33, 3}), instance.image(NHWC, 1, 6, 3, 1)})
        {
            spec.layer.epsilon_outside = true;
            cases.push_back(spec.with({Gamma, Beta}).epsilon(1e-36f).filled(constant(value)).backward());
        }
    }
    check_all(cases);
}

TEST_P(Gradients, WithGivenStatistics)
{
    Cases cases;
    for (const size_t length : {3, 45})
    {
        for (const Case &spec : measuring_layers(length))
        {
            const LayerKind kind = spec.layer.kind;
            if (kind != LayerKind::L2 && kind != LayerKind::BatchTraining)
            {
                cases.push_back(spec.with({kind == LayerKind::RMS ? Variance : Mean, Variance}).backward());
            }
        }
    }
    check_all(cases);
}

TEST_P(Gradients, OfGlobalResponse)
{
    const size_t side = by_level(4, 20, 56, 56);
    sweep(
        [](Case spec, Draw &draw)
        {
            spec.layer.input_activation = draw.one_in(2)   ? ActivationLayerInfo()
                                          : draw.one_in(2) ? ActivationFunction::GELU
                                                           : any_activation(draw);
            spec.layer.unit_offset = draw.one_in(4);
            spec = draw.one_in(4) ? spec.with({ResidualAfter}).activated(any_activation(draw)) : spec;
            return varied(backward(spec), draw);
        },
        responses,
        {global_response.image(NHWC, 2, 40, side, side).with({Gamma, Beta}),
         global_response.image(NCHW, 2, 40, side, side).with({Gamma, Beta})});
}

TEST_P(Gradients, OfLocalResponse)
{
    Cases cases;
    const auto add = [&](const Cases &more, DataType type = F32)
    { append(cases, more, [&](const Case &c) { return c.types(type, type).backward(); }); };
    for (const size_t n : {1, 2, 3, 7, 8, 9, 16, 17, 33, 65})
    {
        add(windows(5, n, 3, 5));
        add(windows(3, 5, 2, n), n % 2 == 0 ? F16 : BF16);
    }
    for (const uint32_t size : {1, 2, 4, 9, 18, 41})
    {
        add(windows(size, 21, 6, 19, size % 2 == 0 ? 0.5f : 1.3f));
        for (const NormType type : {NormType::CROSS_MAP, NormType::IN_MAP_2D})
        {
            add({local_response({type, size, 0.3f, 1.f, 0.f, false, EvenWindow::BEFORE}).image(NHWC, 1, 9, 5, 6)});
        }
    }
    for (const Data &data : {noise(1e4, 1), noise(0, 1e19), noise(0, 1e30), noise(0, 1e-30)})
    {
        append(cases, windows(5, 9, 4, 9), [&](const Case &c) { return c.filled(data).backward(); });
    }
    append(cases, windows(5, 9, 4, 9), [](const Case &c) { return c.backward().output_over(OutputGradient); });
    append(cases, windows(4, 9, 4, 9), [](const Case &c) { return c.backward().strided({Input, InputGradient}); });
    add(windows(5, by_level(8, 24, 96, 96), 13, by_level(5, 27, 55, 55)));
    check_sample(cases);
}

TEST_P(Gradients, AtAnyMeanWhateverComesIn)
{
    Cases cases;
    for (const size_t length : {size_t{33}, by_level(40, 300, 3'000, 100'000)})
    {
        for (const double mean : {0.0, 3e4, 1e6})
        {
            for (const Case &plain : scaling_layers(length))
            {
                // With one row, each of gamma's gradients is a single term, however near the mean its element is.
                const size_t row = plain.sizes[0];
                const Data one_row{"one row", [=](const Point &p) { return p.index / row == 1 ? p.noise : 0; }};
                for (const Data &incoming : {constant(1), one_row, noise(100, 1), noise(0, 1e-20), noise(0, 1e20)})
                {
                    cases.push_back(plain.filled(noise(mean, 1)).filled(OutputGradient, incoming).backward());
                }
            }
        }
    }
    check_sample(cases);
}

/// The outlier's own gradient is what remains of terms that are the root of the group's size times R.
TEST_P(Gradients, OfAnOutlierThatCarriesTheVarianceAndTheIncomingGradient)
{
    Cases cases;
    // OpenCL has no doubles, and misses the bound in longer groups: see docs/gradients.md.
    for (const size_t length : {size_t{200}, target().is_cpu() ? by_level(1'000, 5'000, 20'000, 300'000) : 45})
    {
        for (const double rest : {0.0, 1.0})
        {
            const auto is_outlier = [](const Point &p) { return p.index == p.group * 37 % p.count; };
            const Data data{"outlier", [=](const Point &p) { return is_outlier(p) ? 7e3 + p.group : rest * p.noise; }};
            // The square's slope is large at the outlier alone.
            append(cases,
                   {layer.shaped({length, 9}), rms.shaped({length, 3}).with({Gamma}), l2.shaped({length, 3}),
                    instance.image(NHWC, 1, 19, length, 1), group(2).image(NHWC, 1, 6, length, 1),
                    training.image(NCHW, 2, 5, length, 1).with({Gamma, Beta})},
                   [&](const Case &c) { return c.filled(data).activated({ActivationFunction::SQUARE}).backward(); });
            const Data first{"first", [=](const Point &p) { return p.index == 0 ? 3e4 : rest * p.noise; }};
            const Data one_hot{"one hot", [](const Point &p) { return p.index == 0 ? 0.7 : 0; }};
            const Case sparse = layer.shaped({length}).filled(first).filled(OutputGradient, one_hot).backward();
            append(cases, {sparse, sparse.output_over(OutputGradient)});
        }
    }
    check_all(cases);
}

TEST_P(Gradients, OfAGateAreZeroWhereNothingComesInThoughTheNormalizedProductOverflows)
{
    Cases cases;
    for (Case spec : {batch.image(NHWC, 2, 19, 3, 3), rms.shaped({45, 3}).with({Variance})})
    {
        spec.layer.gate_first = true;
        spec = spec.with({Gate}).epsilon(0).filled(noise(0, 1e25)).filled(Variance, constant(1e-36));
        cases.push_back(spec.filled(OutputGradient, constant(0)).backward({GateGradient}));
    }
    check_all(cases);
}

TEST_P(Gradients, OfSmallPlanesFewChannelsAndTinyGroups)
{
    const Cases shapes = {training.image(NCHW, 9, 70, 2, 2),
                          batch.image(NCHW, 9, 70, 2, 2),
                          training.image(NCHW, 20, 5, 3, 5),
                          batch.image(NCHW, 20, 5, 3, 5),
                          training.image(NHWC, 2, 3, 8, 12),
                          batch.image(NHWC, 2, 3, 8, 12),
                          instance.image(NHWC, 2, 5, 8, 12),
                          group(2).image(NHWC, 2, 6, 8, 12),
                          instance.image(NCHW, 2, 37, 2, 2),
                          group(3).image(NHWC, 5, 60, 2, 1),
                          group(3).image(NCHW, 5, 60, 1, 1),
                          layer.shaped({3, 41}),
                          rms.shaped({7, 300})};
    Cases cases;
    for (const Case &shape : shapes)
    {
        const Case plain = shape.with({Gamma});
        append(cases,
               {plain, plain.types(F16, F16).filled(noise(300, 1)), plain.filled(noise(0, 1e25)),
                plain.with({ResidualAfter}).activated({ActivationFunction::RELU}),
                plain.activated({ActivationFunction::GELU})},
               backward);
    }
    for (const VectorNorm norm : {VectorNorm::L1, VectorNorm::MAX})
    {
        for (Case spec : {l2.shaped({3, 41}), l2.shaped({3, 96, 2}).over(1)})
        {
            spec.layer.norm = norm;
            cases.push_back(spec.filled(repeating({2, -2, 1, 0, -2})).backward());
        }
    }
    check_all(cases);
}

/// With a constant gradient, gamma's is a sum that cancels, in which a bias in each term's rounding would add up.
TEST_P(Gradients, OfLongSumsThatCancel)
{
    const size_t side = by_level(8, 60, 700, 1'500);
    Cases cases;
    for (const DataLayout layout : {NCHW, NHWC})
    {
        for (const double mean : {1e-3, 2.0})
        {
            const Case spec = training.image(layout, 2, 2, side, side).with({Gamma, Beta});
            cases.push_back(spec.filled(noise(mean, 1)).filled(OutputGradient, constant(0.1)).backward());
        }
    }
    check_all(cases);
}

TEST_P(Gradients, ComeInWithAnyStrides)
{
    Cases cases;
    for (const size_t length : {5, 70})
    {
        for (const Case &plain : every_layer(length))
        {
            Sizes transposed{};
            Sizes spread{};
            Sizes first_row{1};
            Sizes first_column{};
            for (size_t dimension = 0; dimension < transposed.size(); ++dimension)
            {
                transposed[dimension] = product(plain.sizes) / product(plain.sizes, dimension + 1);
                spread[dimension] = 3 * product(plain.sizes, dimension);
                first_column[dimension] = product(plain.sizes, dimension) / plain.sizes[0];
            }
            first_column[0] = 0;
            for (const Sizes &strides : {Sizes{}, transposed, spread, first_row, first_column})
            {
                const Case spec = plain.backward().strided(OutputGradient, strides);
                cases.push_back(cases.size() % 4 == 0 ? spec.types(F16, F16) : spec);
                if (plain.layer.kind <= LayerKind::L2 && length == 70)
                {
                    cases.push_back(plain.with({SumGradient}).backward().strided(SumGradient, strides));
                }
            }
        }
    }
    check_sample(cases);
}

TEST_P(Gradients, EachAloneAndInPlace)
{
    Cases cases;
    for (Case spec : every_layer(37))
    {
        cases.push_back(spec.backward().output_over(OutputGradient));
        if (spec.layer.kind <= LayerKind::L2)
        {
            spec = spec.with({ResidualBefore, Sum, ResidualAfter, Gate}).with(InputBias, spec.sizes_along(0b101));
            cases.push_back(spec.backward().output_over(OutputGradient));
        }
        for (const Operand gradient : written_gradients)
        {
            if (spec.has(primal_of(gradient)))
            {
                cases.push_back(spec.backward({gradient}));
            }
        }
    }
    check_sample(cases);
}

TEST_P(Gradients, OfGammaAreExactlyZeroForGroupsOfOneElement)
{
    for (const Case &plain : thinned({layer.shaped({1, 7}), layer.shaped({1}), layer.shaped({9, 1, 2}).over(1),
                                      instance.image(NHWC, 2, 5, 1, 1), training.image(NCHW, 1, 5, 1, 1)}))
    {
        const Case spec = plain.with({Gamma}).filled(constant(1e6)).backward();
        const CaseTensors tensors(spec);
        ASSERT_TRUE(check(spec, tensors));
        const Values gradient = read_values(tensors[GammaGradient]);
        EXPECT_EQ(gradient, Values(gradient.size(), 0)) << spec.text();
    }
}

TEST_P(Gradients, OfGammaAreExactlyZeroWhereItsOneElementIsTheMean)
{
    Cases cases;
    for (const size_t length : {3, 7, 49, 103})
    {
        for (const double first : {0.0, 0.375, 30'001.0})
        {
            const Data ramp{"ramp", [=](const Point &p) { return first + p.index; }};
            append(cases,
                   {layer.shaped({length}), layer.shaped({1, length}).over(1), group(1).image(NHWC, 1, length, 1, 1)},
                   [&](const Case &c) { return c.with({Gamma}).filled(ramp).backward(); });
        }
    }
    check_all(cases);
}

TEST_P(Gradients, MatchAnswersWorkedOutByHand)
{
    // x has mean 1 and deviation 2, so it normalizes to (-1, -1, 1, 1). dy * gamma is (4, 0, 0, -2), whose mean is 1/2,
    // and whose mean product with those is -3/2.
    const Case spec = layer.shaped({4}).epsilon(0).with({Gamma, Beta}).backward();
    const CaseTensors tensors(spec);
    write_values(tensors[Input], {-1, -1, 3, 3});
    write_values(tensors[Gamma], {2, 5, 0, -2});
    write_values(tensors[OutputGradient], {2, 0, 3, 1});
    ASSERT_TRUE(check(spec, tensors));
    const std::map<Operand, Values> answers = {
        {InputGradient, {1, -1, 0.5, -0.5}}, {GammaGradient, {-2, 0, 3, 1}}, {BetaGradient, {2, 0, 3, 1}}};
    for (const auto &[gradient, answer] : answers)
    {
        const Values actual = read_values(tensors[gradient]);
        for (size_t i = 0; i < answer.size(); ++i)
        {
            EXPECT_NEAR(actual[i], answer[i], 1e-6) << name_of(gradient) << " at " << i;
        }
    }
}

TEST_P(Gradients, OfAnEmptyBatchAreZero)
{
    Cases cases;
    for (Case spec : every_layer(5))
    {
        spec = spec.layer.kind <= LayerKind::L2 ? spec.with(InputBias, spec.sizes_along(0b1)) : spec;
        spec.sizes[3] = 0;
        cases.push_back(spec.backward());
    }
    check_all(cases);
}

TEST_P(Gradients, ThatAreNotInitialisedTakeAfterTheirTensors)
{
    const Case plain = group(2).image(NHWC, 2, 6, 3, 5).types(F16, F32, BF16).with({Beta, Gate, ResidualAfter});
    const Case spec = plain.with(Gamma, sizes_from({6, 2}))
                          .with(InputBias, sizes_from({6}))
                          .with({ResidualBefore})
                          .typed(ResidualBefore, F32)
                          .backward();
    const CaseTensors tensors(spec);
    for (const Operand gradient : written_gradients)
    {
        *tensors[gradient].info() = {};
    }
    const Runner run = target().configure(spec, tensors.all());
    for (const Operand gradient : written_gradients)
    {
        const TensorInfo &primal = *tensors[primal_of(gradient)].info();
        ASSERT_EQ(sizes_of(tensors[gradient].info()->tensor_shape()), sizes_of(primal.tensor_shape()));
        ASSERT_EQ(tensors[gradient].info()->data_type(), primal.data_type()) << name_of(gradient);
    }
    const Reference reference(spec.layer, tensors.operands());
    run(tensors.all());
    EXPECT_EQ(reference.compare(tensors.operands()).fault, "");
}
} // namespace
} // namespace arm_compute::test
