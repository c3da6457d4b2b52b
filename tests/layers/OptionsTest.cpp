// Each type, optional tensor, fusion and option, in each traversal.

#include "tests/layers/Suite.h"

namespace arm_compute::test
{
namespace
{
constexpr size_t length = 45; // Whole vectors and a tail, at every width.
constexpr DataType float_types[] = {F32, F16, BF16};
constexpr DataType storage_types[] = {F32, F16, BF16, S8, U8};

/// The means and variances that a layer has, as inputs or as outputs.
std::vector<Operand> statistics(const Case &spec, Operand mean, Operand variance)
{
    return spec.layer.kind == LayerKind::L2    ? std::vector<Operand>{}
           : spec.layer.kind == LayerKind::RMS ? std::vector{variance}
                                               : std::vector{mean, variance};
}

TEST_P(Layers, EveryPairOfTypes)
{
    Cases cases;
    for (const DataType input : storage_types)
    {
        for (const DataType output : storage_types)
        {
            append(cases, scaling_layers(length), [&](const Case &c) { return c.types(input, output); });
            append(cases, {mean_std_dev.shaped({length, 3}).types(input, output),
                           planar_yuv.image(NCHW, 1, 3, 5, 9).types(input, output, input),
                           planar_yuv.image(NHWC, 1, 3, 5, 9).types(input, output),
                           group(2).image(NCHW, 1, 4, 1, 700).with({Gamma, Beta}).types(input, output)});
        }
    }
    check_all(cases);
}

TEST_P(Layers, EveryEightBitType)
{
    Cases cases;
    for (const DataType type : {DataType::S8, DataType::U8, DataType::QSYMM8, S8, U8})
    {
        append(cases, scaling_layers(length), [&](const Case &c) { return c.types(type, type).output_over(Input); });
        append(cases, measuring_layers(length),
               [&](const Case &c)
               { return c.types(type, F32).epsilon(0.3f).with(statistics(c, SavedMean, SavedVariance)); });
    }
    check_all(cases);
}

TEST_P(Layers, ParametersOfTheInputsType)
{
    Cases cases;
    for (const DataType type : {F16, BF16})
    {
        for (const DataType output : {type, F32})
        {
            append(cases, scaling_layers(length), [&](const Case &c) { return c.types(type, output, type); });
        }
    }
    check_all(cases);
}

TEST_P(Layers, GammaAndBetaAreEachOptional)
{
    Cases cases;
    for (const uint32_t missing : {1U << Gamma, 1U << Beta, 1U << Gamma | 1U << Beta})
    {
        for (Case spec : scaling_layers(length))
        {
            spec.operands &= ~missing;
            append(cases, {spec, spec.types(F16, F16, F16)});
        }
    }
    check_all(cases);
}

TEST_P(Layers, ParametersAndStatisticsMayHaveTheShapeOfTheirAxes)
{
    const Case spec = layer.shaped({5, 3, 2, 4}).over(0, 2).with({Gamma, Beta, SavedMean, SavedVariance});
    const CaseTensors tensors(spec);
    for (const auto &[operand, shape] : {std::pair{Gamma, TensorShape(5, 3)},
                                         {Beta, TensorShape(1, 15)},
                                         {SavedMean, TensorShape(2, 4)},
                                         {SavedVariance, TensorShape(1, 1, 2, 4)}})
    {
        const Values values = read_values(tensors[operand]);
        tensors[operand].info()->set_tensor_shape(shape);
        write_values(tensors[operand], values);
    }
    check_outputs(spec, tensors);
}

TEST_P(Layers, SavedStatistics)
{
    Cases cases;
    for (const size_t n : {size_t{1}, length, size_t{700}})
    {
        append(cases, measuring_layers(n),
               [](const Case &c) { return c.with(statistics(c, SavedMean, SavedVariance)); });
    }
    append(cases, measuring_layers(length),
           [](const Case &c)
           { return c.types(F16, F16).with(statistics(c, SavedVariance, SavedVariance)).with({ResidualBefore}); });
    append(cases, {layer.shaped({length, 3}).with({SavedMean}), instance.image(NHWC, 2, 5, 3, 3).with({SavedMean})});
    check_all(cases);
}

TEST_P(Layers, GivenStatistics)
{
    Cases cases;
    for (const size_t n : {size_t{1}, length})
    {
        for (const Case &base : measuring_layers(n))
        {
            const Case spec = base.with(statistics(base, Mean, Variance));
            append(cases, {spec, spec.types(F16, F32, F16), spec.types(U8, S8),
                           spec.with({ResidualBefore, Sum, ResidualAfter})});
        }
    }
    check_all(cases);
}

TEST_P(Layers, RunningStatistics)
{
    Cases cases;
    for (const RunningStatistics convention : {RunningStatistics::ONNX, RunningStatistics::PYTORCH})
    {
        for (const DataLayout layout : {NCHW, NHWC})
        {
            for (const float momentum : {0.f, 0.1f, 1.f})
            {
                Case base = training.image(layout, 2, 19, 2, 3);
                base.layer.running = convention;
                base.layer.momentum = momentum;
                const Case both = base.with({RunningMean, RunningVariance});
                append(cases, {both, both.types(F16, F16, F16), both.types(BF16, F32, BF16), both.types(U8, U8),
                               both.with({SavedMean, SavedVariance, ResidualBefore}), base.with({RunningMean}),
                               base.with({RunningVariance})});
            }
        }
    }
    check_all(cases);
}

TEST_P(Layers, Residuals)
{
    Cases cases;
    for (const DataType type : float_types)
    {
        for (const Case &base : scaling_layers(length))
        {
            const Case spec = base.types(type, type);
            append(cases, {spec.with({ResidualBefore}), spec.with({ResidualBefore, Sum}),
                           spec.with({ResidualAfter}).activated({ActivationFunction::RELU}),
                           spec.with({ResidualBefore, Sum, ResidualAfter}).types(type, type == F32 ? S8 : F32)});
        }
    }
    for (const DataType type : storage_types)
    {
        for (const Case &spec : scaling_layers(length))
        {
            cases.push_back(spec.with({ResidualAfter}).typed(ResidualAfter, type).types(type == U8 ? U8 : F16, F32));
        }
    }
    check_all(cases);
}

TEST_P(Layers, InPlaceOverEachInput)
{
    Cases cases;
    for (const size_t n : {length, size_t{700}})
    {
        for (const Case &spec : scaling_layers(n))
        {
            const Case fused = spec.with({ResidualBefore, ResidualAfter});
            append(cases,
                   {spec.output_over(Output), spec.output_over(Input), fused.output_over(Input),
                    fused.output_over(ResidualBefore), fused.output_over(ResidualAfter), fused.sum_over(Input),
                    fused.sum_over(ResidualBefore).types(F16, F16), fused.sum_over(Input).output_over(ResidualBefore),
                    fused.sum_over(ResidualBefore).output_over(Input)});
        }
    }
    append(cases,
           {mean_std_dev.shaped({length, 3}).output_over(Output), planar_yuv.image(NHWC, 1, 3, 5, 9).output_over(Input),
            activation.activated({ActivationFunction::SQUARE}).shaped({length}).output_over(Output),
            multiplication.shaped({length}).output_over(Input),
            multiplication.shaped({length}).output_over(ResidualBefore)});
    check_sample(cases);
}

TEST_P(Layers, TheInputMayAlsoBeAResidualOrTheSecondFactor)
{
    Cases cases = {multiplication.shaped({length, 3})};
    append(cases, thinned(scaling_layers(length)),
           [](const Case &c) {
               return c.with({ResidualBefore, ResidualAfter});
           });
    for (const Case &base : cases)
    {
        const Case spec = base.output_over(Input);
        const CaseTensors tensors(spec);
        tensors[ResidualBefore] = tensors[Input];
        if (spec.has(ResidualAfter))
        {
            tensors[ResidualAfter] = tensors[Input];
        }
        check(spec, tensors);
    }
}

TEST_P(Layers, EveryActivationAlone)
{
#ifdef __arm__
    constexpr int lowest = -100; // ARMv7's NEON reads subnormal floats as zero, so they are outside its contract.
#else
    constexpr int lowest = -120;
#endif
    const Data powers{"powers of 2", [](const Point &p)
                      { return std::ldexp(p.noise, lowest + static_cast<int>(p.index % (120 - lowest))); }};
    const Data ramp{"-100 to 100", [](const Point &p) { return 200.0 * p.index / p.count - 100; }};
    Cases cases;
    for (const ActivationLayerInfo &function : all_activations())
    {
        const Case spec = activation.activated(function).shaped({by_level(100, 2'000, 50'000, 1'000'000)});
        append(cases, {spec.filled(noise(0, 3)), spec.filled(ramp), spec.filled(powers),
                       spec.shaped({length}).filled(repeating({0.0, -0.0, 3, -3, 3e38, -3e38, 88.7, -88.7, 1e-37})),
                       spec.shaped({length, 3}).types(F16, F16), spec.shaped({length, 3}).types(BF16, BF16)});
    }
    using F = ActivationFunction;
    for (const ActivationLayerInfo &function : std::vector<ActivationLayerInfo>{{},
                                                                                {F::SWISH, 1.702f},
                                                                                {F::SWISH, -2.f},
                                                                                {F::SWISH, 0.f},
                                                                                {F::TANH, 1.f, 1.f},
                                                                                {F::TANH, -2.f, -3.f},
                                                                                {F::LEAKY_RELU, -0.5f},
                                                                                {F::LEAKY_RELU, 3.f},
                                                                                {F::ELU, -1.f},
                                                                                {F::BOUNDED_RELU, -1.f},
                                                                                {F::BOUNDED_RELU, HUGE_VALF},
                                                                                {F::LU_BOUNDED_RELU, 1.f, 1.f}})
    {
        append(cases, {activation.activated(function).shaped({500}).filled(noise(0, 4)),
                       layer.activated(function).shaped({length, 3})});
    }
    check_all(cases);
}

TEST_P(Layers, EveryActivationFused)
{
    Cases cases;
    for (const ActivationLayerInfo &function : all_activations())
    {
        Cases bases = scaling_layers(length);
        bases.push_back(multiplication.shaped({length, 3}));
        append(cases, bases, [&](const Case &c) { return c.activated(function); });
        const Case spec = group(2).with({Gamma, Beta}).activated(function);
        append(cases, {spec.image(NCHW, 1, 4, 3, 7).types(F16, F16), spec.image(NHWC, 1, 20, 3, 3).types(BF16, BF16),
                       spec.image(NHWC, 1, 20, 3, 3).types(S8, U8).with({ResidualAfter})});
    }
    check_all(cases);
}

TEST_P(Layers, ScaleAndUnitOffset)
{
    Cases cases;
    for (Case spec : {group(2).image(NCHW, 2, 4, 3, 7), group(2).image(NHWC, 2, 20, 3, 3), layer.shaped({length, 3}),
                      rms.shaped({length, 3}), rms.shaped({length, 7}).over(1)})
    {
        spec.layer.unit_offset = spec.layer.kind == LayerKind::RMS;
        for (const float scale : {1.f, 0.37f, -2.f})
        {
            spec.layer.scale = scale;
            append(cases, {spec, spec.with({Gamma}), spec.with({Gamma, Beta}).types(BF16, F32, BF16),
                           spec.with({Beta, ResidualAfter}).types(F32, S8).activated({ActivationFunction::RELU})});
        }
    }
    check_all(cases);
}

TEST_P(Layers, EveryEpsilonRuleOfL2)
{
    Cases cases;
    for (const L2EpsilonRule rule :
         {L2EpsilonRule::MAX_SQUARES, L2EpsilonRule::ADD_SQUARES, L2EpsilonRule::MAX_NORM, L2EpsilonRule::ADD_NORM})
    {
        for (Case spec : {l2.shaped({length, 17}), l2.shaped({length, 17}).over(1).with({Gamma})})
        {
            spec.layer.l2_rule = rule;
            for (const float epsilon : {0.f, 1e-12f, 9.f, 100.f})
            {
                append(cases, {spec.epsilon(epsilon), spec.epsilon(epsilon).types(U8, F32),
                               spec.epsilon(epsilon).filled(noise(0, 1e-13)),
                               spec.epsilon(epsilon * 1e-14f).filled(noise(0, 1e-27)),
                               spec.epsilon(epsilon * 1e22f).filled(noise(0, 1e22))});
            }
        }
    }
    check_all(cases);
}

TEST_P(Layers, EveryPowerOfLocalResponse)
{
    Cases cases;
    for (const float beta : {0.f, 0.5f, 0.75f, 1.f, 0.3f, 2.f, -0.5f})
    {
        append(cases, windows(5, 9, 3, 9, beta));
        append(cases, windows(3, 9, 3, 9, beta), [](const Case &c) { return c.filled(noise(0, 1000)); });
        append(cases, {local_response({NormType::CROSS_MAP, 5, 1e-4f, beta, 0.f}).image(NHWC, 1, 19, 2, 3),
                       local_response({NormType::CROSS_MAP, 5, 0.f, beta, 2.f}).image(NCHW, 1, 7, 2, 9)});
    }
    check_all(cases);
}

TEST_P(Layers, LocalResponseAtTheLargestExponentOfOpenClsContract)
{
    Cases cases;
    for (const float beta : {8.f, -8.f})
    {
        // Bases a little over 1 give results over 1, for which the bound is relative.
        for (const uint32_t size : {3, 41})
        {
            append(cases, windows(size, 45, 2, 9),
                   [&](Case c)
                   {
                       c.layer.local_response = {c.layer.local_response.type(), size, 1e-5f, beta, 0.01f};
                       return c.filled(noise(300, 30));
                   });
        }
        // These bases' powers are near the ends of F32's range.
        append(cases, windows(3, 9, 2, 9, beta), [](const Case &c) { return c.filled(noise(100, 10)); });
    }
    check_all(cases);
}

TEST_P(Layers, LocalResponseSumsAWideWindowOfEqualSquaresForALargeBase)
{
    // These round the same way each time, so a sum that is not compensated drifts, and the exponent multiplies that.
    const Case spec = local_response({NormType::IN_MAP_1D, 299, 1.f, -8.f, 0.f, false}).image(NCHW, 1, 1, 1, 150);
    output_of(spec, {{Input, Values(150, 10.09f)}});
}

TEST_P(Layers, FoldingIntoWeights)
{
    Case depthwise = fuse_batch;
    depthwise.layer.weights = FuseBatchNormalizationType::DEPTHWISECONVOLUTION;
    Cases cases;
    for (const Case &spec :
         {fuse_batch.image(NCHW, 19, 4, 3, 3), fuse_batch.image(NHWC, 5, 19, 1, 1), fuse_batch.image(NCHW, 19, 1, 1, 1),
          fuse_batch.image(NCHW, 1, 3, 3, 3), depthwise.image(NCHW, 1, 19, 3, 3), depthwise.image(NHWC, 1, 19, 3, 3)})
    {
        for (const DataType type : float_types)
        {
            const Case full = spec.with({Gamma, Beta}).types(type, type, type);
            append(cases, {full.with({Bias, FusedBias}), full.with({FusedBias}), full.with({Bias}).output_over(Output),
                           spec.with({FusedBias}).types(type, type), spec.with({Bias}).types(type, type)});
        }
    }
    check_all(cases);
}

TEST_P(Layers, OverloadsOfAcl)
{
    Case scalars = instance.epsilon(1e-12f);
    scalars.layer.gamma = 1.3f;
    scalars.layer.beta = -0.4f;
    Cases cases;
    for (const DataLayout layout : {NCHW, NHWC})
    {
        append(cases,
               {scalars, scalars.types(F16, F16).output_over(Output), batch.with({Gamma}), batch.with({Beta}),
                batch.with({Gamma, Beta}).epsilon(1e-3f).activated({ActivationFunction::BOUNDED_RELU, 0.5f}),
                l2.over(0), l2.over(1), l2.over(2)},
               [&](const Case &c) { return c.image(layout, 2, 5, 7, 3).through(Front::AclOverload); });
    }
    check_all(cases);
}
} // namespace
} // namespace arm_compute::test
