#pragma once

/// @file
/// Runs passes that are not empty. No driver allocates, and each thread uses less than 128 KB of stack.

#include "src/core/NEON/Slicing.h"
#include "src/core/NEON/Tiling.h"
#include "src/core/NEON/Workers.h"

namespace normkit::cpu
{
/// Runs `Operation::Normalize` or `Operation::Multiply`. Unless it measures statistics, it calls `workers.run` once.
void normalize(const Work &work, const Tiling &tiling, const Workers &workers);

/// Runs `Operation::LocalResponse`, with one call of `workers.run`. Each thread's scratch has the slicing's `floats`.
void normalize_local_response(const Work &work, const Slicing &slicing, const Workers &workers);
} // namespace normkit::cpu
