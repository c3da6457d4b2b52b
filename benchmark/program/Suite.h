#pragma once

/// @file
/// A suite is one table: a measurement, made on each of some workloads.

#include "benchmark/common/Problem.h"

namespace bench
{
struct Settings
{
    bool is_quick = false;
    unsigned threads = 1; ///< For the suites that do not vary it themselves.

    /// The seconds that each timed call is given.
    double budget() const { return is_quick ? 0.01 : 0.15; }
};

/// A figure for each of the suite's columns. The first is a time in microseconds.
using Row = std::vector<double>;

struct Suite
{
    std::string name;
    std::string title;
    std::vector<std::string> columns;
    std::string workloads; ///< One on each line.
    Row (*measure)(const Workload &, const Settings &);
    bool ends_with_mean = false; ///< The geometric mean of the last column.
};

constexpr double microseconds = 1e6;

// Throughput.cpp
Suite model_suite();
Suite forms_suite();
Suite neighbours_suite();
Suite flatness_suite();
// Overhead.cpp
Suite small_call_suite();
Suite scratch_suite();
// Threads.cpp
Suite scaling_suite();
Suite idle_suite();
Suite slow_core_suite();
} // namespace bench
