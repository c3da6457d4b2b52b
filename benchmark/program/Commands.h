#pragma once

/// @file
/// The commands of normkit_benchmark. main.cpp says what each takes and prints.

#include "benchmark/common/Main.h"

namespace bench
{
void time_workloads(const Arguments &arguments);
void trace(const Arguments &arguments);
void save_inputs(const Arguments &arguments);
void verify(const Arguments &arguments);
void check_paths(const Arguments &arguments);
void time_cores(const Arguments &arguments);
} // namespace bench
