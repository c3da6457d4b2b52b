#include "src/runtime/NEON/CpuExecutor.h"

#include "arm_compute/runtime/Scheduler.h"
#include "src/core/NEON/CpuPaths.h"
#include "src/core/NEON/Drivers.h"
#include "src/core/NEON/Epilogue.h"

#include <list>
#include <mutex>
#include <variant>

namespace normkit::cpu
{
namespace
{
using namespace detail;

/// A layer with less work than this is done before a sleeping thread would have woken. Measured on AMD Zen 3.
constexpr size_t min_shared_tasks = 3;
constexpr size_t max_tasks = 1 << 16;
constexpr size_t highest_cost = 4;

/// In elements of a plain layer.
size_t cost_per_element(const Pass &plan)
{
    const bool is_slow = plan.operation == Operation::LocalResponse || is_long(Epilogue(plan.activation).finish);
    return is_slow ? highest_cost : plan.has(ResidualBefore) || plan.has(ResidualAfter) ? 2 : 1;
}

/// A window of tasks, each a range of a driver's units.
class TaskKernel final : public ICPPKernel
{
public:
    TaskKernel(size_t units, size_t tasks, const RangeTask &task) : _units(units), _tasks(tasks), _task(task)
    {
        Window window;
        window.set(Window::DimY, Window::Dimension(0, static_cast<int>(tasks)));
        configure(window);
    }

    const char *name() const override { return "CpuNormalizationKernel"; }

    void run(const Window &window, const ThreadInfo & /*info*/) override
    {
        const Range range = units_in(window, _tasks, _units);
        if (range.count != 0)
        {
            _task(range);
        }
    }
    void run_op(ITensorPack & /*tensors*/, const Window &window, const ThreadInfo &info) override { run(window, info); }

private:
    size_t _units;
    size_t _tasks;
    const RangeTask &_task;
};

class SchedulerWorkers final : public IWorkers
{
public:
    explicit SchedulerWorkers(const Pass &plan)
    {
        const size_t elements = plan.num_elements();
        if (elements < min_shared_tasks * task_elements / highest_cost)
        {
            return;
        }
        _task_elements = task_elements / cost_per_element(plan);
        if (elements >= min_shared_tasks * _task_elements)
        {
            _count = std::clamp<size_t>(Scheduler::get().num_threads(), 1, elements / _task_elements);
        }
    }

    size_t count() const override { return _count; }

    void run(size_t units, size_t elements, const RangeTask &task) const override
    {
        // Finer than a task is worth, or the last one could be half of a small layer.
        const size_t tasks = _count == 1 ? 1 : std::min({units, elements / (_task_elements / 4), max_tasks});
        if (tasks <= 1)
        {
            return task({0, units});
        }
        TaskKernel kernel(units, tasks, task);
        Scheduler::get().schedule(&kernel, IScheduler::Hints(Window::DimY, IScheduler::StrategyHint::DYNAMIC));
    }

private:
    size_t _task_elements = task_elements;
    size_t _count = 1;
};
} // namespace

/// One buffer for each caller at a time. Only a window over very long lines needs any.
class CpuExecutor::ScratchPool
{
public:
    class Lease
    {
    public:
        Lease(ScratchPool &pool, size_t floats) : _pool(pool)
        {
            {
                const std::lock_guard lock(pool._mutex);
                if (!pool._idle.empty())
                {
                    _held.splice(_held.end(), pool._idle, pool._idle.begin());
                }
            }
            _held.resize(1);
            _held.front().resize(std::max(floats, _held.front().size()));
        }
        Lease(const Lease &) = delete;
        Lease &operator=(const Lease &) = delete;
        ~Lease()
        {
            const std::lock_guard lock(_pool._mutex);
            _pool._idle.splice(_pool._idle.begin(), _held);
        }

        float *data() { return _held.front().data(); }

    private:
        ScratchPool &_pool;
        std::list<std::vector<float>> _held;
    };

private:
    std::mutex _mutex;
    std::list<std::vector<float>> _idle;
};

/// A plan, cut up for the driver that runs it.
class CpuExecutor::Driver
{
public:
    explicit Driver(const Pass &plan)
        : _cut(plan.operation == Operation::LocalResponse ? Cut(Slicing(plan)) : Cut(Tiling(plan)))
    {
    }

    void run(const Work &work, const IWorkers &workers, ScratchPool &pool, const BorderSize &border) const
    {
        if (const auto *tiling = std::get_if<Tiling>(&_cut))
        {
            return normalize(work, *tiling, workers);
        }
        const auto &slicing = std::get<Slicing>(_cut);
        std::optional<ScratchPool::Lease> lease;
        if (!slicing.fits_stack())
        {
            lease.emplace(pool, slicing.floats * std::min(workers.count(), slicing.num_lines));
        }
        normalize_local_response(work, slicing, workers, lease ? lease->data() : nullptr, border);
    }

private:
    using Cut = std::variant<Tiling, Slicing>;

    Cut _cut;
};

CpuExecutor::CpuExecutor(const Pass &plan)
    : _kernels(*active_path().kernels), _configured_plan(plan), _scratch(std::make_unique<ScratchPool>()),
      _configured_driver(plan.num_elements() != 0 ? std::make_unique<Driver>(plan) : nullptr)
{
    Scheduler::get().start_threads();
}

CpuExecutor::~CpuExecutor() = default;

const char *CpuExecutor::locate(const ITensor &tensor, const TensorLayout &layout, Location &location) const
{
    const uint8_t *buffer = tensor.buffer();
    location = {nullptr, reinterpret_cast<uintptr_t>(buffer) + layout.offset};
    return buffer != nullptr ? nullptr : "has no memory; allocate or import some before run";
}

void CpuExecutor::run(const Pass &plan, const Locations &locations) const
{
    run(plan, locations, SchedulerWorkers(plan), BorderSize());
}

void CpuExecutor::run(const Pass &plan, const Locations &locations, const IWorkers &workers,
                      const BorderSize &border) const
{
    const Work work{_kernels, plan, locations};
    if (&plan == &_configured_plan)
    {
        return _configured_driver->run(work, workers, *_scratch, border);
    }
    Driver(plan).run(work, workers, *_scratch, border);
}

std::unique_ptr<IExecutor> make_executor(const Pass &plan)
{
    return std::make_unique<CpuExecutor>(plan);
}
} // namespace normkit::cpu
