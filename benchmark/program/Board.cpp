/// @file
/// The CPU's sections of a board's report.

#include "benchmark/common/Budget.h"
#include "benchmark/common/Calls.h"
#include "benchmark/common/Timing.h"
#include "benchmark/program/Commands.h"
#include "src/core/NEON/CpuPaths.h"

#include <cerrno>
#include <fstream>
#include <sched.h>
#include <system_error>

namespace bench
{
namespace
{
/// Each call's time for one workload. With three kinds of core, the models then take about 20 s on a fast board.
constexpr double budget = 0.03;

/// What Linux says of a core, or 0 where it does not.
unsigned long long property(int cpu, const char *name, int base = 10)
{
    std::string text = "0";
    std::ifstream("/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/" + name) >> text;
    return std::strtoull(text.c_str(), nullptr, base);
}

void run_on(const cpu_set_t &cpus)
{
    if (sched_setaffinity(0, sizeof(cpus), &cpus) != 0)
    {
        throw std::system_error(errno, std::generic_category(), "cannot move to those cores");
    }
}

/// Prints the kinds of core among `allowed`, and returns each one's cores, biggest first.
std::vector<cpu_set_t> find_clusters(const cpu_set_t &allowed)
{
    std::map<std::array<unsigned long long, 3>, cpu_set_t, std::greater<>> kinds;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    {
        if (CPU_ISSET(cpu, &allowed))
        {
            cpu_set_t &kind = kinds[{property(cpu, "cpu_capacity"), property(cpu, "cpufreq/cpuinfo_max_freq"),
                                     property(cpu, "regs/identification/midr_el1", 16)}];
            CPU_SET(cpu, &kind);
        }
    }
    std::vector<cpu_set_t> clusters;
    for (const auto &[kind, cpus] : kinds)
    {
        clusters.push_back(cpus);
        std::printf("- Cluster %zu: %d cores, capacity %llu, %llu MHz, MIDR %#llx\n", clusters.size(), CPU_COUNT(&cpus),
                    kind[0], kind[1] / 1000, kind[2]);
    }
    return clusters;
}
} // namespace

void check_paths(const Arguments &arguments)
{
    std::string names;
    for (const normkit::cpu::CpuPath &path : normkit::cpu::available_paths())
    {
        names.append(names.empty() ? "" : ", ").append(path.name);
    }
    // The reference takes far longer than the layers, so the paths share it.
    const auto check = [](const Problem &problem, const Checker &checker)
    {
        for (const normkit::cpu::CpuPath &path : normkit::cpu::available_paths())
        {
            note_running(problem.workload.description + ", path " + path.name);
            normkit::cpu::select_path(path.name);
            try
            {
                checker.checked(chosen_call(problem));
            }
            catch (const std::runtime_error &fault)
            {
                throw std::runtime_error(std::string(fault.what()) + ", on path " + path.name);
            }
        }
    };
    report_accuracy(arguments, names, check);
}

void time_cores(const Arguments &arguments)
{
    cpu_set_t allowed{};
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
    {
        throw std::system_error(errno, std::generic_category(), "cannot list the cores");
    }
    const unsigned threads = CPU_COUNT(&allowed);
    const std::vector<cpu_set_t> clusters = find_clusters(allowed);
    std::vector<std::string> contenders;
    for (size_t i = 1; i <= clusters.size(); ++i)
    {
        contenders.push_back("A core of cluster " + std::to_string(i));
    }
    contenders.push_back("All " + std::to_string(threads) + " cores");
    const auto move = [&](size_t call)
    {
        // Workers inherit the cores of the thread that starts them, so there are some only while it has all.
        const bool is_alone = call / 2 < clusters.size();
        run_on(is_alone ? clusters[call / 2] : allowed);
        use_threads(is_alone ? 1 : threads);
    };
    const auto measure = [&](const Problem &problem, const Checker &checker)
    {
        const Call layer = checker.checked(chosen_call(problem));
        std::vector<Call> calls(2 * clusters.size() + 1, copy_call(problem));
        for (size_t i = 0; i < calls.size(); i += 2)
        {
            calls[i] = layer;
        }
        calls.push_back(copy_call(problem, threads));
        std::vector<double> seconds = best_times(calls, budget, move);
        seconds.back() = std::min(seconds.back(), seconds[1]);
        move(calls.size());
        return seconds;
    };
    report_times(arguments, contenders, measure);
}
} // namespace bench
