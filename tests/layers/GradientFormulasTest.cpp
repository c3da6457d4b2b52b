// The float64 gradients are the slopes of the float64 formulas. No layer runs here.

#include "tests/layers/Forms.h"
#include "tests/support/Gradients.h"

namespace arm_compute::test
{
namespace
{
/// Inputs are multiples of it, so that the formulas' sum stays exact in F32.
constexpr double step = 0x1p-18;

PlainCall plain_call(const Case &spec)
{
    const CaseTensors tensors(spec);
    PlainCall call{spec.sizes, spec.layout};
    for (const Operand operand : normkit::OperandsIn(spec.operands))
    {
        call.shapes[operand] = sizes_of(tensors[operand].info()->tensor_shape());
        for (const double value : read_values(tensors[operand]))
        {
            call.values[operand].push_back(std::round(value / step) * step);
        }
    }
    return call;
}

/// The function whose gradients these are.
double loss(const LayerDescriptor &layer, const PlainCall &call)
{
    const Results results = expect(layer, call);
    double total = 0;
    for (const Operand gradient : {OutputGradient, SumGradient})
    {
        for (size_t i = 0; i < call.values[gradient].size(); ++i)
        {
            total += call.values[gradient][i] * results[primal_of(gradient)][i].right;
        }
    }
    return total;
}

void expect_finite_differences(const Case &forward)
{
    const Case spec = forward.backward();
    SCOPED_TRACE(spec.text());
    PlainCall call = plain_call(spec);
    const Results gradients = expect_gradients(spec.layer, call);
    for (const Operand gradient : written_gradients)
    {
        Values &values = call.values[primal_of(gradient)];
        ASSERT_EQ(gradients[gradient].size(), values.size());
        for (size_t i = 0; i < values.size(); i += by_level(7, 7, 1, 1))
        {
            values[i] += step;
            const double above = loss(spec.layer, call);
            values[i] -= 2 * step;
            const double below = loss(spec.layer, call);
            values[i] += step;
            const auto [right, tolerance] = gradients[gradient][i];
            ASSERT_NEAR((above - below) / (2 * step), right, 1e-7 * (1 + std::fabs(right))) << name_of(gradient) << i;
            ASSERT_LT(tolerance, 1e-3 * (1 + std::fabs(right))) << name_of(gradient) << i;
        }
    }
}

TEST(GradientFormulas, AreTheSlopesOfEveryLayerAndForm)
{
    Cases cases = {layer.shaped({5, 3}),
                   rms.shaped({2, 5, 2}).over(1),
                   instance.image(NHWC, 2, 2, 2, 2),
                   group(2).image(NCHW, 2, 4, 1, 2),
                   training.image(NHWC, 2, 3, 1, 2),
                   batch.image(NCHW, 2, 3, 1, 2),
                   layer.shaped({5, 3}).with({Mean, Variance})};
    for (size_t choice = 0; choice < 12; ++choice)
    {
        cases.push_back(l2.shaped({3, 4}));
        cases.back().layer.l2_rule = static_cast<L2EpsilonRule>(choice % 4);
        cases.back().layer.norm = static_cast<VectorNorm>(choice / 4);
    }
    for (const Case &plain : cases)
    {
        Case spec = plain.with({Gamma, Beta}).epsilon(2.6f);
        expect_finite_differences(spec);
        spec = spec.with({ResidualBefore, Sum, ResidualAfter, Gate}).with(InputBias, spec.sizes_along(0b1));
        spec.layer.scale = 0.7f;
        spec.layer.unit_offset = spec.layer.epsilon_outside = true;
        expect_finite_differences(spec.activated(ActivationFunction::GELU));
        spec.layer.gate_first = true;
        expect_finite_differences(spec.epsilon(0.01f));
    }
}

TEST(GradientFormulas, AreTheSlopesOfEveryActivation)
{
    for (const ActivationLayerInfo &function : all_activations())
    {
        const Data data = function.activation() == ActivationFunction::SQRT ? noise(3, 1) : noise(0, 2.5);
        expect_finite_differences(activation.activated(function).shaped({40}).filled(data));
        Case response = global_response.image(NHWC, 2, 3, 2, 2).with({Gamma, Beta, ResidualAfter}).filled(data);
        response.layer.input_activation = function;
        expect_finite_differences(response.epsilon(0.3f).activated({ActivationFunction::SWISH, 0.7f}));
    }
}

TEST(GradientFormulas, AreTheSlopesOfLocalResponse)
{
    for (const uint32_t size : {3, 4})
    {
        for (const Case &spec : windows(size, 3, 3, 3))
        {
            expect_finite_differences(spec);
        }
    }
}

TEST(GradientFormulas, StateTheBound)
{
    // x normalizes to (-1, 1) in both rows, with a deviation of 2. dy * gamma is (3, 4) in the first.
    PlainCall call{sizes_from({2, 2})};
    call.values[Input] = {0, 4, 10, 14};
    call.values[Gamma] = {1, 2};
    call.values[OutputGradient] = {3, 2, -4, 0};
    call.shapes[GammaGradient] = call.shapes[BetaGradient] = sizes_from({2});
    const Results gradients = expect_gradients({LayerKind::Layer, 0.f}, call);
    EXPECT_DOUBLE_EQ(gradients[InputGradient][0].tolerance, 2e-5 * (0 + std::sqrt(25 / 2.0) / 2));
    EXPECT_DOUBLE_EQ(gradients[GammaGradient][0].tolerance, 2e-5 * (1 + 5));
    EXPECT_DOUBLE_EQ(gradients[BetaGradient][1].tolerance, 2e-5 * (2 + 2));
}
} // namespace
} // namespace arm_compute::test
