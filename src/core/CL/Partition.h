#pragma once

/// @file
/// How a walk is divided among work-items, work-groups and launches. normalize.cl explains the terms.

#include "src/core/CL/Walk.h"

namespace normkit::opencl
{
/// A scale, a pivot and two sums.
constexpr size_t partial_bytes = 4 * sizeof(float);

struct Partition
{
    size_t work_group = 1; ///< The most that it may use.
    bool holds_group = false;
    size_t depth = 1;
    size_t members = 1;
    size_t teams = 1; ///< In a block.
    size_t near = 1;  ///< Of those, how many take turns among neighbouring work-items.
    size_t blocks = 1;
    size_t groups = 1; ///< In a block, if it measures.

    size_t span = 1;          ///< A team's vectors in a part of the first launch,
    size_t applying_span = 1; ///< and of the last.
    size_t partial_rows = 0;  ///< The parts that measure; or 0 if one launch does all.
    bool merges_apart = false;
    /// Both launches have the same work-groups, which all run at once. In the same order, each then tends to run where
    /// its twin did, near the cache that has its input.
    bool is_one_wave = false;

    size_t partials_per_row() const { return blocks * groups; }
    size_t num_partials() const { return (partial_rows + (merges_apart ? 1 : 0)) * partials_per_row(); }
};

Partition partition_of(const Pass &pass, const Walk &walk, const Target &target);
} // namespace normkit::opencl
