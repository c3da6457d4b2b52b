/// @file
/// normkit's own threads.
#pragma once

#include "src/core/threads/Threads.h"

#include <atomic>
#include <memory>
#include <vector>

namespace normkit
{
/// Runs tasks on the calling thread and on workers. Any thread may call it at any time, a task too.
///
/// - A run allocates nothing, wakes no more workers than it has tasks for, and is no cancellation point.
/// - A caller that finds the pool busy runs its own tasks, as it does those of workers that are slow to wake.
/// - Workers start with set_count(), start() or the first run, and again in the child of a `fork`. If one cannot be
///   started, the caller does its work, and a run at least 100 ms later tries again.
/// - The workers' CPUs and priority, and by default their number, follow what the process may use. Runs notice a new
///   affinity mask within a millisecond, and a new quota within a second. Workers that a thread of low priority started
///   are replaced when one of higher priority calls.
/// - Idle workers poll for 100 microseconds, yielding, and then sleep. With more threads than CPUs they sleep at once.
class Pool final : public Threads
{
public:
    /// The most threads that may be asked for.
    static constexpr unsigned int max_count = 1024;

    /// Starts no thread.
    Pool();
    ~Pool();

    /// The default pool. Its workers stop at exit, or before the library is unloaded; it stays usable without them.
    static Pool &get();

    /// Throws `std::runtime_error` if @p count is beyond max_count.
    static void check_count(unsigned int count);
    /// Sets the number of threads, the caller included, and starts them. 0 is the default: as many as the process can
    /// keep busy. It throws as check_count() does.
    /// @param cpus The CPU to bind each worker to, below `CPU_SETSIZE`. A negative or missing entry means any.
    void set_count(unsigned int count, std::vector<int> cpus = {});
    /// Starts the workers if that has not been tried yet, so that no run has to.
    void start();

    /// Cheap enough for every run. It may lag behind a change in what the process may use.
    size_t count() const override;
    /// What count() is about to be: the number to tell a user.
    unsigned int current_count() const;

    void run(size_t tasks, const Callback<size_t> &task) const override;
    /// run(), unless the pool is busy or stopped. @return Whether it ran.
    bool try_run(size_t tasks, const Callback<size_t> &task) const;

private:
    class Crew;

    bool adopt_settings() const;
    void shut_down();

    std::atomic<unsigned int> _chosen_count{0};
    std::atomic<bool> _has_started{false};
    mutable std::atomic<unsigned int> _holder{0};    ///< Claimed by whoever uses `_crew`.
    mutable std::unique_ptr<Crew> _crew;             ///< Null after shut_down().
    mutable std::atomic<Crew *> _next_crew{nullptr}; ///< Owned. New settings wait here until the pool is not busy.
};
} // namespace normkit
