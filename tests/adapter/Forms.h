/// @file
/// The fused forms and the layers that ACL lacks, on both back ends, against their formulas.
#pragma once

#include "tests/adapter/Layers.h"

namespace adapter
{
template <typename Backend>
class AdapterForms : public Adapter<Backend>
{
};
TYPED_TEST_SUITE_P(AdapterForms);

inline double silu(double x)
{
    return x / (1 + std::exp(-x));
}

TYPED_TEST_P(AdapterForms, ABiasAResidualOfAnotherTypeAndAGate)
{
    for (const bool gate_first : {false, true})
    {
        Tensors<TypeParam> t;
        const TensorShape shape(40U, 3U, 2U);
        auto *input = t.make(TensorInfo(shape, 1, DataType::F16));
        auto *output = t.make(floats(shape));
        auto *residual = t.make(floats(shape));
        auto *bias = t.make(floats(TensorShape(40U)));
        auto *gate = t.make(floats(shape));
        auto *sum = t.make();
        ours::NormalizationExtras<typename TypeParam::Argument> extras{residual, sum};
        extras.input_bias = bias;
        extras.gate = gate;
        ours::LayerNormalizationLayerInfo info;
        info.gate_first = gate_first;
        typename TypeParam::Layer function;
        function.configure(input, output, nullptr, nullptr, info, extras);
        ASSERT_EQ(sum->info()->data_type(), DataType::F32);
        t.allocate();
        function.run();

        const Values r = t.values_of(residual), b = t.values_of(bias), g = t.values_of(gate);
        Values sums = t.values_of(input);
        Values y(sums.size());
        for (size_t i = 0; i < y.size(); ++i)
        {
            sums[i] += b[i % 40] + r[i];
            y[i] = sums[i] * (gate_first ? silu(g[i]) : 1);
        }
        y = normalized(y, true, [](size_t i) { return i / 40; });
        for (size_t i = 0; i < y.size(); ++i)
        {
            y[i] *= gate_first ? 1 : silu(g[i]);
        }
        EXPECT_TRUE(are_close(t.values_of(sum), sums));
        EXPECT_TRUE(are_close(t.values_of(output), y));
    }
}

TYPED_TEST_P(AdapterForms, InstanceNormalizationWithAGammaForEachSample)
{
    auto &t = this->tensors;
    auto *input = t.make(floats(image(DataLayout::NHWC, 2, 5, 3, 4), DataLayout::NHWC));
    auto *gamma = t.make(floats(TensorShape(5U, 2U)));
    auto *output = t.make();
    ours::InstanceNormalizationLayerInfo info;
    info.unit_offset = true;
    typename TypeParam::Instance function;
    function.configure(input, output, gamma, nullptr, info);
    t.allocate();
    function.run();

    const auto plane_of = [](size_t i) { return i / 60 * 5 + i % 5; };
    const Values g = t.values_of(gamma);
    Values y = normalized(t.values_of(input), true, plane_of);
    for (size_t i = 0; i < y.size(); ++i)
    {
        y[i] *= 1 + g[plane_of(i)];
    }
    EXPECT_TRUE(are_close(t.values_of(output), y));
}

TYPED_TEST_P(AdapterForms, BatchNormalizationInTraining)
{
    auto &t = this->tensors;
    auto *input = t.make(floats(image(DataLayout::NCHW, 2, 5, 3, 4)));
    auto *output = t.make();
    ours::NormalizationExtras<typename TypeParam::Argument> extras;
    auto *running_mean = t.make(floats(TensorShape(5U)));
    extras.running_mean = running_mean;
    extras.running_variance = t.make(floats(TensorShape(5U)));
    ours::BatchNormalizationLayerInfo info;
    info.running = ours::RunningStatistics::PYTORCH;
    info.momentum = 0.25f;
    typename TypeParam::Batch function;
    function.configure(input, output, nullptr, nullptr, info, extras);
    t.allocate();
    Values running = t.values_of(running_mean);
    function.run();

    Values means;
    const auto channel_of = [](size_t i) { return i / 12 % 5; };
    EXPECT_TRUE(are_close(t.values_of(output), normalized(t.values_of(input), true, channel_of, &means)));
    for (size_t channel = 0; channel < running.size(); ++channel)
    {
        running[channel] = 0.75 * running[channel] + 0.25 * means[channel];
    }
    EXPECT_TRUE(are_close(t.values_of(running_mean), running));
}

TYPED_TEST_P(AdapterForms, OtherNormsAndEpsilonRules)
{
    auto &t = this->tensors;
    auto *input = t.make(floats(TensorShape(3U, 1U, 1U, 2U)));
    auto *by_l1 = t.make();
    auto *by_rms = t.make();
    ours::L2NormalizeLayerInfo l1_info(3, 0.5f, ours::L2EpsilonRule::ADD_NORM);
    l1_info.norm = ours::VectorNorm::L1;
    typename TypeParam::L2 l1;
    l1.configure(input, by_l1, nullptr, nullptr, l1_info);
    ours::RMSNormalizationLayerInfo rms_info(0.5f, 1, 3);
    rms_info.epsilon_outside = true;
    typename TypeParam::RMS rms;
    rms.configure(input, by_rms, nullptr, nullptr, rms_info);
    t.allocate();
    l1.run();
    rms.run();

    const Values x = t.values_of(input);
    Values first, second;
    for (size_t i = 0; i < x.size(); ++i)
    {
        first.push_back(x[i] / (x[i % 3] + x[i % 3 + 3] + 0.5));
        second.push_back(x[i] / (std::hypot(x[i % 3], x[i % 3 + 3]) / std::sqrt(2.0) + 0.5));
    }
    EXPECT_TRUE(are_close(t.values_of(by_l1), first));
    EXPECT_TRUE(are_close(t.values_of(by_rms), second));
}

TYPED_TEST_P(AdapterForms, ScalesForEachChannelAndDynamicOnes)
{
    for (const bool is_dynamic : {false, true})
    {
        Tensors<TypeParam> t;
        const TensorShape shape(24U, 3U);
        auto *input = t.make(TensorInfo(shape, 1, DataType::U16));
        auto *output = t.make(TensorInfo(shape, 1, DataType::U8));
        auto *input_scales = t.make(floats(TensorShape(24U)));
        auto *scales = is_dynamic ? t.make() : t.make(floats(TensorShape(24U)));
        ours::NormalizationExtras<typename TypeParam::Argument> extras;
        extras.input_scales = input_scales;
        extras.output_scales = is_dynamic ? nullptr : scales;
        extras.scales_out = is_dynamic ? scales : nullptr;
        ours::RMSNormalizationLayerInfo info;
        info.scale = 10.f;
        typename TypeParam::RMS function;
        function.configure(input, output, nullptr, nullptr, info, extras);
        ASSERT_EQ(scales->info()->tensor_shape().total_size(), is_dynamic ? 3U : 24U);
        t.allocate();
        function.run();

        const Values steps = t.values_of(input_scales), s = t.values_of(scales), codes = t.values_of(output);
        Values y = t.values_of(input);
        for (size_t i = 0; i < y.size(); ++i)
        {
            y[i] *= steps[i % 24];
        }
        y = normalized(y, false, [](size_t i) { return i / 24; });
        for (size_t i = 0; i < y.size(); ++i)
        {
            ASSERT_NEAR(codes[i], 10 * y[i] / s[is_dynamic ? i / 24 : i % 24], 0.502) << i;
        }
        EXPECT_TRUE(!is_dynamic || *std::max_element(codes.begin(), codes.end()) == 127);
    }
}

TYPED_TEST_P(AdapterForms, GlobalResponseAfterAnActivation)
{
    auto &t = this->tensors;
    auto *input = t.make(floats(image(DataLayout::NCHW, 1, 2, 3, 4)));
    auto *gamma = t.make(floats(TensorShape(2U)));
    auto *output = t.make();
    typename TypeParam::GlobalResponse function;
    function.configure(input, output, gamma, nullptr, {0.5f, {ActivationFunction::LINEAR, 2.f, -1.f}});
    t.allocate();
    function.run();

    const Values g = t.values_of(gamma);
    Values y = t.values_of(input);
    Values norms(2);
    for (size_t i = 0; i < y.size(); ++i)
    {
        y[i] = 2 * y[i] - 1;
        norms[i / 12] = std::hypot(norms[i / 12], y[i]);
    }
    for (size_t i = 0; i < y.size(); ++i)
    {
        y[i] *= 1 + g[i / 12] * norms[i / 12] / ((norms[0] + norms[1]) / 2 + 0.5);
    }
    EXPECT_TRUE(are_close(t.values_of(output), y));
}

TYPED_TEST_P(AdapterForms, PixelsIntoEitherLayout)
{
    for (const DataLayout layout : layouts)
    {
        Tensors<TypeParam> t;
        auto *frame = t.make(TensorInfo(TensorShape(4U, 5U, 2U), 1, DataType::U8));
        auto *mean = t.make(floats(TensorShape(3U)));
        auto *deviation = t.make(floats(TensorShape(3U)));
        auto *output = t.make();
        output->info()->set_data_layout(layout);
        typename TypeParam::Pixels function;
        function.configure(frame, output, mean, deviation, true);
        ASSERT_TRUE(output->info()->tensor_shape() == image(layout, 1, 3, 2, 5));
        t.allocate(false);
        function.run();

        const Values x = t.values_of(frame), m = t.values_of(mean), d = t.values_of(deviation);
        Values y;
        for (size_t i = 0; i < 30; ++i)
        {
            const size_t channel = layout == DataLayout::NHWC ? i % 3 : i / 10;
            const size_t pixel = layout == DataLayout::NHWC ? i / 3 : i % 10;
            y.push_back((x[4 * pixel + 2 - channel] - m[channel]) / d[channel]);
        }
        EXPECT_TRUE(are_close(t.values_of(output), y));
    }
}

TYPED_TEST_P(AdapterForms, AreRefusedByName)
{
    using B = TypeParam;
    const TensorInfo open, input = floats(TensorShape(9U, 7U, 6U)), six = floats(TensorShape(6U));
    ours::NormalizationExtras<const ITensorInfo> biased, gated;
    biased.input_bias = &six;
    gated.gate = &input;
    EXPECT_TRUE(B::RMS::validate(&input, &open, nullptr, nullptr, {}, gated));
    EXPECT_TRUE(refuses(B::RMS::validate(&input, &open, nullptr, nullptr, {}, biased), "input_bias has shape"));
    EXPECT_TRUE(refuses(B::GlobalResponse::validate(&input, &open, &six, &six, {}, gated), "gate is given"));
    EXPECT_TRUE(refuses(B::L2::validate(&input, &open, nullptr, nullptr, {-1}), "axis must be"));
    EXPECT_TRUE(refuses(B::Pixels::validate(&input, &open, &six, &six), "unsigned bytes"));
}

REGISTER_TYPED_TEST_SUITE_P(AdapterForms, ABiasAResidualOfAnotherTypeAndAGate,
                            InstanceNormalizationWithAGammaForEachSample, BatchNormalizationInTraining,
                            OtherNormsAndEpsilonRules, ScalesForEachChannelAndDynamicOnes,
                            GlobalResponseAfterAnActivation, PixelsIntoEitherLayout, AreRefusedByName);
} // namespace adapter
