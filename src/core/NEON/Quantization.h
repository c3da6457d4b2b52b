#pragma once

#include "src/core/NEON/Workers.h"
#include "src/core/plan/Build.h"

namespace normkit::cpu
{
/// Whether a pass is the last of a dynamic output, with blocks that fill a vector. Those are often so short that the
/// general driver would spend more on their statistics than on their elements.
inline bool quantizes_rows(const Pass &pass)
{
    return (is_built(Storage::S8) || is_built(Storage::U8)) && pass.saves_divisor && pass.norm == Norm::Max &&
           pass.traversal == Traversal::Along && pass.lanes.size >= max_width;
}

/// The driver of such a pass.
void quantize_rows(const Invocation &invocation, const Workers &workers);
} // namespace normkit::cpu
