#pragma once

#include "src/core/NEON/Invocation.h"
#include "src/core/plan/Backend.h"

namespace normkit::cpu
{
/// A workspace of up to this many floats goes on the stack, which spares a small layer the cost of borrowing one. The
/// drivers' frames then take under 12 KB in all.
constexpr size_t stack_floats = 2176;

/// Works on a range of a driver's units, with the scratch memory of the thread that it is on.
using RangeTask = Callback<Range, void *>;

/// The threads that a driver may use.
class Workers
{
public:
    /// A task is worth handing to a thread if it has `task_size` elements.
    Workers(const Resources &resources, const Demand &demand, size_t task_size)
        : _resources(resources), _demand(demand), _task_size(task_size)
    {
    }

    size_t count() const { return std::min(_resources.num_threads, _demand.max_threads); }

    /// Runs the task on ranges that cover this call's share of `units`, which hold `elements` between them, and
    /// returns when all are done.
    void run(size_t units, size_t elements, const RangeTask &task) const
    {
        const Range share = _resources.share.of(units);
        // Finer than a task is worth, or the last one could be half of a small layer.
        const size_t tasks =
            count() == 1 ? 1 : std::min({share.count, elements / (_task_size / 4), max_tasks_per_thread * count()});
        if (tasks > 1)
        {
            share_out(*_resources.threads, std::min(count(), tasks), tasks,
                      [&](size_t worker, size_t index)
                      {
                          const Range range = Share{index, tasks}.of(share.count);
                          task({share.first + range.first, range.count}, scratch_of(worker));
                      });
        }
        else if (share.count != 0)
        {
            task(share, scratch_of(0));
        }
    }

    float *shared_scratch() const { return reinterpret_cast<float *>(_resources.scratch.address); }
    void *scratch_of(size_t worker) const
    {
        return reinterpret_cast<void *>(_resources.scratch.address + _demand.shared_scratch +
                                        worker * _demand.scratch_per_thread);
    }

private:
    /// Each task sets up and converts its parameters anew, so there are no more than evening out the threads needs.
    static constexpr size_t max_tasks_per_thread = 32;

    const Resources &_resources;
    const Demand &_demand;
    size_t _task_size;
};
} // namespace normkit::cpu
