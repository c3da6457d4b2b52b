#pragma once

#include "arm_compute/normkit.h"
#include "src/core/plan/Description.h"

namespace normkit::c
{
/// Translates the options. Batch normalization is one of two kinds, by the operands that are given.
void describe_options(const normkit_options &options, OperandSet given, Description &layer);

/// Sets the axes of a description that has its input.
void describe_axes(const normkit_options &options, Description &layer);
} // namespace normkit::c
