#pragma once

/// @file
/// The options and the optional tensors of the layers that normalize by moments.

#include "arm_compute/function_info/ActivationLayerInfo.h"

namespace arm_compute
{
/// How batch normalization folds a batch's statistics into the running ones.
enum class RunningStatistics
{
    ONNX,   ///< running * momentum + batch * (1 - momentum); the batch's variance divides by n.
    PYTORCH ///< running * (1 - momentum) + batch * momentum; the batch's variance divides by n - 1.
};

/// Where L2 normalization applies epsilon to S, the sum of squares.
enum class L2EpsilonRule
{
    MAX_SQUARES, ///< x / sqrt(max(S, epsilon)): ACL and TensorFlow.
    ADD_SQUARES, ///< x / sqrt(S + epsilon).
    MAX_NORM,    ///< x / max(sqrt(S), epsilon): PyTorch.
    ADD_NORM     ///< x / (sqrt(S) + epsilon): SSD's L2Norm.
};

/// What `L2NormalizeLayer` divides by. With an epsilon of 0, a norm of 0 gives zeros, as in ONNX.
enum class VectorNorm
{
    L2,
    L1, ///< The sum of the magnitudes.
    MAX ///< The largest magnitude.
};

/// The switches that all the infos below have.
struct NormalizationOptions
{
    bool unit_offset = false;     ///< Scale by 1 + gamma, formed in F32, as Gemma and diffusion transformers do.
    bool gate_first = false;      ///< The gate comes before the normalization, as in Mamba-2.
    bool epsilon_outside = false; ///< Divide by sqrt(variance) + epsilon. L2 normalization has its `rule` instead.
    bool fast_math = false;       ///< Allows F16 arithmetic for an F16 output, within 2e-3 in place of 1e-5.
};

/// Options of batch normalization.
struct BatchNormalizationLayerInfo : NormalizationOptions
{
    BatchNormalizationLayerInfo(float epsilon = 1e-5f, ActivationLayerInfo act_info = {})
        : epsilon(epsilon), act_info(act_info)
    {
    }

    float epsilon;
    ActivationLayerInfo act_info;
    RunningStatistics running = RunningStatistics::ONNX;
    float momentum = 0.9f; ///< Read as `running` says.
};

/// Options of instance normalization.
struct InstanceNormalizationLayerInfo : NormalizationOptions
{
    InstanceNormalizationLayerInfo(float epsilon = 1e-5f, ActivationLayerInfo act_info = {})
        : epsilon(epsilon), act_info(act_info)
    {
    }

    float epsilon;
    ActivationLayerInfo act_info;
};

/// Options of group normalization.
struct GroupNormalizationLayerInfo : NormalizationOptions
{
    GroupNormalizationLayerInfo(unsigned int num_groups, float epsilon = 1e-5f, ActivationLayerInfo act_info = {})
        : num_groups(num_groups), epsilon(epsilon), act_info(act_info)
    {
    }

    unsigned int num_groups; ///< Divides the channels. A group is consecutive channels.
    float epsilon;
    ActivationLayerInfo act_info;
    float scale = 1.f; ///< Multiplies the result after gamma and beta, as oneDNN's source scale does.
};

/// Options of layer normalization. Axes count from the fastest, so the defaults normalize each row, and
/// `first_axis = 2` normalizes an NCHW tensor over its channels.
struct LayerNormalizationLayerInfo : NormalizationOptions
{
    LayerNormalizationLayerInfo(float epsilon = 1e-5f, unsigned int num_axes = 1, unsigned int first_axis = 0,
                                ActivationLayerInfo act_info = {})
        : epsilon(epsilon), num_axes(num_axes), first_axis(first_axis), act_info(act_info)
    {
    }

    float epsilon;
    unsigned int num_axes; ///< How many consecutive axes are normalized together.
    unsigned int first_axis;
    ActivationLayerInfo act_info;
    float scale = 1.f; ///< Multiplies the result after gamma and beta, as oneDNN's source scale does.
    /// Gamma and beta broadcast against the input, with axes of size 1, instead of having the normalized axes' shape.
    bool broadcasts_parameters = false;
};

/// Options of RMS normalization, which are those of layer normalization.
struct RMSNormalizationLayerInfo : LayerNormalizationLayerInfo
{
    using LayerNormalizationLayerInfo::LayerNormalizationLayerInfo;
};

/// Options of L2 normalization.
struct L2NormalizeLayerInfo : NormalizationOptions
{
    L2NormalizeLayerInfo(int axis = 0, float epsilon = 1e-12f, L2EpsilonRule rule = L2EpsilonRule::MAX_SQUARES,
                         ActivationLayerInfo act_info = {})
        : axis(axis), epsilon(epsilon), rule(rule), act_info(act_info)
    {
    }

    int axis; ///< 0 to 5, counted from the fastest. It is not wrapped: shapes do not keep their rank.
    float epsilon;
    L2EpsilonRule rule; ///< For the other norms, a rule on the squares counts as the same on the norm.
    ActivationLayerInfo act_info;
    VectorNorm norm = VectorNorm::L2;
};

/// Options of global response normalization.
struct GlobalResponseNormalizationLayerInfo : NormalizationOptions
{
    GlobalResponseNormalizationLayerInfo(float epsilon = 1e-6f, ActivationLayerInfo input_act_info = {})
        : epsilon(epsilon), input_act_info(input_act_info)
    {
    }

    float epsilon;
    ActivationLayerInfo input_act_info; ///< Comes first, as GELU does in ConvNeXt V2.
    ActivationLayerInfo act_info;
};

/// The optional tensors of a normalization. `T` is `ITensor` or `ICLTensor` for a function, `ITensorInfo` for an
/// operator, and `const ITensorInfo` for `validate`.
///
/// With them a layer computes
/// `act((normalize(input + input_bias + residual_before) * gamma + beta) * SiLU(gate) + residual_after)`.
///
/// Statistics hold one value per group, ordered as the groups are in the tensor: (C) for batch, (C, N)
/// for instance, (G, N) for group, and the remaining axes for layer and RMS normalization. RMS normalization has no
/// mean, and its variance is the mean square. L2 normalization has no statistics.
template <typename T>
struct NormalizationExtras
{
    const T *residual_before = nullptr; ///< Has the input's shape. The sum is rounded to their type, if they share one.
    T *sum = nullptr;                   ///< Receives the sum. It may be the input or that residual.
    const T *residual_after = nullptr;  ///< Has the input's shape.
    const T *mean = nullptr;            ///< Used instead of the input's own, together with `variance`.
    const T *variance = nullptr;        ///< Used instead of the input's own.
    T *saved_mean = nullptr;            ///< Receives the input's own, in F32.
    T *saved_variance = nullptr;        ///< Receives the input's own, in F32, divided by n and without epsilon.
    T *running_mean = nullptr;          ///< Batch normalization only: updated in place.
    T *running_variance = nullptr;      ///< Batch normalization only: updated in place.
    const T *input_bias = nullptr;      ///< Broadcasts against the input, with axes of size 1.
    const T *gate = nullptr;            ///< Has the input's shape.
    const T *input_scales = nullptr;    ///< Of an integer input, in place of its own scale. F32, and shaped like gamma.
    const T *output_scales = nullptr;   ///< The same for the output.
    /// Makes an 8-bit output dynamic. It has the output's shape, but its dimension 0 says how many equal blocks a row
    /// has, and it receives each block's largest magnitude over 127, in F32.
    T *scales_out = nullptr;
};

/// The gradients of a loss, each named after the forward call's tensor whose shape it has. `T` is as in
/// `NormalizationExtras`. The first two are read, and may have any strides. The others are overwritten, and each may be
/// null, though not all. Each may have any float type.
template <typename T>
struct NormalizationGradients
{
    const T *output = nullptr;
    const T *sum = nullptr; ///< Optional: what arrives through the forward call's `sum`.
    T *input = nullptr;     ///< May be `output`.
    T *gamma = nullptr;     ///< Allowed without a gamma, which is then 1.
    T *beta = nullptr;      ///< Allowed without a beta.
    T *residual_before = nullptr;
    T *residual_after = nullptr;
    T *input_bias = nullptr;
    T *gate = nullptr;
};
} // namespace arm_compute
