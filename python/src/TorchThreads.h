#pragma once

#include "arm_compute/normkit.h"

namespace normkit::python
{
/// PyTorch's intra-op threads, through `torch_parallel_for` of its stable C interface. Nothing here needs the GIL.
class TorchThreads
{
public:
    /// `library` is the path of a loaded library that links against PyTorch's own.
    explicit TorchThreads(const char *library);

    /// Runs on as many threads as PyTorch would use on the calling one. They are normkit's own before PyTorch 2.10, and
    /// in a forked child, where GNU OpenMP would wait for the parent's threads for ever.
    normkit_context context() const;

    /// Called once, when the module loads.
    static void watch_for_forks();

private:
    using RangeFunction = void (*)(int64_t begin, int64_t end, void *argument);

    static void run(void *threads, void (*task)(void *, size_t), void *argument, size_t count);

    // Both return 0 on success, and throw nothing.
    int32_t (*_parallel_for)(int64_t begin, int64_t end, int64_t grain, RangeFunction, void *argument) = nullptr;
    int32_t (*_get_num_threads)(uint32_t *count) = nullptr;
};
} // namespace normkit::python
