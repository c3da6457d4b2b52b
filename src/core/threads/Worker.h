/// @file
/// One thread of the pool.
#pragma once

#include "src/core/threads/Waiter.h"
#include "src/core/threads/WorkQueue.h"

#include <cfenv>
#include <sys/types.h>
#include <thread>

namespace normkit
{
/// A thread that runs one index of the tasks that it is offered. One caller at a time may use it.
///
/// An offer can be taken back until the thread accepts it, so a caller never waits for a thread that has not woken.
class alignas(cache_line_size) Worker
{
public:
    /// Starts the thread, or throws.
    /// @param index What it passes to every task, from 1 up.
    /// @param cpu   The CPU to bind it to; negative for all that the process may use.
    Worker(size_t index, int cpu);
    /// Joins the thread.
    ~Worker();

    /// Invites the thread to run @p task, under the caller's rounding and flush-to-zero modes.
    void offer(const Callback<size_t> &task, const std::fenv_t &floating_point);
    /// Takes the offer back unless it has been accepted. @return Whether it did.
    bool withdraw();
    /// Returns once the thread is not in the task. It follows withdraw().
    void wait_until_idle();
    /// Sets how long the thread, or a caller that waits for it, polls before sleeping. At first they do not.
    void set_spin(std::chrono::microseconds spin);
    /// Sets the thread's affinity, as is needed again whenever the process's CPUs change.
    void bind() const;

private:
    enum class State
    {
        Idle,
        Offered,
        Working,
        Stopping
    };

    void serve(size_t index);

    // What the two threads pass back and forth is on one cache line.
    std::atomic<State> _state{State::Idle};
    const Callback<size_t> *_task = nullptr;
    const std::fenv_t *_floating_point = nullptr;
    // An idle worker yields, because on a busy system it is often woken on the caller's CPU, and would stop the caller
    // for as long as it polls. The caller does not, because it might wait a whole time slice to get its CPU back.
    alignas(cache_line_size) Waiter _thread_waiter{Waiter::Polling::YieldsCpu};
    Waiter _caller_waiter{Waiter::Polling::KeepsCpu};
    int _cpu;
    std::atomic<pid_t> _id{0}; ///< The kernel's, once the thread runs.
    std::thread _thread;
};
} // namespace normkit
