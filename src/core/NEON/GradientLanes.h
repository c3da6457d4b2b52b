#pragma once

/// @file
/// Other loops for a backward pass whose lanes, or whose rows, are too few to pay for what each costs.

#include "src/core/plan/Pass.h"

namespace normkit::cpu
{
/// In the new loops, each run of `run` parameters comes `copies` times over.
struct Repetition
{
    size_t first_copy_of(size_t index) const { return index / run * run * copies + index % run; }

    size_t run = 1;
    size_t copies = 1;
    size_t group_copies = 1; ///< How often the lanes go through the same groups.
};

/// Leaves most passes as they are. The new lanes may have gaps.
Repetition widen_lanes(Pass &pass);
} // namespace normkit::cpu
