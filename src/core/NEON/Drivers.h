#pragma once

/// @file
/// Runs passes that are not empty. No driver allocates, and each thread uses less than 128 KB of stack.

#include "src/core/NEON/Slicing.h"
#include "src/core/NEON/Tiling.h"
#include "src/core/NEON/Workers.h"

namespace normkit::cpu
{
/// Runs `Operation::Normalize` or `Operation::Multiply`. Unless it measures statistics, it calls `workers.run` once.
void normalize(const Work &work, const Tiling &tiling, const IWorkers &workers);

/// Runs `Operation::LocalResponse`, with one call of `workers.run`. If the pass has squares, `border` says how much
/// of their padding holds zeros, which are read as part of the window.
/// Unless the slicing fits the stack, `scratch` has its `floats` for each worker, or for each line if those are fewer.
void normalize_local_response(const Work &work, const Slicing &slicing, const IWorkers &workers, float *scratch,
                              const BorderSize &border);
} // namespace normkit::cpu
