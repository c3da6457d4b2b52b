#pragma once

/// @file
/// Spells a case as the arguments of a public class. A family is a struct that names one back end's classes.

#include "arm_compute/core/ITensorPack.h"
#include "arm_compute/core/Rounding.h"
#include "tests/support/CaseTensors.h"

namespace arm_compute::test
{
/// Calls `use` with a null pointer to the case's class, and the arguments of its `configure` or `validate`.
template <typename Family, typename T, typename Use>
auto with_arguments(const Case &spec, const std::array<T *, num_operands> &t, Use use)
{
    const LayerDescriptor &layer = spec.layer;
    const bool is_acl = spec.front == Front::AclOverload;
    const auto axis = static_cast<int>(layer.first_axis);
    const NormalizationExtras<T> extras{t[ResidualBefore],  t[Sum],       t[ResidualAfter], t[Mean],
                                        t[Variance],        t[SavedMean], t[SavedVariance], t[RunningMean],
                                        t[RunningVariance], t[InputBias], t[Gate],          t[InputScales],
                                        t[OutputScales],    t[Scales]};
    const Family family{};
    const bool is_backward = spec.has(OutputGradient);
    const auto backward = [&](const auto &info)
    {
        const NormalizationGradients<T> gradients{
            t[OutputGradient],        t[SumGradient],       t[InputGradient],
            t[GammaGradient],         t[BetaGradient],      t[ResidualBeforeGradient],
            t[ResidualAfterGradient], t[InputBiasGradient], t[GateGradient]};
        return use(family.backward, t[Input], t[Gamma], t[Beta], gradients, info, extras);
    };
    const auto normalize = [&](auto *tag, auto info)
    {
        info.unit_offset = layer.unit_offset;
        info.gate_first = layer.gate_first;
        info.epsilon_outside = layer.epsilon_outside;
        info.fast_math = layer.fast_math;
        return is_backward ? backward(info) : use(tag, t[Input], t[Output], t[Gamma], t[Beta], info, extras);
    };
    RMSNormalizationLayerInfo axes(layer.epsilon, layer.num_axes, axis, layer.activation);
    axes.scale = layer.scale;
    axes.broadcasts_parameters = layer.broadcasts_parameters;

    switch (layer.kind)
    {
    case LayerKind::Batch:
    case LayerKind::BatchTraining:
    {
        BatchNormalizationLayerInfo info(layer.epsilon, layer.activation);
        info.running = layer.running;
        info.momentum = layer.momentum;
        return is_acl ? use(family.batch, t[Input], t[Output], t[Mean], t[Variance], t[Beta], t[Gamma], layer.epsilon,
                            layer.activation)
                      : normalize(family.batch, info);
    }
    case LayerKind::Instance:
        return is_acl ? use(family.instance, t[Input], t[Output], layer.gamma, layer.beta, layer.epsilon)
                      : normalize(family.instance, InstanceNormalizationLayerInfo(layer.epsilon, layer.activation));
    case LayerKind::Group:
    {
        GroupNormalizationLayerInfo info(layer.num_groups, layer.epsilon, layer.activation);
        info.scale = layer.scale;
        return normalize(family.group, info);
    }
    case LayerKind::Layer:
        return normalize(family.layer, static_cast<const LayerNormalizationLayerInfo &>(axes));
    case LayerKind::RMS:
        return normalize(family.rms, axes);
    case LayerKind::L2:
    {
        L2NormalizeLayerInfo info(axis, layer.epsilon, layer.l2_rule, layer.activation);
        info.norm = layer.norm;
        return is_acl ? use(family.l2, t[Input], t[Output], axis, layer.epsilon) : normalize(family.l2, info);
    }
    case LayerKind::GlobalResponse:
    {
        GlobalResponseNormalizationLayerInfo info(layer.epsilon, layer.input_activation);
        info.act_info = layer.activation;
        return normalize(family.global_response, info);
    }
    case LayerKind::Pixels:
        return use(family.pixels, t[Input], t[Output], t[Mean], t[Variance], layer.reverses_channels);
    case LayerKind::MeanStdDev:
        return use(family.mean_std_dev, t[Input], t[Output], layer.epsilon);
    case LayerKind::PlanarYUV:
        return use(family.planar_yuv, t[Input], t[Output], t[Mean], t[Variance]);
    case LayerKind::FuseBatch:
        return use(family.fuse_batch, t[Input], t[Mean], t[Variance], t[Output], t[FusedBias], t[Bias], t[Beta],
                   t[Gamma], layer.epsilon, layer.weights);
    case LayerKind::LocalResponse:
        return is_backward ? backward(layer.local_response)
                           : use(family.local_response, t[Input], t[Output], layer.local_response);
    case LayerKind::Multiplication:
        return use(family.multiplication, t[Input], t[ResidualBefore], t[Output], layer.scale, ConvertPolicy::SATURATE,
                   RoundingPolicy::TO_ZERO, layer.activation);
    case LayerKind::Activation:
        break;
    }
    return is_backward ? backward(layer.activation) : use(family.activation, t[Input], t[Output], layer.activation);
}

/// `Info` is `ITensorInfo`, const or not.
template <typename Info>
std::array<Info *, num_operands> infos_of(const HostTensors &tensors)
{
    std::array<Info *, num_operands> infos{};
    for (size_t operand = 0; operand < num_operands; ++operand)
    {
        infos[operand] = tensors[operand] != nullptr ? tensors[operand]->info() : nullptr;
    }
    return infos;
}

template <typename Family>
Status validate_with(const Case &spec, const HostTensors &tensors)
{
    return with_arguments<Family>(spec, infos_of<const ITensorInfo>(tensors),
                                  [](auto *tag, const auto &...arguments)
                                  { return std::remove_pointer_t<decltype(tag)>::validate(arguments...); });
}

/// A configured object of the case's class, by a pointer to its base.
template <typename Family, typename Base, typename T>
std::shared_ptr<Base> configure_with(const Case &spec, const std::array<T *, num_operands> &arguments)
{
    return with_arguments<Family>(spec, arguments,
                                  [](auto *tag, const auto &...each)
                                  {
                                      auto *object = new std::remove_pointer_t<decltype(tag)>();
                                      std::shared_ptr<Base> owner(static_cast<Base *>(object));
                                      object->configure(each...);
                                      return owner;
                                  });
}

template <typename Tensor>
ITensorPack pack_of(const std::array<Tensor *, num_operands> &tensors)
{
    // clang-format off
    constexpr std::pair<Operand, int> ids[] = {
        {Input, ACL_SRC}, {Output, ACL_DST}, {ResidualBefore, ACL_RESIDUAL_BEFORE}, {Sum, ACL_SUM},
        {ResidualAfter, ACL_RESIDUAL_AFTER}, {InputBias, ACL_INPUT_BIAS}, {Gate, ACL_GATE}, {Gamma, ACL_GAMMA},
        {Beta, ACL_BETA}, {Mean, ACL_MEAN}, {Variance, ACL_VARIANCE}, {SavedMean, ACL_SAVED_MEAN},
        {SavedVariance, ACL_SAVED_VARIANCE}, {RunningMean, ACL_RUNNING_MEAN}, {RunningVariance, ACL_RUNNING_VARIANCE},
        {Bias, ACL_INPUT_BIAS}, {FusedBias, ACL_FUSED_BIAS}, {InputScales, ACL_INPUT_SCALES},
        {OutputScales, ACL_OUTPUT_SCALES}, {Scales, ACL_SCALES_OUT}, {OutputGradient, ACL_OUTPUT_GRADIENT},
        {SumGradient, ACL_SUM_GRADIENT}, {InputGradient, ACL_INPUT_GRADIENT},
        {ResidualBeforeGradient, ACL_RESIDUAL_BEFORE_GRADIENT}, {ResidualAfterGradient, ACL_RESIDUAL_AFTER_GRADIENT},
        {InputBiasGradient, ACL_INPUT_BIAS_GRADIENT}, {GateGradient, ACL_GATE_GRADIENT},
        {GammaGradient, ACL_GAMMA_GRADIENT}, {BetaGradient, ACL_BETA_GRADIENT}};
    // clang-format on
    static_assert(std::size(ids) == num_operands);
    ITensorPack pack;
    for (const auto &[operand, id] : ids)
    {
        if (tensors[operand] != nullptr)
        {
            pack.add_tensor(id, tensors[operand]);
        }
    }
    return pack;
}
} // namespace arm_compute::test
