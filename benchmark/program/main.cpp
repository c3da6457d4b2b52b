/// @file
/// normkit_benchmark runs workloads on the CPU for every script here. normkit_peers is the same with the x86-64 peers.

#include "benchmark/common/Calls.h"
#include "benchmark/common/Runner.h"
#include "benchmark/common/Timing.h"
#include "benchmark/peers/Peer.h"
#include "src/core/NEON/CpuPaths.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <malloc.h>
#include <sched.h>
#include <sstream>
#include <thread>

namespace bench
{
/// In Trace.cpp.
void trace(const Workloads &workloads, const Arguments &arguments);

namespace
{
/// A way is timed no further if its first run takes this long, and this many times as long as another of its peer's.
constexpr double slow_run = 0.02;
constexpr double hopeless = 3;

/// Each call's time for one workload on a board. With three kinds of core, the models then take about 20 s on a fast
/// one.
constexpr double board_budget = 0.03;

/// Waits until the previous library's workers have stopped spinning, but not for ever: OMP_WAIT_POLICY may forbid it.
void let_workers_sleep(size_t /*next*/)
{
    using Tasks = std::filesystem::directory_iterator;
    const auto is_running = [](const std::filesystem::directory_entry &task)
    {
        std::string status;
        std::getline(std::ifstream(task.path() / "stat"), status);
        return status.find(") R ") != std::string::npos;
    };
    for (int naps = 0; naps < 500 && std::count_if(Tasks("/proc/self/task"), Tasks(), is_running) > 1; ++naps)
    {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

/// The peer's ways that are worth timing, each of them checked.
std::vector<Way> qualify(const Peer &peer, const CheckedProblem &problem, int threads)
{
    std::multimap<double, Way> by_first_time;
    for (const Way &way : peer.ways(problem, threads))
    {
        try
        {
            problem.spoil_outputs();
            by_first_time.emplace(seconds_of(way.run), way);
            way.collect();
            problem.check(Strictness::Peer);
        }
        catch (const std::exception &error)
        {
            throw std::runtime_error(peer.name + ", " + way.name + ": " + error.what());
        }
    }
    std::vector<Way> ways;
    for (const auto &[seconds, way] : by_first_time)
    {
        if (seconds <= std::max(slow_run, hopeless * by_first_time.begin()->first))
        {
            ways.push_back(way);
        }
    }
    return ways;
}

void compare(const CheckedProblem &problem, const std::vector<Peer> &peers, int threads, double budget)
{
    use_threads(threads);
    std::vector<std::string> names = {"normkit\tfused", "copy\tserial"};
    std::vector<Call> calls = {problem.checked(cpu_call(problem)), copy_call(problem)};
    if (threads > 1)
    {
        names.emplace_back("copy\tparallel");
        calls.push_back(copy_call(problem, threads));
    }
    for (const Peer &peer : peers)
    {
        for (const Way &way : qualify(peer, problem, threads))
        {
            names.push_back(peer.name + "\t" + way.name);
            calls.push_back(way.run);
        }
    }
    const std::vector<double> times = best_times(calls, budget, let_workers_sleep);
    for (size_t i = 0; i < names.size(); ++i)
    {
        std::printf("time\t%s %s\t%d\t%s\t%g\n", problem.name.c_str(), problem.description.c_str(), threads,
                    names[i].c_str(), times[i]);
    }
}

void time_workloads(const Workloads &workloads, const Arguments &arguments)
{
#ifdef BENCHMARK_WITH_PEERS
    // Freed memory stays mapped, so a peer that allocates its results pays for no page faults.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    const std::vector<Peer> peers = {onednn_peer(), pytorch_peer(), onnxruntime_peer(arguments.at(2))};
#else
    const std::vector<Peer> peers;
#endif
    std::printf("version\tnormkit\ton path %s\n", normkit::cpu::active_path().name);
    for (const Peer &peer : peers)
    {
        std::printf("version\t%s\t%s\n", peer.name.c_str(), peer.version.c_str());
    }
    for (const Workload &workload : workloads)
    {
        const CheckedProblem problem(workload);
        std::istringstream counts(arguments[1]);
        for (int threads = 0; counts >> threads;)
        {
            compare(problem, peers, threads, std::stod(arguments[0]));
        }
    }
}

void check_paths(const Workloads &workloads, const Arguments &arguments)
{
    std::string names;
    for (const normkit::cpu::CpuPath &path : normkit::cpu::available_paths())
    {
        names.append(names.empty() ? "" : ", ").append(path.name);
    }
    // The reference takes far longer than the layers, so the paths share it.
    const auto check = [](const CheckedProblem &problem)
    {
        for (const normkit::cpu::CpuPath &path : normkit::cpu::available_paths())
        {
            note_running(problem.description + ", path " + path.name);
            normkit::cpu::select_path(path.name);
            try
            {
                problem.checked(cpu_call(problem));
            }
            catch (const std::runtime_error &fault)
            {
                throw std::runtime_error(std::string(fault.what()) + ", on path " + path.name);
            }
        }
    };
    report_accuracy(workloads, std::stod(arguments[0]), names, check);
}

/// What Linux says of a core, or 0 where it does not.
unsigned long long property(int cpu, const char *name, int base = 10)
{
    std::string text = "0";
    std::ifstream("/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/" + name) >> text;
    return std::strtoull(text.c_str(), nullptr, base);
}

/// Prints the kinds of core that this process may use. Returns each one's cores, biggest first, and then all of them.
std::vector<cpu_set_t> find_clusters()
{
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? void() : throw std::runtime_error("cannot list the cores");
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
    clusters.push_back(allowed);
    return clusters;
}

void time_cores(const Workloads &workloads, const Arguments &arguments)
{
    const std::vector<cpu_set_t> places = find_clusters();
    const unsigned threads = CPU_COUNT(&places.back());
    std::vector<std::string> contenders;
    while (contenders.size() + 1 < places.size())
    {
        contenders.push_back("A core of cluster " + std::to_string(contenders.size() + 1));
    }
    contenders.push_back("All " + std::to_string(threads) + " cores");
    // Each place has two calls: the layer and the copy.
    const auto move = [&](size_t call)
    {
        if (sched_setaffinity(0, sizeof(cpu_set_t), &places[call / 2]) != 0)
        {
            throw std::system_error(errno, std::generic_category(), "cannot move to those cores");
        }
        // Workers inherit the cores of the thread that starts them, so there are some only while it has all.
        use_threads(call / 2 + 1 < places.size() ? 1 : threads);
    };
    const auto measure = [&](const CheckedProblem &problem)
    {
        const Call layer = problem.checked(cpu_call(problem));
        std::vector<Call> calls(2 * places.size() - 1, copy_call(problem));
        for (size_t i = 0; i < calls.size(); i += 2)
        {
            calls[i] = layer;
        }
        calls.push_back(copy_call(problem, threads));
        std::vector<double> seconds = best_times(calls, board_budget, move);
        seconds.back() = std::min(seconds.back(), seconds[1]);
        move(calls.size() - 1);
        return seconds;
    };
    report_times(workloads, std::stod(arguments[0]), contenders, measure);
}
} // namespace
} // namespace bench

int main(int argc, char **argv)
{
    using namespace bench;
    return run_main(argc, argv,
                    {{"time", 2, time_workloads,
                      " SECONDS 'THREADS...' [ONNX_FOLDER]: prints each library's version and each way's seconds"},
                     {"trace", 1, trace, " FOLDER: marks a run of each for QEMU's plugin, and saves its outputs"},
                     {"check", 1, check_paths, " SECONDS: for a board's report, each path's accuracy"},
                     {"report", 1, time_cores, " SECONDS: for a board's report, each kind of core's times"}});
}
