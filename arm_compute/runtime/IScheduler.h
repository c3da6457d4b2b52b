/// @file
/// The interface through which CPU kernels get threads.
#pragma once

#include "arm_compute/core/CPP/CPPTypes.h"
#include "arm_compute/core/CPP/ICPPKernel.h"

#include <atomic>
#include <functional>
#include <limits>
#include <vector>

namespace normkit
{
template <typename... Arguments>
class Callback;
} // namespace normkit

namespace arm_compute
{
namespace detail
{
class BuiltInScheduler;
} // namespace detail

/// Runs the parts of a kernel's window, and returns when all are done.
///
/// A client's own scheduler either splits the window itself, or calls schedule_common() and supplies the threads in
/// run_workloads(). It is called from every thread that runs a layer, but never from inside one of its own workloads.
class IScheduler
{
public:
    /// How finely a window is cut.
    enum class StrategyHint
    {
        STATIC, ///< One part for each thread.
        DYNAMIC ///< Many parts, so that fast threads can take over from slow ones.
    };

    /// Maps a thread's index and the number of CPUs to the CPU that it is to run on; negative means any.
    using BindFunc = std::function<int(int, int)>;
    using Workload = std::function<void(const ThreadInfo &)>;

    /// As a split dimension, lets the scheduler choose: it takes the one with the most steps.
    static constexpr unsigned int split_dimensions_all = std::numeric_limits<unsigned int>::max();

    /// How a window may be split.
    class Hints
    {
    public:
        /// A positive @p threshold is the most parts that DYNAMIC makes.
        Hints(unsigned int split_dimension, StrategyHint strategy = StrategyHint::STATIC, int threshold = 0)
            : _split_dimension(split_dimension), _strategy(strategy), _threshold(threshold)
        {
        }

        unsigned int split_dimension() const { return _split_dimension; }
        StrategyHint strategy() const { return _strategy; }
        int threshold() const { return _threshold; }

    private:
        unsigned int _split_dimension;
        StrategyHint _strategy;
        int _threshold;
    };

    virtual ~IScheduler() = default;

    /// Sets the number of threads, the caller included; 0 means num_threads_hint().
    virtual void set_num_threads(unsigned int num_threads) = 0;
    /// Also says where each thread runs. By default it throws.
    virtual void set_num_threads_with_affinity(unsigned int num_threads, BindFunc func);
    virtual unsigned int num_threads() const = 0;
    /// Called whenever a layer is configured, so that no run has to start a thread. By default it does nothing.
    virtual void start_threads() {}

    /// Runs a kernel that holds its tensors, over its own window.
    virtual void schedule(ICPPKernel *kernel, const Hints &hints) = 0;
    /// Runs a kernel over @p window, by `run_op`, or by `run` if the pack is empty.
    virtual void schedule_op(ICPPKernel *kernel, const Hints &hints, const Window &window, ITensorPack &tensors) = 0;
    /// Runs each workload once. By default the tag is ignored.
    virtual void run_tagged_workloads(std::vector<Workload> &workloads, const char *tag);

    CPUInfo &cpu_info() { return CPUInfo::get(); }
    /// How many threads the process can keep busy now, by its affinity mask and its CPU quota.
    unsigned int num_threads_hint() const;

protected:
    /// Runs each workload once, in any order and on any number of threads.
    virtual void run_workloads(std::vector<Workload> &workloads) = 0;

    /// Does what schedule_op() has to, by at most num_threads() workloads that share the window among them. A window of
    /// one step runs on the calling thread. No workload throws: a kernel's exception is thrown from here.
    void schedule_common(ICPPKernel *kernel, const Hints &hints, const Window &window, ITensorPack &tensors);

private:
    friend class detail::BuiltInScheduler;

    using PartsTask = normkit::Callback<size_t, size_t, const ThreadInfo &>; ///< Runs the parts [first, last).
    using ThreadTask = normkit::Callback<size_t, const ThreadInfo &>;        ///< Runs parts until none is left.

    /// Runs every part, and throws what they threw.
    void run_parts(size_t parts, unsigned int max_threads, const PartsTask &task);
    /// Has up to @p count threads call the task, each with an index of its own. The library's schedulers do so without
    /// workloads. @return False if it has no threads to spare, and ran nothing.
    virtual bool run_on_threads(unsigned int count, const ThreadTask &task);

    std::vector<Workload> _workloads; ///< Reused, so that a caller who has the scheduler to itself allocates nothing.
    std::atomic<unsigned int> _workloads_holder{0};
};

namespace detail
{
/// What the library's schedulers share. Those with threads override run_on_threads().
class BuiltInScheduler : public IScheduler
{
public:
    void schedule(ICPPKernel *kernel, const Hints &hints) final;
    void schedule_op(ICPPKernel *kernel, const Hints &hints, const Window &window, ITensorPack &tensors) final;

protected:
    using IScheduler::ThreadTask;

    void run_workloads(std::vector<Workload> &workloads) final;
};
} // namespace detail
} // namespace arm_compute
