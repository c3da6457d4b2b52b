// Inputs on which the textbook formulas lose their digits, overflow or underflow.

#include "tests/layers/Suite.h"

#include "tests/support/Random.h"

#include <cfloat>

namespace arm_compute::test
{
namespace
{
/// Every traversal, on groups of less than a vector, of a few, of several blocks and of several parts.
Cases at_every_length(const std::vector<Data> &inputs, const std::function<Case(Case)> &change = nullptr)
{
    Cases cases;
    for (const Data &data : inputs)
    {
        const auto fill = [&](const Case &c) { return (change ? change(c) : c).filled(data); };
        for (const size_t length : {3, 45, 1100})
        {
            append(cases, scaling_layers(length), fill);
        }
        const size_t n = by_level(0, 40'000, 150'001, 1'000'003);
        append(cases,
               {layer.shaped({n}), rms.shaped({n}), instance.image(NHWC, 1, 2, n, 1),
                group(2).image(NHWC, 1, 20, n / 10, 1), training.image(NCHW, n / 50, 1, 7, 7)},
               fill);
    }
    return cases;
}

Data named(const char *name, double parameter, std::function<double(const Point &)> value)
{
    return {name + (" " + testing::PrintToString(parameter)), std::move(value)};
}

/// Instance normalization refuses 0.
Case without_epsilon(const Case &spec)
{
    return spec.epsilon(spec.layer.kind == LayerKind::Instance ? FLT_MIN : 0.f);
}

Case saving_statistics(const Case &spec)
{
    const LayerKind kind = spec.layer.kind;
    return kind == LayerKind::L2 || kind == LayerKind::Batch ? spec
           : kind == LayerKind::RMS                          ? spec.with({SavedVariance})
                                                             : spec.with({SavedMean, SavedVariance});
}

/// Noise with one other value in each group, at a position that moves with the group.
Data with_one(double value, size_t first_position, double mean = 0)
{
    return named(("one at " + std::to_string(first_position) + " of").c_str(), value,
                 [=](const Point &p)
                 { return p.index == (first_position + p.group) % p.count ? value : mean + p.noise; });
}

TEST_P(Layers, LargeMeans)
{
    check_sample(at_every_length({noise(3, 1), noise(100, 1), noise(-1e4, 1), noise(1e6, 1), noise(1, 1e-6)},
                                 [](const Case &c) { return saving_statistics(c).epsilon(1e-14f); }));
}

TEST_P(Layers, LargeMeansInNarrowTypes)
{
    Cases cases = at_every_length({noise(60'000, 100)}, [](const Case &c) { return c.types(F16, F32); });
    append(cases, at_every_length({noise(1e30, 1e28)}, [](const Case &c) { return c.types(BF16, F32); }));
    append(cases, at_every_length({noise(6.9, 0.03)}, [](const Case &c) { return c.types(U8, F32); }));
    append(cases, at_every_length({noise(1e5, 1)}, [](const Case &c) { return c.with({ResidualBefore, Sum}); }));
    check_sample(cases);
}

TEST_P(Layers, ConstantGroupsGiveExactlyBeta)
{
    std::vector<Data> inputs;
    for (const double value : {0.0, 0.1, 1000.1, 1234.0, -7.7e11, 3e38, 1e-30})
    {
        inputs.push_back(named("constants from", value, [=](const Point &p) { return value / (1 + p.group * 0.37); }));
    }
    Cases cases = at_every_length(inputs);
    append(cases, at_every_length({inputs[2]}, [](const Case &c) { return c.types(F16, F16, F16); }));
    append(cases, at_every_length({inputs[1]}, [](const Case &c) { return c.types(S8, F32); }));
    append(cases, at_every_length({inputs[0], inputs[2]}, without_epsilon));
    check_sample(cases);
}

TEST_P(Layers, ConstantGroupsGiveBetaThoughTheirEpsilonsInverseOverflows)
{
    Case outside = layer.shaped({14});
    outside.layer.epsilon_outside = true;
    // These overflow under the scale of huge elements, times the output's scale, and times gamma.
    output_of(outside.with({Beta}).epsilon(1e-12f), {{Input, Values(14, 1e37)}});
    Case codes = l2.shaped({14}).types(U8, S16).epsilon(1e-37f);
    codes.layer.l2_rule = L2EpsilonRule::MAX_NORM;
    output_of(codes, {{Input, Values(14, 0)}});
    Case channel = instance.image(NCHW, 1, 1, 2, 7).with({Gamma, Beta}).epsilon(1e-37f);
    channel.layer.epsilon_outside = true;
    output_of(channel, {{Input, Values(14, 5)}, {Gamma, {1000}}});
    output_of(channel.types(F16, F16), {{Input, Values(14, 0)}, {Gamma, {1000}}});
}

TEST_P(Layers, OutliersAtTheEdges)
{
    const Data last{"last of 1e5", [](const Point &p) { return p.index + 1 == p.count ? 1e5 : p.noise; }};
    std::vector<Data> inputs = {with_one(30, 0), with_one(1e3, 0), with_one(-1e7, 0), with_one(0, 0, 1e6), last};
    for (const size_t run : {4, 16, 64})
    {
        inputs.push_back(named("first", run, [=](const Point &p) { return p.noise + (p.index < run ? 1e4 : 0); }));
    }
    check_sample(at_every_length(inputs));
}

TEST_P(Layers, AnOutlierAtEveryPosition)
{
    Cases cases;
    for (const size_t n : {size_t{67}, by_level(40, 300, 1100, 2100)})
    {
        for (const double value : {1e4, 1e25})
        {
            append(cases, {layer.shaped({n, n}), layer.shaped({n, n}).over(1), rms.shaped({n, n})},
                   [&](const Case &c) { return c.filled(with_one(value, 0)); });
        }
    }
    check_all(cases);
}

TEST_P(Layers, RampsAndSteps)
{
    const auto fraction = [](const Point &p) { return static_cast<double>(p.index) / p.count; };
    check_sample(at_every_length(
        {{"ramp", [](const Point &p) { return p.index; }},
         {"ramp from 1e6", [=](const Point &p) { return 1e6 + 4 * fraction(p); }},
         {"decay", [=](const Point &p) { return std::exp(20 - 40 * fraction(p)); }},
         {"step", [=](const Point &p) { return p.noise + (fraction(p) < 0.5 ? 0 : 1e4); }},
         {"early step", [=](const Point &p) { return fraction(p) < 0.07 ? 0.3 : 1000.1; }},
         {"square wave", [](const Point &p) { return p.index / 256 % 2 == 0 ? 1e6 - 1.1 : 1e6 + 1.1; }}}));
}

// Equal terms round the same way in every addition, so the errors of a long sum do not cancel.
TEST_P(Layers, FewDistinctValues)
{
    std::vector<Data> inputs = {repeating({0.1, 0.7}), repeating({1.0001, -1.0001, 1.0001})};
    for (const double value : {1.0, 4100.0})
    {
        inputs.push_back(named("constants after", value,
                               [=](const Point &p) { return p.index == 0 ? value : 1.1 + 0.013 * p.group; }));
    }
    check_sample(at_every_length(inputs, [](const Case &c) { return c.epsilon(1e-20f); }));
}

// The worst input known: equal terms, a mean of about two deviations, which is too near 0 to be subtracted first but
// magnifies the sums' errors, and one result so large that all of its relative error counts.
TEST_P(Layers, EqualValuesAndAnOutlierNearTheCancellationLimit)
{
    const Data data{"equal values and one outlier", [](const Point &p)
                    {
                        Random random(p.group);
                        const double value = random.between(1, 2);
                        const double outlier = value + value / random.between(1.5, 3) * std::sqrt(p.count);
                        return p.index == random.below(p.count) ? outlier : value;
                    }};
    Cases cases;
    for (const size_t n : {512, 1024, 4096})
    {
        const size_t groups = by_level(1, 50'000, 400'000, 8'000'000) / n + 2;
        append(cases, {layer.shaped({n, groups}), layer.shaped({groups, n}).over(1)},
               [&](const Case &c) { return c.filled(data); });
    }
    check_all(cases);
}

TEST_P(Layers, SquaresThatOverflow)
{
    check_sample(at_every_length({noise(0, 1e17), noise(0, 1e19), noise(0, 1e30), noise(1e30, 1e25), noise(0, 1.3e38),
                                  repeating({FLT_MAX, -FLT_MAX, -FLT_MAX}), with_one(1e30, 40)},
                                 saving_statistics));
}

TEST_P(Layers, SquaresThatUnderflow)
{
    Cases cases =
        at_every_length({noise(0, 1e-19), noise(0, 1e-22), noise(0, 1e-30), noise(1e-20, 1e-25)}, without_epsilon);
    append(cases, at_every_length({noise(0, 1e-30)}));
    check_sample(cases);
}

TEST_P(Layers, MagnitudesFarApart)
{
    const auto power = [](size_t step) { return std::pow(1e10, static_cast<double>(step % 7) - 3); };
    check_sample(at_every_length(
        {{"magnitude by group", [=](const Point &p) { return p.noise * power(p.group); }},
         {"rising magnitude", [=](const Point &p) { return p.noise * power(p.index * 7 / p.count); }},
         {"zeros, then 1e-30", [](const Point &p) { return p.index * 2 < p.count ? 0 : p.noise * 1e-30; }},
         {"step of 1e30", [](const Point &p) { return p.index * 2 < p.count ? 1e30 : -1e30; }},
         {"step of 1e-30", [](const Point &p) { return p.index * 2 < p.count ? 1e-30 : 3e-30; }}},
        without_epsilon));
}

TEST_P(Layers, HardNumbersInPlaceAndFused)
{
    const std::vector<Data> inputs = {noise(0, 1e30), with_one(1e6, 0)};
    Cases cases = at_every_length(inputs, [](const Case &c) { return c.sum_over(Input).output_over(ResidualBefore); });
    append(cases, at_every_length(inputs, [](const Case &c) { return c.with({ResidualBefore}).output_over(Input); }));
    append(cases, at_every_length(inputs, [](const Case &c) { return c.types(BF16, F16).strided({Input}); }));
    check_sample(cases);
}

TEST_P(Layers, NanAndInfinityStayInTheirGroup)
{
    std::vector<Data> inputs;
    for (const double value : {double{NAN}, HUGE_VAL, -HUGE_VAL})
    {
        inputs.push_back(named("odd groups hold", value,
                               [=](const Point &p) {
                                   return p.group % 2 == 1 && p.index == (p.group - 1) * 7 % p.count ? value : p.noise;
                               }));
    }
    Cases cases = at_every_length(inputs, saving_statistics);
    append(cases, at_every_length({inputs[0]}, [](const Case &c) { return c.types(F16, BF16); }));
    check_sample(cases);
}

Cases hard_windows()
{
    std::vector<Data> inputs = {noise(0, 1e19), noise(0, 1e30), noise(0, 1.3e38), noise(0, 1e-25)};
    for (const double value : {1e6, 1e30, double{NAN}, HUGE_VAL})
    {
        inputs.push_back(
            named("every 97th", value, [=](const Point &p) { return p.index % 97 == 5 ? value : p.noise; }));
    }
    Cases cases;
    for (const Data &data : inputs)
    {
        for (const float beta : {0.5f, 0.75f, 1.f, 0.3f})
        {
            append(cases, windows(beta == 1 ? 12 : 3, 19, 4, 9, beta), [&](const Case &c) { return c.filled(data); });
        }
        for (Case spec : windows(5, 19, 4, 9))
        {
            spec.layer.local_response = {spec.layer.local_response.type(), 5, 1.f, 0.5f, 0.f};
            cases.push_back(spec.filled(data).output_over(Input));
            spec.layer.local_response = {spec.layer.local_response.type(), 5, cases.size() % 4 == 1 ? 0.f : 1e-35f};
            cases.push_back(spec.filled(data));
        }
    }
    return cases;
}

TEST_P(Layers, HardNumbersInWindows)
{
    check_sample(hard_windows());
}

// The power multiplies the sum's error by beta. Results are near 100, so all of that counts.
TEST_P(Layers, LongWindowsOfEqualValues)
{
    Cases cases;
    for (const float beta : {0.75f, 2.f, 4.f, 8.f, -8.f})
    {
        for (const uint32_t size : {5U, 9U, 31U, 127U})
        {
            const auto add = [&](NormType type, size_t height, size_t planes)
            {
                const Data data{"a constant in each plane", [=](const Point &p)
                                { return 100 + 0.0173 * static_cast<size_t>(p.index / (size * height)); }};
                cases.push_back(
                    local_response({type, size, 1e-4f, beta, 0.f}).shaped({size, height, planes}).filled(data));
            };
            add(NormType::IN_MAP_1D, 1, 300);
            add(NormType::IN_MAP_2D, size, size < 100 ? by_level(1, 4, 30, 300) : by_level(1, 1, 2, 30));
        }
    }
    check_sample(cases);
}

TEST_P(CpuLayers, HardNumbersInComposedWindows)
{
    Cases cases;
    append(cases, hard_windows(), [](const Case &c) { return c.through(Front::Composed); });
    check_sample(cases);
}

TEST_P(Layers, ExtremeQuantization)
{
    for (const QuantizationInfo &input :
         {QuantizationInfo(1e-20f, 0), {1e15f, 255}, {0.013f, -100'000}, {3.f, 1 << 23}})
    {
        for (const Case &base : thinned(scaling_layers(45)))
        {
            const Case spec = saving_statistics(base).types(U8, F32).epsilon(input.scale()[0] < 1e-3f ? 1e-37f : 1e-5f);
            const CaseTensors tensors(spec);
            tensors[Input].info()->set_quantization_info(input);
            if (spec.has(Mean))
            {
                const size_t channels = tensors[Mean].info()->dimension(0);
                write_values(tensors[Mean], Values(channels, read_values(tensors[Input])[0]));
                write_values(tensors[Variance], Values(channels, std::pow(input.scale()[0] * 20.0, 2)));
            }
            SCOPED_TRACE(input.offset()[0]);
            check(spec, tensors);
        }
    }
}

TEST_P(Layers, GivenStatisticsFarBelowOneQuantizationStep)
{
    check_all({planar_yuv.image(NCHW, 1, 3, 2, 9).types(U8, F32).filled(noise(0, 1e-30)),
               batch.image(NHWC, 1, 19, 2, 1).types(S8, F32).filled(noise(0, 1e-15)).epsilon(0.f)});
}

TEST_P(Layers, SixteenMillionElementsInOneGroup)
{
    const size_t side = by_level(8, 24, 128, 128);
    const Data uniform{"sawtooth in [0, 1)",
                       [](const Point &p) { return std::fabs(p.noise * 1e3 - std::trunc(p.noise * 1e3)); }};
    Cases cases = {group(1).image(DataLayout::NCDHW, 1, 8, side, side, side).filled(uniform)};
    if (by_level(0, 0, 0, 1) != 0)
    {
        for (const Data &data : {uniform, noise(1e6, 1), with_one(1e7, 0), repeating({0.1, 0.7})})
        {
            append(cases,
                   {group(1).image(NHWC, 1, 8, 2048, 1024), rms.shaped({1 << 24}),
                    training.image(NCHW, 1 << 22, 1, 2, 2).strided({Input})},
                   [&](const Case &c) { return c.filled(data); });
        }
    }
    check_all(cases);
}
} // namespace
} // namespace arm_compute::test
