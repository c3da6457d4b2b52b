/// @file
/// Marks an empty call for QEMU's plugin, and then one warm run of each workload on one thread, whose outputs it saves
/// for `verify`. It also builds as a program of its own, against ACL.

#include "arm_compute/runtime/Scheduler.h"
#include "benchmark/common/Calls.h"

#include <deque>
#include <sys/syscall.h>
#include <unistd.h>

namespace bench
{
namespace
{
/// As in neon/Plugin.cpp.
constexpr int32_t marker = 0x6e6b6974;

[[gnu::noinline]] void mark(const Call &call)
{
    syscall(SYS_close, marker);
    call();
    syscall(SYS_close, marker);
}

/// A call whose layer has already run as the problem's history says. The other shapes have longer first axes.
Call rehearsed(const Problem &problem)
{
#ifdef BENCHMARK_AGAINST_ACL
    Call call = cpp_call(problem);
#else
    if (problem.history != History::Same)
    {
        // Twenty are more than a layer remembers, so that a new one must also push one out.
        std::deque<Problem> others;
        for (Workload other = problem; others.size() < (problem.history == History::New ? 20 : 3);
             others.emplace_back(other))
        {
            ++other.shape[0];
        }
        const Layer layer(problem, others.front().tensors);
        layer.run(problem.history == History::New ? others.back().tensors : problem.tensors);
        for (const Problem &other : others)
        {
            layer.run(other.tensors);
        }
        return [layer, &problem] { layer.run(problem.tensors); };
    }
    Call call = cpu_call(problem);
#endif
    call();
    return call;
}
} // namespace

void trace(const std::vector<Workload> &workloads, const std::vector<std::string> &arguments)
{
    arm_compute::Scheduler::get().set_num_threads(1);
    mark([] {});
    for (size_t i = 0; i < workloads.size(); ++i)
    {
        const Problem problem(workloads[i]);
        const Call call = rehearsed(problem);
        problem.spoil_outputs();
        mark(call);
        problem.exchange_outputs(arguments.at(0) + "/" + std::to_string(i) + "-", true);
    }
}
} // namespace bench

#ifdef BENCHMARK_AGAINST_ACL
int main(int argc, char **argv)
{
    const std::vector<std::string> words(argv, argv + argc); // As for normkit_benchmark's `trace`.
    bench::trace(bench::read_workloads(words.at(2)), {words.at(3)});
}
#endif
