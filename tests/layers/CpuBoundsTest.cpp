// The bound for parameters of any size, the wider one of `fast_math`, and the CPU's own ways to a result.

#include "tests/layers/Suite.h"

#include "tests/support/Random.h"
#include "tests/support/Reference.h"

#include <cfloat>
#include <cstring>

namespace arm_compute::test
{
namespace
{
constexpr double default_bound = 1e-5;
constexpr double fast_bound = 2e-3;
/// Of SiLU and GELU.
constexpr double steepest_slope = 1.13;

const ActivationLayerInfo silu(ActivationFunction::SWISH, 1.f);
const ActivationLayerInfo gelu(ActivationFunction::GELU);
const ActivationLayerInfo leaky(ActivationFunction::LEAKY_RELU, 0.1f);

Case fast(Case spec)
{
    spec.layer.fast_math = true;
    return spec;
}

void multiply(const CaseTensors &tensors, Operand operand, double factor)
{
    Values values = read_values(tensors[operand]);
    std::transform(values.begin(), values.end(), values.begin(), [&](double value) { return value * factor; });
    write_values(tensors[operand], values);
}

Values run(const Target &target, const Case &spec, const CaseTensors &tensors)
{
    target.configure(spec, tensors.all())(tensors.all());
    return read_values(tensors[Output]);
}

/// Runs a case with gamma and beta, and says how it misses bound * (M + |right value|), or gives an infinity or NaN
/// where the right value is finite.
std::string fault_in(const Target &target, const Case &spec, const CaseTensors &tensors, double bound)
{
    std::vector<Expected> expected = Reference(spec.layer, tensors.operands())[Output];
    const std::vector<Expected> unactivated = Reference(spec.activated({}).layer, tensors.operands())[Output];
    const std::vector<size_t> indices = Grouping(spec.layer, spec.sizes, spec.layout).parameters();
    const Values gamma = read_values(tensors[Gamma]);
    const Values beta = spec.has(Beta) ? read_values(tensors[Beta]) : Values(gamma.size());
    const Values outputs = run(target, spec, tensors);
    const ElementType element(spec.output_type);
    const ActivationFunction function = spec.layer.activation.activation();
    const bool is_steep = spec.layer.activation.enabled() &&
                          (function == ActivationFunction::SWISH || function == ActivationFunction::GELU);
    for (size_t i = 0; i < expected.size(); ++i)
    {
        const double scale = spec.layer.scale;
        const double unit = std::max({1.0, std::fabs((gamma[indices[i]] + (spec.layer.unit_offset ? 1 : 0)) * scale),
                                      std::fabs(beta[indices[i]] * scale)});
        // The reference's exact zeros under ReLU are for the default bound. A wider one may reach across the kink.
        const double argument = unactivated[i].right;
        const bool may_cross =
            unactivated[i].tolerance != 0 && std::fabs(argument) <= bound * (unit + std::fabs(argument));
        if ((expected[i].tolerance == 0 && !may_cross) || std::isinf(expected[i].tolerance))
        {
            continue;
        }
        const double size = std::fabs(expected[i].right);
        expected[i].tolerance = bound * (unit * (is_steep ? steepest_slope : 1) + size);
        if (!std::isfinite(outputs[i]) && std::isfinite(element.round(size + default_bound * (unit + size))))
        {
            return "element " + std::to_string(i) + " is not finite, but should be " +
                   std::to_string(expected[i].right);
        }
    }
    return compare(expected, outputs, element).fault;
}

/// Every form of the apply step, the packed one and the one for single rows included.
Cases every_form(size_t length)
{
    Cases cases = scaling_layers(length);
    append(cases,
           {layer.shaped({length, 11}), instance.image(NHWC, 1, 4, length, 1), group(2).image(NHWC, 1, 8, length, 1),
            group(1).image(NCHW, 2, 3, 1, length), batch.image(NHWC, 1, 8, 1, length)},
           [](const Case &c) {
               return c.with({Gamma, Beta});
           });
    append(cases, {rms.shaped({length, 2}).with({Gamma}), rms.shaped({length, 11}).with({Gamma})});
    return cases;
}

TEST_P(Layers, LargeParametersKeepTheBound)
{
    for (const Case &base : thinned(every_form(45)))
    {
        for (const double mean : {0.0, 2.1, 15.0, 1e4})
        {
            for (const auto &[gamma, beta] : {std::pair(100.0, 1.0), {1e4, 1e-3}, {1e4, 1e4}, {1e25, 1.0}})
            {
                const Case spec = base.filled(noise(mean, 1)).activated(mean == 15 ? silu : ActivationLayerInfo());
                const CaseTensors tensors(spec);
                multiply(tensors, Gamma, gamma);
                if (spec.has(Beta))
                {
                    multiply(tensors, Beta, beta);
                }
                ASSERT_EQ(fault_in(target(), spec, tensors, default_bound), "") << spec.text() << ", gamma " << gamma;
            }
        }
    }
}

TEST_P(Layers, OnePlusGammaDoesNotCancelUnderAScale)
{
    for (const size_t rows : {1, 20})
    {
        Case spec = rms.shaped({100, rows}).with({Gamma});
        spec.layer.unit_offset = true;
        spec.layer.scale = 12345.678f;
        const CaseTensors tensors(spec);
        Values gamma(100);
        std::generate(gamma.begin(), gamma.end(),
                      [random = Random(1)]() mutable { return random.between(-1.0001, -0.9999); });
        write_values(tensors[Gamma], gamma);
        EXPECT_EQ(fault_in(target(), spec, tensors, default_bound), "");
    }
}

// On a path without F16 arithmetic this only repeats other tests, so it takes fewer cases there.
bool has_half_arithmetic(const Target &target)
{
    return target.name() == "sve256" || (target.name().rfind("neon-", 0) == 0 && target.name() != "neon-vfpv4");
}

TEST_P(CpuLayers, FastMathKeepsItsBoundOnAnyData)
{
    const Data spikes{"spikes of 6e4", [](const Point &p) { return p.index % 29 == 3 ? 6e4 : p.noise - 100; }};
    const Data constants{"constants", [](const Point &p) { return 1000.5 * (p.group % 3); }};
    const Data by_group{"far in odd groups", [](const Point &p) { return p.noise + (p.group % 2) * 300.0; }};
    const std::vector<Data> inputs = {ordinary_data(),   noise(1.9, 1),   noise(3, 1),     noise(100, 1),
                                      noise(-3e4, 30),   noise(0, 2.6e4), noise(4e4, 1e4), noise(0, 1e-6),
                                      noise(1e-4, 1e-6), spikes,          constants,       by_group};
    const std::vector<ActivationLayerInfo> activations = {
        {}, {}, {ActivationFunction::RELU}, {ActivationFunction::LU_BOUNDED_RELU, 6.1f, -0.3f}, leaky, silu, gelu};
    constexpr double factors[] = {1, 1, 1, 0.3, 1e-3, 1e-6, 3, 100, 1e4};
    constexpr size_t lengths[] = {5, 9, 16, 45, 72, 300};
    Random random(1);
    const size_t count =
        has_half_arithmetic(target()) ? by_level(20, 2500, 10'000, 200'000) : by_level(20, 100, 300, 300);
    for (size_t index = 0; index < count; ++index)
    {
        const Cases forms = every_form(lengths[random.below(std::size(lengths))]);
        Case spec = fast(forms[random.below(forms.size())])
                        .types(F16, F16, random.below(2) == 0 ? F16 : F32)
                        .filled(inputs[random.below(inputs.size())])
                        .activated(activations[random.below(activations.size())])
                        .epsilon(random.below(3) == 0 ? 1e-12f : 1e-5f);
        spec = spec.has(Mean) ? spec.types(F16, F16) : spec;
        spec = random.below(4) == 0 ? spec.output_over(Input) : spec;
        spec.layer.unit_offset = spec.layer.kind == LayerKind::RMS && random.below(4) == 0;
        spec.seed = static_cast<uint32_t>(index);
        const CaseTensors tensors(spec);
        const double gamma = factors[random.below(std::size(factors))];
        const double beta = factors[random.below(std::size(factors))];
        multiply(tensors, Gamma, gamma);
        if (spec.has(Beta))
        {
            multiply(tensors, Beta, beta);
        }
        ASSERT_EQ(fault_in(target(), spec, tensors, fast_bound), "")
            << spec.text() << ", gamma times " << gamma << ", beta times " << beta;
    }
}

TEST_P(CpuLayers, FastMathNeverOverflowsBeforeTheRightValueDoes)
{
    // Every finite half, or at the light level every eighth, which includes the largest.
    const int step = static_cast<int>(by_level(512, 8, 1, 1));
    Values halves;
    for (int bits = 0x7bff; bits >= 0; bits -= step)
    {
        const double size = bits < 0x400 ? std::ldexp(bits, -24) : std::ldexp(0x400 + bits % 0x400, bits / 0x400 - 25);
        halves.insert(halves.end(), {size, -size});
    }
    constexpr size_t channels = 12;
    for (const ActivationLayerInfo &activation : {ActivationLayerInfo(), leaky, silu, gelu})
    {
        const Case spec = fast(batch.image(NCHW, 1, channels, 1, halves.size()).with({Gamma, Beta}).types(F16, F16))
                              .activated(activation)
                              .filled(repeating(halves));
        const CaseTensors tensors(spec);
        write_values(tensors[Mean], Values(channels, 0.25));
        write_values(tensors[Variance], Values(channels, 1));
        // Most of these round up as halves, and take some input to just below the largest result.
        Values gamma = {1, 1.0002, 0.9999, 10.001};
        for (size_t index = 16; gamma.size() < channels; index *= 2)
        {
            gamma.push_back(65517 / halves[index * 6 / step % halves.size() / 2 * 2]);
        }
        write_values(tensors[Gamma], gamma);
        EXPECT_EQ(fault_in(target(), spec, tensors, fast_bound), "") << spec.text();
    }
}

TEST_P(CpuLayers, FastMathTakesHalfArithmeticExactlyWhereThePathHasIt)
{
    for (const Case &base : {rms.shaped({256, 1}), rms.shaped({256, 12}), instance.image(NCHW, 1, 3, 9, 9),
                             instance.image(NHWC, 1, 8, 9, 9), group(3).image(NHWC, 1, 24, 9, 9).activated(silu),
                             batch.image(NCHW, 1, 5, 9, 9).activated(leaky)})
    {
        const Case spec = base.with({Gamma}).types(F16, F16).filled(noise(0.5, 1));
        const bool differs = run(target(), spec, CaseTensors(spec)) != run(target(), fast(spec), CaseTensors(spec));
        EXPECT_EQ(differs, has_half_arithmetic(target())) << spec.text();
    }
}

// The rows take turns at being near, barely far and very far, so forecasts of their means are often wrong. Alone, a row
// takes the driver for single rows.
TEST_P(CpuLayers, NeitherForecastsNorSingleRowsChangeTheBits)
{
    constexpr size_t length = 300;
    constexpr size_t rows = 260;
    const Data data{"means that come and go", [](const Point &p)
                    {
                        const double means[] = {0.5, 2.2, 2.26, 100, 100, 100};
                        return p.noise + (p.group % 120 < 60 ? means[p.group % 6] : means[p.group % 3]) +
                               (p.group == 0 ? 50 : 0);
                    }};
    for (const Case &base : {layer.with({Gamma, Beta}), layer, rms.with({Gamma})})
    {
        for (const Case &typed : {base, base.types(BF16, BF16, BF16), base.types(F16, F16), fast(base).types(F16, F16),
                                  fast(base).types(F16, F16, F16)})
        {
            const Case whole = typed.shaped({length, rows}).filled(data);
            const Case single = typed.shaped({length, 1});
            const CaseTensors tensors(whole);
            const CaseTensors row_tensors(single);
            for (const Operand operand : {Gamma, Beta})
            {
                if (whole.has(operand))
                {
                    multiply(tensors, operand, 0.7);
                    write_values(row_tensors[operand], read_values(tensors[operand]));
                }
            }
            const Values inputs = read_values(tensors[Input]);
            const Values outputs = run(target(), whole, tensors);
            for (size_t row = 0; row < rows; row += by_level(97, 7, 1, 1))
            {
                write_values(row_tensors[Input], Values(&inputs[row * length], &inputs[row * length] + length));
                const Values alone = run(target(), single, row_tensors);
                // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the promise is about bits.
                ASSERT_EQ(std::memcmp(alone.data(), &outputs[row * length], length * sizeof(double)), 0)
                    << "row " << row << " of " << whole.text();
            }
        }
    }
}

TEST_P(CpuLayers, RowsThatTheSingleRowDriverLeavesGetTheirResidualOnce)
{
    Cases cases;
    for (const size_t first_far : {0, 2})
    {
        const Data data{"far rows", [=](const Point &p) { return p.noise + (p.group >= first_far ? 1e3 : 0); }};
        const Case spec = layer.shaped({70, 5}).with({Gamma, Beta}).filled(data);
        append(cases, {spec.sum_over(Input), spec.with({ResidualBefore}).output_over(Input),
                       spec.types(F16, F16, F16).sum_over(ResidualBefore), spec.shaped({2050, 30}).sum_over(Input)});
    }
    check_all(cases);
}

TEST_P(CpuLayers, TinySamplesShareTiles)
{
    const Data hard{"far or huge in some groups", [](const Point &p)
                    { return p.group % 41 == 7 ? 1e30 * p.noise : p.noise + (p.group % 13 == 5 ? 1e3 : 0); }};
    Cases cases;
    for (const DataLayout layout : {NCHW, NHWC})
    {
        for (const size_t channels : {3, 4, 8, 18})
        {
            for (const size_t side : {1, 2, 3, 5})
            {
                const auto image = [&](const Case &c) {
                    return c.image(layout, 150, channels, side, 2 * side / 3 + 1).with({Gamma, Beta});
                };
                append(cases,
                       {image(batch), image(instance).with({SavedMean, SavedVariance}), image(instance).filled(hard),
                        image(group(channels % 2 == 0 ? 2 : 1)), image(layer).over(layout == NCHW ? 2 : 0),
                        image(instance).types(F16, F16, F16).sum_over(Input),
                        image(instance).with({ResidualAfter}).strided({Input, ResidualAfter})});
            }
        }
    }
    check_sample(cases);
}

TEST_P(CpuLayers, SiluAndGeluKeepTheBoundEverywhere)
{
    const size_t count = by_level(100, 20'000, 400'000, 4'000'000);
    const Data near{"-20 to 20", [=](const Point &p) { return 40.0 * p.index / count - 20; }};
    const Data far{"all sizes",
                   [=](const Point &p) { return std::exp(88.0 * p.index / count) * (p.index % 2 ? 1 : -1); }};
    Cases cases;
    for (const Data &data : {near, far})
    {
        append(cases, {activation.activated(silu), activation.activated(gelu)},
               [&](const Case &c) { return c.shaped({count}).filled(data); });
    }
    check_all(cases);
}

TEST_P(CpuLayers, LongRowsOfBytesGoThroughATable)
{
    Cases cases;
    for (const size_t length : {768, 1001})
    {
        append(cases,
               {batch.image(NCHW, 2, 3, 1, length).types(S8, S8),
                batch.image(NCHW, 1, 2, 1, length).types(U8, S8).activated(gelu),
                group(2).image(NCHW, 1, 4, 1, length).types(U8, U8).activated(leaky).output_over(Input)},
               [](const Case &c) {
                   return c.with({Gamma, Beta});
               });
        cases.push_back(l2.shaped({length, 3}).types(S8, U8));
    }
    check_all(cases);
}

TEST_P(CpuLayers, WideWindowsSlide)
{
    const Data spikes{"spikes of 1e6", [](const Point &p) { return p.index % 997 == 5 ? 1e6 : p.noise; }};
    const Data equal{"equal values", [](const Point &) { return 100.173; }};
    Cases cases;
    for (const uint32_t size : {17U, 18U, 33U, 100U, 2047U})
    {
        for (const Data &data : {ordinary_data(), spikes, equal})
        {
            for (const DataLayout layout : {NCHW, NHWC})
            {
                const auto window = [&](NormType type) {
                    return local_response({type, size, 0.8f, 0.75f, 1e-3f}).filled(data);
                };
                const size_t length = size < 1000 ? 3 * size + 5 : by_level(100, 1100, 2100, 2100);
                append(cases, {window(NormType::CROSS_MAP).image(layout, 1, length, 1, 3),
                               window(NormType::CROSS_MAP).image(layout, 2, size / 16 + 20, 9, 9).output_over(Input),
                               window(NormType::IN_MAP_1D).image(layout, 1, 2, 1, length),
                               window(NormType::IN_MAP_2D).image(layout, 1, 3, 40, 23)});
            }
        }
    }
    check_sample(cases);
}

TEST_P(CpuLayers, LocalResponseTakesLargeExponents)
{
    Cases cases;
    for (const float beta : {12.f, -20.f, 64.f, -100.f})
    {
        // The windows' bases are near 1, so the results stay within F32.
        append(cases, windows(3, 19, 4, 9),
               [&](Case c)
               {
                   c.layer.local_response = {c.layer.local_response.type(), 3, 1e-4f, beta, 1 - 0.3f / beta * 2};
                   return c.filled(noise(10, 3));
               });
    }
    check_all(cases);
}

#ifndef __arm__
// ARMv7's NEON reads subnormal floats as zero.
TEST_P(CpuLayers, SubnormalInputsCount)
{
    Cases cases;
    for (const Data &data : {noise(0, 1e-40), noise(1e-39, 1e-43), noise(0, 3e-45)})
    {
        for (const size_t length : {3, 45})
        {
            const auto fill = [&](const Case &c)
            { return c.filled(data).epsilon(c.layer.kind == LayerKind::Instance ? FLT_MIN : 0.f); };
            append(cases, measuring_layers(length), fill);
            append(cases, measuring_layers(length), [&](const Case &c) { return fill(c).types(BF16, F32); });
        }
    }
    append(cases, measuring_layers(45),
           [](const Case &c)
           { return c.filled(noise(0, 1e-21)).epsilon(c.layer.kind == LayerKind::Instance ? FLT_MIN : 1e-42f); });
    check_sample(cases);
}
#endif
} // namespace
} // namespace arm_compute::test
