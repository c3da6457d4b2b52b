#include "src/core/CL/ResponseLaunches.h"

#include "src/core/CL/NormalizeLaunches.h"
#include "src/core/plan/Counting.h"

#include <algorithm>
#include <cmath>

namespace normkit::opencl
{
namespace
{
/// So far below any float's exponent that scaling by it gives 0.
constexpr int exponent_of_zero = -500;
constexpr double largest_f16 = 65504;
/// Of a general program's arrays.
constexpr size_t general_depth = 16;

/// Returns whether the kernel needs `respond_carefully`.
bool add_window(LaunchBuilder &builder, const Pass &pass)
{
    const ResponseWindow &window = pass.window;
    const bool fits = std::max(window.before, window.after) <= max_reach;
    const auto [least, greatest] = ordinary_bases(window);
    const auto taps = std::pow(static_cast<double>(window.before + 1 + window.after), window.is_planar ? 2 : 1);
    const bool may_overflow = pass.encodings[Input].storage != Storage::F16 ||
                              window.kappa + window.coefficient * taps * largest_f16 * largest_f16 > greatest;
    const bool may_underflow = window.kappa < least;
    builder.feature("IS_PLANAR", window.is_planar);
    builder.feature("FITS_REGISTERS", fits);
    builder.feature("REACH_BEFORE", fits ? window.before : 0);
    builder.feature("REACH_AFTER", fits ? window.after : 0);
    builder.define("MAX_REACH", max_reach);
    builder.feature("POWER", static_cast<size_t>(power_of(window)));
    builder.feature("MAY_OVERFLOW", may_overflow);
    builder.feature("MAY_UNDERFLOW", may_underflow);
    builder.real("coefficient", window.coefficient);
    builder.real("kappa", window.kappa);
    builder.real("beta", window.beta);
    builder.real("least_base", least, may_underflow);
    builder.real("greatest_base", greatest, may_overflow);
    return !fits || may_overflow || may_underflow;
}

void add_careful_constants(LaunchBuilder &builder, const ResponseWindow &window, bool used)
{
    int root_exponent = 0;
    int kappa_exponent = 0;
    builder.real("root_fraction", std::frexp(std::sqrt(window.coefficient), &root_exponent), used);
    std::frexp(std::sqrt(window.kappa), &kappa_exponent);
    builder.real("kappa_fraction", std::ldexp(window.kappa, -2 * kappa_exponent), used);
    builder.integer("root_exponent", window.coefficient != 0 ? root_exponent : exponent_of_zero, used);
    builder.integer("kappa_exponent", window.kappa != 0 ? kappa_exponent : exponent_of_zero, used);
    builder.count("before", std::min(window.before, max_elements), used);
    builder.count("after", std::min(window.after, max_elements), used);
}

Launch launch_of(const Pass &pass, const Target &target)
{
    const bool is_across = !pass.window.spans_lanes;
    const KernelLoop lanes(pass, pass.lanes);
    KernelLoops rows;
    append(rows, pass, pass.rows);
    rows.resize(is_across ? 2 : 1);
    KernelLoops outer;
    append(outer, pass, pass.items);
    outer.resize(std::max<size_t>(outer.size(), 2)); // So that a batch of one shares its program with larger ones.

    KernelLoops others = rows;
    others.insert(others.end(), outer.begin(), outer.end());
    const LaunchEntry &entry = target.entry;
    KernelLoop streams = lanes;
    streams.step[statistic_index] = 0;
    const size_t width =
        widest_vector(pass, target, is_across ? entry.across_lanes : entry.along_lanes, streams, others);
    const KernelLoop columns = lanes.in_steps_of(width);
    KernelLoop window = is_across ? rows[0] : columns;
    const size_t length = window.size;

    // Across, neighbouring strips read the same rows, so longer ones read less. Along, longer ones scatter the
    // accesses.
    const size_t elements = is_across ? entry.held_elements / 2 : 4;
    const size_t depth = std::clamp<size_t>(elements / width, 1, general_depth);
    window.size = divide_up(length, depth);
    const KernelLoops inner = {is_across ? columns : KernelLoop(), window, rows.back()};
    const size_t num_work_items = count_of(inner) * count_of(outer);

    LaunchBuilder builder(pass, target);
    builder.tensors(set_of(Input, Output));
    builder.define("IS_ACROSS", is_across);
    builder.define("WIDTH", width);
    builder.extent("DEPTH", depth, general_depth);
    builder.loops(inner, outer, true);
    builder.count("length", length);
    builder.count("num_work_items", num_work_items);
    add_careful_constants(builder, pass.window, add_window(builder, pass));
    const size_t work_group = std::clamp<size_t>(entry.shape.work_group, 1, target.max_work_group);
    return builder.finish("respond", {"common.cl", "vector.cl", "response.cl"}, work_group,
                          {divide_up(num_work_items, work_group), 1});
}

/// Plans a pass of which one stream is dense, and lies in scratch memory.
template <typename Plan>
Launch through_scratch(Pass pass, Operand stream, const Plan &plan)
{
    size_t step = pass.lanes.size * size_of(pass.encodings[stream].storage);
    for (Nest *nest : {&pass.rows, &pass.items})
    {
        for (size_t axis = 0; axis < nest->rank; ++axis)
        {
            nest->axes[axis].step.bytes[stream] = step;
            step *= nest->axes[axis].size;
        }
    }
    Launch launch = plan(pass);
    for (Argument &argument : launch.arguments)
    {
        argument.buffer = argument.buffer == stream ? scratch_buffer : argument.buffer;
    }
    return launch;
}
} // namespace

std::vector<Launch> plan_response(const Pass &pass, const Target &target, bool is_in_place)
{
    const auto respond = [&](const Pass &any) { return launch_of(any, target); };
    if (!is_in_place)
    {
        return {respond(pass)};
    }
    Pass copy = pass;
    copy.operation = Operation::Normalize;
    copy.statistics = Statistics::None;
    copy.is_centred = false;
    copy.gamma = {1.f, 1.f};
    copy.beta = {1.f, -0.f};
    copy.activation = {};
    return {through_scratch(copy, Output, [&](const Pass &any) { return plan_normalization(any, target).front(); }),
            through_scratch(pass, Input, respond)};
}

Power power_of(const ResponseWindow &window)
{
    return window.beta == 0.5f ? Power::Half : window.beta == 0.75f ? Power::ThreeQuarters : Power::Any;
}

std::pair<float, float> ordinary_bases(const ResponseWindow &window)
{
    const float range = std::exp2(100 / std::max(std::abs(window.beta), 1.f));
    return {std::max(1 / range, window.coefficient * 0x1p-90f), range};
}
} // namespace normkit::opencl
