#pragma once

#include "src/core/plan/Roles.h"

namespace arm_compute::detail
{
/// Turns dimensions into the fewest loops. It sets the plan's traversal, lanes, rows, items and group sizes, and
/// reads its operation, operands, encodings and statistics.
///
/// The choice of loops within a sample never depends on the size of the batch, so neither do a sample's bits.
void plan_geometry(const Layouts &layouts, const Roles &roles, Pass &plan);
} // namespace arm_compute::detail
