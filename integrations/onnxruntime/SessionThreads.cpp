#include "SessionThreads.h"

#include <thread>

namespace normkit::ort
{
namespace
{
// Guessed: a busy worker seldom misses four runs in a row, and a retry in sixteen keeps under 2% of the loss.
constexpr uint32_t patience = 4;
constexpr uint32_t retry_period = 16;
} // namespace

SessionThreads::SessionThreads()
{
    normkit_get_num_threads(&_num_cpus);
}

SessionThreads::Loan::Loan(SessionThreads &threads, OrtKernelContext *run) : _threads(threads), _run(run)
{
    const uint32_t runs_alone = threads._runs_alone.fetch_add(1, std::memory_order_relaxed);
    _context.num_threads = runs_alone < patience || runs_alone % retry_period == 0 ? threads._num_cpus : 1;
    _context.parallel_for = parallel_for;
    _context.thread_pool = this;
}

void SessionThreads::Loan::parallel_for(void *loan, void (*task)(void *, size_t), void *argument, size_t count)
{
    struct Tasks
    {
        void (*task)(void *, size_t);
        void *argument;
        SessionThreads &threads;
        std::thread::id caller = std::this_thread::get_id();
    };
    const auto run_one = [](void *all, size_t index)
    {
        const Tasks &tasks = *static_cast<Tasks *>(all);
        if (std::this_thread::get_id() != tasks.caller)
        {
            tasks.threads._runs_alone.store(0, std::memory_order_relaxed);
        }
        tasks.task(tasks.argument, index);
    };
    const Loan &self = *static_cast<Loan *>(loan);
    Tasks tasks{task, argument, self._threads};
    const Ort::Status status(Ort::GetApi().KernelContext_ParallelFor(self._run, run_one, count, 0, &tasks));
    // A build of the runtime may leave that function out.
    for (size_t index = 0; !status.IsOK() && index < count; ++index)
    {
        task(argument, index);
    }
}
} // namespace normkit::ort
