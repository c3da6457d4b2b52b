#include "tools/Job.h"

#include "tools/Centring.h"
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
struct Speed
{
    std::chrono::duration<double> best{INFINITY};
    double bytes = 0; ///< That a run reads and writes.
};

/// Runs the layer, and then times `job.repeat` more runs.
Speed run_layer(const Job &job, const normkit_options &options, Arrays arrays)
{
    std::vector<normkit_tensor> views = views_of(job, arrays);
    normkit_layer *created = nullptr;
    check(normkit_create(&options, views.data(), views.size(), &created));
    const std::unique_ptr<normkit_layer, void (*)(normkit_layer *)> layer(created, normkit_destroy);
    check(normkit_run(layer.get(), views.data(), views.size()));

    Speed speed;
    for (auto &[role, array] : arrays)
    {
        speed.bytes += static_cast<double>(array.byte_count());
        // Each run would update the running statistics again, so the timed ones get copies.
        const bool is_updated = role == NORMKIT_RUNNING_MEAN || role == NORMKIT_RUNNING_VARIANCE;
        array = is_updated ? array.converted(NORMKIT_F32) : array;
    }
    views = views_of(job, arrays);
    for (int i = 0; i < job.repeat; ++i)
    {
        const auto start = std::chrono::steady_clock::now();
        check(normkit_run(layer.get(), views.data(), views.size()));
        speed.best = std::min<decltype(speed.best)>(speed.best, std::chrono::steady_clock::now() - start);
    }
    return speed;
}

/// The largest |output - expected| / (1 + |expected|), of integers as they are stored. A NaN or an infinity matches
/// only its like.
double largest_error(const Array &stored, const std::string &path)
{
    const Array output = Array{stored.type, stored.shape, {}, stored.buffer}.as_f32();
    const Array expected = read_npy(path).as_f32();
    require(expected.shape == output.shape, path + " has shape " + format_shape(expected.shape) +
                                                "; the output has shape " + format_shape(output.shape));
    double largest = 0;
    for (size_t i = 0, count = output.element_count(); i < count; ++i)
    {
        const double got = output.floats()[i];
        const double wanted = expected.floats()[i];
        const bool is_same = got == wanted || (std::isnan(got) && std::isnan(wanted));
        const double error = is_same ? 0 : std::abs(got - wanted) / (1 + std::abs(wanted));
        largest = std::isnan(error) ? INFINITY : std::max(largest, error);
    }
    return largest;
}
} // namespace

void run(const Job &job)
{
    check(normkit_set_num_threads(job.threads));
    std::string details = "layer    " + job.layer + "\n"; // For --verbose.
    Arrays arrays;
    for (const auto &[role, file] : job.reads)
    {
        arrays.emplace(role, read_npy(file.path));
        details += "read     " + file.path + ": " + arrays.at(role).describe() + "\n";
    }

    normkit_options options = job.options;
    const normkit_type output_type = prepare_tensors(job, options, arrays);
    Centring centring(job, options, arrays);
    share_input_with_output(job, arrays);
    const Speed speed = run_layer(job, options, arrays);
    centring.restore(options, arrays);
    Array &output = arrays.at(NORMKIT_OUTPUT);
    output = output.type == output_type ? output : output.converted(output_type, job.quantizations.at(NORMKIT_OUTPUT));

    // Whatever can fail comes before the writing.
    const std::string expected = job.expected.empty() ? "" : job.expected.at(NORMKIT_OUTPUT).path;
    const double error = expected.empty() ? 0 : largest_error(output, expected);
    const bool is_as_expected = error <= job.tolerance;
    std::FILE *report = stdout;
    for (const auto &[role, file] : job.writes)
    {
        details += (is_as_expected ? "wrote    " : "withheld ") + file.path + ": " + arrays.at(role).describe() + "\n";
        report = is_standard_output(file.path) ? stderr : report; // It must not end up inside a .npy file.
    }
    details = job.verbose != 0 ? details + "ran on   " + describe_device_in_use(options.backend) + "\n" : "";
    write_npy_files(is_as_expected ? job.writes : Files(), arrays);

    std::fputs(details.c_str(), report);
    if (job.repeat > 0)
    {
        std::fprintf(report, "speed    %.1f us, %.1f GB/s read and written (best of %d runs%s)\n",
                     speed.best.count() * 1e6, speed.bytes / speed.best.count() * 1e-9, job.repeat,
                     options.backend == NORMKIT_BACKEND_OPENCL ? ", with the copies to and from the device" : "");
    }
    if (!expected.empty())
    {
        std::fprintf(report, "error    %.2g against %s (tolerance %g)\n", error, expected.c_str(), job.tolerance);
    }
    require(is_as_expected, "the output differs from " + expected + " by more than the tolerance; nothing was written");
}
} // namespace normkit::cli
