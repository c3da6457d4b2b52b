#pragma once

/// @file
/// The activations in float64.

#include "arm_compute/function_info/ActivationLayerInfo.h"
#include "tests/support/Contract.h"

namespace arm_compute::test
{
double activate(const ActivationLayerInfo &activation, double x);

/// What the contract says of the result. `unit` is that of the argument's bound.
Expected activate(const ActivationLayerInfo &activation, const Expected &argument, double unit = 1);
} // namespace arm_compute::test
