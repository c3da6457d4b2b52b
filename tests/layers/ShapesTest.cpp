// Sweeps of sizes and strides, around the edges of vectors, unrolled loops, tiles and the parts of long groups.

#include "tests/layers/Suite.h"

namespace arm_compute::test
{
namespace
{
/// Every length up to `dense`, then those next to each edge.
Lengths lengths(size_t dense, const Lengths &edges)
{
    Lengths all;
    for (size_t length = 1; length <= dense * by_level(1, 1, 1, 3); ++length)
    {
        all.push_back(length);
    }
    for (const size_t edge : edges)
    {
        all.insert(all.end(), {edge - 1, edge, edge + 1});
    }
    return all;
}

const Lengths short_edges = {80, 96, 128, 192, 256, 272, 512, 528, 768, 1024};

/// A type other than F32 for each length, since each has its own loads and stores for a tail.
Case narrowed(const Case &spec, size_t length)
{
    constexpr DataType types[] = {F16, BF16, S8, F16, U8, BF16, F16};
    const DataType type = types[length % 7];
    return spec.types(type, type, is_data_type_float(type) && length % 3 == 0 ? type : F32);
}

Cases sweep(const Lengths &all, const std::function<Cases(size_t)> &make)
{
    Cases cases;
    for (const size_t length : all)
    {
        const Cases some = make(length);
        append(cases, some);
        append(cases, some, [&](const Case &c) { return narrowed(c, length + cases.size()); });
    }
    return cases;
}

TEST_P(Layers, RowLengths)
{
    check_sample(sweep(lengths(70, short_edges),
                       [](size_t n) -> Cases
                       {
                           return {layer.shaped({n, 9}).with({Gamma, Beta}), rms.shaped({n, 5}).with({Gamma}),
                                   l2.shaped({n, 2}), mean_std_dev.shaped({n})};
                       }));
}

TEST_P(Layers, RowCounts)
{
    check_sample(sweep(lengths(35, {64, 256, 1024}),
                       [](size_t n) -> Cases
                       {
                           return {layer.shaped({3, n}).with({Gamma, Beta, SavedMean, SavedVariance}),
                                   rms.shaped({32, n}).with({Gamma, SavedVariance}),
                                   instance.image(NCHW, 1, n, 7, 7).with({Gamma, Beta}),
                                   batch.image(NCHW, 2, n, 3, 3).with({Gamma, Beta})};
                       }));
}

TEST_P(Layers, PlaneSizes)
{
    check_sample(sweep(lengths(70, short_edges),
                       [](size_t n) -> Cases
                       {
                           return {batch.image(NCHW, 2, 3, 1, n).with({Gamma, Beta}),
                                   training.image(NCHW, 3, 2, n, 1).with({Gamma}),
                                   instance.image(NCHW, 2, 3, n, 1).with({Gamma, Beta}),
                                   group(2).image(NCHW, 2, 6, 1, n).with({Gamma, Beta}),
                                   layer.image(NCHW, 2, 5, 1, n).over(2).with({Gamma, Beta}),
                                   l2.image(NCHW, 1, 4, n, 1).over(2).with({Gamma})};
                       }));
}

TEST_P(Layers, ChannelCountsOfChannelsLast)
{
    check_sample(sweep(lengths(70, short_edges),
                       [](size_t n) -> Cases
                       {
                           return {batch.image(NHWC, 1, n, 3, 3).with({Gamma, Beta}),
                                   training.image(NHWC, 5, n, 1, 1).with({Beta, SavedMean}),
                                   instance.image(NHWC, 2, n, 2, 3).with({Gamma, Beta}),
                                   group(1).image(NHWC, 2, n, 1, 3).with({Gamma, Beta})};
                       }));
}

TEST_P(Layers, PixelCountsOfChannelsLast)
{
    check_sample(sweep(lengths(35, {64, 128, 256, 512, 1024}),
                       [](size_t n) -> Cases
                       {
                           return {batch.image(NHWC, 1, 3, n, 1).with({Gamma}),
                                   instance.image(NHWC, 2, 1 + n % 9, n, 1).with({Gamma, Beta}),
                                   instance.image(NHWC, 1, 32, 1, n), group(3).image(NHWC, 1, 12, 1, n).with({Beta})};
                       }));
}

TEST_P(Layers, GroupCountsAndWidths)
{
    Cases cases;
    for (const size_t width : {1, 2, 3, 4, 5, 7, 8, 10, 16, 17, 20, 30, 40, 64, 65, 129, 255, 256, 257, 600})
    {
        for (const unsigned int groups : {1, 2, 3, 5, 32, 67})
        {
            const Case spec = group(groups).with({Gamma, Beta, SavedMean, SavedVariance});
            const size_t c = width * groups;
            append(cases,
                   {spec.image(NCHW, 1, c, 1, 3), spec.image(NHWC, 2, c, 3, 1), spec.image(NHWC, 3, c, 1, 1),
                    spec.image(NCHW, 2, c, 1, 1), group(groups).image(NHWC, 2, c, 1, 2).with({Gamma, Mean, Variance})});
        }
    }
    check_sample(cases);
}

TEST_P(Layers, GroupsOfSeveralBlocks)
{
    Cases cases;
    for (const size_t length : lengths(0, {256, 2048, 4096, 8192, 16384}))
    {
        append(cases, scaling_layers(length), [&](const Case &c) { return length % 2 == 0 ? c : narrowed(c, length); });
    }
    check_sample(cases);
}

TEST_P(Layers, GroupsOfSeveralParts)
{
    Cases cases;
    for (const size_t n : {size_t{4'500}, size_t{65'536}, size_t{100'003}, by_level(0, 0, 524'289, 3'000'017)})
    {
        const std::vector<Operand> all = {Gamma, Beta, SavedMean, SavedVariance};
        append(cases,
               {layer.shaped({n}).with(all), rms.shaped({n, 2}).with({Gamma, ResidualBefore, Sum}).output_over(Input),
                layer.shaped({n, 2}).with({ResidualBefore}).types(F16, F16), l2.shaped({3, n}).over(1),
                instance.image(NCHW, 1, 2, 1, n).with(all), instance.image(NHWC, 1, 3, n, 1).with(all),
                group(2).image(NCHW, 1, 10, n / 5, 1).with(all).output_over(Input),
                group(4).image(NHWC, 2, 40, n / 40, 1).with(all).with({ResidualBefore, Sum}),
                group(2).image(NHWC, 1, 600, n / 300, 1).with(all), instance.image(NHWC, 1, 1100, n / 500, 1).with(all),
                instance.image(NCHW, 1, 2, n / 100, 100).strided({Input}),
                training.image(NCHW, n / 49, 2, 7, 7).with({RunningMean, RunningVariance}),
                training.image(NHWC, n / 20, 20, 1, 1).with({RunningMean, RunningVariance})});
    }
    check_sample(cases);
}

TEST_P(Layers, ManyGroups)
{
    const size_t n = by_level(500, 9'000, 65'537, 300'007);
    check_all({layer.shaped({8, n}).with({Gamma, Beta, SavedMean}), layer.shaped({n, 3}).over(1).with({SavedVariance}),
               instance.image(NHWC, n, 2, 2, 1), batch.image(NCHW, n, 2, 1, 2),
               instance.image(NCHW, 1, n / 500, 1, 40'000).with({Gamma, SavedMean})});
}

TEST_P(Layers, EveryPlacingOfUnitDimensions)
{
    Cases cases;
    for (size_t units = 0; units < 32; ++units)
    {
        const auto size = [&](size_t bit, size_t otherwise) { return (units >> bit & 1) != 0 ? 1 : otherwise; };
        for (const DataLayout layout : {NCHW, NHWC, DataLayout::NCDHW, DataLayout::NDHWC})
        {
            const size_t c = size(1, 6);
            const auto shape = [&](const Case &spec)
            { return spec.image(layout, size(0, 2), c, size(2, 3), size(3, 5), size(4, 4)); };
            const std::vector<Operand> all = {Gamma, Beta, SavedMean, SavedVariance};
            append(cases,
                   {batch.with({Gamma}), training.with(all), instance.with(all), group(size(1, 2)).with(all),
                    group(c).with({Beta, Mean, Variance}), planar_yuv},
                   shape);
            append(cases, windows(3, 1, 1, 1), shape);
        }
    }
    check_sample(cases);
}

TEST_P(Layers, EveryRangeOfAxes)
{
    Cases cases;
    for (int first = 0; first < 6; ++first)
    {
        for (const auto &sizes : {Sizes{5, 2, 3, 2, 2, 3}, Sizes{1, 9, 1, 4, 1, 2}, Sizes{18, 1, 3, 1, 1, 1}})
        {
            const auto shape = [&](Case spec)
            {
                spec.sizes = sizes;
                return spec;
            };
            append(cases, {l2.over(first).with({Gamma}), mean_std_dev}, shape);
            for (int count = 1; first + count <= 6; ++count)
            {
                append(cases,
                       {layer.over(first, count).with({Gamma, Beta, SavedMean, SavedVariance}),
                        layer.over(first, count).with({Beta, Mean, Variance}),
                        rms.over(first, count).with({Gamma}).strided({Input, Output})},
                       shape);
            }
        }
    }
    check_sample(cases);
}

TEST_P(Layers, StridedViews)
{
    Cases bases;
    for (const size_t w : {1, 3, 16, 37})
    {
        for (const DataLayout layout : {NCHW, NHWC})
        {
            append(bases,
                   {batch, training, instance, group(2), layer, layer.over(0, 2), layer.over(2), rms.over(1, 2),
                    l2.over(1), instance.with({Mean, Variance})},
                   [&](const Case &c) {
                       return c.image(layout, 2, 6, 3, w).with({Gamma, Beta});
                   });
        }
    }
    Cases cases;
    for (const Case &base : bases)
    {
        const Case fused = base.with({ResidualBefore, Sum, ResidualAfter});
        append(cases, {base.strided({Input}), base.strided({Output}).types(F16, U8),
                       base.strided({Input}).output_over(Input), fused.strided({ResidualBefore, ResidualAfter}),
                       fused.strided({Sum}), fused.strided({Input, Output, ResidualBefore, Sum, ResidualAfter})});
    }
    for (const size_t w : {1, 5, 33})
    {
        Cases others = windows(3, 5, 4, w);
        append(others,
               {activation.activated({ActivationFunction::RELU}).shaped({w, 3, 4}), multiplication.shaped({w, 3, 4}),
                planar_yuv.image(NHWC, 1, 3, 4, w), fuse_batch.shaped({w, 3, 2, 4}).with({FusedBias})});
        append(cases, others, [](const Case &c) { return c.strided({Input, ResidualBefore}); });
        append(cases, others, [](const Case &c) { return c.strided({Output}); });
        append(cases, others, [](const Case &c) { return c.strided({Input}).output_over(Input); });
    }
    check_sample(cases);
}

TEST_P(Layers, WindowedLengths)
{
    Cases cases;
    for (const size_t n : lengths(35, {48, 64, 128, 256, 512, 1024}))
    {
        for (const Cases &some : {windows(5, n, 2, 3), windows(3, 3, 2, n), windows(4, 2, n, 2)})
        {
            append(cases, some, [&](const Case &c) { return cases.size() % 5 < 2 ? c.output_over(Input) : c; });
        }
        append(cases, windows(3 + n % 3, n % 2 == 0 ? n : 3, 3, n % 2 == 0 ? 3 : n),
               [&](const Case &c) { return n % 4 < 2 ? c.types(F16, F16) : c.types(BF16, BF16); });
    }
    check_sample(cases);
}

TEST_P(Layers, WindowSizes)
{
    Cases cases;
    for (const uint32_t size : {1U, 2U, 3U, 4U, 5U, 6U, 7U, 8U, 9U, 10U, 11U, 16U, 17U, 33U, 64U, 129U, UINT32_MAX})
    {
        for (const Case &base : windows(size, 13, 6, 19))
        {
            for (const EvenWindow side : {EvenWindow::AFTER, EvenWindow::BEFORE})
            {
                Case spec = base;
                spec.layer.local_response = {base.layer.local_response.type(), size, 0.1f, 0.75f, 2.f, false, side};
                append(cases, {spec, spec.output_over(Output)});
            }
        }
    }
    check_sample(cases);
}

TEST_P(Layers, WindowsOverLargeTensors)
{
    Cases bases = windows(3, 2, 30, 40);
    for (const Cases &some : {windows(5, 96, 27, 27), windows(5, 5000, 1, 3), windows(3, 2, 3, 5000),
                              windows(7, 2, 150, 130), windows(301, 400, 1, 20), windows(301, 1, 2, 700)})
    {
        append(bases, some);
    }
    Cases cases = bases;
    append(cases, bases, [](const Case &c) { return c.output_over(Input); });
    check_sample(cases);
}

TEST_P(CpuLayers, ComposedWindows)
{
    Cases cases;
    for (const uint32_t size : {1, 2, 3, 4, 5, 9, 41})
    {
        for (const size_t n : {1, 2, 7, 16, 37})
        {
            for (const Cases &some : {windows(size, n, 3, 5), windows(size, 4, 3, n), windows(size, 1, n, 1)})
            {
                append(cases, some,
                       [&](const Case &c)
                       {
                           const Case spec = c.through(Front::Composed);
                           const Case variants[] = {spec, spec.output_over(Input), spec.strided({Input, Output}),
                                                    spec.types(F16, F16).filled(noise(0, 300)), spec.types(BF16, BF16)};
                           return variants[cases.size() % 5];
                       });
            }
        }
    }
    append(cases, windows(5, 24, 55, 55), [](const Case &c) { return c.through(Front::Composed); });
    check_sample(cases);
}

TEST_P(Layers, ElementwiseLengths)
{
    Cases cases;
    for (const size_t n : lengths(70, {512, 4096, 65536}))
    {
        const DataType type = n % 3 == 0 ? F32 : n % 3 == 1 ? F16 : BF16;
        append(cases, {activation.activated(all_activations()[n % 16]).shaped({n}).types(type, type),
                       multiplication.shaped({n}).types(type, n % 2 == 0 ? type : F32),
                       batch.image(NCHW, 1, 8, n <= 70 ? 5 : 1, n).activated({ActivationFunction::RELU})});
    }
    check_sample(cases);
}

TEST_P(Layers, EveryBroadcastOfAMultiplication)
{
    Cases cases;
    for (size_t choice = 0; choice < 81; ++choice)
    {
        Case spec = multiplication.shaped({21, 3, 2, 4});
        spec.second_sizes = spec.sizes;
        for (size_t dimension = 0, rest = choice; dimension < 4; ++dimension, rest /= 3)
        {
            spec.sizes[dimension] = rest % 3 == 1 ? 1 : spec.sizes[dimension];
            spec.second_sizes[dimension] = rest % 3 == 2 ? 1 : spec.second_sizes[dimension];
        }
        spec.layer.scale = choice % 2 == 0 ? 1.f : 1 / 255.f;
        append(cases, {spec, spec.types(F16, F32).strided({Input, ResidualBefore, Output})});
    }
    check_all(cases);
}

TEST_P(Layers, EmptyBatchesNeedNoMemoryAndDoNothing)
{
    Cases cases;
    for (const DataLayout layout : {NCHW, NHWC})
    {
        append(cases,
               {batch, training.with({RunningMean, RunningVariance, SavedMean}), instance.with({SavedMean}),
                group(2).with({Gamma, Beta}), layer.with({Gamma, ResidualBefore, Sum}), rms, l2, mean_std_dev,
                planar_yuv, activation, multiplication, local_response({NormType::CROSS_MAP})},
               [&](const Case &c) { return c.image(layout, 0, 4, 3, 5); });
    }
    append(cases,
           {layer.shaped({0, 3}).with({Gamma}), instance.image(NCHW, 2, 3, 0, 5), batch.image(NHWC, 2, 0, 3, 5)});
    check_all(cases);
}
} // namespace
} // namespace arm_compute::test
