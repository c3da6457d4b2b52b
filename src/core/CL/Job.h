#pragma once

/// @file
/// The kernels' arguments, and how a pass's loops become them.

#include "src/core/plan/Counting.h"
#include "src/core/plan/Pass.h"

#include <algorithm>
#include <cstdint>

namespace normkit::opencl
{
using uint = uint32_t;
using ulong = uint64_t;
#include "src/core/CL/kernels/job.cl"

/// Kernels count with 32 bits. Their offsets in bytes have 64.
constexpr size_t max_elements = size_t{1} << 31;

/// The operands that kernels know.
constexpr uint32_t kernel_operands = (1U << NUM_TENSORS) - 1;

/// How one kernel of a program holds its elements.
struct Tiling
{
    bool is_across;
    uint width;                ///< Lanes in a vector.
    uint depth;                ///< Vectors in a work-item.
    bool has_one_tile = false; ///< For each work-item. Without loops over tiles, a kernel needs far fewer registers.
};

/// A program's kernels are indexed by `variant_of`.
/// A program that measures has one more, for groups that fit in registers as whole vectors.
constexpr size_t brief_variant = 4;
constexpr size_t num_variants = 5;
using Tilings = std::array<Tiling, num_variants>;

constexpr size_t variant_of(bool is_across, bool has_vectors)
{
    return (is_across ? 2 : 0) + (has_vectors ? 0 : 1);
}

/// What launches must keep to.
struct Machine
{
    Tilings tilings;
    uint max_work_group;
    uint work_group_step; ///< Work-groups shrink to what their teams need in steps of this.
    uint compute_units;
};

/// Where the tensors start.
struct Addresses
{
    std::array<size_t, NUM_TENSORS> offsets; ///< In their buffers.
    bool are_buffers_aligned;                ///< Not so if one wraps a client's unaligned host memory.
};

/// One launch of a kernel. `Details` is `Normalization` or `Response`.
template <typename Details>
struct Launch
{
    size_t variant;
    size_t work_group;
    size_t num_work_groups;
    Job job;
    Details details;
};

/// The launches of one run, in order.
template <typename Details>
struct Launches
{
    size_t count;
    std::array<Launch<Details>, 3> all;
};

Divisor divisor(size_t value);

uint64_t features_of(const Pass &pass);

/// The least and the greatest base of a local response whose power stays within 2^100, and for which squares that
/// underflow are too small to count.
std::pair<float, float> ordinary_bases(const ResponseWindow &window);

/// How the lanes lie among aligned vectors.
enum class Fit
{
    Whole,
    Ragged, ///< They start or end within a vector, at the same lane in every stream.
    None
};

/// A pass's loops, as a kernel walks them: lanes, then rows, then the outer axes, fastest first.
struct Walk
{
    Axis lanes{1, {}, 0};
    Axis rows{1, {}, 0};
    std::array<Axis, MAX_OUTER_AXES> outer;
    size_t outer_rank = 0;

    /// Appends the nest's axes from `first` on.
    void add_outer(const Nest &nest, size_t first = 0);
    /// The product of the outer axes' sizes.
    size_t outer_count() const;
    /// Whether the axis's steps are short enough for it to be the rows.
    static bool may_be_rows(const Axis &axis);
    Fit fit(const Pass &pass, const Addresses &addresses, uint width) const;

    Job to_job(const Pass &pass, const Addresses &addresses, uint width) const;
};
} // namespace normkit::opencl
