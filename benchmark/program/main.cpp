/// @file
/// normkit_benchmark: the timed suites, for a desktop or a board.

#include "benchmark/common/Main.h"
#include "arm_compute/core/CPP/CPPTypes.h"
#include "benchmark/program/TableReporter.h"

#include <stdexcept>

namespace bench
{
namespace
{
void print_usage()
{
    std::puts("usage: normkit_benchmark [--quick] [--threads=N] [--case=WORKLOAD...] [--benchmark_filter=REGEX]\n\n"
              "  --quick             take fewer samples\n"
              "  --threads=N         for the suites model, forms and flat; by default 1, and 0 for all\n"
              "  --case=WORKLOAD     time only this, such as 'layer 128x768 rows f32 add=sum'\n"
              "  --benchmark_filter  matches SUITE/NAME/WORKLOAD. The suites are model, forms, small, neighbours,\n"
              "                      threads, idle, slow-core, scratch and flat.\n\n"
              "Google Benchmark's other options apply too, such as --benchmark_list_tests and --benchmark_out=FILE.");
}

/// The harness does its own sampling, to alternate a layer with its rivals, so each benchmark is one iteration.
void run_once(benchmark::State &state, const Suite &suite, const Workload &workload, const Settings &settings,
              std::string &errors)
{
    while (state.KeepRunning())
    {
        try
        {
            const Row row = suite.measure(workload, settings);
            state.SetIterationTime(row[0] / microseconds);
            for (size_t i = 0; i < row.size(); ++i)
            {
                state.counters[suite.columns[i]] = row[i];
            }
        }
        catch (const std::bad_alloc &)
        {
            state.SetLabel("too little memory");
        }
        catch (const std::exception &error)
        {
            state.SetLabel("failed");
            errors.append("\n  ").append(error.what());
        }
    }
}

unsigned read_threads(const std::string &text)
{
    if (text.empty() || text.size() > 3 || text.find_first_not_of("0123456789") != std::string::npos)
    {
        throw std::invalid_argument("--threads takes a number from 0 to 999, not '" + text + "'");
    }
    return std::stoi(text) != 0 ? std::stoi(text) : arm_compute::CPUInfo::get().get_cpu_num();
}

void run_suites(const Arguments &arguments)
{
    Settings settings;
    std::string cases;
    for (const std::string &argument : arguments)
    {
        const std::string value = argument.substr(argument.find('=') + 1);
        if (argument == "--quick")
        {
            settings.is_quick = true;
        }
        else if (argument == "--threads=" + value)
        {
            settings.threads = read_threads(value);
        }
        else if (argument == "--case=" + value)
        {
            cases.append("case ").append(value).append("\n");
        }
        else
        {
            throw std::invalid_argument("unknown argument '" + argument + "'; see --help");
        }
    }
    std::vector<Suite> suites = {model_suite(),      forms_suite(),   small_call_suite(),
                                 neighbours_suite(), scaling_suite(), idle_suite(),
                                 slow_core_suite(),  scratch_suite(), flatness_suite()};
    if (!cases.empty())
    {
        suites.resize(1);
        suites[0].workloads = cases;
    }

    std::string errors;
    for (const Suite &suite : suites)
    {
        for (const Workload &workload : parse_workloads(suite.workloads))
        {
            const std::string name = suite.name + "/" + workload.name + "/" + workload.description;
            const auto run = [&, workload](benchmark::State &state)
            { run_once(state, suite, workload, settings, errors); };
            benchmark::RegisterBenchmark(name.c_str(), run)
                ->Iterations(1)
                ->UseManualTime()
                ->Unit(benchmark::kMicrosecond);
        }
    }
    TableReporter reporter(suites, settings);
    if (benchmark::RunSpecifiedBenchmarks(&reporter) == 0)
    {
        throw std::invalid_argument("no case matches the filter");
    }
    if (!errors.empty())
    {
        throw std::runtime_error("some cases failed:" + errors);
    }
}
} // namespace
} // namespace bench

int main(int argc, char **argv)
{
    benchmark::Initialize(&argc, argv, bench::print_usage);
    return bench::run_main(argc, argv, 0, "", bench::run_suites);
}
