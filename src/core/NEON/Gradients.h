#pragma once

/// @file
/// The driver of `Operation::NormalizeBackward`. One sweep over a tile measures it and sums h and h * x, and a second
/// writes the input's gradient and sums the parameters'. An activation needs the statistics first, and so a third.
/// With statistics that are constants, the last sweep is all.

#include "src/core/NEON/GradientTiling.h"
#include "src/core/NEON/Workers.h"

namespace normkit::cpu
{
Demand gradients_demand(const GradientTiling &tiling);

void compute_gradients(const Invocation &planned, const GradientTiling &tiling, const Workers &workers);
} // namespace normkit::cpu
