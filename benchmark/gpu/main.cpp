/// @file
/// normkit_gpu_benchmark runs workloads on an OpenCL device. It needs nothing but itself, so it also runs on a board.

#include "arm_compute/core/CL/CLDevices.h"
#include "arm_compute/runtime/CL/CLTuner.h"
#include "benchmark/common/Runner.h"
#include "benchmark/common/Timing.h"
#include "benchmark/gpu/DeviceProblem.h"
#include "benchmark/gpu/Stopwatch.h"
#include "src/core/CL/Driver.h"
#include "src/core/CL/Files.h"
#include "src/core/CL/LaunchTable.h"

#include <deque>
#include <future>
#include <optional>
#include <sstream>

namespace bench
{
namespace
{
using namespace arm_compute;
namespace opencl = normkit::opencl;

/// A large tensor's copies are together this large: four times an H200's L2 cache. A small tensor has one.
constexpr size_t rotated_bytes = size_t{240} << 20;
constexpr size_t large_bytes = size_t{32} << 20;

/// How a layer's launches are chosen. By default, by the device's own entry in the launch table.
struct Setting
{
    std::optional<opencl::LaunchEntry> entry{};
    CLTuner *tuner = nullptr;
    std::string tuner_file{}; ///< Always has the choices so far.
};

/// Makes a profiling queue the default one, and returns it.
cl::CommandQueue open_device(bool prints_name = true)
{
    const cl::Device device(default_cl_device().id);
    CLScheduler::get().init(cl::CommandQueue(cl::Context(device), device, CL_QUEUE_PROFILING_ENABLE));
    if (prints_name)
    {
        std::printf("# %s, driver %s\n", device.getInfo<CL_DEVICE_NAME>().c_str(),
                    device.getInfo<CL_DRIVER_VERSION>().c_str());
    }
    return CLScheduler::get().queue();
}

Layer configure(const Problem &problem, const Setting &setting = {})
{
    normkit_options options = static_cast<const normkit_options &>(problem);
    options.backend = NORMKIT_BACKEND_OPENCL;
    Layer::Tensors tensors = problem.tensors;
    for (normkit_tensor &tensor : tensors)
    {
        tensor.memory = NORMKIT_CL_MEM;
        tensor.data = nullptr;
    }
    opencl::force_launch_entry(setting.entry ? &*setting.entry : nullptr);
    CLScheduler::get().set_tuner(setting.tuner);
    Layer layer(options, tensors);
    CLScheduler::get().set_tuner(nullptr);
    opencl::force_launch_entry(nullptr);
    if (setting.tuner != nullptr)
    {
        setting.tuner->save_to_file(setting.tuner_file);
    }
    return layer;
}

Setting with_entry(const std::string &text)
{
    for (const opencl::LaunchEntry &entry : opencl::launch_table())
    {
        if (entry.name == text)
        {
            return {entry};
        }
    }
    opencl::LaunchEntry entry{};
    std::istringstream stream(text + ",");
    for (unsigned int *number : {&entry.along_lanes, &entry.across_lanes, &entry.held_elements,
                                 &entry.max_held_elements, &entry.streamed_bytes, &entry.batched_elements,
                                 &entry.shape.work_group, &entry.shape.segment_bytes, &entry.shape.groups_per_unit})
    {
        const bool is_shape = number >= &entry.shape.work_group;
        if (!(stream >> *number) || stream.get() != ',' || *number == 0 || *number > 1024 ||
            (!is_shape && (*number & (*number - 1)) != 0))
        {
            throw std::invalid_argument("'" + text + "' is neither an entry's name nor its nine numbers");
        }
    }
    return {entry};
}

/// While `action` runs, `observe` gets the arguments of each call of one of the driver's functions.
template <typename Function, typename Observer>
void observing(opencl::EntryPoint entry_point, const Observer &observe, const std::function<void()> &action)
{
    void *&entry = opencl::driver().functions[static_cast<size_t>(entry_point)];
    static Function original;
    static const Observer *observer;
    original = reinterpret_cast<Function>(entry);
    observer = &observe;
    const Function observed = [](auto... arguments) { return (*observer)(arguments...), original(arguments...); };
    entry = reinterpret_cast<void *>(observed);
    const std::shared_ptr<void> restore(nullptr, [&](void *) { entry = reinterpret_cast<void *>(original); });
    action();
}

/// Checks a problem, and returns its launches and its seconds.
std::pair<size_t, double> measure(const CheckedProblem &problem, size_t copies, const Setting &setting,
                                  Stopwatch &stopwatch)
{
    const DeviceProblem device(problem, copies);
    const Layer layer = configure(problem, setting);
    size_t launches = 0;
    observing<decltype(&clEnqueueNDRangeKernel)>(
        opencl::EntryPoint::clEnqueueNDRangeKernel, [&](auto...) { ++launches; }, [&] { device.run(layer, 0); });
    device.check();
    return {launches, stopwatch.seconds([&](size_t turn) { device.run(layer, turn); })};
}

/// Prints a line for each: the workload, its bytes, the copy's time, then the launches and the time under each setting.
void print_times(const Workloads &workloads, const std::vector<Setting> &settings)
{
    Stopwatch stopwatch(open_device());
    // Other threads prepare the next problems while the device works.
    const size_t ahead = std::max(std::thread::hardware_concurrency() / 2, 1U);
    std::deque<std::future<std::unique_ptr<CheckedProblem>>> waiting;
    for (size_t next = 0; next < workloads.size() || !waiting.empty(); waiting.pop_front())
    {
        for (; next < workloads.size() && waiting.size() < ahead; ++next)
        {
            waiting.push_back(std::async(std::launch::async,
                                         [&, next] { return std::make_unique<CheckedProblem>(workloads[next]); }));
        }
        const std::unique_ptr<CheckedProblem> problem = waiting.front().get();
        const size_t bytes = problem->elements() * size_of((*problem)[Role::Input].type);
        const size_t copies = bytes >= large_bytes ? rotated_bytes / problem->traffic() + 1 : 1;
        std::printf("%s %s\t%zu\t%.2f", problem->name.c_str(), problem->description.c_str(), bytes,
                    1e6 * stopwatch.copy_seconds(problem->traffic(), copies));
        for (const Setting &setting : settings)
        {
            const auto [launches, seconds] = measure(*problem, copies, setting, stopwatch);
            std::printf("\t%zu\t%.2f", launches, 1e6 * seconds);
        }
        std::puts("");
    }
}

void time_entries(const Workloads &workloads, const Arguments &arguments)
{
    std::vector<Setting> settings(1);
    std::transform(arguments.begin(), arguments.end(), std::back_inserter(settings), with_entry);
    print_times(workloads, settings);
}

void tune(const Workloads &workloads, const Arguments &arguments)
{
    const std::string mode = arguments.size() > 1 ? arguments[1] : "normal";
    const std::map<std::string, CLTunerMode> modes = {
        {"rapid", CLTunerMode::RAPID}, {"normal", CLTunerMode::NORMAL}, {"exhaustive", CLTunerMode::EXHAUSTIVE}};
    if (modes.count(mode) == 0)
    {
        throw std::invalid_argument("the mode is '" + mode + "'; it must be rapid, normal or exhaustive");
    }
    CLTuner tuner;
    tuner.set_tuner_mode(modes.at(mode));
    print_times(workloads, {{}, {{}, &tuner, arguments[0]}});
}

void time_two_reads(const Workloads & /*unused*/, const Arguments & /*none*/)
{
    Stopwatch stopwatch(open_device());
    const size_t traffic = 2 * large_bytes;
    const size_t copies = rotated_bytes / traffic + 1;
    std::printf("%.3f\n", stopwatch.two_reads_seconds(traffic, copies) / stopwatch.copy_seconds(traffic, copies));
}

void time_configuring(const Workloads &workloads, const Arguments & /*none*/)
{
    open_device();
    double seconds = 0;
    std::vector<Layer> layers;
    for (const Workload &workload : workloads)
    {
        const Problem problem(workload);
        seconds += seconds_of([&] { layers.push_back(configure(problem)); });
    }
    std::printf("%.1f\n", 1e3 * seconds);
}

/// Programs that are in the cache on disk are not built, and so not written.
void write_sources(const Workloads &workloads, const Arguments &arguments)
{
    open_device();
    std::vector<std::string> sources;
    const auto keep = [&](cl_program program, cl_uint, const cl_device_id *, const char *options, auto, void *) {
        sources.push_back(std::string("// ") + options + "\n" +
                          cl::Program(program, true).getInfo<CL_PROGRAM_SOURCE>());
    };
    for (const Workload &workload : workloads)
    {
        size_t index = sources.size();
        observing<decltype(&clBuildProgram)>(opencl::EntryPoint::clBuildProgram, keep,
                                             [&] { configure(Problem(workload), with_entry(arguments[1])); });
        for (; index < sources.size(); ++index)
        {
            const std::string path = arguments[0] + "/" + std::to_string(index) + ".cl";
            opencl::replace_file(path, sources[index], opencl::Access::Shared);
            std::printf("%s\t%s %s\n", path.c_str(), workload.name.c_str(), workload.description.c_str());
        }
    }
}

void check_device(const Workloads &workloads, const Arguments &arguments)
{
    open_device(false);
    const auto check = [](const CheckedProblem &problem)
    {
        const DeviceProblem device(problem, 1);
        device.run(configure(problem), 0);
        device.check();
    };
    report_accuracy(workloads, std::stod(arguments[0]), "OpenCL", check);
}

void time_device(const Workloads &workloads, const Arguments &arguments)
{
    constexpr size_t turns_per_batch = 3; // A small GPU takes tens of milliseconds for one.
    Stopwatch stopwatch(open_device(false), turns_per_batch);
    CLTuner tuner;
    tuner.set_tuner_mode(CLTunerMode::RAPID);
    const auto measure_both = [&](const CheckedProblem &problem) -> std::vector<double>
    {
        const double copy = stopwatch.copy_seconds(problem.traffic(), 1);
        return {measure(problem, 1, {}, stopwatch).second, copy,
                measure(problem, 1, {{}, &tuner, "tuner.txt"}, stopwatch).second, copy};
    };
    report_times(workloads, std::stod(arguments[0]), {"OpenCL", "Tuned"}, measure_both);
}
} // namespace
} // namespace bench

int main(int argc, char **argv)
{
    using namespace bench;
    return run_main(
        argc, argv,
        {{"time", 0, time_entries,
          " [ENTRY...]: prints each one's bytes, a copy's microseconds, and its launches and microseconds,\n"
          "    also under each ENTRY: the name of one in the launch table, or its nine numbers with commas"},
         {"tune", 1, tune, " FILE [rapid|normal|exhaustive]: the same before and after tuning; saves the choices"},
         {"floor", 0, time_two_reads, ": prints the time of reading 32 MiB and then copying it, over a copy's"},
         {"configure", 0, time_configuring, ": prints the milliseconds that configuring all the layers takes"},
         {"sources", 2, write_sources, " FOLDER ENTRY: writes each program, and prints its first workload"},
         {"device", 0, [](const Workloads &, const Arguments &) { open_device(); }, ": names the device"},
         {"check", 1, check_device, " SECONDS: for a board's report, the accuracy"},
         {"report", 1, time_device, " SECONDS: for a board's report, the times; writes tuner.txt"}});
}
