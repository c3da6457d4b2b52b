#pragma once

/// @file
/// The one description of a layer that every front (functions, operators, C, Python, the command line) reduces to.

#include "arm_compute/core/Error.h"
#include "arm_compute/core/ITensorInfo.h"
#include "arm_compute/core/Types.h"
#include "arm_compute/core/experimental/Types.h"
#include "arm_compute/function_info/NormalizationInfos.h"

#include "src/core/plan/Operands.h"

#include <array>
#include <cstdint>

namespace arm_compute
{
/// The ids of a stateless operator's tensors in an `ITensorPack`, besides `ACL_SRC` and `ACL_DST`. They are named
/// after the arguments of `configure` and the members of `NormalizationExtras`.
enum NormalizationTensorType : int32_t
{
    ACL_RESIDUAL_BEFORE = ACL_SRC_1,
    ACL_GAMMA = ACL_SRC_2,
    ACL_BETA = ACL_SRC_3,
    ACL_MEAN = ACL_SRC_4,
    ACL_VARIANCE = ACL_SRC_5, ///< Also the standard deviation of planar YUV normalization.
    ACL_RESIDUAL_AFTER = ACL_SRC_6,
    ACL_INPUT_BIAS = ACL_SRC_6 + 1,
    ACL_SUM = ACL_DST_1,
    ACL_SAVED_MEAN = ACL_DST_2,
    ACL_SAVED_VARIANCE,
    ACL_RUNNING_MEAN,
    ACL_RUNNING_VARIANCE,
    ACL_FUSED_BIAS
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
    Multiplication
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

    unsigned int num_groups = 1; ///< Group.
    int64_t first_axis = 0;      ///< Layer, RMS and L2.
    int64_t num_axes = 1;        ///< Layer, RMS and L2.
    L2EpsilonRule l2_rule = L2EpsilonRule::MAX_SQUARES;

    RunningStatistics running = RunningStatistics::ONNX;
    float momentum = 0.9f;

    FuseBatchNormalizationType weights = FuseBatchNormalizationType::CONVOLUTION;

    NormalizationLayerInfo local_response{NormType::CROSS_MAP};
};

inline LayerDescriptor describe_local_response(const NormalizationLayerInfo &info)
{
    LayerDescriptor layer{LayerKind::LocalResponse};
    layer.local_response = info;
    return layer;
}

inline LayerDescriptor describe_multiplication(float scale, const ActivationLayerInfo &activation = {})
{
    return {LayerKind::Multiplication, 0.f, activation, scale};
}

using namespace normkit;

/// Tensors or tensor infos, indexed by `Operand`. Missing ones are null.
template <typename T>
using Operands = std::array<const T *, num_operands>;

template <typename T>
Operands<T> operands(const T *input, const T *output, const T *gamma = nullptr, const T *beta = nullptr)
{
    Operands<T> all{};
    all[Input] = input;
    all[Output] = output;
    all[Gamma] = gamma;
    all[Beta] = beta;
    return all;
}

template <typename T, typename Extra>
Operands<T> operands(const T *input, const T *output, const T *gamma, const T *beta,
                     const NormalizationExtras<Extra> &extras)
{
    Operands<T> all = operands(input, output, gamma, beta);
    all[ResidualBefore] = extras.residual_before;
    all[Sum] = extras.sum;
    all[ResidualAfter] = extras.residual_after;
    all[Mean] = extras.mean;
    all[Variance] = extras.variance;
    all[SavedMean] = extras.saved_mean;
    all[SavedVariance] = extras.saved_variance;
    all[RunningMean] = extras.running_mean;
    all[RunningVariance] = extras.running_variance;
    return all;
}

template <typename T>
Operands<T> with_statistics(Operands<T> all, const T *mean, const T *variance)
{
    all[Mean] = mean;
    all[Variance] = variance;
    return all;
}

template <typename T>
Operands<T> with_second(Operands<T> all, const T *second)
{
    all[ResidualBefore] = second;
    return all;
}

/// Whether the layer accepts these tensors. The answer is the same on every back end.
Status validate_layer(const LayerDescriptor &layer, const Operands<ITensorInfo> &infos);
} // namespace detail
} // namespace arm_compute
