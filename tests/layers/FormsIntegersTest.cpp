// Integer tensors: 16 bits, scales for each channel, dynamic outputs, and camera frames.

#include "tests/layers/Forms.h"

namespace arm_compute::test
{
namespace
{
const std::vector<DataType> wide_types = {S16, U16, DataType::S16, DataType::U16};
const std::vector<DataType> scaled_types = {S8, U8, DataType::QSYMM8_PER_CHANNEL, S16, U16};

/// Integers cannot hold the hard inputs. Theirs is a few codes at the end of the range.
Case with_integer_input(Case spec, DataType type, const Draw &draw)
{
    spec.input_type = type;
    return draw.is_hard ? spec.filled(noise(6.6, 8.0 / ElementType(type).num_codes())).epsilon(1e-12f) : spec;
}

Case with_scales(const Case &spec, Operand scales, Draw &draw)
{
    return with_any_shape(!spec.layer.broadcasts_parameters && draw.one_in(2) ? with_any_parameters(spec, draw) : spec,
                          scales, draw);
}

/// With one block in a row, or with any number that divides it.
Case with_dynamic_output(Case spec, Draw &draw)
{
    Sizes shape = spec.sizes;
    size_t length =
        draw.one_of<size_t>({shape[0], shape[0], 32, 128, 1 + draw.below(std::min<size_t>(shape[0], 1000))});
    while (shape[0] % length != 0)
    {
        --length;
    }
    shape[0] /= length;
    spec.output_type = draw.one_of<DataType>({S8, S8, DataType::S8, DataType::QSYMM8, U8});
    return spec.with(Scales, shape);
}

TEST_P(Forms, SixteenBitIntegers)
{
    sweep(
        [](Case spec, Draw &draw)
        {
            const DataType type = draw.one_of(wide_types);
            const size_t side = draw.below(4);
            spec = side != 0 ? with_integer_input(spec, type, draw) : spec;
            spec.output_type = side == 0 || side == 1 ? type : side == 2 ? F32 : draw.one_of<DataType>({S8, F16, U16});
            return draw.one_in(5) ? spec.with({ResidualAfter}).typed(ResidualAfter, draw.one_of(wide_types)) : spec;
        });
}

TEST_P(Forms, SixteenBitIntegersReachTheirEndsAndRoundToEven)
{
    for (const auto &[type, lowest] : {std::pair{DataType::S16, -32768.0}, {DataType::U16, 0.0}})
    {
        // With a mean of 0 and a deviation of 1 this only converts.
        const auto converted = [](const Target &where, const Case &spec, const Values &inputs)
        {
            const CaseTensors tensors(spec);
            tensors[Input].info()->set_quantization_info({});
            tensors[Output].info()->set_quantization_info({1.f, 0});
            write_values(tensors[Input], inputs);
            write_values(tensors[Mean], {0});
            write_values(tensors[Variance], {1});
            EXPECT_EQ(where.check(spec, tensors).fault, "") << spec.text();
            return read_values(tensors[Output]);
        };
        const Case spec = planar_yuv.shaped({8});
        const Values codes = {lowest, lowest + 65535, lowest, lowest + 65535, 0, 2, 2, 32766};
        EXPECT_EQ(converted(target(), spec.types(F32, type),
                            {-1e30, 1e30, lowest - 1, lowest + 65536, 0.5, 1.5, 2.5, 32766.5}),
                  codes);
        EXPECT_EQ(converted(target(), spec.types(type, F32), codes), codes);
    }
}

TEST_P(Forms, InputScales)
{
    sweep([](const Case &spec, Draw &draw)
          { return with_scales(with_integer_input(spec, draw.one_of(scaled_types), draw), InputScales, draw); });
}

TEST_P(Forms, OutputScales)
{
    sweep(
        [](Case spec, Draw &draw)
        {
            spec.output_type = draw.one_of(scaled_types);
            spec = with_scales(spec, OutputScales, draw);
            return draw.one_in(3) ? with_any_shape(with_integer_input(spec, spec.output_type, draw), InputScales, draw)
                   : draw.one_in(3)
                       ? spec.with({ResidualBefore, Sum, ResidualAfter}).activated({ActivationFunction::RELU})
                       : spec;
        });
}

TEST_P(Forms, ScalesWithSavedStatisticsAndAReLU)
{
    sweep(
        [](Case spec, Draw &draw)
        {
            spec.output_type = draw.one_of(scaled_types);
            spec = with_integer_input(spec, draw.one_of(scaled_types), draw);
            spec = with_any_shape(with_scales(spec, OutputScales, draw), InputScales, draw);
            spec = draw.one_in(3) ? spec.filled(InputScales, repeating({0.02, -0.03, 0, 1e-20})) : spec;
            const bool may_save = !spec.has(Variance) && spec.layer.kind != LayerKind::L2;
            spec = may_save && draw.one_in(2) ? spec.with({SavedVariance}) : spec;
            spec = spec.layer.kind == LayerKind::BatchTraining ? spec.with({RunningMean, RunningVariance}) : spec;
            return draw.one_in(2) ? spec.activated({ActivationFunction::RELU}) : spec;
        });
}

TEST_P(Forms, ScalesOfAnyMagnitude)
{
    Cases cases;
    for (const double scale : {1e-25, 1e25})
    {
        append(cases, measuring_layers(45),
               [&](const Case &c) {
                   return c.types(S8, F32)
                       .epsilon(1e-37f)
                       .with({InputScales})
                       .filled(InputScales, noise(scale, scale / 4));
               });
        append(cases, measuring_layers(45),
               [&](const Case &c)
               {
                   return c.types(F32, S8)
                       .with({OutputScales})
                       .filled(OutputScales, noise(scale, scale / 4))
                       .filled(Gamma, noise(0, scale * 30))
                       .filled(Beta, noise(0, scale));
               });
    }
    // A pruned channel has scale 0.
    append(cases, measuring_layers(45),
           [](const Case &c) {
               return c.types(U8, F32).with({InputScales}).filled(InputScales, repeating({0.05, 0, 0.1}));
           });
    check_all(cases);
}

TEST_P(Forms, DynamicOutput)
{
    sweep(with_dynamic_output);
}

TEST_P(Forms, DynamicOutputWithOtherOperands)
{
    sweep(
        [](Case spec, Draw &draw)
        {
            spec = with_dynamic_output(draw.one_in(2) ? with_any_parameters(spec, draw) : spec, draw);
            const bool may_save = !spec.has(Variance) && spec.layer.kind != LayerKind::L2;
            spec = may_save && draw.one_in(2) ? spec.with({SavedVariance}) : spec;
            spec = spec.layer.kind == LayerKind::BatchTraining ? spec.with({RunningMean}) : spec;
            switch (draw.below(5))
            {
            case 0:
                return spec.sum_over(draw.one_of<Operand>({Sum, Input, ResidualBefore}));
            case 1:
                return spec.with(InputBias, spec.sizes_along(draw.below(16))).with({Gate});
            case 2:
                return spec.with({ResidualAfter}).activated({ActivationFunction::RELU});
            case 3:
                return with_integer_input(spec, spec.output_type, draw);
            default:
                return with_any_shape(with_integer_input(spec, spec.output_type, draw), InputScales, draw);
            }
        });
}

TEST_P(Forms, DynamicBlocksThatEndWithinAVector)
{
    Cases cases;
    for (const size_t length : {2, 4, 6, 8, 24})
    {
        cases.push_back(rms.shaped({96, 3}).types(F16, S8).with(Scales, sizes_from({96 / length, 3})));
    }
    check_all(cases);
}

TEST_P(Forms, DynamicBlocksOfZerosAndOfAnyMagnitude)
{
    const auto by_block = [](const char *name, const Values &factors) {
        return Data{name, [=](const Point &p) { return factors[(p.index / 32 + p.group) % factors.size()] * p.noise; }};
    };
    Cases cases;
    for (const size_t blocks : {1, 2, 7, 64})
    {
        const Case spec = rms.shaped({32 * blocks, 5}).with(Scales, sizes_from({blocks, 5})).types(F32, S8);
        append(cases, {spec.filled(by_block("blocks of zeros", {1, 0, 0})), spec.filled(repeating({0})).epsilon(0.f),
                       spec.filled(by_block("blocks of zeros", {0, 1})).types(F16, U8).with({Gamma}),
                       spec.filled(noise(-3, 1)).activated({ActivationFunction::RELU}),
                       spec.with({Gamma}).filled(Gamma, by_block("far apart", {1e30, 1, 1e-30, 0, 1e10}))});
    }
    check_all(cases);
}

TEST_P(Forms, DynamicOutputByKnownAnswers)
{
    // Both statistics are given, so the result is gamma.
    const Case spec =
        layer.shaped({9}).epsilon(0.f).with({Gamma, Mean, Variance}).with(Scales, sizes_from({3})).types(F32, S8);
    const CaseTensors tensors(spec);
    write_values(tensors[Input], Values(9, 1));
    write_values(tensors[Mean], {0});
    write_values(tensors[Variance], {1});
    write_values(tensors[Gamma], {254, -100, 7.5, 0, 0, 0, 0.1, -1.27e-1, 0.0504});
    check(spec, tensors);
    const Values scales = read_values(tensors[Scales]);
    EXPECT_NEAR(scales[0], 2, 1e-6);
    EXPECT_EQ(scales[1], 0);
    EXPECT_NEAR(scales[2], 1e-3, 1e-9);
    EXPECT_EQ(read_values(tensors[Output], S8), (Values{127, -50, 4, 0, 0, 0, 100, -127, 50}));
}

/// Each kind of frame, into each layout.
Cases frames(size_t n, size_t h, size_t w)
{
    Cases cases;
    for (const size_t bytes : {3, 4})
    {
        for (const DataLayout layout : {NCHW, NHWC})
        {
            for (const bool is_reversed : {false, true})
            {
                cases.push_back(pixels(bytes, layout, n, h, w));
                cases.back().layer.reverses_channels = is_reversed;
            }
        }
    }
    return cases;
}

TEST_P(Forms, PixelsToEveryType)
{
    Cases cases;
    for (const DataType output : {F32, F16, BF16, S8, U8, S16, U16})
    {
        for (const Case &spec : frames(2, 3, 45))
        {
            append(cases,
                   {spec.types(DataType::U8, output), spec.types(DataType::U8, output, F16).strided({Input, Output}),
                    spec.types(U8, output, BF16).filled(ordinary_data())});
        }
    }
    check_all(cases);
}

TEST_P(Forms, PixelsAtEveryWidth)
{
    Cases cases;
    Draw draw(1);
    for (size_t width = 1; width < 300; width += width < 70 ? 1 : 31)
    {
        for (const Case &spec : frames(1 + draw.below(2), 1 + draw.below(3), width))
        {
            const Case typed = spec.types(DataType::U8, draw.one_of<DataType>({F32, F16, S8}));
            append(cases, {typed, typed.strided({Input, draw.one_in(2) ? Output : Input})});
        }
    }
    check_sample(cases);
}

TEST_P(Forms, PixelsInOneColumnOfPaddedRows)
{
    Cases cases;
    for (const size_t height : {1, 2, 19})
    {
        append(cases, frames(3, height, 1), [](const Case &c) { return c.strided({Input, Output}); });
    }
    check_all(cases);
}

TEST_P(Forms, PixelsOfLargeFrames)
{
    Cases cases;
    for (const Case &spec : frames(1, by_level(3, 90, 180, 720), by_level(321, 321, 321, 1280)))
    {
        append(cases, {spec.types(DataType::U8, F16), spec.strided({Input})});
    }
    check_all(cases);
}

TEST_P(Forms, PixelsWithDeviationsFarBelowTheMean)
{
    Cases cases;
    append(cases, frames(1, 3, 45),
           [](const Case &c) { return c.filled(noise(250, 0.3)).filled(Variance, noise(1e-3, 1e-4)); });
    append(cases, frames(1, 3, 45),
           [](const Case &c)
           { return c.types(U8, F32).filled(noise(6.9, 0.02)).filled(Variance, noise(-1e-2, 1e-3)); });
    check_all(cases);
}

TEST_P(Forms, PixelsByKnownAnswers)
{
    const std::map<Operand, Values> inputs = {
        {Input, {10, 20, 30, 99, 255, 0, 128, 99}}, {Mean, {0, 10, 20}}, {Variance, {1, 2, 4}}};
    expect_output(pixels(4, NHWC, 1, 1, 2), inputs, {10, 5, 2.5, 255, -5, 27});
    Case planar = pixels(4, NCHW, 1, 1, 2);
    expect_output(planar, inputs, {10, 255, 5, -5, 2.5, 27});
    planar.layer.reverses_channels = true;
    expect_output(planar, inputs, {30, 128, 5, -5, -2.5, 58.75});
}
} // namespace
} // namespace arm_compute::test
