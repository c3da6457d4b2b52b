#include "benchmark/common/CCall.h"
#include "benchmark/common/Check.h"
#include "benchmark/common/CppCall.h"
#include "benchmark/common/Described.h"
#include "benchmark/common/Timing.h"
#include "benchmark/program/Suite.h"
#include "src/runtime/NEON/CpuExecutor.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <malloc.h>
#include <pthread.h>
#include <system_error>

namespace bench
{
namespace
{
float *floats(const Problem &problem, Role role)
{
    return reinterpret_cast<float *>(problem[role].data());
}

/// F32 layer normalization of rows, as someone without a library would write it.
Call plain_loop(const Problem &problem)
{
    return [input = floats(problem, Role::Input), output = floats(problem, Role::Output),
            gamma = floats(problem, Role::Gamma), beta = floats(problem, Role::Beta), rows = problem.workload.samples(),
            width = problem.workload.channels(), epsilon = problem.workload.epsilon]
    {
        for (size_t row = 0; row < rows; ++row)
        {
            const float *x = input + row * width;
            float sum = 0;
            for (size_t i = 0; i < width; ++i)
            {
                sum += x[i];
            }
            const float mean = sum / width;
            float squares = 0;
            for (size_t i = 0; i < width; ++i)
            {
                squares += (x[i] - mean) * (x[i] - mean);
            }
            const float factor = 1 / std::sqrt(squares / width + epsilon);
            for (size_t i = 0; i < width; ++i)
            {
                output[row * width + i] = (x[i] - mean) * factor * gamma[i] + beta[i];
            }
        }
    };
}

Row measure_small_call(const Workload &workload, const Settings &settings)
{
    const Problem problem(workload);
    const Checker checker(problem);
    const Call plain = checker.checked(plain_loop(problem), Strictness::Peer);
    const Call layer = checker.checked(cpp_call(problem));
    const unsigned threads[] = {1, 2, 4, 8, 1};
    Row row = best_times({layer, layer, layer, layer, plain}, settings.budget(),
                         [&](size_t call) { use_threads(threads[call]); });
    const double slowest = *std::max_element(row.begin(), row.end() - 1);
    const Row ratios = {slowest / row.front(), slowest / row.back()};
    std::for_each(row.begin(), row.end(), [](double &seconds) { seconds *= microseconds; });
    row.insert(row.end(), ratios.begin(), ratios.end());
    return row;
}

Row measure_decode(const Workload &workload, const Settings &settings)
{
    using namespace arm_compute;
    use_threads(0);
    const Problem problem(workload);
    const Described described(problem);
    const detail::Operator checks(described.layer, detail::infos_of(described.tensors), normkit::cpu::make_executor);
    detail::LayerPlan unused;
    detail::Locations locations;
    const detail::Pass &plan = checks.resolve(described.tensors, unused, locations).plan;
    const auto executor = normkit::cpu::make_executor(plan);

    const Checker checker(problem);
    const std::vector<double> times = best_times({checker.checked([&] { executor->run(plan, locations); }),
                                                  checker.checked(cpp_call(problem)), checker.checked(c_call(problem))},
                                                 settings.budget());
    return {times[0] * microseconds, times[1] * microseconds, times[2] * microseconds,
            (times[1] - times[0]) * microseconds, (times[2] - times[0]) * microseconds};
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
    const Described described(problem);
    double heap = 0;
    double seconds = 0;
    const auto configure_and_run = [&]
    {
        using namespace arm_compute;
        const size_t before = heap_in_use();
        const detail::Operator layer(described.layer, detail::infos_of(described.tensors), normkit::cpu::make_executor);
        seconds = seconds_of([&] { layer.run(described.tensors); });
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
            {"1 thread", "2 threads", "4 threads", "8 threads", "Plain loop", "Slowest over 1 thread",
             "Slowest over plain loop"},
            R"(tiny    layer 1x32    rows f32
               step    layer 1x384   rows f32
               narrow  layer 4096x32 rows f32)",
            measure_small_call};
}

Suite decode_suite()
{
    return {"decode",
            "A decode step through each interface, and the executor alone, in µs",
            {"Executor", "C++", "C", "C++ over executor", "C over executor"},
            R"(step    rms 1x2048 rows f32
               fused   rms 1x2048 rows f32 add=sum
               no-work rms 1x16   rows f32)",
            measure_decode};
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
