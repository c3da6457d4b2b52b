#pragma once

/// @file
/// What the programs for the CPU and the GPU share. Both are run as `PROGRAM COMMAND WORKLOADS_FILE ARGUMENT...`.

#include "benchmark/common/Check.h"

namespace bench
{
using Workloads = std::vector<Workload>;
using Arguments = std::vector<std::string>;

struct Command
{
    const char *name;
    size_t least_arguments;
    void (*run)(const Workloads &workloads, const Arguments &arguments);
    const char *help;
};

/// Runs one of the commands, or one of those that serve peers in other processes. An exception becomes a message and
/// status 1, and bad usage status 2. After `NORMKIT_BENCHMARK_LIMIT` seconds it ends with the status of `timeout`,
/// which a board may not have.
int run_main(int argc, char **argv, std::vector<Command> commands);

/// Replaces the first line of running.txt, which tells a board's script what a process died of.
void note_running(const std::string &text);

/// The sections of a board's report. Each visits as many workloads as `seconds` allow, and at least one. It ends by
/// printing how many passed and the first faults, and then throws if there were any. For each of the `contenders`,
/// `measure` checks it, and returns its seconds and then its copy's.
/// @{
void report_accuracy(const Workloads &workloads, double seconds, const std::string &title,
                     const std::function<void(const CheckedProblem &)> &check);
void report_times(const Workloads &workloads, double seconds, const std::vector<std::string> &contenders,
                  const std::function<std::vector<double>(const CheckedProblem &)> &measure);
/// @}
} // namespace bench
