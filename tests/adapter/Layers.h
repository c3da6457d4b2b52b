/// @file
/// The tests that both back ends share. ACL's layers are compared with the NE function of that name, in whichever
/// library the program links, and the others with their formulas.
#pragma once

#include "arm_compute/runtime/NEON/functions/NEBatchNormalizationLayer.h"
#include "arm_compute/runtime/NEON/functions/NEFuseBatchNormalization.h"
#include "arm_compute/runtime/NEON/functions/NEInstanceNormalizationLayer.h"
#include "arm_compute/runtime/NEON/functions/NEL2NormalizeLayer.h"
#include "arm_compute/runtime/NEON/functions/NEMeanStdDevNormalizationLayer.h"
#include "arm_compute/runtime/NEON/functions/NENormalizationLayer.h"
#include "tests/adapter/Tensors.h"

#include <map>

namespace adapter
{
constexpr DataLayout layouts[] = {DataLayout::NCHW, DataLayout::NHWC};

template <typename Backend>
class Adapter : public testing::Test
{
protected:
    void SetUp() override { Backend::start(); }

    /// `configure(function, tensors)` returns the tensors that are written.
    template <typename Ours, typename Theirs, typename Configure>
    void expect_like(const Configure &configure)
    {
        // ACL's own LRN is wrong on a tensor that is padded after `configure`.
        EXPECT_TRUE(are_close(results<Ours, Backend>(configure, true), results<Theirs, OnCpu>(configure, false), 1e-4));
    }

    Tensors<Backend> tensors;

private:
    template <typename Function, typename On, typename Configure>
    static Values results(const Configure &configure, bool pads)
    {
        Tensors<On> own;
        Function function;
        const auto written = configure(function, own);
        own.allocate(pads);
        function.prepare();
        function.run();
        Values all;
        for (auto *tensor : written)
        {
            const Values values = own.values_of(tensor);
            all.insert(all.end(), values.begin(), values.end());
        }
        return all;
    }
};
TYPED_TEST_SUITE_P(Adapter);

template <typename T, typename... Others>
std::vector<T *> written(T *first, Others... others)
{
    return {first, others...};
}

TYPED_TEST_P(Adapter, BatchNormalization)
{
    for (const DataLayout layout : layouts)
    {
        this->template expect_like<typename TypeParam::Batch, NEBatchNormalizationLayer>(
            [&](auto &function, auto &t)
            {
                auto *input = t.make(floats(image(layout, 2, 5, 7, 9), layout));
                auto *output = t.make(floats(image(layout, 2, 5, 7, 9), layout));
                const auto channels = [&] { return t.make(floats(TensorShape(5U), layout)); };
                const auto parameters = written(channels(), channels(), channels(), channels());
                function.configure(input, output, parameters[0], parameters[1], parameters[2], parameters[3], 0.01f,
                                   {ActivationFunction::LU_BOUNDED_RELU, 1.5f, 0.5f});
                return written(output);
            });
    }
    // In place, on a shape that drops its channels.
    this->template expect_like<typename TypeParam::Batch, NEBatchNormalizationLayer>(
        [&](auto &function, auto &t)
        {
            auto *input = t.make(floats(TensorShape(9U, 7U)));
            auto *mean = t.make(floats(TensorShape(1U)));
            function.configure(input, nullptr, mean, t.make(floats(TensorShape(1U))));
            return written(input);
        });
}

TYPED_TEST_P(Adapter, FuseBatchNormalization)
{
    using Weights = FuseBatchNormalizationType;
    for (const DataLayout layout : layouts)
    {
        for (const Weights type : {Weights::CONVOLUTION, Weights::DEPTHWISECONVOLUTION})
        {
            const bool is_in_place = layout == DataLayout::NHWC;
            this->template expect_like<typename TypeParam::Fuse, NEFuseBatchNormalization>(
                [&](auto &function, auto &t)
                {
                    auto *weights =
                        t.make(floats(image(layout, type == Weights::CONVOLUTION ? 6 : 1, 6, 3, 3), layout));
                    std::vector<decltype(weights)> v(5);
                    std::generate(v.begin(), v.end(), [&] { return t.make(floats(TensorShape(6U))); });
                    auto *fused_weights = is_in_place ? nullptr : t.make();
                    auto *fused_bias = is_in_place ? nullptr : t.make();
                    function.configure(weights, v[0], v[1], fused_weights, fused_bias, v[2], v[3], v[4], 0.01f, type);
                    return is_in_place ? written(weights, v[2]) : written(fused_weights, fused_bias);
                });
        }
    }
}

TYPED_TEST_P(Adapter, InstanceNormalization)
{
    for (const DataLayout layout : layouts)
    {
        for (const float beta : {0.f, -0.5f})
        {
            this->template expect_like<typename TypeParam::Instance, NEInstanceNormalizationLayer>(
                [&](auto &function, auto &t)
                {
                    const TensorInfo info = floats(image(layout, beta == 0 ? 1 : 2, 5, 7, 9), layout);
                    auto *input = t.make(info);
                    auto *output = t.make(info);
                    function.configure(input, output, 1.5f, beta);
                    return written(output);
                });
        }
    }
}

TYPED_TEST_P(Adapter, LocalResponseNormalization)
{
    for (const DataLayout layout : layouts)
    {
        for (const NormType type : {NormType::CROSS_MAP, NormType::IN_MAP_1D, NormType::IN_MAP_2D})
        {
            this->template expect_like<typename TypeParam::LocalResponse, NENormalizationLayer>(
                [&](auto &function, auto &t)
                {
                    auto *input = t.make(floats(image(layout, 2, 6, 7, 9), layout));
                    auto *output = t.make();
                    function.configure(input, output, {type, 3, 0.3f, 0.75f, 2.f, type != NormType::IN_MAP_1D});
                    return written(output);
                });
        }
    }
}

TYPED_TEST_P(Adapter, L2Normalize)
{
    for (const int axis : {0, 1, -1, 3})
    {
        this->template expect_like<typename TypeParam::L2, NEL2NormalizeLayer>(
            [&](auto &function, auto &t)
            {
                auto *input = t.make(floats(TensorShape(9U, 7U, 5U, 2U)));
                auto *output = t.make();
                function.configure(input, output, axis);
                return written(output);
            });
    }
}

TYPED_TEST_P(Adapter, MeanStdDevNormalization)
{
    this->template expect_like<typename TypeParam::MeanStdDev, NEMeanStdDevNormalizationLayer>(
        [&](auto &function, auto &t)
        {
            auto *input = t.make(floats(TensorShape(37U, 5U)));
            function.configure(input);
            return written(input);
        });
}

TYPED_TEST_P(Adapter, PlanarYuvReadsEveryTensorWithTheInputsScale)
{
    auto &t = this->tensors;
    auto *input = t.make(TensorInfo(TensorShape(9U, 7U, 3U), 1, DataType::QASYMM8, QuantizationInfo(0.05f, 10)));
    auto *output = t.make(TensorInfo(TensorShape(9U, 7U, 3U), 1, DataType::QASYMM8));
    auto *mean = t.make(TensorInfo(TensorShape(3U), 1, DataType::QASYMM8));
    auto *deviation = t.make(TensorInfo(TensorShape(3U), 1, DataType::QASYMM8));
    typename TypeParam::PlanarYUV function;
    function.configure(input, output, mean, deviation);
    t.allocate();
    function.run();
    const Values x = t.values_of(input), m = t.values_of(mean), d = t.values_of(deviation), y = t.values_of(output);
    for (size_t i = 0; i < x.size(); ++i)
    {
        const double code = (x[i] - m[i / 63]) / (d[i / 63] - 10) / 0.05 + 10;
        ASSERT_NEAR(y[i], std::min(std::max(code, 0.0), 255.0), 0.501) << i;
    }
}

/// (x - mean) / deviation, where `group_of(index)` says which elements go together.
template <typename GroupOf>
Values normalized(Values x, bool is_centred, const GroupOf &group_of, Values *means = nullptr)
{
    std::map<size_t, std::array<double, 3>> sums;
    for (size_t i = 0; i < x.size(); ++i)
    {
        std::array<double, 3> &sum = sums[group_of(i)];
        sum = {sum[0] + 1, sum[1] + (is_centred ? x[i] : 0), sum[2] + x[i] * x[i]};
    }
    for (size_t i = 0; i < x.size(); ++i)
    {
        const std::array<double, 3> &sum = sums[group_of(i)];
        x[i] = (x[i] - sum[1] / sum[0]) / std::sqrt(sum[2] / sum[0] - std::pow(sum[1] / sum[0], 2) + 1e-5);
    }
    for (size_t group = 0; means != nullptr && group < sums.size(); ++group)
    {
        means->push_back(sums[group][1] / sums[group][0]);
    }
    return x;
}

TYPED_TEST_P(Adapter, GroupNormalizationWithSavedStatistics)
{
    for (const DataLayout layout : layouts)
    {
        Tensors<TypeParam> t;
        auto *input = t.make(floats(image(layout, 2, 6, 7, 9), layout));
        auto *gamma = t.make(floats(TensorShape(6U)));
        auto *beta = t.make(floats(TensorShape(6U)));
        auto *output = t.make();
        auto *saved_mean = t.make();
        ours::NormalizationExtras<typename TypeParam::Argument> extras;
        extras.saved_mean = saved_mean;
        extras.saved_variance = t.make();
        typename TypeParam::Group function;
        function.configure(input, output, gamma, beta, {3, 1e-5f, {ActivationFunction::SWISH, 1.f}}, extras);
        EXPECT_TRUE(saved_mean->info()->tensor_shape() == TensorShape(3U, 2U));
        EXPECT_EQ(output->info()->data_layout(), layout);
        t.allocate();
        function.run();

        const auto channel_of = [&](size_t i) { return layout == DataLayout::NHWC ? i % 6 : i / 63 % 6; };
        const auto group_of = [&](size_t i) { return i / (6 * 63) * 3 + channel_of(i) / 2; };
        const Values g = t.values_of(gamma), b = t.values_of(beta);
        Values means;
        Values y = normalized(t.values_of(input), true, group_of, &means);
        for (size_t i = 0; i < y.size(); ++i)
        {
            y[i] = y[i] * g[channel_of(i)] + b[channel_of(i)];
            y[i] /= 1 + std::exp(-y[i]);
        }
        EXPECT_TRUE(are_close(t.values_of(output), y));
        EXPECT_TRUE(are_close(t.values_of(saved_mean), means));
    }
}

TYPED_TEST_P(Adapter, LayerNormalizationOverChannelsOrWithBroadcasting)
{
    for (const bool broadcasts : {false, true})
    {
        Tensors<TypeParam> t;
        auto *input = t.make(floats(TensorShape(5U, 7U, 5U)));
        auto *gamma = t.make(floats(TensorShape(5U)));
        auto *output = t.make();
        ours::LayerNormalizationLayerInfo info(1e-5f, 1, 2);
        info.broadcasts_parameters = broadcasts;
        info.scale = 0.5f;
        typename TypeParam::Layer function;
        function.configure(input, output, gamma, nullptr, info);
        t.allocate();
        function.run();

        const Values g = t.values_of(gamma);
        Values y = normalized(t.values_of(input), true, [](size_t i) { return i % 35; });
        for (size_t i = 0; i < y.size(); ++i)
        {
            y[i] *= 0.5 * g[broadcasts ? i % 5 : i / 35];
        }
        EXPECT_TRUE(are_close(t.values_of(output), y));
    }
}

TYPED_TEST_P(Adapter, RmsNormalizationOfHalvesWithResiduals)
{
    auto &t = this->tensors;
    const TensorInfo tokens(TensorShape(40U, 3U), 1, DataType::F16);
    auto *input = t.make(tokens);
    auto *before = t.make(tokens);
    auto *after = t.make(tokens);
    auto *gamma = t.make(floats(TensorShape(40U)));
    auto *sum = t.make();
    ours::RMSNormalizationLayerInfo info;
    info.unit_offset = true;
    typename TypeParam::RMS function;
    function.configure(input, nullptr, gamma, nullptr, info, {before, sum, after});
    t.allocate();
    const Values x = t.values_of(input), r = t.values_of(before), a = t.values_of(after), g = t.values_of(gamma);
    auto moved = std::move(function);
    moved.run();

    Values y = normalized(t.values_of(sum), false, [](size_t i) { return i / 40; });
    Values sums(y.size());
    for (size_t i = 0; i < y.size(); ++i)
    {
        sums[i] = x[i] + r[i];
        y[i] = y[i] * (1 + g[i % 40]) + a[i];
    }
    EXPECT_TRUE(are_close(t.values_of(sum), sums, 5e-4)); // Half of F16's last place.
    EXPECT_TRUE(are_close(t.values_of(input), y, 5e-4));
}

TYPED_TEST_P(Adapter, ValidatesAndRefuses)
{
    using B = TypeParam;
    const TensorInfo open, input = floats(TensorShape(9U, 7U, 6U)), six = floats(TensorShape(6U));
    const TensorInfo nine = floats(TensorShape(9U)), other_layout = floats(input.tensor_shape(), DataLayout::NHWC);
    const TensorInfo deep = floats(TensorShape(2U, 2U, 2U, 2U, 2U)), integers(TensorShape(9U), 1, DataType::S32);
    const TensorInfo per_channel(TensorShape(2U), 1, DataType::QASYMM8, QuantizationInfo(std::vector<float>{1, 2}));
    EXPECT_TRUE(B::Batch::validate(&input, &open, &six, &six));
    EXPECT_TRUE(B::Fuse::validate(&input, &six, &six, &open, &open, nullptr, nullptr, nullptr, 0.f,
                                  FuseBatchNormalizationType::DEPTHWISECONVOLUTION));
    EXPECT_TRUE(B::Instance::validate(&input, nullptr));
    EXPECT_TRUE(B::LocalResponse::validate(&input, &input, {NormType::CROSS_MAP}));
    EXPECT_TRUE(B::L2::validate(&nine, &open, 2));
    EXPECT_TRUE(B::PlanarYUV::validate(&input, &open, &six, &six));
    EXPECT_TRUE(B::RMS::validate(&input, &open, &nine));

    EXPECT_TRUE(refuses(B::Batch::validate(&input, &open, nullptr, nullptr), "mean is null"));
    EXPECT_TRUE(refuses(B::Batch::validate(&input, &open, &nine, &six), "mean has shape"));
    EXPECT_TRUE(refuses(B::Fuse::validate(&six, &open, &six, &open, &open), "must have a shape"));
    EXPECT_TRUE(refuses(B::Instance::validate(nullptr, &open), "input is null"));
    EXPECT_TRUE(refuses(B::Instance::validate(&open, &open), "must have a shape"));
    EXPECT_TRUE(refuses(B::Instance::validate(&input, &six), "output has shape"));
    EXPECT_TRUE(refuses(B::Instance::validate(&input, &other_layout), "layout"));
    EXPECT_TRUE(refuses(B::Instance::validate(&input, &open, 1.f, 0.f, 0.f), "epsilon"));
    EXPECT_TRUE(refuses(B::Instance::validate(&deep, &open), "more dimensions"));
    EXPECT_TRUE(refuses(B::MeanStdDev::validate(&integers), "type F32"));
    EXPECT_TRUE(refuses(B::MeanStdDev::validate(&per_channel), "one scale"));
    EXPECT_TRUE(refuses(B::Group::validate(&input, &open, nullptr, nullptr, {4}), "must divide"));
    EXPECT_TRUE(refuses(B::Layer::validate(&input, &open, &nine, nullptr, {1e-5f, 1, 2}), "normalized axes' shape"));
    EXPECT_TRUE(refuses(B::Layer::validate(&input, &open, &nine, nullptr, {1e-5f, 3, 4}), "first_axis"));

    typename B::Instance function;
    auto *tensor = this->tensors.make(input);
    auto *output = this->tensors.make();
    EXPECT_THROW(function.configure(tensor, output, 1.f, 0.f, -1.f), std::runtime_error);
    EXPECT_EQ(output->info()->total_size(), 0U);
    EXPECT_THROW(function.run(), std::runtime_error);
    function.configure(tensor, output);
    EXPECT_THROW(function.run(), std::runtime_error) << "the tensors have no memory";
}

REGISTER_TYPED_TEST_SUITE_P(Adapter, BatchNormalization, FuseBatchNormalization, InstanceNormalization,
                            LocalResponseNormalization, L2Normalize, MeanStdDevNormalization,
                            PlanarYuvReadsEveryTensorWithTheInputsScale, GroupNormalizationWithSavedStatistics,
                            LayerNormalizationOverChannelsOrWithBroadcasting, RmsNormalizationOfHalvesWithResiduals,
                            ValidatesAndRefuses);
} // namespace adapter
