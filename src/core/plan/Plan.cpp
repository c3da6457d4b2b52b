#include "src/core/plan/Plan.h"

#include "src/core/plan/Geometry.h"
#include "src/core/plan/Validation.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace arm_compute::detail
{
namespace
{
float saturated(double value)
{
    return static_cast<float>(std::min<double>(value, FLT_MAX));
}

Deviation plan_deviation(const LayerDescriptor &layer, const Pass &plan)
{
    Deviation deviation;
    deviation.is_given_directly = layer.kind == LayerKind::PlanarYUV;
    const double epsilon = layer.epsilon;
    double unit = plan.statistics == Statistics::Measured ? plan.encodings[Input].scale : 1.0;
    if (layer.kind != LayerKind::L2)
    {
        deviation.inside = saturated(epsilon / (unit * unit));
        return deviation;
    }
    // The norm is the root mean square times the root of the count.
    const double root = std::sqrt(static_cast<double>(std::max<size_t>(plan.group_size, 1)));
    unit *= root;
    deviation.gain = static_cast<float>(1 / root);
    switch (layer.l2_rule)
    {
    case L2EpsilonRule::MAX_SQUARES:
        deviation.floor = saturated(std::sqrt(epsilon) / unit);
        break;
    case L2EpsilonRule::ADD_SQUARES:
        deviation.inside = saturated(epsilon / (unit * unit));
        break;
    case L2EpsilonRule::MAX_NORM:
        deviation.floor = saturated(epsilon / unit);
        break;
    case L2EpsilonRule::ADD_NORM:
        deviation.outside = saturated(epsilon / unit);
        break;
    }
    return deviation;
}

RunningUpdate plan_running_update(const LayerDescriptor &layer, size_t group_size)
{
    const float momentum = layer.momentum;
    if (layer.running == RunningStatistics::ONNX)
    {
        return {momentum, 1.f - momentum, 1.f - momentum};
    }
    const auto count = static_cast<double>(std::max<size_t>(group_size, 2));
    return {1.f - momentum, momentum, static_cast<float>(momentum * count / (count - 1))};
}

ResponseWindow plan_window(const LayerDescriptor &layer)
{
    const NormalizationLayerInfo &info = layer.local_response;
    return {false,
            info.reach_before(),
            info.reach_after(),
            info.scale_coeff(),
            info.kappa(),
            info.beta(),
            info.type() == NormType::IN_MAP_2D};
}

/// Plans one pass over `operands`, which may be fewer than the layer has.
void plan_pass(const LayerDescriptor &layer, const Layouts &layouts, uint32_t operands, const Roles &roles, Pass &plan)
{
    plan.operands = operands;
    for (const Operand operand : OperandsIn(operands))
    {
        plan.encodings[operand] = layouts[operand].encoding;
    }
    plan.operation = layer.kind == LayerKind::LocalResponse    ? Operation::LocalResponse
                     : layer.kind == LayerKind::Multiplication ? Operation::Multiply
                                                               : Operation::Normalize;
    const bool normalizes = plan.operation == Operation::Normalize && layer.kind != LayerKind::Activation;
    plan.statistics = !normalizes ? Statistics::None : plan.has(Variance) ? Statistics::Given : Statistics::Measured;
    plan.is_centred = plan.statistics == Statistics::Measured
                          ? layer.kind != LayerKind::RMS && layer.kind != LayerKind::L2
                          : plan.has(Mean);
    plan.gamma = plan.has(Gamma) ? Parameter{layer.scale, layer.unit_offset ? 1.f : 0.f}
                                 : Parameter{1.f, layer.scale * layer.gamma};
    plan.beta = plan.has(Beta) ? Parameter{layer.scale, 0.f} : Parameter{1.f, layer.scale * layer.beta};
    plan.activation = {static_cast<Activation::Function>(layer.activation.activation()), layer.activation.a(),
                       layer.activation.b()};
    plan.allows_fast_math = false;
    plan.packs = {1, {}, 0};
    plan.window = plan.operation == Operation::LocalResponse ? plan_window(layer) : ResponseWindow{};

    plan_geometry(layouts, roles, plan);
    plan.deviation = plan_deviation(layer, plan);
    plan.running = plan_running_update(layer, plan.group_size);
}

/// The weights are scaled, as if the mean and beta were 0. The bias is normalized as a vector of channels.
void plan_fusion(const LayerDescriptor &layer, const Roles &roles, LayerPlan &result)
{
    const Layouts &layouts = result.layouts;
    const uint32_t scaling = layouts.present() & set_of(Input, Output, Variance, Gamma);
    plan_pass(layer, layouts, scaling, roles, result.plan);

    const bool has_bias = layouts.has(Bias);
    const uint32_t operands = scaling | (layouts.present() & set_of(Beta)) | (has_bias ? set_of(Mean) : 0);
    Layouts flat = layouts;
    for (const Operand stream : {Input, Output})
    {
        TensorLayout &layout = flat.add(stream) = layouts[stream == Output ? FusedBias : has_bias ? Bias : Mean];
        layout.shape = {layout.count, 1, 1, 1, 1, 1};
        layout.make_dense();
    }
    Pass &bias = result.bias_plan.emplace();
    plan_pass(layer, flat, operands, {0, 1, 0, 0}, bias);
    if (!has_bias)
    {
        (bias.has(Gamma) ? bias.gamma.scale : bias.gamma.offset) *= -1;
    }
}
} // namespace

Status make_plan(const LayerDescriptor &layer, const Operands<ITensorInfo> &infos, LayerPlan &result)
{
    Roles roles{};
    ARM_COMPUTE_RETURN_ON_ERROR(validate_options(layer));
    ARM_COMPUTE_RETURN_ON_ERROR(validate_operands(layer, infos, result.layouts, roles));
    if (layer.kind == LayerKind::FuseBatch)
    {
        plan_fusion(layer, roles, result);
    }
    else
    {
        plan_pass(layer, result.layouts, result.layouts.present(), roles, result.plan);
    }
    return {};
}

Status validate_layer(const LayerDescriptor &layer, const Operands<ITensorInfo> &infos)
{
    LayerPlan plan;
    return make_plan(layer, infos, plan);
}
} // namespace arm_compute::detail
