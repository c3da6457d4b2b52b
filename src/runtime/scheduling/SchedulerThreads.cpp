#include "src/runtime/scheduling/SchedulerThreads.h"

#include "arm_compute/runtime/Scheduler.h"
#include "src/core/threads/Pool.h"

#include <algorithm>

namespace arm_compute::detail
{
namespace
{
class TaskKernel final : public ICPPKernel
{
public:
    TaskKernel(size_t tasks, const normkit::Callback<size_t> &task) : _task(task)
    {
        Window window;
        window.set(Window::DimY, Window::Dimension(0, static_cast<int>(tasks)));
        configure(window);
    }

    const char *name() const override { return "CpuNormalizationKernel"; }

    void run(const Window &window, const ThreadInfo & /*info*/) override
    {
        for (int index = window.y().start(); window.num_iterations_total() != 0 && index < window.y().end(); ++index)
        {
            _task(index);
        }
    }
    void run_op(ITensorPack & /*tensors*/, const Window &window, const ThreadInfo &info) override { run(window, info); }

private:
    const normkit::Callback<size_t> &_task;
};

class SchedulerThreads final : public normkit::Threads
{
public:
    size_t count() const override
    {
        const bool is_pool = Scheduler::get_type() == Scheduler::Type::CPP;
        return is_pool ? normkit::Pool::get().count() : std::max(Scheduler::get().num_threads(), 1U);
    }

    void run(size_t tasks, const normkit::Callback<size_t> &task) const override
    {
        if (Scheduler::get_type() == Scheduler::Type::CPP)
        {
            return normkit::Pool::get().run(tasks, task);
        }
        TaskKernel kernel(tasks, task);
        Scheduler::get().schedule(&kernel, IScheduler::Hints(Window::DimY));
    }
};

constexpr SchedulerThreads any_scheduler;
} // namespace

const normkit::Threads &scheduler_threads()
{
    return any_scheduler;
}
} // namespace arm_compute::detail
