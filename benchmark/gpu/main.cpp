// Times workloads on an OpenCL device. It needs nothing but itself, so it also runs on a board.

#include "benchmark/common/Main.h"
#include "arm_compute/core/CL/CLDevices.h"
#include "arm_compute/runtime/CL/CLScheduler.h"
#include "arm_compute/runtime/CL/CLTuner.h"
#include "benchmark/common/Check.h"
#include "benchmark/common/Timing.h"
#include "benchmark/gpu/Board.h"
#include "benchmark/gpu/DeviceProblem.h"
#include "benchmark/gpu/Stopwatch.h"
#include "src/core/CL/Driver.h"
#include "src/core/CL/Files.h"
#include "src/core/CL/LaunchTable.h"

#include <deque>
#include <future>
#include <sstream>
#include <thread>

namespace bench
{
namespace
{
using namespace arm_compute;
namespace opencl = normkit::opencl;

constexpr const char *usage = R"(COMMAND WORKLOADS_FILE ...
  time WORKLOADS_FILE [ENTRY...]       Prints each workload, its bytes and a copy's microseconds; then the layer's
                                       launches and microseconds, under the device's entry and under each ENTRY.
  tune WORKLOADS_FILE FILE [MODE]      The same before and after tuning, and saves the tuner's choices in FILE.
  floor WORKLOADS_FILE                 Prints the time of reading 32 MiB and then copying it, over that of copying it.
  configure WORKLOADS_FILE [ENTRY...]  Prints the milliseconds that configuring all the layers takes.
  sources WORKLOADS_FILE FOLDER ENTRY  Writes each program that they build to FOLDER, and prints its first workload.
                                       Programs that are in the cache on disk are not built.
  check|report WORKLOADS_FILE SECONDS  For a board's report: accuracy, or times and tuner.txt. `device` names the device.
ENTRY is a launch-table entry's name, or its nine numbers with commas. MODE is rapid, normal or exhaustive.)";

/// A large tensor's copies are together this large: four times an H200's L2 cache. A small tensor has one.
constexpr size_t rotated_bytes = size_t{240} << 20;
constexpr size_t large_bytes = size_t{32} << 20;

/// Configures a problem's layer in some way.
using Setting = std::function<Configured(const Problem &)>;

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
    action();
    entry = reinterpret_cast<void *>(original);
}

size_t count_launches(const std::function<void()> &action)
{
    size_t count = 0;
    observing<decltype(&clEnqueueNDRangeKernel)>(
        opencl::EntryPoint::clEnqueueNDRangeKernel, [&](auto...) { ++count; }, action);
    return count;
}

/// The host's share of a workload, which other threads prepare while the device works.
struct Prepared
{
    explicit Prepared(const Workload &workload) : problem(workload), checker(problem) {}

    Problem problem;
    Checker checker;
};

/// Prints one line: the workload, its bytes, the copy's time, then the launches and the time under each setting.
void measure(const Prepared &prepared, const std::vector<Setting> &settings, Stopwatch &stopwatch)
{
    const Problem &problem = prepared.problem;
    const size_t bytes = problem.workload.elements() * size_of(problem.workload.input_type);
    const size_t copies = bytes >= large_bytes ? rotated_bytes / problem.traffic() + 1 : 1;
    std::printf("%s %s\t%zu\t%.2f", problem.workload.name.c_str(), problem.workload.description.c_str(), bytes,
                1e6 * stopwatch.copy_seconds(problem.traffic(), copies));
    const DeviceProblem device(problem, copies);
    for (const Setting &setting : settings)
    {
        const Configured layer = setting(problem);
        const size_t launches = count_launches([&] { device.run_once(layer); });
        prepared.checker.check();
        const double seconds = stopwatch.seconds([&](size_t turn) { device.run(layer, turn); });
        std::printf("\t%zu\t%.2f", launches, 1e6 * seconds);
    }
    std::puts("");
    std::fflush(stdout);
}

void measure_all(const std::vector<Workload> &workloads, const std::vector<Setting> &settings)
{
    Stopwatch stopwatch(CLScheduler::get().queue());
    const size_t ahead = std::max(std::thread::hardware_concurrency() / 2, 1U);
    std::deque<std::future<std::unique_ptr<Prepared>>> waiting;
    for (size_t next = 0; next < workloads.size() || !waiting.empty(); waiting.pop_front())
    {
        for (; next < workloads.size() && waiting.size() < ahead; ++next)
        {
            waiting.push_back(
                std::async(std::launch::async, [&, next] { return std::make_unique<Prepared>(workloads[next]); }));
        }
        measure(*waiting.front().get(), settings, stopwatch);
    }
}

opencl::LaunchEntry parse_entry(const std::string &text)
{
    for (const opencl::LaunchEntry &entry : opencl::launch_table())
    {
        if (entry.name == text)
        {
            return entry;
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
    return entry;
}

Setting with_entry(const std::string &text)
{
    const opencl::LaunchEntry entry = parse_entry(text);
    return [entry](const Problem &problem)
    {
        opencl::force_launch_entry(&entry);
        Configured layer = configure(problem);
        opencl::force_launch_entry(nullptr);
        return layer;
    };
}

/// The device's own entry, then those that the arguments give.
std::vector<Setting> settings_of(const Arguments &arguments)
{
    std::vector<Setting> settings = {configure};
    std::transform(arguments.begin() + 2, arguments.end(), std::back_inserter(settings), with_entry);
    return settings;
}

void time_configuring(const std::vector<Workload> &workloads, const std::vector<Setting> &settings)
{
    double seconds = 0;
    std::vector<Configured> layers;
    for (const Workload &workload : workloads)
    {
        const Problem problem(workload);
        for (const Setting &setting : settings)
        {
            seconds += seconds_of([&] { layers.push_back(setting(problem)); });
        }
    }
    std::printf("%.1f\n", 1e3 * seconds);
}

void write_sources(const std::vector<Workload> &workloads, const std::string &folder, const Setting &setting)
{
    std::vector<std::string> sources;
    const auto keep = [&](cl_program program, cl_uint, const cl_device_id *, const char *options, auto, void *) {
        sources.push_back(std::string("// ") + options + "\n" +
                          cl::Program(program, true).getInfo<CL_PROGRAM_SOURCE>());
    };
    for (const Workload &workload : workloads)
    {
        size_t index = sources.size();
        observing<decltype(&clBuildProgram)>(opencl::EntryPoint::clBuildProgram, keep,
                                             [&] { setting(Problem(workload)); });
        for (; index < sources.size(); ++index)
        {
            const std::string name = std::to_string(index) + ".cl";
            opencl::replace_file((folder + "/").append(name), sources[index], opencl::Access::Shared);
            std::printf("%s\t%s %s\n", name.c_str(), workload.name.c_str(), workload.description.c_str());
        }
    }
}

void tune(const std::vector<Workload> &workloads, const std::string &file, const std::string &mode)
{
    const std::map<std::string, CLTunerMode> modes = {
        {"rapid", CLTunerMode::RAPID}, {"normal", CLTunerMode::NORMAL}, {"exhaustive", CLTunerMode::EXHAUSTIVE}};
    if (modes.count(mode) == 0)
    {
        throw std::invalid_argument("the mode is '" + mode + "'; it must be rapid, normal or exhaustive");
    }
    CLTuner tuner;
    tuner.set_tuner_mode(modes.at(mode));
    const Setting tuned = [&](const Problem &problem)
    {
        CLScheduler::get().set_tuner(&tuner);
        Configured layer = configure(problem);
        CLScheduler::get().set_tuner(nullptr);
        tuner.save_to_file(file);
        return layer;
    };
    measure_all(workloads, {configure, tuned});
}

void run(const Arguments &arguments)
{
    const std::string &mode = arguments[0];
    const auto workloads = parse_workloads(opencl::read_file(arguments[1], large_bytes, opencl::Access::Shared));
    const cl::Device device(default_cl_device().id);
    CLScheduler::get().init(cl::CommandQueue(cl::Context(device), device, CL_QUEUE_PROFILING_ENABLE));
    if ((mode == "check" || mode == "report") && arguments.size() == 3)
    {
        return (mode == "check" ? check_device : time_device)({arguments[1], arguments[2]});
    }
    std::printf("# %s, driver %s\n", device.getInfo<CL_DEVICE_NAME>().c_str(),
                device.getInfo<CL_DRIVER_VERSION>().c_str());
    if (mode == "time")
    {
        measure_all(workloads, settings_of(arguments));
    }
    else if (mode == "tune" && arguments.size() >= 3)
    {
        tune(workloads, arguments[2], arguments.size() > 3 ? arguments[3] : "normal");
    }
    else if (mode == "sources" && arguments.size() == 4)
    {
        write_sources(workloads, arguments[2], with_entry(arguments[3]));
    }
    else if (mode == "floor")
    {
        Stopwatch stopwatch(CLScheduler::get().queue());
        const size_t traffic = 2 * large_bytes;
        const size_t copies = rotated_bytes / traffic + 1;
        std::printf("%.3f\n", stopwatch.two_reads_seconds(traffic, copies) / stopwatch.copy_seconds(traffic, copies));
    }
    else if (mode == "configure")
    {
        time_configuring(workloads, settings_of(arguments));
    }
    else if (mode != "device")
    {
        throw std::invalid_argument(std::string("usage: ") + usage);
    }
}
} // namespace
} // namespace bench

int main(int argc, char **argv)
{
    return bench::run_main(argc, argv, 2, bench::usage, bench::run);
}
