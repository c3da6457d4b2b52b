// What is refused, in which words, and that a refusal changes nothing.

#include "tests/layers/Forms.h"

#include "arm_compute/runtime/NEON/functions/NENormalizationLayer.h"
#include "arm_compute/runtime/NEON/functions/NENormalizationLayerEx.h"
#include "arm_compute/runtime/experimental/operators/CpuActivation.h"

namespace arm_compute::test
{
namespace
{
/// Spoils a valid case or its tensors.
using Spoiler = std::function<void(Case &, HostTensors &)>;

struct Refusal
{
    Case spec;
    Spoiler spoil;
    std::string message; ///< The part that names the argument and the value received.
};

template <typename Option, typename Value>
Spoiler option(Option LayerDescriptor::*member, Value value)
{
    return [=](Case &spec, HostTensors &) { spec.layer.*member = value; };
}

Spoiler info(Operand operand, const std::function<void(TensorInfo &)> &change)
{
    return [=](Case &, HostTensors &tensors) { change(*tensors[operand]->info()); };
}

Spoiler without(Operand operand)
{
    return [=](Case &, HostTensors &tensors) { tensors[operand] = nullptr; };
}

Spoiler shape(Operand operand, const TensorShape &wrong)
{
    return info(operand, [=](TensorInfo &old) { old.set_tensor_shape(wrong); });
}

Spoiler type(Operand operand, DataType wrong)
{
    return info(operand, [=](TensorInfo &old) { old.set_data_type(wrong); });
}

Spoiler strides(Operand operand, const Strides &wrong)
{
    return info(operand, [=](TensorInfo &old) { old.init(TensorShape(old.tensor_shape()), 1, F32, wrong, 0, 4096); });
}

Spoiler quantization(Operand operand, const QuantizationInfo &wrong)
{
    return info(operand, [=](TensorInfo &old) { old.set_quantization_info(wrong); });
}

/// Moves `operand` into the buffer of `other`, `distance` bytes after its first element.
Spoiler moved_into(Operand operand, Operand other, size_t distance)
{
    return [=](Case &, HostTensors &tensors)
    {
        TensorInfo &own = *tensors[operand]->info();
        const TensorInfo &host = *tensors[other]->info();
        own.init(TensorShape(own.tensor_shape()), 1, own.data_type(), Strides(own.strides_in_bytes()),
                 host.offset_first_element_in_bytes() + distance, host.total_size());
        tensors[operand]->set_buffer(tensors[other]->buffer());
    };
}

std::string thrown_by(const std::function<void()> &action)
{
    try
    {
        action();
        return "nothing was thrown";
    }
    catch (const std::runtime_error &error)
    {
        return error.what();
    }
}

enum class Stage
{
    Configure,
    Run
};

void expect_refusals(const Target &target, Stage stage, const std::vector<Refusal> &refusals)
{
    for (const Refusal &refusal : refusals)
    {
        for (const Front front : {Front::Function, Front::Operator})
        {
            SCOPED_TRACE(refusal.message);
            Case spec = refusal.spec.front == Front::Function ? refusal.spec.through(front) : refusal.spec;
            spec.seed = 1; // Leaves room after each tensor.
            const CaseTensors owner(spec);
            HostTensors tensors = owner.all();
            const Runner run = stage == Stage::Run ? target.configure(spec, tensors) : Runner();
            refusal.spoil(spec, tensors);
            const CaseTensors::Snapshot before = owner.snapshot();
            const std::string message = thrown_by([&] { run ? run(tensors) : void(target.configure(spec, tensors)); });
            EXPECT_NE(message.find(refusal.message), std::string::npos) << message;
            EXPECT_EQ(owner.changes_since(before, false), "");
            if (stage == Stage::Configure)
            {
                const Status status = target.validate(spec, tensors);
                EXPECT_EQ(status.error_code(), ErrorCode::RUNTIME_ERROR);
                EXPECT_EQ(status.error_description(), message);
            }
        }
    }
}

const Case rows = layer.shaped({6, 3}).with({Gamma, Beta});
const Case groups = group(2).image(NCHW, 2, 4, 3, 5).with({Gamma, Beta});
const Case given = batch.image(NHWC, 2, 4, 3, 5);
const Case window = local_response({NormType::CROSS_MAP}).image(NCHW, 1, 9, 3, 3);
const Case weights = fuse_batch.shaped({3, 3, 2, 4}).with({FusedBias});
const Case factors = multiplication.shaped({6, 3});

TEST_P(Layers, BadOptionsAreRefused)
{
    using L = LayerDescriptor;
    using F = ActivationFunction;
    const auto lrn = [](uint32_t size, float alpha, float beta, float kappa, NormType type = NormType::CROSS_MAP)
    { return option(&L::local_response, NormalizationLayerInfo(type, size, alpha, beta, kappa)); };
    expect_refusals(
        target(), Stage::Configure,
        {{rows, option(&L::epsilon, -1.f), "LayerNormalization: epsilon is -1"},
         {rms, option(&L::epsilon, NAN), "RMSNormalization: epsilon is nan"},
         {mean_std_dev, option(&L::epsilon, HUGE_VALF), "MeanStdDevNormalization: epsilon is inf"},
         {instance, option(&L::epsilon, 0.f), "InstanceNormalization: epsilon is 0"},
         {instance.through(Front::AclOverload), option(&L::gamma, NAN), "gamma is nan"},
         {instance.through(Front::AclOverload), option(&L::beta, HUGE_VALF), "beta is inf"},
         {groups, option(&L::num_groups, 0U), "GroupNormalization: num_groups is 0"},
         {groups, option(&L::num_groups, 3U), "num_groups is 3; it must divide the 4 channels"},
         {groups, option(&L::num_groups, 8U), "num_groups is 8"},
         {groups, option(&L::scale, NAN), "scale is nan"},
         {rows, option(&L::first_axis, 6), "first_axis is 6"},
         {rows, option(&L::first_axis, -1), "first_axis is 4294967295"},
         {rows, option(&L::num_axes, 0), "num_axes is 0"},
         {rows.over(2), option(&L::num_axes, 5), "num_axes is 5"},
         {l2, option(&L::first_axis, -1), "L2Normalize: axis is -1"},
         {l2, option(&L::l2_rule, static_cast<L2EpsilonRule>(4)), "the epsilon rule is 4"},
         {training, option(&L::momentum, NAN), "BatchNormalization: momentum is nan"},
         {training, option(&L::running, static_cast<RunningStatistics>(2)), "running is 2"},
         {weights, option(&L::weights, static_cast<FuseBatchNormalizationType>(2)), "fbn_type is 2"},
         {given, option(&L::activation, ActivationLayerInfo(F::LU_BOUNDED_RELU, 1, 2)), "b = 2 is above"},
         {activation, option(&L::activation, ActivationLayerInfo(F::ELU, NAN)),
          "Activation: the activation has a = nan"},
         {activation, option(&L::activation, ActivationLayerInfo(static_cast<F>(16))), "the activation is 16"},
         {window, lrn(0, 1, 1, 1), "LocalResponseNormalization: norm_size is 0"},
         {window, lrn(5, -1, 1, 1), "alpha is -1"},
         {window, lrn(5, 1, NAN, 1), "beta is nan"},
         {window, lrn(5, 1, 1, -2), "kappa is -2"},
         {window, lrn(5, 1, 1, 1, static_cast<NormType>(3)), "the window's type is 3"},
         {factors, option(&L::scale, HUGE_VALF), "PixelWiseMultiplication: scale is inf"}});
}

TEST_P(Layers, MissingAndSurplusTensorsAreRefused)
{
    const Case pytorch = training.image(NHWC, 1, 4, 1, 1).with({RunningVariance});
    expect_refusals(target(), Stage::Configure,
                    {{rows, without(Input), "input is null"},
                     {rows, info(Input, [](TensorInfo &old) { old = {}; }), "input is not initialised"},
                     {rows, info(Gamma, [](TensorInfo &old) { old = {}; }), "gamma is not initialised"},
                     {given.through(Front::AclOverload), without(Variance), "variance is null"},
                     {given, without(Mean), "mean is null"},
                     {given, without(Variance), "variance is null"},
                     {groups.with({Mean, Variance}), without(Mean), "mean is null"},
                     {rows.with({ResidualBefore, Sum}), without(ResidualBefore), "residual_before is null"},
                     {planar_yuv, without(Variance), "NormalizePlanarYUV: std is null"},
                     {factors, without(ResidualBefore), "input2 is null"},
                     {factors, without(Output), "output is null"},
                     {weights, without(FusedBias), "FuseBatchNormalization: input_bias and fused_bias are both null"},
                     {rms.with({SavedMean}), without(Gamma), "saved_mean is given"},
                     {l2.with({Variance}), without(Gamma), "variance is given"},
                     {instance.with({RunningMean}), without(Gamma), "running_mean is given"},
                     {rows.with({Mean, Variance, SavedMean}), without(Gamma), "saved_mean is given"},
                     {pytorch, option(&LayerDescriptor::running, RunningStatistics::PYTORCH), "1 value per channel"}});
}

TEST_P(Layers, BadShapesAndStridesAreRefused)
{
    const Case planes = layer.shaped({2, 3, 1}).over(0, 2).with({Gamma});
    const auto relabel = [](DataLayout layout) { return [=](TensorInfo &old) { old.set_data_layout(layout); }; };
    expect_refusals(
        target(), Stage::Configure,
        {{rows, shape(Output, {3, 6}), "output has shape (3, 6); it must have shape (6, 3)"},
         {rows, shape(Beta, {5}), "beta has shape (5); it must have shape (6)"},
         {planes, shape(Gamma, {2}), "gamma has shape (2); it must have shape (2, 3)"},
         {planes, shape(Gamma, {3, 2}), "gamma has shape (3, 2); it must have shape (2, 3)"},
         {groups, shape(Gamma, {3}), "gamma has shape (3); it must have shape (4)"},
         {groups.with({SavedMean}), shape(SavedMean, {2}), "saved_mean has shape (2); it must have shape (2, 2)"},
         {groups, shape(Input, {5, 3, 0, 2}), "must divide the 0 channels"},
         {given, shape(Variance, {5}), "variance has shape (5); it must have shape (4)"},
         {weights, shape(FusedBias, {2}), "fused_bias has shape (2); it must have shape (4)"},
         {rows.with({ResidualBefore}), shape(ResidualBefore, {6}), "residual_before has shape (6)"},
         {rows.with({ResidualAfter}), shape(ResidualAfter, {6, 4}), "residual_after has shape (6, 4)"},
         {factors, shape(ResidualBefore, {6, 2}), "input2 has shape (6, 2), which does not broadcast"},
         {groups, info(Output, relabel(NHWC)), "output has layout NHWC; input has NCHW"},
         {groups, info(Input, relabel(DataLayout::UNKNOWN)), "input has layout UNKNOWN"},
         {rows, strides(Input, {8, 48}), "no common axis of stride 1"},
         {rows, strides(Input, {4, 26}), "input has a stride of 26 bytes in dimension 1"},
         {rows, strides(Output, {4, 20}), "output has strides under which its elements overlap"},
         {rows.output_over(Output), strides(Input, {4, 0}), "strides under which its elements overlap"},
         {layer.shaped({6, 6}).with({Gamma}), shape(Gamma, {1, 6}), "gamma has shape (1, 6)"},
         {rows, shape(Gamma, {1}), "gamma has shape (1); it must have shape (6)"}});
}

TEST_P(Layers, BadTypesAreRefused)
{
    const Case codes = rows.types(U8, DataType::QSYMM8);
    expect_refusals(
        target(), Stage::Configure,
        {{rows, type(Input, DataType::F64), "input has type F64"},
         {rows, type(Output, DataType::S32), "output has type S32"},
         {rows, type(Input, DataType::U32), "input has type U32"},
         {rows, info(Input, [](TensorInfo &old) { old.set_num_channels(3); }), "input has 3 components"},
         {rows, type(Gamma, S16), "gamma has type QSYMM16; it must be F32, F16 or BFLOAT16"},
         {codes, type(Beta, U8), "beta has type QASYMM8"},
         {rows.types(F16, F16).with({SavedMean}), type(SavedMean, F16), "saved_mean has type F16; it must be F32"},
         {rows.with({ResidualBefore}), type(ResidualBefore, S8), "residual_before has type QASYMM8_SIGNED"},
         {rows.with({ResidualBefore, Sum}), type(Sum, F16), "sum has type F16"},
         {codes.with({ResidualBefore}), without(Gamma), "input has type QASYMM8; it must be F32, F16 or BFLOAT16"},
         {window.types(U8, U8), without(Gamma), "input has type QASYMM8"},
         {window, type(Output, F16), "output has type F16"},
         {factors, type(ResidualBefore, F16), "input2 has type F16"},
         {codes, quantization(Input, {}), "input has quantization scale 0"},
         {codes, quantization(Input, {-1.f, 0}), "input has quantization scale -1"},
         {codes, quantization(Output, {NAN, 0}), "output has quantization scale nan"},
         {codes, quantization(Output, {1.f, 3}), "output has quantization offset 3"},
         {codes, quantization(Input, {1.f, 1 << 24}), "input has quantization offset 16777216"},
         {codes, quantization(Input, std::vector{1.f, 2.f}), "input has 2 scales"}});
}

const Case biased = rows.with(InputBias, sizes_from({6})).with({Gate, ResidualBefore, Sum});
const Case scaled = rows.types(S8, S8).with({InputScales, OutputScales});
const Case dynamic = rows.types(F32, S8).with({Scales});
const Case response = global_response.image(NCHW, 2, 4, 3, 5).with({Gamma, Beta});
const Case frame = pixels(4, NCHW, 1, 2, 5);

TEST_P(Forms, BadOptionsAndSurplusTensorsAreRefused)
{
    using L = LayerDescriptor;
    expect_refusals(target(), Stage::Configure,
                    {{l2, option(&L::norm, static_cast<VectorNorm>(3)), "L2Normalize: the norm is 3"},
                     {response, option(&L::epsilon, -1.f), "GlobalResponseNormalization: epsilon is -1"},
                     {response, option(&L::input_activation, ActivationLayerInfo(ActivationFunction::ELU, NAN)),
                      "the input's activation has a = nan"},
                     {response.with({Gate}), without(Beta), "gate is given"},
                     {response.with({ResidualBefore}), without(Beta), "residual_before is given"},
                     {scaled.with({Scales}), without(Beta), "output_scales and scales_out are both given"},
                     {scaled.output_over(Output), without(OutputScales), "in place, so it needs output_scales too"},
                     {frame, without(Output), "NormalizePixels: output is null"},
                     {frame, without(Variance), "std is null"}});
}

TEST_P(Forms, BadShapesAndStridesAreRefused)
{
    Case adaptive = rows;
    adaptive.layer.broadcasts_parameters = true;
    const auto bytes_apart = [](const Strides &wrong) {
        return info(Input, [=](TensorInfo &old) { old.init({4, 5, 2}, 1, DataType::U8, wrong, 0, 128); });
    };
    expect_refusals(
        target(), Stage::Configure,
        {{biased, shape(ResidualBefore, {6, 1, 3}), "residual_before has shape (6, 1, 3); it must have shape (6, 3)"},
         {biased, shape(Gate, {6}), "gate has shape (6); it must have shape (6, 3)"},
         {biased, shape(Sum, {6}), "sum has shape (6); it must have shape (6, 3)"},
         {biased, shape(InputBias, {3}), "input_bias has shape (3); it must broadcast to (6, 3)"},
         {biased, shape(InputBias, {6, 1, 2}), "input_bias has shape (6, 1, 2); it must broadcast to (6, 3)"},
         {adaptive, shape(Gamma, {6, 2}), "gamma has shape (6, 2); it must broadcast to (6, 3)"},
         {rows, shape(Gamma, {6, 3}), "gamma has shape (6, 3); it must have shape (6)"},
         {groups, shape(Beta, {4, 3}), "beta has shape (4, 3)"},
         {given.with({Gamma}), shape(Gamma, {4, 2}), "gamma has shape (4, 2); it must have shape (4)"},
         {response, shape(Gamma, {4, 2}), "gamma has shape (4, 2); it must have shape (4)"},
         {scaled, shape(InputScales, {3}), "input_scales has shape (3); it must have shape (6)"},
         {groups.types(F32, S8).with({OutputScales}), shape(OutputScales, {2}), "output_scales has shape (2)"},
         {dynamic, shape(Scales, {4, 3}), "scales_out has shape (4, 3); it must have a number of blocks that divides"},
         {dynamic, shape(Scales, {3}), "scales_out has shape (3)"},
         {dynamic, shape(Scales, {0, 3}), "scales_out has shape (0, 3)"},
         {dynamic, strides(Scales, {4, 0}), "scales_out has strides under which its elements overlap"},
         {frame, shape(Input, {2, 5, 2}), "shape (2, 5, 2); it must be unsigned bytes, 3 or 4 to a pixel"},
         {frame, shape(Output, {5, 2, 4}), "output has shape (5, 2, 4); it must have shape (5, 2, 3)"},
         {frame, shape(Mean, {4}), "mean has shape (4); it must have shape (3)"},
         {frame, bytes_apart({1, 5, 32}), "pixels must be 3 or 4 bytes apart"}});
}

TEST_P(Forms, BadTypesAreRefused)
{
    expect_refusals(
        target(), Stage::Configure,
        {{biased, type(InputBias, S8), "input_bias has type QASYMM8_SIGNED; it must be F32, F16 or BFLOAT16"},
         {biased, type(Gate, S16), "gate has type QSYMM16; it must be F32, F16 or BFLOAT16"},
         {rows.types(U8, F32).with({Gate}), type(Gate, F32),
          "input has type QASYMM8; it must be F32, F16 or BFLOAT16 to take gate"},
         {biased.types(F16, F16), type(ResidualBefore, BF16), "sum has type F16; it must be F32, since"},
         {biased.types(F16, F16), type(Sum, F32), "sum has type F32; it must be F16"},
         {scaled, type(InputScales, F16), "input_scales has type F16; it must be F32"},
         {scaled, type(Input, F32), "input has type F32; it must be an integer type to go with input_scales"},
         {scaled, type(Output, F16), "output has type F16; it must be an integer type to go with output_scales"},
         {dynamic, type(Output, S16), "output has type QSYMM16; it must be an 8-bit type to go with scales_out"},
         {dynamic, type(Scales, F16), "scales_out has type F16; it must be F32"},
         {rows.types(S16, F32), quantization(Input, {1.f, 3}), "input has quantization offset 3; QSYMM16 is symmetric"},
         {response.types(U8, F32), without(Beta), "input has type QASYMM8"},
         {frame, type(Input, DataType::S8), "input has type S8"},
         {frame, type(Mean, DataType::U8), "mean has type U8"}});
}

TEST_P(Forms, OverlapsAreRefusedInRun)
{
    expect_refusals(
        target(), Stage::Run,
        {{biased, moved_into(Gate, Output, 0), "output overlaps gate"},
         {biased, moved_into(InputBias, Sum, 0), "sum overlaps input_bias"},
         {biased.types(F16, F16).typed(ResidualBefore, F32), moved_into(Sum, Input, 0), "sum overlaps input"},
         {scaled, moved_into(OutputScales, Output, 0), "output overlaps output_scales"},
         {dynamic, moved_into(Scales, Input, 0), "scales_out overlaps input"},
         {frame.types(DataType::U8, U8), moved_into(Output, Input, 0), "output overlaps input"}});
}

TEST_P(Gradients, BadCallsAreRefused)
{
    const Case all = biased.with({ResidualAfter}).backward();
    const Case plain = rows.backward();
    const Spoiler nothing = [](Case &, HostTensors &) {};
    expect_refusals(
        target(), Stage::Configure,
        {{plain, without(OutputGradient), "LayerNormalization: output_gradient is null"},
         {rows.backward({}), nothing, "no gradient is asked for"},
         {rows.backward({GateGradient}), nothing, "gate is null"},
         {rows.backward({ResidualAfterGradient}), nothing, "residual_after is null"},
         {plain.with({SavedMean}), nothing, "saved_mean is given"},
         {all.with({Sum}), nothing, "sum is given"},
         {training.backward().with({RunningMean}), nothing, "running_mean is given"},
         {window.backward().with({GammaGradient}), nothing, "gamma_gradient is given"},
         {response.backward().with({SumGradient}), nothing, "sum_gradient is given"},
         {plain, option(&LayerDescriptor::epsilon, -1.f), "epsilon is -1"},
         {plain, shape(OutputGradient, {6}), "output_gradient has shape (6); it must have shape (6, 3)"},
         {plain, shape(InputGradient, {3, 6}), "input_gradient has shape (3, 6); it must have shape (6, 3)"},
         {plain, shape(GammaGradient, {5}), "gamma_gradient has shape (5)"},
         {groups.backward(), shape(BetaGradient, {4, 2}), "beta_gradient has shape (4, 2)"},
         {all, shape(InputBiasGradient, {6, 3}), "input_bias_gradient has shape (6, 3)"},
         {all, shape(SumGradient, {6}), "sum_gradient has shape (6)"},
         {plain, strides(InputGradient, {4, 0}), "input_gradient has strides under which its elements overlap"},
         {plain, strides(GammaGradient, Strides(0)), "gamma_gradient has strides under which its elements overlap"},
         {plain, type(Input, S8), "input has type QASYMM8_SIGNED"},
         {plain, type(OutputGradient, S8), "output_gradient has type QASYMM8_SIGNED"},
         {plain, type(InputGradient, U8), "input_gradient has type QASYMM8"},
         {all, type(ResidualAfter, S8), "residual_after has type QASYMM8_SIGNED"}});
    expect_refusals(target(), Stage::Run,
                    {{plain, moved_into(InputGradient, Input, 0), "input_gradient overlaps input"},
                     {plain, moved_into(InputGradient, OutputGradient, 4), "input_gradient overlaps output_gradient"},
                     {plain, moved_into(GammaGradient, Gamma, 0), "gamma_gradient overlaps gamma"},
                     {plain, moved_into(GammaGradient, BetaGradient, 0), "gamma_gradient overlaps beta_gradient"},
                     {all, moved_into(GateGradient, OutputGradient, 0), "gate_gradient overlaps output_gradient"}});
}

TEST_P(Layers, SizesThatOverflowAreRefused)
{
    constexpr size_t huge = size_t{1} << (sizeof(size_t) * 4);
    EXPECT_NE(thrown_by([] { TensorInfo({huge, huge}, 1, F32); }).find("overflows"), std::string::npos);
    // Each factor fits, but their broadcast does not: in a size_t, and then in a ptrdiff_t.
    const auto broadcast_to = [](size_t width, size_t height)
    {
        return [=](Case &, HostTensors &tensors)
        {
            tensors[Input]->info()->set_tensor_shape({width});
            tensors[ResidualBefore]->info()->set_tensor_shape({1, height});
            *tensors[Output]->info() = {};
        };
    };
    expect_refusals(
        target(), Stage::Configure,
        {{factors, broadcast_to(huge, huge), "overflows"}, {factors, broadcast_to(huge, huge / 8), "overflows"}});
}

TEST_P(Layers, OverlapsAreRefusedInRun)
{
    const Case fused = rows.with({ResidualBefore, Sum, ResidualAfter, SavedMean, SavedVariance});
    expect_refusals(target(), Stage::Run,
                    {{rows, moved_into(Output, Input, 4), "output overlaps input"},
                     {rows, moved_into(Input, Output, 24), "output overlaps input"},
                     {rows.types(F32, F16), moved_into(Output, Input, 0), "output overlaps input"},
                     {rows, moved_into(Gamma, Output, 48), "output overlaps gamma"},
                     {window, moved_into(Output, Input, 36), "output overlaps input"},
                     {fused, moved_into(Sum, Output, 0), "output overlaps sum"},
                     {fused, moved_into(Sum, ResidualBefore, 4), "sum overlaps residual_before"},
                     {fused, moved_into(Sum, ResidualAfter, 0), "sum overlaps residual_after"},
                     {fused, moved_into(SavedMean, SavedVariance, 8), "saved_mean overlaps saved_variance"},
                     {fused, moved_into(SavedMean, Input, 0), "saved_mean overlaps input"},
                     {weights, moved_into(FusedBias, Mean, 0), "fused_bias overlaps mean"}});
}

TEST_P(Layers, UnusableTensorsAreRefusedInRun)
{
    const auto no_memory = [](Operand operand)
    { return [=](Case &, HostTensors &tensors) { tensors[operand]->set_buffer(nullptr); }; };
    expect_refusals(target(), Stage::Run,
                    {{rows, no_memory(Input), "input has no memory"},
                     {rows, no_memory(Output), "output has no memory"},
                     {rows, no_memory(Beta), "beta has no memory"},
                     {rows, moved_into(Beta, Gamma, 2), "beta is not aligned"},
                     {rows, type(Input, F16), "input has type F16"},
                     {rows, shape(Output, {6, 2}), "output has shape (6, 2)"},
                     {rows.through(Front::Operator), without(Gamma), "gamma was configured, but is missing"}});
}

TEST_P(CpuLayers, RunningBeforeConfiguringIsRefused)
{
    ITensorPack pack;
    for (const std::string &message :
         {thrown_by([] { NENormalizationLayer().run(); }), thrown_by([] { NENormalizationLayerEx().run(); }),
          thrown_by([&] { experimental::op::CpuActivation().run(pack); })})
    {
        EXPECT_NE(message.find("not configured"), std::string::npos) << message;
    }
}

TEST_P(CpuLayers, TheComposedFunctionRefusesAsThePlainOne)
{
    const Case composed = window.through(Front::Composed);
    expect_refusals(
        target(), Stage::Configure,
        {{composed, without(Input), "input is null"},
         {composed, shape(Output, {3, 3, 8}), "output has shape (3, 3, 8)"},
         {composed.types(U8, U8), without(Gamma), "input has type QASYMM8"},
         {composed, option(&LayerDescriptor::local_response, NormalizationLayerInfo(NormType::IN_MAP_2D, 0)),
          "norm_size is 0"}});
    expect_refusals(target(), Stage::Run, {{composed, moved_into(Output, Input, 4), "output overlaps input"}});
}
} // namespace
} // namespace arm_compute::test
