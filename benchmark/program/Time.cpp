#include "benchmark/common/Calls.h"
#include "benchmark/common/Check.h"
#include "benchmark/common/Timing.h"
#include "benchmark/peers/Peer.h"
#include "benchmark/program/Commands.h"
#include "src/core/NEON/CpuPaths.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <malloc.h>
#include <sstream>
#include <thread>

namespace bench
{
namespace
{
/// A way is timed no further if its first run takes this long, and this many times as long as another of its peer's.
constexpr double slow_run = 0.02;
constexpr double hopeless = 3;

struct Entry
{
    std::string library;
    Way way;
    double first_time = 0;
};

size_t running_threads()
{
    size_t count = 0;
    for (const auto &task : std::filesystem::directory_iterator("/proc/self/task"))
    {
        std::string status;
        std::getline(std::ifstream(task.path() / "stat"), status);
        count += status.find(") R ") != std::string::npos ? 1 : 0;
    }
    return count;
}

/// Waits until the previous library's workers have stopped spinning, but not for ever: OMP_WAIT_POLICY may forbid it.
void let_workers_sleep(size_t /*next*/)
{
    for (int naps = 0; naps < 500 && running_threads() > 1; ++naps)
    {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

/// The peer's ways that are worth timing, each of them checked.
std::vector<Entry> qualify(const Peer &peer, const Problem &problem, const Checker &checker, int threads)
{
    std::vector<Entry> entries;
    double best = HUGE_VAL;
    for (const Way &way : peer.ways(problem, threads))
    {
        try
        {
            problem.spoil_outputs();
            const double seconds = seconds_of(way.run);
            way.collect();
            checker.check(Strictness::Peer);
            entries.push_back({peer.name, way, seconds});
            best = std::min(best, seconds);
        }
        catch (const std::exception &error)
        {
            throw std::runtime_error(peer.name + ", " + way.name + ": " + error.what());
        }
    }
    const auto is_hopeless = [&](const Entry &entry) { return entry.first_time > std::max(slow_run, hopeless * best); };
    entries.erase(std::remove_if(entries.begin(), entries.end(), is_hopeless), entries.end());
    return entries;
}

void compare(const Problem &problem, const Checker &checker, const std::vector<Peer> &peers, int threads, double budget)
{
    use_threads(threads);
    std::vector<Entry> entries = {{"normkit", {"fused", checker.checked(chosen_call(problem))}},
                                  {"copy", {"serial", copy_call(problem)}}};
    if (threads > 1)
    {
        entries.push_back({"copy", {"parallel", copy_call(problem, threads)}});
    }
    for (const Peer &peer : peers)
    {
        const std::vector<Entry> own = qualify(peer, problem, checker, threads);
        entries.insert(entries.end(), own.begin(), own.end());
    }
    std::vector<Call> calls(entries.size());
    std::transform(entries.begin(), entries.end(), calls.begin(), [](const Entry &entry) { return entry.way.run; });
    const std::vector<double> times = best_times(calls, budget, let_workers_sleep);
    for (size_t i = 0; i < entries.size(); ++i)
    {
        std::printf("time\t%s %s\t%d\t%s\t%s\t%g\n", problem.workload.name.c_str(),
                    problem.workload.description.c_str(), threads, entries[i].library.c_str(),
                    entries[i].way.name.c_str(), times[i]);
    }
    std::fflush(stdout);
}
} // namespace

void time_workloads(const Arguments &arguments)
{
#ifdef BENCHMARK_WITH_PEERS
    // Freed memory stays mapped, so a peer that allocates its results pays for no page faults.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    const std::vector<Peer> peers = {onednn_peer(), pytorch_peer(), onnxruntime_peer()};
#else
    const std::vector<Peer> peers;
#endif
    std::printf("version\tnormkit\ton path %s\n", normkit::cpu::active_path().name);
    for (const Peer &peer : peers)
    {
        std::printf("version\t%s\t%s\n", peer.name.c_str(), peer.version.c_str());
    }
    for (size_t i = 2; i < arguments.size(); ++i)
    {
        const Problem problem(parse_workload(arguments[i]));
        const Checker checker(problem);
        std::istringstream counts(arguments[1]);
        for (int threads = 0; counts >> threads;)
        {
            compare(problem, checker, peers, threads, std::stod(arguments[0]));
        }
    }
}
} // namespace bench
