#pragma once

/// @file
/// The GPU's sections of a board's report. The arguments are those of common/Budget.h.

#include "benchmark/common/Main.h"

namespace bench
{
void check_device(const Arguments &arguments);

/// Before and after tuning. The tuner's choices so far are always in tuner.txt.
void time_device(const Arguments &arguments);
} // namespace bench
