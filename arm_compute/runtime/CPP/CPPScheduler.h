/// @file
/// The thread pool, which is the default scheduler.
#pragma once

#include "arm_compute/runtime/IScheduler.h"

#include <memory>

namespace normkit
{
class Pool;
template <typename T>
union Immortal;
} // namespace normkit

namespace arm_compute
{
/// Runs a call on the calling thread and on a pool of workers. Any thread may call it at any time, a workload too.
///
/// - A call allocates nothing, and wakes no more threads than its window has steps.
/// - A caller that finds the pool busy does its own work, and nobody waits for a worker that is slow to wake.
/// - Idle workers poll for 100 microseconds, then sleep.
/// - Workers start with set_num_threads(), start_threads() or the first parallel call, and again in the child of a
///   `fork`. If one cannot be started, the others do its work.
/// - A kernel's first exception is thrown to the caller, and the parts that had not started are skipped.
class CPPScheduler final : public detail::BuiltInScheduler
{
public:
    /// A pool of its own, whose size follows num_threads_hint() until it is set.
    CPPScheduler();
    ~CPPScheduler() override;

    /// The pool behind Scheduler::Type::CPP.
    static CPPScheduler &get();

    void set_num_threads(unsigned int num_threads) override;
    /// Binds workers 1 and up. Thread 0 is whichever of the app's threads calls, and its affinity is left to the app.
    void set_num_threads_with_affinity(unsigned int num_threads, BindFunc func) override;
    unsigned int num_threads() const override;
    void start_threads() override;

private:
    friend normkit::Immortal<CPPScheduler>;

    explicit CPPScheduler(normkit::Pool &pool);

    bool run_on_threads(unsigned int count, const ThreadTask &task) override;

    std::unique_ptr<normkit::Pool> _own_pool; ///< Null in get()'s.
    normkit::Pool &_pool;
};
} // namespace arm_compute
