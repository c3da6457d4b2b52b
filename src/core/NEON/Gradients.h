#pragma once

/// @file
/// The driver of `Operation::NormalizeBackward`. It sweeps each tile three times: to measure it, to sum h and h * xh
/// with the parameters' gradients, and to write the input's. With statistics that are constants, one sweep does.

#include "src/core/NEON/GradientTiling.h"
#include "src/core/NEON/Workers.h"

namespace normkit::cpu
{
Demand gradients_demand(const GradientTiling &tiling);

void compute_gradients(const Invocation &invocation, const GradientTiling &tiling, const Workers &workers);
} // namespace normkit::cpu
