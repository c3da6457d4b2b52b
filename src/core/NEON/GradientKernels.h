#pragma once

/// @file
/// The kernels of `Operation::NormalizeBackward`: three sweeps over a block, and what goes between them.
///
/// Unlike the forward kernels, these choose their types and options in each turn of a loop. They have arithmetic enough
/// to hide that, and it keeps them to a few kilobytes.

#include "src/core/NEON/Kernels.h"

namespace normkit::cpu
{
/// Which of a block's arrays go by lane. The others go by row.
enum class GradientForm
{
    GroupsByRow,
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

/// The most rows in a block whose groups go by lane.
constexpr size_t max_rows_by_lane = 32;

/// Rows of any float type.
struct TypedRows
{
    uint8_t *data = nullptr; ///< Null if there is no such stream.
    size_t stride = 0;
    Storage storage = Storage::F32;
};

/// xh = (x * prescale - centre) * scale + shift, where scale = r / prescale. The centre is the mean on a grid of about
/// 2^-16 deviations, so that subtracting it rounds without a bias, and the shift takes the rest of the mean away. So xh
/// has a small relative error even next to the mean, which gamma's gradient needs where it has few terms.
struct GroupCoefficients
{
    float *centres;
    float *scales;
    float *shifts;
    /// output = r * (h + means + bends * xh), or with the sign of x in place of xh
    float *means;
    float *bends;
    float *pivots; ///< What `measure` subtracts; or the magnitude from which x has a sign, in an L1 or a max norm.
};

/// What `measure` adds to the first and the second sums.
enum class GradientTerms : uint8_t
{
    Raw,        ///< x and x^2
    Shifted,    ///< x - pivot and its square
    Squares,    ///< Nothing, and x^2
    Magnitudes, ///< |x|
    Ties        ///< 1 where |x| reaches the pivot
};

/// An activation whose slope is 1 for z in (low, high], and `outside` elsewhere.
struct Ramp
{
    float low;
    float high;
    float outside;
};

/// A block that has fewer than `width` lanes is taken as the end of a vector. So its streams, and all arrays by lane,
/// have `max_width` elements before them that no other thread uses. They are read, and written back unchanged.
struct GradientBlock
{
    size_t lanes;
    size_t rows;
    TypedRows input;
    TypedRows incoming;
    TypedRows addend;
    TypedRows output;
    TypedRows upcoming; ///< To prefetch. It need not exist.

    GroupCoefficients groups;
    size_t group_step; ///< From row to row, 0 or 1, for groups by row.
    float prescale;    ///< A power of two.
    /// For each group, or each lane. `measure` adds its terms to them, and `reduce` adds h and h * xh.
    double *first_sums;
    double *second_sums;
    GradientTerms terms;
    bool takes_signs;

    const float *gamma;
    const float *beta;
    size_t parameter_step; ///< From row to row.
    /// For each parameter, or null. `reduce` adds dz * xh and dz to them. For `ParametersByLane` it adds to the pending
    /// ones instead, which have rows `pending_step` apart.
    double *gamma_sums;
    double *beta_sums;
    float *pending_gamma;
    float *pending_beta;
    size_t pending_step;

    const Ramp *ramp; ///< The activation, if it is one.
    float *slopes;    ///< Or else its slope at each element, without gaps. Null for the identity.
};
using GradientKernel = void (*)(const GradientBlock &);

/// Turns sums into `GroupCoefficients`. All arrays are padded, the sums with zeros.
struct GradientDerivation
{
    size_t count;
    const double *first_sums;  ///< Or given means.
    const double *second_sums; ///< Or given variances.
    double weight;             ///< 1 / the number of terms, or 0 for given statistics.
    bool has_pivots;
    float prescale;
    const Deviation *deviation;
    /// Its bends are still to be multiplied by the sums of h * xh. Its means receive the pivots for another try.
    GroupCoefficients groups;
};

/// Each is true if it holds for any group.
struct alignas(4) GradientFindings
{
    bool cancels; ///< It must be measured again around its mean.
    bool is_tiny; ///< Its scale overflows.
    bool is_huge; ///< A difference from its mean might.
};

struct GradientKernels
{
    GradientKernel measure[2];      ///< By whether groups go by lane, as is the next.
    GradientKernel find_largest[2]; ///< Raises the pivots to the largest magnitude.
    GradientFindings (*derive)(const GradientDerivation &);
    GradientKernel preactivate[num_gradient_forms]; ///< Writes z where the slopes go.
    /// Replaces each z with the activation's slope there. The array is padded to 4 * `max_width`.
    void (*take_slopes)(const Activation &, float *values, size_t count);
    /// Adds to whichever sums there are. If the block has an output, it writes r * h + addend.
    GradientKernel reduce[num_gradient_forms];
    GradientKernel apply[num_gradient_forms]; ///< For measured groups.

    /// Adds floats to doubles, and clears them.
    void (*flush)(float *pending, double *sums, size_t count);
    /// Adds padded arrays that are `stride` apart, in order.
    void (*total)(const double *sums, size_t arrays, size_t stride, size_t count, float scale, float *totals);
};
} // namespace normkit::cpu
