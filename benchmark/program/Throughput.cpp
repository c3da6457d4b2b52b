#include "benchmark/common/Calls.h"
#include "benchmark/common/Check.h"
#include "benchmark/common/Timing.h"
#include "benchmark/program/Suite.h"

#include <algorithm>
#include <new>
#include <unistd.h>

// The program carries its workloads, so that it is the only file that a board needs.
asm(".pushsection .rodata\n"
    "model_workloads: .incbin \"" NORMKIT_BENCHMARK_FOLDER "/workloads.txt\"\n"
    ".byte 0\n"
    "form_workloads: .incbin \"" NORMKIT_BENCHMARK_FOLDER "/forms.txt\"\n"
    ".byte 0\n"
    "neighbour_workloads: .incbin \"" NORMKIT_BENCHMARK_FOLDER "/neighbours.txt\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char model_workloads[], form_workloads[], neighbour_workloads[];

namespace bench
{
namespace
{
struct Times
{
    double layer;
    double copy;
    size_t traffic;
};

/// Refuses a workload that would push the system into swapping, or have the process killed.
void require_memory(const Workload &w)
{
    const size_t streams = w.residual == Residual::None ? 2 : 4;
    const double with_copy = 2.0 * streams * w.elements() * size_of(w.input_type);
    if (with_copy > 0.5 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))
    {
        throw std::bad_alloc();
    }
}

Times time_beside_copy(const Workload &workload, const Settings &settings)
{
    require_memory(workload);
    use_threads(settings.threads);
    const Problem problem(workload);
    std::vector<Call> calls = {Checker(problem).checked(chosen_call(problem)), copy_call(problem)};
    if (settings.threads > 1)
    {
        calls.push_back(copy_call(problem, settings.threads));
    }
    const std::vector<double> times = best_times(calls, settings.budget());
    return {times[0], std::min(times[1], times.back()), problem.traffic()};
}

Row measure_model(const Workload &workload, const Settings &settings)
{
    const Times times = time_beside_copy(workload, settings);
    return {times.layer * microseconds, times.copy * microseconds, times.traffic / times.layer / 1e9,
            times.layer / times.copy};
}

Row measure_beside_neighbour(const Workload &workload, const Settings &settings)
{
    use_threads(settings.threads);
    const std::vector<Workload> all = parse_workloads(neighbour_workloads);
    const auto has_name = [&](const Workload &other) { return other.name == workload.name; };
    const Problem problem(workload);
    const Problem first(*std::find_if(all.begin(), all.end(), has_name));
    const std::vector<double> times =
        best_times({Checker(problem).checked(chosen_call(problem)), chosen_call(first)}, settings.budget());
    const double own = times[0] / workload.elements();
    return {times[0] * microseconds, own * 1e9, own / (times[1] / first.workload.elements())};
}

Row measure_flatness(const Workload &usual, const Settings &settings)
{
    Workload large = usual;
    large.shape[usual.layout == Layout::Rows ? 1 : 2] *= 10;
    const Times after = time_beside_copy(large, settings);
    const Times before = time_beside_copy(usual, settings);
    return {before.layer * microseconds, after.layer * microseconds, after.layer / before.layer / 10,
            after.copy / before.copy / 10, after.layer / after.copy};
}
} // namespace

Suite model_suite()
{
    return {"model", "Model workloads", {"µs", "Copy, µs", "GB/s", "Over copy"}, model_workloads, measure_model, true};
}

Suite forms_suite()
{
    return {"forms", "Fused forms", model_suite().columns, form_workloads, measure_model, true};
}

Suite neighbours_suite()
{
    return {"neighbours",
            "Cases beside the first of their name",
            {"µs", "ns per element", "Over the first"},
            neighbour_workloads,
            measure_beside_neighbour};
}

Suite flatness_suite()
{
    return {"flat",
            "Each layer's largest model workload, and the same with ten times the height, length or tokens",
            {"µs", "Ten times, µs", "Growth per element", "The copy's growth", "Ten times, over copy"},
            R"(mobilenetv2-expand batch    1x96x112x112     nhwc f16  act=relu6
               googlenet-norm2    lrn      1x192x56x56      nchw f16
               ssd300-conv4       l2       1x512x38x38      nchw f32  params=gamma
               nnunet-top         instance 1x32x128x128x128 nchw f16  act=leaky_relu
               sd-vae-output      group    1x128x512x512    nhwc f32  groups=32 act=silu
               wav2vec2-xlsr      layer    1x512x31999      nchw f32  act=gelu
               flux-qk            rms      1x4096x24x128    rows bf16)",
            measure_flatness};
}
} // namespace bench
