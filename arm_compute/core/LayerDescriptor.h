#pragma once

/// @file
/// A layer's options and tensors, as the C++ functions and operators collect them from the arguments of `configure`.

#include "arm_compute/core/Error.h"
#include "arm_compute/core/ITensorInfo.h"
#include "arm_compute/core/Types.h"
#include "arm_compute/core/experimental/Types.h"
#include "arm_compute/function_info/NormalizationInfos.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace arm_compute
{
/// The ids of a stateless operator's tensors in an `ITensorPack`, besides `ACL_SRC` and `ACL_DST`. They are named
/// after the arguments of `configure` and the members of `NormalizationExtras` and `NormalizationGradients`.
enum NormalizationTensorType : int32_t
{
    ACL_RESIDUAL_BEFORE = ACL_SRC_1,
    ACL_GAMMA = ACL_SRC_2,
    ACL_BETA = ACL_SRC_3,
    ACL_MEAN = ACL_SRC_4,
    ACL_VARIANCE = ACL_SRC_5, ///< Also the standard deviation of planar YUV normalization.
    ACL_RESIDUAL_AFTER = ACL_SRC_6,
    ACL_INPUT_BIAS = ACL_SRC_6 + 1,
    ACL_GATE,
    ACL_INPUT_SCALES,
    ACL_OUTPUT_SCALES,
    ACL_OUTPUT_GRADIENT,
    ACL_SUM_GRADIENT,
    ACL_SUM = ACL_DST_1,
    ACL_SAVED_MEAN = ACL_DST_2,
    ACL_SAVED_VARIANCE,
    ACL_RUNNING_MEAN,
    ACL_RUNNING_VARIANCE,
    ACL_FUSED_BIAS,
    ACL_SCALES_OUT,
    ACL_INPUT_GRADIENT,
    ACL_RESIDUAL_BEFORE_GRADIENT,
    ACL_RESIDUAL_AFTER_GRADIENT,
    ACL_INPUT_BIAS_GRADIENT,
    ACL_GATE_GRADIENT,
    ACL_GAMMA_GRADIENT,
    ACL_BETA_GRADIENT
};

namespace detail
{
enum class LayerKind
{
    Batch,         ///< From given statistics.
    BatchTraining, ///< From the batch's own.
    Instance,
    Group,
    Layer,
    RMS,
    L2,
    MeanStdDev,
    PlanarYUV,
    FuseBatch,
    LocalResponse,
    Activation,
    Multiplication,
    GlobalResponse,
    Pixels
};

/// A layer's options. Each kind reads only its own.
struct LayerDescriptor
{
    LayerKind kind = LayerKind::Batch;
    float epsilon = 1e-5f;
    ActivationLayerInfo activation{};
    float scale = 1.f; ///< Multiplies the result before the residual and the activation.

    float gamma = 1.f;        ///< Stands in for a missing gamma tensor.
    float beta = 0.f;         ///< Stands in for a missing beta tensor.
    bool unit_offset = false; ///< Scale by 1 + gamma.
    bool fast_math = false;
    bool gate_first = false;
    bool epsilon_outside = false;
    bool broadcasts_parameters = false; ///< Layer and RMS.
    bool is_backward = false;           ///< Then the output's gradient must be given.

    unsigned int num_groups = 1; ///< Group.
    int64_t first_axis = 0;      ///< Layer, RMS and L2.
    int64_t num_axes = 1;        ///< Layer, RMS and L2.
    L2EpsilonRule l2_rule = L2EpsilonRule::MAX_SQUARES;
    VectorNorm norm = VectorNorm::L2;
    ActivationLayerInfo input_activation{}; ///< Global response.
    bool reverses_channels = false;         ///< Pixels.

    RunningStatistics running = RunningStatistics::ONNX;
    float momentum = 0.9f;

    FuseBatchNormalizationType weights = FuseBatchNormalizationType::CONVOLUTION;

    NormalizationLayerInfo local_response{NormType::CROSS_MAP};
    bool takes_squares = false; ///< Whether a local response normalization is given the squares of its input.
    BorderSize border{};        ///< How much of their padding is part of the windows.
};

/// Of an info with an epsilon, an activation and `NormalizationOptions`.
template <typename Info>
LayerDescriptor describe_normalization(LayerKind kind, const Info &info)
{
    LayerDescriptor layer{kind, info.epsilon, info.act_info};
    layer.unit_offset = info.unit_offset;
    layer.fast_math = info.fast_math;
    layer.gate_first = info.gate_first;
    layer.epsilon_outside = info.epsilon_outside;
    return layer;
}

inline LayerDescriptor describe(const InstanceNormalizationLayerInfo &info)
{
    return describe_normalization(LayerKind::Instance, info);
}

inline LayerDescriptor describe(const GroupNormalizationLayerInfo &info)
{
    LayerDescriptor layer = describe_normalization(LayerKind::Group, info);
    layer.num_groups = info.num_groups;
    layer.scale = info.scale;
    return layer;
}

inline LayerDescriptor describe(const LayerNormalizationLayerInfo &info)
{
    LayerDescriptor layer = describe_normalization(LayerKind::Layer, info);
    layer.first_axis = info.first_axis;
    layer.num_axes = info.num_axes;
    layer.scale = info.scale;
    layer.broadcasts_parameters = info.broadcasts_parameters;
    return layer;
}

inline LayerDescriptor describe(const RMSNormalizationLayerInfo &info)
{
    LayerDescriptor layer = describe(static_cast<const LayerNormalizationLayerInfo &>(info));
    layer.kind = LayerKind::RMS;
    return layer;
}

inline LayerDescriptor describe(const L2NormalizeLayerInfo &info)
{
    LayerDescriptor layer = describe_normalization(LayerKind::L2, info);
    layer.first_axis = info.axis;
    layer.l2_rule = info.rule;
    layer.norm = info.norm;
    return layer;
}

inline LayerDescriptor describe(const GlobalResponseNormalizationLayerInfo &info)
{
    LayerDescriptor layer = describe_normalization(LayerKind::GlobalResponse, info);
    layer.input_activation = info.input_act_info;
    return layer;
}

inline LayerDescriptor describe(const NormalizationLayerInfo &info)
{
    LayerDescriptor layer{LayerKind::LocalResponse};
    layer.local_response = info;
    return layer;
}

inline LayerDescriptor describe(const ActivationLayerInfo &info)
{
    return {LayerKind::Activation, 0.f, info};
}

/// Only batch normalization's kind depends on its tensors.
template <typename Info, typename T>
LayerDescriptor describe(const Info &info, const NormalizationExtras<T> & /*extras*/)
{
    return describe(info);
}

template <typename T>
LayerDescriptor describe(const BatchNormalizationLayerInfo &info, const NormalizationExtras<T> &extras)
{
    LayerDescriptor layer =
        describe_normalization(extras.variance != nullptr ? LayerKind::Batch : LayerKind::BatchTraining, info);
    layer.running = info.running;
    layer.momentum = info.momentum;
    return layer;
}

inline LayerDescriptor describe_multiplication(float scale, const ActivationLayerInfo &activation = {})
{
    return {LayerKind::Multiplication, 0.f, activation, scale};
}

/// Tensors or tensor infos, by their ids in a pack.
template <typename T>
class Operands
{
public:
    Operands &with(int id, const T *tensor)
    {
        _entries.at(_size++) = {id, tensor};
        return *this;
    }

    /// Null if there is none.
    const T *find(int id) const
    {
        const auto end = _entries.begin() + _size;
        const auto found = std::find_if(_entries.begin(), end, [&](const Entry &entry) { return entry.id == id; });
        return found != end ? found->tensor : nullptr;
    }

private:
    struct Entry
    {
        int id;
        const T *tensor;
    };

    std::array<Entry, 27> _entries{};
    size_t _size = 0;
};

template <typename T>
Operands<T> operands(const T *input, const T *output, const T *gamma = nullptr, const T *beta = nullptr)
{
    return Operands<T>().with(ACL_SRC, input).with(ACL_DST, output).with(ACL_GAMMA, gamma).with(ACL_BETA, beta);
}

template <typename T>
Operands<T> with_statistics(Operands<T> all, const T *mean, const T *variance)
{
    return all.with(ACL_MEAN, mean).with(ACL_VARIANCE, variance);
}

template <typename T, typename Extra>
Operands<T> operands(const T *input, const T *output, const T *gamma, const T *beta,
                     const NormalizationExtras<Extra> &extras)
{
    return with_statistics<T>(operands(input, output, gamma, beta), extras.mean, extras.variance)
        .with(ACL_RESIDUAL_BEFORE, extras.residual_before)
        .with(ACL_SUM, extras.sum)
        .with(ACL_RESIDUAL_AFTER, extras.residual_after)
        .with(ACL_SAVED_MEAN, extras.saved_mean)
        .with(ACL_SAVED_VARIANCE, extras.saved_variance)
        .with(ACL_RUNNING_MEAN, extras.running_mean)
        .with(ACL_RUNNING_VARIANCE, extras.running_variance)
        .with(ACL_INPUT_BIAS, extras.input_bias)
        .with(ACL_GATE, extras.gate)
        .with(ACL_INPUT_SCALES, extras.input_scales)
        .with(ACL_OUTPUT_SCALES, extras.output_scales)
        .with(ACL_SCALES_OUT, extras.scales_out);
}

template <typename T, typename Extra>
Operands<T> with_gradients(Operands<T> all, const NormalizationGradients<Extra> &gradients)
{
    return all.with(ACL_OUTPUT_GRADIENT, gradients.output)
        .with(ACL_SUM_GRADIENT, gradients.sum)
        .with(ACL_INPUT_GRADIENT, gradients.input)
        .with(ACL_GAMMA_GRADIENT, gradients.gamma)
        .with(ACL_BETA_GRADIENT, gradients.beta)
        .with(ACL_RESIDUAL_BEFORE_GRADIENT, gradients.residual_before)
        .with(ACL_RESIDUAL_AFTER_GRADIENT, gradients.residual_after)
        .with(ACL_INPUT_BIAS_GRADIENT, gradients.input_bias)
        .with(ACL_GATE_GRADIENT, gradients.gate);
}

/// Whether the layer accepts these tensors. The answer is the same on every back end.
Status validate_layer(const LayerDescriptor &layer, const Operands<ITensorInfo> &infos);
} // namespace detail
} // namespace arm_compute
