#include "tools/Job.h"

#include "tools/Devices.h"
#include "tools/Npy.h"
#include "tools/OutputFiles.h"
#include "tools/Tensors.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

namespace normkit::cli
{
namespace
{
using Layer = std::unique_ptr<normkit_layer, void (*)(normkit_layer *)>;

/// Returns the seconds that it took.
double run_once(const Layer &layer, const std::vector<normkit_tensor> &views)
{
    const auto start = std::chrono::steady_clock::now();
    check(normkit_run(layer.get(), views.data(), views.size()));
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Speed
{
    double seconds = INFINITY; ///< Of the best run.
    double bytes = 0;
};

/// Leaves the results as they are: the running statistics, which each run would update again, are stood in for.
Speed measure_speed(const Job &job, const Layer &layer, const Tensors &tensors)
{
    Speed speed;
    std::vector<normkit_tensor> views = tensors.views();
    std::vector<Array> stand_ins;
    for (normkit_tensor &view : views)
    {
        speed.bytes += static_cast<double>(tensors[view.role].buffer.size());
        if (view.role == NORMKIT_RUNNING_MEAN || view.role == NORMKIT_RUNNING_VARIANCE)
        {
            view.data = stand_ins.emplace_back(tensors[view.role].to_f32()).buffer.data();
        }
    }
    for (int i = 0; i < job.repeat; ++i)
    {
        speed.seconds = std::min(speed.seconds, run_once(layer, views));
    }
    return speed;
}

void print_files(std::FILE *report, const char *verb, const Files &files, const Tensors &tensors)
{
    for (const auto &[role, file] : files)
    {
        std::fprintf(report, "%-8s %s: %s\n", verb, file.path.c_str(), tensors.describe_file(role).c_str());
    }
}

/// The largest |output - expected| / (1 + |expected|). A NaN or an infinity matches only its like.
double largest_error(const Array &output, const std::string &path)
{
    const Array expected = read_npy(path);
    if (expected.shape != output.shape)
    {
        throw std::runtime_error(path + " has shape " + format_shape(expected.shape) + "; the output has shape " +
                                 format_shape(output.shape));
    }
    double largest = 0;
    for (size_t i = 0, count = output.element_count(); i < count; ++i)
    {
        const double got = output[i];
        const double wanted = expected[i];
        if (got != wanted && !(std::isnan(got) && std::isnan(wanted)))
        {
            const double error = std::abs(got - wanted) / (1 + std::abs(wanted));
            largest = std::isnan(error) ? INFINITY : std::max(largest, error);
        }
    }
    return largest;
}

} // namespace

void run(const Job &job)
{
    check(normkit_set_num_threads(job.threads));
    Tensors tensors(job);
    normkit_layer *created = nullptr;
    check(normkit_create(&tensors.options(), tensors.views().data(), tensors.views().size(), &created));
    const Layer layer(created, normkit_destroy);
    run_once(layer, tensors.views());
    const Speed speed = measure_speed(job, layer, tensors);
    tensors.finish();

    // Whatever can fail comes before the writing.
    const double error = job.expected_path ? largest_error(tensors[NORMKIT_OUTPUT], *job.expected_path) : 0;
    const bool is_as_expected = error <= job.tolerance;
    const std::string device = job.verbose ? describe_device_in_use(job.options.backend) : "";
    std::FILE *report = stdout;
    std::vector<OutputFile> files;
    for (const auto &[role, file] : job.writes)
    {
        files.push_back({file.path, &tensors[role]});
        report = is_standard_output(file.path) ? stderr : report; // It must not end up inside a .npy file.
    }
    if (is_as_expected)
    {
        write_npy_files(files);
    }

    if (job.verbose)
    {
        std::fprintf(report, "layer    %s\n", job.layer.c_str());
        print_files(report, "read", job.reads, tensors);
        print_files(report, is_as_expected ? "wrote" : "withheld", job.writes, tensors);
        std::fprintf(report, "ran on   %s\n", device.c_str());
    }
    if (job.repeat > 0)
    {
        std::fprintf(report, "speed    %.1f us, %.1f GB/s read and written (best of %d runs%s)\n", speed.seconds * 1e6,
                     speed.bytes / speed.seconds * 1e-9, job.repeat,
                     job.options.backend == NORMKIT_BACKEND_OPENCL ? ", with the copies to and from the device" : "");
    }
    if (job.expected_path)
    {
        const std::string &path = *job.expected_path;
        std::fprintf(report, "error    %.2g against %s (tolerance %g)\n", error, path.c_str(), job.tolerance);
        if (!is_as_expected)
        {
            throw std::runtime_error("the output differs from " + path +
                                     " by more than the tolerance; nothing was written");
        }
    }
}
} // namespace normkit::cli
