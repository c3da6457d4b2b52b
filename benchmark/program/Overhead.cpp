#include "benchmark/common/CCall.h"
#include "benchmark/common/Calls.h"
#include "benchmark/common/Check.h"
#include "benchmark/common/Timing.h"
#include "benchmark/program/Suite.h"

#include <algorithm>
#include <future>
#include <malloc.h>
#include <pthread.h>
#include <system_error>

namespace bench
{
namespace
{
Row measure_small_call(const Workload &workload, const Settings &settings)
{
    const Problem problem(workload);
    const Call layer = Checker(problem).checked(chosen_call(problem));
    Row row = best_times({layer, layer, layer, layer}, settings.budget(), [](size_t call) { use_threads(1U << call); });
    std::for_each(row.begin(), row.end(), [](double &seconds) { seconds *= microseconds; });
    return row;
}

size_t heap_in_use()
{
    const auto heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/// Runs `work` on a new thread, which has kept nothing from earlier calls. Returns how much stack that used.
size_t stack_used_by(const Call &work)
{
    constexpr uint8_t paint = 0xa5;
    std::vector<uint8_t> stack(2 << 20, paint);
    using Task = std::packaged_task<void()>;
    Task task(work);
    const auto start = [](void *argument) -> void *
    {
        (*static_cast<Task *>(argument))();
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack.data(), stack.size());
    pthread_t thread;
    const int error = pthread_create(&thread, &attributes, start, &task);
    pthread_attr_destroy(&attributes);
    if (error != 0)
    {
        throw std::system_error(error, std::generic_category(), "pthread_create");
    }
    pthread_join(thread, nullptr);
    task.get_future().get();
    return stack.end() - std::find_if(stack.begin(), stack.end(), [](uint8_t byte) { return byte != paint; });
}

Row measure_scratch(const Workload &workload, const Settings & /*settings*/)
{
    use_threads(0);
    const Problem problem(workload);
    double heap = 0;
    double seconds = 0;
    const auto configure_and_run = [&]
    {
        const size_t before = heap_in_use();
        const Call layer = c_call(problem);
        seconds = seconds_of(layer);
        heap = static_cast<double>(heap_in_use()) - static_cast<double>(before);
    };
    stack_used_by(configure_and_run); // The pool's and the allocator's own memory belongs to no layer.
    size_t stack = 0;
    for (int attempt = 0; attempt < 3; ++attempt) // The workers may leave the caller nothing to do.
    {
        stack = std::max(stack, stack_used_by(configure_and_run) - stack_used_by([] {}));
    }
    Checker(problem).check();
    const double tensor = problem[Role::Output].bytes();
    return {seconds * microseconds,       tensor / 1024, stack / 1024.0, heap / 1024, 100 * heap / tensor,
            100 * (heap + stack) / tensor};
}
} // namespace

Suite small_call_suite()
{
    return {"small",
            "Small calls, in µs",
            {"1 thread", "2 threads", "4 threads", "8 threads"},
            R"(tiny    layer 1x32    rows f32
               tiny    layer 1x32    rows f32 via=loop
               narrow  layer 4096x32 rows f32
               narrow  layer 4096x32 rows f32 via=loop
               decode  layer 1x384   rows f32
               decode  layer 1x384   rows f32 via=loop
               decode  rms   1x2048  rows f32
               decode  rms   1x2048  rows f32 via=c
               decode  rms   1x2048  rows f32 via=c add=sum)",
            measure_small_call};
}

Suite scratch_suite()
{
    return {"scratch",
            "Memory that a configured layer holds after a run on all threads, and the caller's stack",
            {"First run, µs", "Tensor, KiB", "Stack, KiB", "Heap, KiB", "Heap, % of tensor", "With the stack, %"},
            R"(1-mib  batch    1x2048x16x16  nhwc f16
               1-mib  training 8x512x8x8     nhwc f32
               1-mib  instance 1x512x32x32   nhwc f16
               1-mib  instance 1x4x256x256   nchw f32
               1-mib  group    1x128x8x256   nchw f32 groups=1
               1-mib  layer    1x64x64x64    nchw f32
               1-mib  rms      256x2048      rows f16
               1-mib  lrn      1x64x64x64    nchw f32
               1-mib  lrn      1x64x64x64    nhwc f32 window=plane size=3
               model  group    2x2560x16x16  nhwc f16 groups=32 act=silu
               model  instance 1x32x640x640  nhwc f16 act=relu
               model  group    1x128x512x512 nchw f32 groups=32 act=silu
               model  layer    1x512x31999   nchw f32 act=gelu)",
            measure_scratch};
}
} // namespace bench
