#pragma once

#include "src/core/plan/TensorLayout.h"

namespace arm_compute::detail
{
/// Throws for misaligned elements, and for a written tensor that shares bytes with another, unless it exactly replaces
/// an input that it may run in place of. Views that interleave without sharing an element are accepted.
void check_locations(const LayerDescriptor &layer, const Layouts &layouts, const Locations &locations);

/// False if each dimension steps over all the smaller ones, as in any dense, padded, sliced or transposed tensor.
bool may_overlap_itself(const TensorLayout &layout);
} // namespace arm_compute::detail
