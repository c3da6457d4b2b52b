#include "arm_compute/runtime/IScheduler.h"

#include "src/core/threads/Allowance.h"
#include "src/core/threads/Claim.h"
#include "src/core/threads/Guards.h"
#include "src/core/threads/WorkQueue.h"

#include <exception>

namespace arm_compute
{
namespace
{
/// A guess: threads then finish within about 3% of each other, and the cost of a part stays out of sight.
constexpr uint64_t dynamic_parts_per_thread = 32;

/// Keeps the first exception that any thread meets, and runs nothing after it.
class FirstFailure
{
public:
    template <typename Action>
    void attempt(const Action &action) noexcept
    {
        try
        {
            if (!_has_failed.load(std::memory_order_relaxed))
            {
                action();
            }
        }
        catch (...)
        {
            if (!_has_failed.exchange(true))
            {
                _failure = std::current_exception();
            }
        }
    }

    /// Call it once all threads have left.
    void rethrow() const
    {
        if (_failure)
        {
            std::rethrow_exception(_failure);
        }
    }

private:
    std::atomic<bool> _has_failed{false};
    std::exception_ptr _failure;
};

size_t choose_dimension(const IScheduler::Hints &hints, const Window &window)
{
    if (hints.split_dimension() < MAX_DIMS)
    {
        return hints.split_dimension();
    }
    if (hints.split_dimension() != IScheduler::split_dimensions_all)
    {
        detail::fail("Scheduler: the split dimension must be below %zu; got %u", MAX_DIMS, hints.split_dimension());
    }
    size_t longest = 0;
    for (size_t i = 1; i < MAX_DIMS; ++i)
    {
        longest = window.num_iterations(i) >= window.num_iterations(longest) ? i : longest;
    }
    return longest;
}

uint64_t max_parts(const IScheduler::Hints &hints, unsigned int threads)
{
    if (hints.strategy() == IScheduler::StrategyHint::STATIC)
    {
        return threads;
    }
    return hints.threshold() > 0 ? hints.threshold() : threads * dynamic_parts_per_thread;
}

ICPPKernel &checked(ICPPKernel *kernel)
{
    if (kernel == nullptr)
    {
        detail::fail("Scheduler: the kernel is null");
    }
    return *kernel;
}
} // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): clients override this signature.
void IScheduler::set_num_threads_with_affinity(unsigned int /*num_threads*/, BindFunc /*func*/)
{
    detail::fail("Scheduler: this scheduler cannot bind threads to CPUs; the CPP scheduler can");
}

unsigned int IScheduler::num_threads_hint() const
{
    return normkit::usable_cpus();
}

void IScheduler::run_tagged_workloads(std::vector<Workload> &workloads, const char * /*tag*/)
{
    run_workloads(workloads);
}

void IScheduler::schedule_common(ICPPKernel *kernel, const Hints &hints, const Window &window, ITensorPack &tensors)
{
    const unsigned int threads = checked(kernel).is_parallelisable() ? std::max(num_threads(), 1U) : 1;
    const size_t dimension = choose_dimension(hints, window);
    const uint64_t steps = window.num_iterations(dimension);
    const uint64_t parts = std::min(steps, max_parts(hints, threads));
    run_parts(parts, threads,
              [&](size_t first, size_t last, const ThreadInfo &info)
              {
                  const Window slice = window.slice(dimension, steps * first / parts, steps * last / parts);
                  tensors.empty() ? kernel->run(slice, info) : kernel->run_op(tensors, slice, info);
              });
}

void IScheduler::run_parts(size_t parts, unsigned int max_threads, const PartsTask &task)
{
    const auto threads = static_cast<unsigned int>(std::min<size_t>(parts, max_threads));
    if (threads > 1)
    {
        const normkit::CancellationDeferred deferred;
        normkit::WorkQueue queue(parts, threads);
        FirstFailure failure;
        const auto drain = [&](size_t index, const ThreadInfo &info)
        { queue.drain(index, [&](size_t part) { failure.attempt([&] { task(part, part + 1, info); }); }); };
        if (run_on_threads(threads, drain))
        {
            return failure.rethrow();
        }
    }
    if (parts != 0)
    {
        task(0, parts, {0, 1, &cpu_info()});
    }
}

bool IScheduler::run_on_threads(unsigned int count, const ThreadTask &task)
{
    const normkit::Claim claim(_workloads_holder);
    std::vector<Workload> own_workloads;
    std::vector<Workload> &workloads = claim ? _workloads : own_workloads;
    workloads.clear();
    workloads.reserve(num_threads());
    for (size_t index = 0; index < count; ++index)
    {
        // Two words, which std::function stores without allocating.
        workloads.emplace_back([&task, index](const ThreadInfo &info) { task(index, info); });
    }
    run_workloads(workloads);
    return true;
}

namespace detail
{
void BuiltInScheduler::schedule(ICPPKernel *kernel, const Hints &hints)
{
    ITensorPack no_tensors;
    schedule_common(kernel, hints, checked(kernel).window(), no_tensors);
}

void BuiltInScheduler::schedule_op(ICPPKernel *kernel, const Hints &hints, const Window &window, ITensorPack &tensors)
{
    schedule_common(kernel, hints, window, tensors);
}

void BuiltInScheduler::run_workloads(std::vector<Workload> &workloads)
{
    run_parts(workloads.size(), num_threads(),
              [&](size_t first, size_t last, const ThreadInfo &info)
              {
                  for (size_t i = first; i < last; ++i)
                  {
                      workloads[i](info);
                  }
              });
}
} // namespace detail
} // namespace arm_compute
