#pragma once

/// @file
/// A pass: the loops and constants that either back end executes.

#include "src/core/plan/Activation.h"
#include "src/core/plan/Encoding.h"
#include "src/core/plan/Operands.h"
#include "src/core/plan/StrictMath.h"

namespace normkit
{
/// The most axes that a pass has, lanes, packs, rows and items together.
constexpr size_t max_loops = 8;

/// A position, or a step, in every operand at once.
struct Offsets
{
    std::array<size_t, num_streams> bytes; ///< From each stream's first element. A step of 0 broadcasts.
    size_t parameter;                      ///< Index into gamma and beta.
    size_t statistic;                      ///< Index into the means and variances.

    void advance(const Offsets &step, size_t times)
    {
#pragma GCC unroll 8
        for (size_t stream = 0; stream < num_streams; ++stream)
        {
            bytes[stream] += step.bytes[stream] * times;
        }
        parameter += step.parameter * times;
        statistic += step.statistic * times;
    }
};

/// One loop: a tensor dimension, or several that follow each other in every operand.
struct Axis
{
    size_t size;
    Offsets step;
    size_t dimension; ///< The fastest tensor dimension that it covers.

    /// Whether `outer` starts where this axis ends, so that the two can be walked as one.
    bool is_continued_by(const Axis &outer) const;
    /// Whether, in every stream, a step of `outer` is `count` steps of this axis. Parameters and statistics may differ.
    bool reaches(const Axis &outer, size_t count) const;
};

/// Nested loops, fastest first. `axes[0]` is always valid: at rank 0 it has size 1.
struct Nest
{
    size_t rank;
    size_t count; ///< The product of the sizes.
    std::array<Axis, max_loops> axes;

    /// Moves `position` to the nest's `index`-th iteration.
    void advance(Offsets &position, size_t index) const
    {
        size_t axis = 0;
        for (; axis + 1 < rank; ++axis)
        {
            position.advance(axes[axis].step, index % axes[axis].size);
            index /= axes[axis].size;
        }
        position.advance(axes[axis].step, index);
    }
};

enum class Operation
{
    /// sum = (input + input_bias) + residual_before, in F32, rounded once to the storage of `encodings[Sum]`
    /// x = sum, or sum * SiLU(gate) if `is_gate_first`, which is not rounded
    /// y = (x - mean) * r * gamma + beta, where r follows from the variance; times SiLU(gate) unless it came first
    /// output = act(y + residual_after)
    ///
    /// The bias may be broadcast along any axis, the lanes included. A pass without an output only measures: it has an
    /// input and a saved variance alone.
    ///
    /// Scales take the place of an integer's own, which is then 1. `InputScales` are indexed like the statistics, and
    /// `Deviation` is then in real units. `OutputScales` are positive, and indexed like gamma and beta. They come only
    /// where dividing those two does their work: with no activation but ReLU, and no later gate or residual.
    Normalize,
    /// y = x / (kappa + coefficient * S)^beta, where S sums the squares in a window.
    LocalResponse,
    /// y = act(x * factor * gamma.offset). Either factor may be broadcast along any axis, the lanes included.
    Multiply,
    /// y = (x - mean) / variance for each of the three channels of U8 pixels: see `Pixels`.
    Pixels,
    /// The gradients of `Normalize` for x = input and the `Incoming` gradient dy, all floats:
    ///
    ///     xh = (x - mean) * r;  dz = dy * act'(xh * gamma + beta);  h = dz * gamma
    ///     output = r * (h - mean(h) - t * mean(h * xh) / gain) + residual_after
    ///     gamma_gradient = gamma.scale * sum(dz * xh);  beta_gradient = beta.scale * sum(dz)
    ///
    /// The means are over the group. They are 0 unless the statistics are measured, and the first also unless the pass
    /// is centred. With s = sqrt(variance + inside), or the other norm, t is n times its derivative: (x - mean) / s, or
    /// sign(x) for L1, or for the max norm n * sign(x) / ties where |x| = s. It is 0 if s is 0 or below the floor. The
    /// sums are over the elements with that parameter index, and do not depend on the threads.
    ///
    /// Each of the three results is optional, and the output may be exactly any stream that is read. Dy and the
    /// residual may have any step along any loop, the lanes included. A pass with `BetaGradient` alone writes zeros.
    ///
    /// The `Bypass` is added before act', and dz is written to its gradient.
    NormalizeBackward,
    /// The input's gradient of `LocalResponse`, from the `Incoming` one, which the output may be exactly. The three
    /// streams have one type.
    LocalResponseBackward
};

/// What a measured pass that is not centred takes in place of the root mean square.
enum class Norm
{
    L2,
    L1, ///< The mean of the magnitudes.
    Max ///< The largest magnitude.
};

/// Lanes and rows count pixels. Along the lanes, the input's step is 3 or 4 bytes, of which the first three are the
/// channels; a fourth may not exist after a row's last pixel. The output's is one element, or three if they are the
/// pixel's channels. The mean and the variance have an element for each of the output's channels.
struct Pixels
{
    size_t channel_step = 0;  ///< In the output, in bytes.
    bool is_reversed = false; ///< The output's first channel comes from the input's third.
};

enum class Traversal
{
    /// A group is one item: all its rows and lanes. Gamma and beta may vary along any of the loops.
    Along,
    /// A group is `lanes_per_group` neighbouring lanes of one item, in all its rows; its statistic's index is the
    /// item's plus lane / `lanes_per_group`. Gamma and beta vary by lane or by row, never both, and by any items.
    Across
};

enum class Statistics
{
    None, ///< mean = 0 and r = 1: the activation alone.
    Measured,
    Given
};

/// Every epsilon rule as one formula: r = gain / (max(sqrt(variance + inside), floor) + outside).
///
/// Measured statistics, and so these constants, are in the input's stored units. For an integer input that means
/// code - offset, which is exact: the scale cancels, apart from its effect on epsilon. Given statistics are real
/// values.
struct Deviation
{
    float inside = 0.f;
    float floor = 0.f;
    float outside = 0.f;
    float gain = 1.f;
    /// What the variance operand holds. For the last two the constants above do not count.
    enum class Given : uint8_t
    {
        Variance,
        Divisor,   ///< r = 1 / operand
        Multiplier ///< r = operand, which may be 0 or negative
    } given = Given::Variance;
};

/// The value to use for gamma or beta is (tensor[index] + offset) * scale, formed in that order, since the sum may
/// cancel. Without a tensor it is offset * scale, and in a forward pass that scale is 1.
struct Parameter
{
    float scale = 1.f;
    float offset = 0.f;
};

/// running = running * keep + measured * weight, in real values.
struct RunningUpdate
{
    float keep = 1.f;
    float mean_weight = 0.f;
    float variance_weight = 0.f;
};

/// The window of a local response normalization. It spans the pass's rows (two axes at most), and its lanes if
/// `spans_lanes`. It is clipped at the edges.
struct ResponseWindow
{
    bool spans_lanes = false;
    size_t before = 0; ///< How far it reaches towards lower indices. It may exceed an axis.
    size_t after = 0;
    float coefficient = 0.f;
    float kappa = 0.f;
    float beta = 0.f;
    bool is_planar = false; ///< Whether it spans two axes, when the tensor has them.
    /// With given squares: how many of them, past the start and the end of each of the two fastest tensor dimensions,
    /// are read as part of the window.
    std::array<std::array<size_t, 2>, 2> border{};
};

/// One sweep over the output. Elements are addressed as items x rows x lanes. Lanes are contiguous in every stream,
/// and there may be just one. Parameters and statistics are dense; along the lanes their steps are 0 or 1.
struct Pass
{
    Operation operation;
    Traversal traversal;
    Axis lanes;
    /// In a packed layout such as [N, C/4, H, W, 4], an Across pass's lanes go on from pack to pack: lane i of pack p
    /// counts as lane p * `lanes.size` + i, for parameters and for groups, which may straddle packs. So its
    /// `step.statistic` is 0, and its `step.parameter` is `lanes.size` if gamma and beta vary by lane. Its size is 1
    /// in any other pass.
    Axis packs;
    Nest rows;
    Nest items;

    OperandSet operands; ///< One bit for each operand in use.
    /// Of the operands in use, and of the sum whenever there is a bias or an earlier residual.
    std::array<Encoding, num_pass_operands> encodings;

    Statistics statistics;
    bool is_centred; ///< If not, the mean is 0 and the variance is the mean square.
    bool is_gate_first = false;
    /// Across: gamma and beta have one value for each group among the lanes, whose `step.parameter` is 0.
    bool has_group_parameters = false;
    bool saves_divisor = false; ///< The saved variance receives 1 / r instead, which is 0 for zeros without an epsilon.
    Norm norm = Norm::L2;
    size_t lanes_per_group;      ///< All the lanes when the traversal is Along.
    size_t group_size;           ///< Elements in a group.
    size_t num_parameters;       ///< Elements in gamma and in beta, or 1 without either.
    size_t num_input_scales = 1; ///< If the groups are more, the scales repeat.
    /// Only for a back end that `quantizes_in_pass`. If the pass has `Scales`, its groups are the rows of a dense
    /// output, of at most `max_quantized_row` elements, and each block of this many has a scale. It is a multiple
    /// of 16.
    size_t block_size = 0;
    Deviation deviation;
    Parameter gamma;
    Parameter beta;
    RunningUpdate running;
    ResponseWindow window;
    Pixels pixels;
    Activation activation;
    bool allows_fast_math; ///< For F16 output, applying may use F16 arithmetic, within 2e-3 in place of 1e-5.

    bool has(Operand operand) const { return (operands & (1U << operand)) != 0; }
    /// 0 for an empty tensor, and then nothing is to be done.
    size_t num_elements() const { return lanes.size * packs.size * rows.count * items.count; }
};

/// Groups of more neighbouring channels than this are traversed Along.
constexpr size_t max_lanes_per_group = 256;

/// The largest code of a dynamic output.
constexpr float dynamic_limit = 127.f;
/// Longer rows may have to be split among work-groups, which cannot wait for each other's largest magnitudes.
constexpr size_t max_quantized_row = 16384;
} // namespace normkit
