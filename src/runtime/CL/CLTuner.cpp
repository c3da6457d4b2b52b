#include "arm_compute/runtime/CL/CLTuner.h"

#include "arm_compute/runtime/CL/CLScheduler.h"
#include "src/core/CL/Devices.h"
#include "src/core/CL/Files.h"
#include "src/runtime/CL/TunerFile.h"

#include <array>
#include <vector>

namespace arm_compute
{
namespace
{
constexpr size_t max_file_size = size_t{16} << 20;
/// A shape must take less than this part of the standard one's time, in each of several pairs of trials. Trials of
/// one shape differ by about 2% on an H100.
constexpr double clear_gain = 0.95;
constexpr size_t confirmations = 3;

/// One member of a launch shape, and the powers of two that are tried for it.
struct Choice
{
    unsigned int CLLaunchShape::*member;
    unsigned int least;
    unsigned int greatest;
};
constexpr std::array<Choice, 3> choices = {{{&CLLaunchShape::work_group, 32, 512},
                                            {&CLLaunchShape::segment_bytes, 32, 512},
                                            {&CLLaunchShape::groups_per_unit, 2, 64}}};

/// The shape itself, and those that differ from it in one choice.
std::vector<CLLaunchShape> vary(const CLLaunchShape &shape, const Choice &choice, bool only_neighbours)
{
    std::vector<CLLaunchShape> shapes = {shape};
    const unsigned int present = shape.*choice.member;
    for (unsigned int value = choice.least; value <= choice.greatest; value *= 2)
    {
        if (value != present && (!only_neighbours || (value <= 2 * present && present <= 2 * value)))
        {
            shapes.emplace_back(shape).*choice.member = value;
        }
    }
    return shapes;
}

CLLaunchShape fastest(const CLLaunchShape &standard, CLTunerMode mode, const ICLTuner::Trial &trial)
{
    CLLaunchShape best = standard;
    double best_seconds = trial(standard);
    std::vector<CLLaunchShape> tried = {standard};
    for (const Choice &choice : choices)
    {
        const std::vector<CLLaunchShape> starts = mode == CLTunerMode::EXHAUSTIVE ? tried : std::vector{best};
        for (const CLLaunchShape &start : starts)
        {
            const std::vector<CLLaunchShape> shapes = vary(start, choice, mode == CLTunerMode::RAPID);
            for (size_t index = 1; index < shapes.size(); ++index)
            {
                if (const double seconds = trial(tried.emplace_back(shapes[index])); seconds < best_seconds)
                {
                    best = shapes[index];
                    best_seconds = seconds;
                }
            }
        }
    }
    // The least of many noisy times is too good to be true, so the winner has to win again.
    for (size_t round = 0; round < confirmations && !(best == standard); ++round)
    {
        const double to_beat = clear_gain * trial(standard);
        best = trial(best) < to_beat ? best : standard;
    }
    return best;
}
} // namespace

CLTuner::~CLTuner()
{
    CLScheduler::forget_tuner(this);
}

void CLTuner::set_tune_new_kernels(bool tune_new_kernels)
{
    const std::lock_guard lock(_mutex);
    _tune_new_kernels = tune_new_kernels;
}

bool CLTuner::tune_new_kernels() const
{
    const std::lock_guard lock(_mutex);
    return _tune_new_kernels;
}

void CLTuner::set_tuner_mode(CLTunerMode mode)
{
    const std::lock_guard lock(_mutex);
    _mode = mode;
}

CLLaunchShape CLTuner::choose(const std::string &device, const std::string &layer, const CLLaunchShape &standard,
                              const Trial &trial)
{
    // Held while timing too, so that two threads' trials do not share the device.
    const std::lock_guard lock(_mutex);
    const std::string key = normkit::opencl::device_key(device);
    // Version 0.1.0 saved its choices under the name alone. They hold for every model that has none of its own.
    for (const std::string &known : {key, normkit::opencl::device_key(normkit::opencl::name_of_model(device))})
    {
        if (const auto layers = _tunings.find(known); layers != _tunings.end() && layers->second.count(layer) != 0)
        {
            return layers->second[layer];
        }
    }
    if (!_tune_new_kernels)
    {
        return standard;
    }
    const CLLaunchShape best = fastest(standard, _mode, trial);
    return _tunings[key][layer] = best;
}

void CLTuner::load_from_file(const std::string &filename)
{
    const std::string text = normkit::opencl::read_file(filename, max_file_size, normkit::opencl::Access::Shared);
    normkit::opencl::Tunings loaded;
    try
    {
        loaded = normkit::opencl::parse_tunings(text);
    }
    catch (const std::runtime_error &error)
    {
        throw std::runtime_error("CLTuner: " + filename + ", " + error.what());
    }
    const std::lock_guard lock(_mutex);
    for (auto &[device, layers] : loaded)
    {
        layers.merge(_tunings[device]); // The file's choices prevail.
        _tunings[device] = std::move(layers);
    }
}

bool CLTuner::save_to_file(const std::string &filename) const
{
    const std::lock_guard lock(_mutex);
    normkit::opencl::replace_file(filename, normkit::opencl::format_tunings(_tunings), normkit::opencl::Access::Shared);
    return true;
}
} // namespace arm_compute
