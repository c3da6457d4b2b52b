#pragma once

/// @file
/// The sections of a board's report. Each takes the arguments WORKLOADS_FILE SECONDS, and visits the workloads for as
/// long as that allows, and at least one. The file running.txt names the one in hand, in case the process dies. Each
/// ends by printing how many passed and the first faults, and then throws if there were any.

#include "benchmark/common/Check.h"
#include "benchmark/common/Main.h"

namespace bench
{
/// Replaces the first line of running.txt.
void note_running(const std::string &text);

/// `check` throws if a result is wrong.
void report_accuracy(const Arguments &arguments, const std::string &title,
                     const std::function<void(const Problem &, const Checker &)> &check);

/// Prints a table. For each of the `contenders`, `measure` checks it and returns its seconds and then its copy's.
void report_times(const Arguments &arguments, const std::vector<std::string> &contenders,
                  const std::function<std::vector<double>(const Problem &, const Checker &)> &measure);
} // namespace bench
