#pragma once

#include "Ort.h"
#include "arm_compute/normkit.h"

#include <atomic>

namespace normkit::ort
{
/// A session's threads, as one kernel finds them.
///
/// The runtime does not tell how many they are, and work that is cut up for threads that never come takes up to a
/// quarter longer. So a kernel starts by assuming one for each CPU, stops cutting when no other thread has taken a task
/// for some runs, and tries again now and then. No result depends on it.
class SessionThreads
{
public:
    SessionThreads();

    /// Lends them to normkit for one run.
    class Loan
    {
    public:
        Loan(SessionThreads &threads, OrtKernelContext *run);
        Loan(const Loan &) = delete;
        Loan &operator=(const Loan &) = delete;

        const normkit_context *context() const { return &_context; }

    private:
        static void parallel_for(void *loan, void (*task)(void *, size_t), void *argument, size_t count);

        SessionThreads &_threads;
        OrtKernelContext *_run;
        normkit_context _context = normkit_default_context();
    };

private:
    int32_t _num_cpus = 1;
    std::atomic<uint32_t> _runs_alone{0}; ///< Since another thread last took a task.
};
} // namespace normkit::ort
