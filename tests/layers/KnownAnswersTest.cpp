// Answers worked out apart from the reference, so they check it too. Most are inputs that other libraries got wrong.

#include "tests/layers/Suite.h"

#include <numeric>

namespace arm_compute::test
{
namespace
{
/// The first values of `actual`.
testing::AssertionResult starts_with(const Values &actual, const Values &expected, double tolerance = 6e-5)
{
    for (size_t i = 0; i < expected.size(); ++i)
    {
        if (!(std::fabs(actual.at(i) - expected[i]) <= tolerance))
        {
            return testing::AssertionFailure() << "element " << i << " is " << actual[i] << ", not " << expected[i];
        }
    }
    return testing::AssertionSuccess();
}

Values counting(size_t count)
{
    Values values(count);
    std::iota(values.begin(), values.end(), 1);
    return values;
}

TEST_P(Layers, HalvesWhoseSumsOverflowHalf)
{
    for (const double size : {100.0, 60'000.0})
    {
        const Case spec = mean_std_dev.shaped({128, by_level(4, 64, 64, 64)}).types(F16, F16);
        EXPECT_TRUE(starts_with(output_of(spec.filled(repeating({size, -size}))), {1, -1, 1, -1}, 0));
    }
    const Data spike{"one 795", [](const Point &point) { return point.index == 0 ? 795 : 0; }};
    const Values output = output_of(layer.shaped({768, 2}).types(F16, F16).filled(spike));
    EXPECT_NEAR(output[768], 27.69, 0.01);
    EXPECT_NEAR(output[769], -0.0361, 0.0001);
}

TEST_P(Layers, ConstantRowsHaveNoNegativeVariance)
{
    const Data constants{"1234, 1234.7, ...", [](const Point &point) { return 1234 + 0.7 * point.group; }};
    const size_t rows = by_level(4, 200, 2000, 2000);
    EXPECT_EQ(output_of(layer.shaped({256, rows}).with({Beta}).filled(constants), {{Beta, Values(256, 0.25)}}),
              Values(256 * rows, 0.25));
}

TEST_P(Layers, EpsilonBelowTheRangeOfHalf)
{
    for (const Case &spec : {layer, l2})
    {
        EXPECT_EQ(output_of(spec.shaped({10}).types(F16, F16).epsilon(1e-12f).filled(repeating({0}))), Values(10, 0));
    }
}

TEST_P(Layers, EpsilonRulesGiveFourAnswers)
{
    for (const auto &[rule, answer] : {std::pair{L2EpsilonRule::ADD_SQUARES, 0.2873},
                                       {L2EpsilonRule::MAX_SQUARES, 0.3},
                                       {L2EpsilonRule::MAX_NORM, 1.0},
                                       {L2EpsilonRule::ADD_NORM, 0.99967}})
    {
        Case spec = l2.epsilon(1e-8f);
        spec.layer.l2_rule = rule;
        EXPECT_TRUE(starts_with(output_of(spec, {{Input, {3e-5}}}), {answer}));
    }
}

TEST_P(Layers, UnitOffsetIsAddedInF32)
{
    Case spec = rms.shaped({1152}).epsilon(1e-6f).with({Gamma}).types(BF16, F32, BF16).filled(repeating({1}));
    spec.layer.unit_offset = true;
    EXPECT_TRUE(starts_with(output_of(spec, {{Gamma, Values(1152, 0)}}), Values(1152, 1)));
    EXPECT_TRUE(starts_with(output_of(spec, {{Gamma, Values(1152, 0x1p-8)}}), Values(1152, 1.0039)));
}

TEST_P(Layers, AclsL2AxisWrapsAtThree)
{
    const Values first_two[] = {
        {1 / std::sqrt(1496.0), 2 / std::sqrt(1496.0)}, {1 / std::sqrt(290.0), 2 / std::sqrt(328.0)}, {1, 1}};
    for (int axis = -4; axis <= 4; ++axis)
    {
        const Case spec = l2.shaped({16, 2}).through(Front::AclOverload);
        const CaseTensors tensors(spec);
        write_values(tensors[Input], counting(32));
        target().configure(spec.over(axis), tensors.all())(tensors.all());
        EXPECT_TRUE(starts_with(read_values(tensors[Output]), first_two[(axis + 6) % 3], 1e-6)) << axis;
    }
}

TEST_P(Layers, EvenWindowsLeanAsOnnxOrAsPyTorch)
{
    for (const DataLayout layout : {NCHW, NHWC})
    {
        const auto with = [&](const NormalizationLayerInfo &info) {
            return output_of(local_response(info).image(layout, 1, 6, 1, 1), {{Input, counting(6)}});
        };
        EXPECT_TRUE(starts_with(with({NormType::CROSS_MAP, 4, 1.f, 1.f, 1.f}),
                                {0.2222, 0.2353, 0.2069, 0.1778, 0.2469, 0.3692}));
        EXPECT_TRUE(starts_with(with({NormType::CROSS_MAP, 4, 1.f, 1.f, 1.f, true, EvenWindow::BEFORE}),
                                {0.4444, 0.4444, 0.3529}));
    }
}

TEST_P(Layers, AlphaIsScaledOnRequest)
{
    const auto centre = [&](NormType type, bool is_scaled)
    {
        const Case spec = local_response({type, 5, 1.f, 0.75f, 1.f, is_scaled}).shaped({5, 5, 5});
        return output_of(spec.filled(repeating({1})))[62];
    };
    EXPECT_NEAR(centre(NormType::CROSS_MAP, true), 0.5946, 1e-4);
    EXPECT_NEAR(centre(NormType::CROSS_MAP, false), 0.2608, 1e-4);
    EXPECT_NEAR(centre(NormType::IN_MAP_2D, true), 0.5946, 1e-4);
    EXPECT_NEAR(centre(NormType::IN_MAP_2D, false), 0.08685, 1e-4);
}

TEST_P(Layers, ChannelsLastGivesTheSameLogicalResult)
{
    constexpr size_t channels = 5;
    for (const auto &[first, last, depth] :
         {std::tuple{NCHW, NHWC, 1}, std::tuple{DataLayout::NCDHW, DataLayout::NDHWC, 4}})
    {
        const Data data{"10 c + wave",
                        [](const Point &p) { return 10.0 * (p.group % channels) + std::sin(p.index + p.group); }};
        const Values planar = output_of(instance.image(first, 2, channels, 7, 3, depth).filled(data));
        const Values packed = output_of(instance.image(last, 2, channels, 7, 3, depth).filled(data));
        const size_t plane = 21 * depth;
        Values permuted;
        for (size_t i = 0; i < packed.size(); ++i)
        {
            permuted.push_back(
                planar[(i / (plane * channels) * channels + i % channels) * plane + i / channels % plane]);
        }
        EXPECT_TRUE(starts_with(packed, permuted));
    }
}

TEST_P(Layers, QuantizedOutputRoundsAndSaturates)
{
    const Case spec = l2.shaped({2, 3}).types(S8, S8);
    const CaseTensors tensors(spec);
    tensors[Input].info()->set_quantization_info({1.f, 0});
    tensors[Output].info()->set_quantization_info({1 / 128.f, 0});
    write_values(tensors[Input], {3, 4, 5, 0, 0, -5});
    check(spec, tensors);
    EXPECT_EQ(read_values(tensors[Output], S8), (Values{77, 102, 127, 0, 0, -128}));
}

// The contract's bound allows either neighbour of a tie, so these go through a layer that computes them exactly.
TEST_P(Layers, TiesRoundToEven)
{
    const auto stored = [&](DataType type, Values values)
    {
        const size_t count = values.size();
        const Case spec = batch.shaped({count * 9}).epsilon(0.f).types(F32, type).filled(repeating(values));
        const CaseTensors tensors(spec);
        tensors[Output].info()->set_quantization_info({});
        write_values(tensors[Mean], {0});
        write_values(tensors[Variance], {1});
        check(spec, tensors);
        values = read_values(tensors[Output]);
        EXPECT_TRUE(std::equal(values.begin() + count, values.end(), values.begin()));
        values.resize(count);
        return values;
    };
    EXPECT_EQ(stored(DataType::S8, {0.5, 1.5, 2.5, -0.5, -1.5, -2.5, 127.5, -128.5, 1e10, -1e10, 3e38}),
              (Values{0, 2, 2, 0, -2, -2, 127, -128, 127, -128, 127}));
    EXPECT_EQ(stored(DataType::U8, {0.5, 1.5, 254.5, 255.5, -3, 70'000, -1e10}), (Values{0, 2, 254, 255, 0, 255, 0}));
    EXPECT_EQ(stored(F16, {2049, 2051, -2049, 65'519, 65'520, -1e10, 0x1.8p-24, 0x1p-25, 0x1.1p-25}),
              (Values{2048, 2052, -2048, 65'504, HUGE_VAL, -HUGE_VAL, 0x1p-23, 0, 0x1p-24}));
    EXPECT_EQ(stored(BF16, {257, 259, -257, 257.01, 0x1.ffp127}), (Values{256, 260, -256, 258, HUGE_VAL}));
}

TEST_P(Layers, EveryHalfIsLoadedAndStoredExactly)
{
    Values halves;
    for (size_t bits = 0; bits < 0x7c00; bits += by_level(101, 1, 1, 1))
    {
        halves.push_back(half::from_bits(bits | (bits % 3 == 0 ? 0x8000 : 0)));
    }
    const Case spec = multiplication.shaped({halves.size()});
    const std::map<Operand, Values> inputs = {{Input, halves}, {ResidualBefore, Values(halves.size(), 1)}};
    EXPECT_TRUE(starts_with(output_of(spec.types(F16, F32), inputs), halves, 0));
    EXPECT_TRUE(starts_with(output_of(spec.types(F32, F16), inputs), halves, 0));
}

TEST_P(Layers, TheSumIsRoundedBeforeItIsNormalized)
{
    const std::map<Operand, Values> inputs = {{Input, {2048, 2048}}, {ResidualBefore, {0.75, -0.25}}};
    EXPECT_EQ(output_of(layer.shaped({2}).types(F16, F32).with({ResidualBefore}), inputs), (Values{0, 0}));
    EXPECT_TRUE(starts_with(output_of(layer.shaped({2}).with({ResidualBefore}), inputs), {1, -1}));
}

TEST_P(Layers, RowsOfOneElementGiveBeta)
{
    EXPECT_EQ(output_of(layer.shaped({1, 3}).with({Gamma, Beta}), {{Beta, {0.5}}}), Values(3, 0.5));
    EXPECT_EQ(output_of(layer.shaped({1, 3}).with({Gamma})), Values(3, 0));
}

TEST_P(Layers, RunningStatisticsOfOnnxAndOfPyTorch)
{
    for (const auto &[convention, mean, variance] :
         {std::tuple{RunningStatistics::ONNX, 3.25, 1.1375},
          std::tuple{RunningStatistics::PYTORCH, 9.25, 0.1 * 5 / 3 + 0.9 * 0.125}})
    {
        Case spec = training.image(NCHW, 2, 1, 1, 2).with({RunningMean, RunningVariance});
        spec.layer.running = convention;
        spec.layer.momentum = 0.1f;
        const CaseTensors tensors(spec);
        write_values(tensors[Input], counting(4));
        write_values(tensors[RunningMean], {10});
        write_values(tensors[RunningVariance], {0.125});
        check(spec, tensors);
        EXPECT_TRUE(starts_with(read_values(tensors[RunningMean]), {mean}));
        EXPECT_TRUE(starts_with(read_values(tensors[RunningVariance]), {variance}));
    }
}

TEST_P(Layers, ActivationsAtMinusOneAndTwo)
{
    const Values answers[] = {{0.26894, 0.88080},
                              {-0.98322, 1.47353},
                              {0, 2},
                              {0, 1.25},
                              {-0.5, 1.5},
                              {-0.1, 2},
                              {0.31326, 2.12693},
                              {-0.82176, 2},
                              {1, 2},
                              {1, 4},
                              {1, 1.41421},
                              {1.75, -2.75},
                              {-1, 2},
                              {-0.33333, 1.66667},
                              {-0.26894, 1.76159},
                              {-0.15866, 1.95450}};
    for (size_t i = 0; i < all_activations().size(); ++i)
    {
        const ActivationLayerInfo &function = all_activations()[i];
        const double first = function.activation() == ActivationFunction::SQRT ? 1 : -1;
        EXPECT_TRUE(
            starts_with(output_of(activation.activated(function).shaped({2}), {{Input, {first, 2}}}), answers[i]))
            << "activation " << i;
    }
}

TEST_P(Layers, PlanarYuvLendsTheInputsQuantization)
{
    const Case spec = planar_yuv.image(NCHW, 1, 1, 1, 3).types(U8, U8, U8);
    const CaseTensors tensors(spec);
    tensors[Input].info()->set_quantization_info({0.5f, 10});
    for (const Operand operand : {Output, Mean, Variance})
    {
        tensors[operand].info()->set_quantization_info({});
    }
    write_values(tensors[Input], {0, 20, 100});
    write_values(tensors[Mean], {14});
    write_values(tensors[Variance], {18});
    check(spec, tensors);
    EXPECT_EQ(read_values(tensors[Output]), (Values{9, 19, 59}));
}
} // namespace
} // namespace arm_compute::test
