#include "benchmark/gpu/Board.h"

#include "arm_compute/runtime/CL/CLScheduler.h"
#include "arm_compute/runtime/CL/CLTuner.h"
#include "benchmark/common/Budget.h"
#include "benchmark/gpu/DeviceProblem.h"
#include "benchmark/gpu/Stopwatch.h"

namespace bench
{
using namespace arm_compute;

void check_device(const Arguments &arguments)
{
    const auto check = [](const Problem &problem, const Checker &checker)
    { checker.checked([&] { DeviceProblem(problem, 1).run_once(configure(problem)); }); };
    report_accuracy(arguments, "OpenCL", check);
}

void time_device(const Arguments &arguments)
{
    constexpr size_t turns_per_batch = 3; // A small GPU takes tens of milliseconds for one.
    Stopwatch stopwatch(CLScheduler::get().queue(), turns_per_batch);
    CLTuner tuner;
    tuner.set_tuner_mode(CLTunerMode::RAPID);
    const auto measure = [&](const Problem &problem, const Checker &checker)
    {
        const double copy = stopwatch.copy_seconds(problem.traffic(), 1);
        const DeviceProblem device(problem, 1);
        std::vector<double> seconds;
        for (CLTuner *setting : {static_cast<CLTuner *>(nullptr), &tuner})
        {
            CLScheduler::get().set_tuner(setting);
            const Configured layer = configure(problem);
            checker.checked([&] { device.run_once(layer); });
            seconds.insert(seconds.end(), {stopwatch.seconds([&](size_t turn) { device.run(layer, turn); }), copy});
        }
        tuner.save_to_file("tuner.txt");
        return seconds;
    };
    report_times(arguments, {"OpenCL", "Tuned"}, measure);
}
} // namespace bench
