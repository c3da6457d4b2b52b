#pragma once

/// @file
/// The kernels of `Operation::NormalizeBackward`.

#include "src/core/NEON/Kernels.h"

namespace normkit::cpu
{
/// Which of a block's arrays go by lane. The others go by row.
enum class GradientForm
{
    BothByRow,
    ParametersByLane,
    GroupsByLane,
    BothByLane
};
constexpr size_t num_gradient_forms = at(GradientForm::BothByLane) + 1;

constexpr bool has_groups_by_lane(GradientForm form)
{
    return form >= GradientForm::GroupsByLane;
}
constexpr bool has_parameters_by_lane(GradientForm form)
{
    return form == GradientForm::ParametersByLane || form == GradientForm::BothByLane;
}
/// Whether gamma and beta stay the same along a kernel's inner loop, as the groups do.
constexpr bool holds_parameters(GradientForm form)
{
    return has_groups_by_lane(form) == has_parameters_by_lane(form);
}

/// The longest chain of F32 additions. Its error is then a quarter of the bound, even if all round one way.
constexpr size_t max_chained_terms = 128;
/// The most rows in a block whose groups go by lane.
constexpr size_t max_rows_by_lane = 32;

/// An element for each group, or by lane for each of its lanes.
///
/// xh = (x - centre) * scale + shift. The centre is the rounded mean, and the shift takes the rest of it away. So xh
/// has a small relative error even next to the mean, which gamma's gradient needs where it has few terms. A large
/// group's centre lies on a grid of about 2^-16 deviations, so that subtracting it rounds without a bias.
struct GroupArrays
{
    float *pivots; ///< d = x - pivot is what gets summed.
    float *centres;
    float *scales;
    float *shifts;
    /// output = scale * (h + means + bends * xh)
    float *means;
    float *bends;
};

/// The same for a hard tile. xh = (x - mean) * scale
struct HardGroupArrays
{
    double *means;
    double *scales;
    double *bends; ///< Still to be multiplied by the sums of h * xh.
};

/// Indexed likewise. Kernels add to them, and raise the peaks. The first three come from measuring, and the others from
/// reducing. In F32 the outer two are kept only by a block that `watches_outliers`.
struct GroupSums
{
    static constexpr size_t count = 6;

    double *peaks;   ///< The largest sum of a chain of d^2, which no d^2 exceeds. In a hard tile, the largest |term|.
    double *first;   ///< Of d, or of x if the block `is_exact`.
    double *squares; ///< Of d^2.
    double *h;
    double *products;   ///< Of h * d. In a hard tile, of h * xh.
    double *magnitudes; ///< Of the magnitude of each chain of h, which does not exceed the sum of |h|.
};

/// What `measure_in_double` adds to the first sums. The squares and the peaks are those of the same terms.
enum class ExactTerms : uint8_t
{
    Differences, ///< d
    Magnitudes,  ///< |x|
    Ties         ///< 1 where |x| reaches the pivot
};

/// An activation whose slope is 1 for z in (low, high], and `outside` elsewhere.
struct Ramp
{
    float low;
    float high;
    float outside;
};

/// All streams have the kernel's type, and a missing one is null.
///
/// A block that has fewer than `width` lanes is taken as the end of a vector. So its streams, and all arrays by lane,
/// have `max_width` elements before them that no other thread uses. They are read, and written back unchanged.
struct GradientBlock
{
    size_t lanes;
    size_t rows;
    Rows input;
    Rows incoming;
    Rows bypass;
    Rows addend;
    Rows output;
    Rows bypass_gradient;
    size_t ahead; ///< If not 0, the bytes from each element of the main streams to an address to prefetch.

    GroupArrays groups;
    GroupSums sums;
    size_t group_step; ///< From row to row, 0 or 1, for groups by row.
    bool measures;     ///< Whether `reduce` measures as well.
    bool is_exact;     ///< Whether x is summed in double.
    bool is_measured;  ///< Otherwise `apply` reads no means or bends.
    bool watches_outliers;

    const float *gamma;
    const float *beta;
    size_t parameter_step; ///< From row to row.
    /// For each parameter, or null. `apply` adds dz * xh and dz to them. For `ParametersByLane` it adds to the pending
    /// ones instead, which have rows `pending_step` apart.
    double *gamma_sums;
    double *beta_sums;
    float *pending_gamma;
    float *pending_beta;
    size_t pending_step;

    Ramp ramp;
    float *slopes; ///< The activation's at each element, without gaps. Null if the kernel has none to read.
};
using GradientKernel = void (*)(const GradientBlock &);

/// What a hard tile's kernels need besides. The block's type is F32, and an activation always has its slopes.
struct HardBlock
{
    HardGroupArrays groups;
    bool has_parameters_by_lane;
    ExactTerms terms;
    double mean_weight; ///< What the sum of h takes from the output.
    /// For the L1 and max norms: the bend multiplies, in place of xh, the sign of x where |x| reaches the pivot.
    bool bends_by_sign;
};
using HardKernel = void (*)(const GradientBlock &, const HardBlock &);

/// Turns sums into coefficients. All arrays are padded.
struct GradientDerivation
{
    size_t count;
    GroupArrays groups;
    HardGroupArrays hard; ///< Written in place of the others if the sums `are_doubles`.
    GroupSums sums;       ///< `first` and `squares` may hold given means and variances.
    double size;          ///< The terms in each sum.
    double weight;        ///< 1 / that, or 0 for given statistics.
    bool is_centred;
    bool is_exact;
    bool are_doubles; ///< Whether the tile is hard.
    const Deviation *deviation;
};

/// Each is true if it holds for any group.
struct alignas(2) GradientFindings
{
    bool cancels; ///< It must be measured again. Its pivot for that is where the means go.
    bool is_hard; ///< F32 cannot be trusted with its squares, its products or its scale.
};

/// For one type. Each array is by the form, and then by whether the activation is the block's ramp, for which only the
/// forms that hold their parameters have kernels.
struct TypedGradientKernels
{
    GradientKernel measure[2]; ///< By whether groups go by lane.
    /// Writes z = xh * gamma + beta + bypass where the slopes go.
    GradientKernel preactivate[num_gradient_forms];
    GradientKernel reduce[num_gradient_forms][2];
    GradientKernel apply[num_gradient_forms][2]; ///< The output, dz, and the parameters' sums.
};

struct GradientKernels
{
    TypedGradientKernels of[num_float_storages];

    /// Leaves the bends to be multiplied by the sums of h * xh.
    GradientFindings (*derive)(const GradientDerivation &);
    /// Finishes the means and the bends, from what `reduce` summed.
    void (*conclude)(const GradientDerivation &);
    /// Replaces each z with the activation's slope there. The array is padded to 4 * `max_width`.
    void (*take_slopes)(const Activation &, const Ramp *, float *values, size_t count);

    // The same sweeps for hard tiles and the other norms, by whether groups go by lane.
    HardKernel measure_in_double[2];
    HardKernel preactivate_in_double[2];
    HardKernel reduce_in_double[2];
    HardKernel apply_in_double[2];

    /// Adds floats to doubles, and clears them.
    void (*flush)(float *pending, double *sums, size_t count);
    /// Adds padded arrays that are `stride` apart, in order.
    void (*total)(const double *sums, size_t arrays, size_t stride, size_t count, float scale, float *totals);
};
} // namespace normkit::cpu
