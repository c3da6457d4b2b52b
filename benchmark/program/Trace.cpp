/// @file
/// Marks an empty call for the plugin, and then one run of each workload on one thread, after earlier runs as its
/// history says. It saves the outputs for Verify.cpp. It also builds alone, against ACL.

#include "arm_compute/runtime/Scheduler.h"
#include "benchmark/common/Calls.h"
#include "benchmark/common/CppCall.h"
#include "benchmark/neon/Marker.h"
#include "benchmark/program/Commands.h"

#include <deque>
#include <sys/syscall.h>
#include <unistd.h>

namespace bench
{
namespace
{
/// More shapes than a layer remembers, so that a new one must also push one out.
constexpr size_t many_shapes = 20;

[[gnu::noinline]] void mark(const Call &call)
{
    syscall(SYS_close, trace_marker);
    call();
    syscall(SYS_close, trace_marker);
}

/// The other shapes have longer first axes. `others` receives their problems.
Rehearsal rehearsal_of(const Problem &problem, std::deque<Problem> &others)
{
    const History history = problem.workload.history;
    Rehearsal rehearsal;
    Workload other = problem.workload;
    while (history != History::Same && others.size() < (history == History::New ? many_shapes : 3))
    {
        ++other.shape[0];
        rehearsal.push_back(&others.emplace_back(other));
    }
    if (history != History::New)
    {
        const Rehearsal again = rehearsal;
        rehearsal.push_back(&problem);
        rehearsal.insert(rehearsal.end(), again.begin(), again.end());
    }
    return rehearsal;
}
} // namespace

void trace(const Arguments &arguments)
{
    arm_compute::Scheduler::get().set_num_threads(1);
    mark([] {});
    for (size_t i = 1; i < arguments.size(); ++i)
    {
        const Problem problem(parse_workload(arguments[i]));
        std::deque<Problem> others;
#ifdef BENCHMARK_AGAINST_ACL
        const Call run = cpp_call(problem, rehearsal_of(problem, others));
#else
        const Call run = chosen_call(problem, rehearsal_of(problem, others));
#endif
        problem.spoil_outputs();
        mark(run);
        problem.save(arguments[0] + "/" + std::to_string(i) + "-", true);
    }
}
} // namespace bench

#ifdef BENCHMARK_AGAINST_ACL
int main(int argc, char **argv)
{
    return bench::run_main(argc, argv, 2, "FOLDER WORKLOAD...", bench::trace);
}
#endif
