#include "python/src/TorchThreads.h"

#include <algorithm>
#include <array>
#include <dlfcn.h>
#include <pthread.h>

namespace normkit::python
{
namespace
{
/// Guessed: memory's bandwidth runs out long before.
constexpr uint32_t max_threads = 256;

bool is_forked = false;
} // namespace

TorchThreads::TorchThreads(const char *library)
{
    // Python loads extensions with RTLD_LOCAL, so only a handle leads to what they link against. It is never closed.
    if (void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD))
    {
        _parallel_for = reinterpret_cast<decltype(_parallel_for)>(dlsym(handle, "torch_parallel_for"));
        _get_num_threads = reinterpret_cast<decltype(_get_num_threads)>(dlsym(handle, "torch_get_num_threads"));
    }
}

void TorchThreads::watch_for_forks()
{
    pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
}

normkit_context TorchThreads::context() const
{
    normkit_context context = normkit_default_context();
    uint32_t count = 0;
    if (_parallel_for != nullptr && _get_num_threads != nullptr && _get_num_threads(&count) == 0)
    {
        context.num_threads = std::clamp(count, 1U, max_threads);
        context.parallel_for = is_forked || count <= 1 ? nullptr : run;
        context.thread_pool = const_cast<TorchThreads *>(this);
    }
    return context;
}

// Within one of PyTorch's parallel regions the whole range runs on the calling thread, which the tasks allow.
void TorchThreads::run(void *threads, void (*task)(void *, size_t), void *argument, size_t count)
{
    struct Tasks
    {
        void (*task)(void *, size_t);
        void *argument;
        std::array<bool, max_threads> is_done;
    } tasks{task, argument, {}};
    const RangeFunction run_range = [](int64_t begin, int64_t end, void *pointer)
    {
        Tasks &tasks = *static_cast<Tasks *>(pointer);
        for (int64_t index = begin; index < end; ++index)
        {
            if (!tasks.is_done[index])
            {
                tasks.task(tasks.argument, index);
                tasks.is_done[index] = true;
            }
        }
    };
    if (static_cast<const TorchThreads *>(threads)->_parallel_for(0, count, 1, run_range, &tasks) != 0)
    {
        // The tasks do not throw, so PyTorch could not start some of them.
        run_range(0, count, &tasks);
    }
}
} // namespace normkit::python
