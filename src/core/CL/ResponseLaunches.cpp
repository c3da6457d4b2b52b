#include "src/core/CL/ResponseLaunches.h"

#include "src/core/CL/NormalizeLaunches.h"
#include "src/core/plan/Build.h"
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
/// A gradient that reaches further takes two launches: one would work out each power too many times.
constexpr size_t max_fused_reach = 4;

/// The rows of the table in response_backward.cl follow the forward pass.
enum class ResponseStage
{
    Respond,
    Differentiate,
    Divide,
    Gather
};

bool takes_two_launches(const Pass &pass, bool is_in_place)
{
    const ResponseWindow &window = pass.window;
    return is_in_place || (pass.operation == Operation::LocalResponseBackward &&
                           (window.is_planar || std::max(window.before, window.after) > max_fused_reach));
}

bool fits_registers(const ResponseWindow &window)
{
    return std::max(window.before, window.after) <= max_reach;
}

/// Returns whether the kernel needs `base_carefully`.
bool add_window(LaunchBuilder &builder, const Pass &pass)
{
    const ResponseWindow &window = pass.window;
    const bool fits = fits_registers(window);
    const auto [least, greatest] = ordinary_bases(window, pass.operation != Operation::LocalResponse);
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

Launch launch_of(const Pass &pass, const Target &target, ResponseStage stage)
{
    const bool is_backward = has_backward && stage != ResponseStage::Respond;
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
    // One launch for a gradient has twice the halo, for two tensors. Mali's registers hold that for only two lanes.
    const bool is_crowded = stage == ResponseStage::Differentiate && entry.max_held_elements < 64;
    const size_t most_lanes = (is_across ? entry.across_lanes : entry.along_lanes) / (is_crowded ? 2 : 1);
    const size_t width = widest_vector(pass, target, stage == ResponseStage::Gather ? 1 : most_lanes, streams, others);
    const KernelLoop columns = lanes.in_steps_of(width);
    KernelLoop window = is_across ? rows[0] : columns;
    const size_t length = window.size;

    // Across, neighbouring strips read the same rows, so longer ones read less. Along, longer ones scatter the
    // accesses.
    const size_t usual_elements = is_across ? entry.held_elements / (is_crowded ? 4 : 2) : 4;
    // The windows of a strip share their taps, which wide ones must read from memory.
    const bool is_wide = stage == ResponseStage::Respond && !fits_registers(pass.window);
    const size_t wide_elements = is_across ? entry.held_elements : max_reach;
    const size_t elements = stage == ResponseStage::Gather ? 1 : is_wide ? wide_elements : usual_elements;
    const size_t depth = std::clamp<size_t>(elements / width, 1, general_depth);
    window.size = divide_up(length, depth);
    const KernelLoops inner = {is_across ? columns : KernelLoop(), window, rows.back()};
    const size_t num_work_items = count_of(inner) * count_of(outer);

    LaunchBuilder builder(pass, target);
    builder.tensors(set_of(Input, Output) | (is_backward ? set_of(Incoming) : 0));
    builder.define("HAS_HALO", stage == ResponseStage::Differentiate);
    if (is_backward)
    {
        builder.define("GATHERS", stage == ResponseStage::Gather);
        builder.real("fourth_root", std::sqrt(std::sqrt(pass.window.coefficient)));
        stage != ResponseStage::Differentiate ? builder.scratch() : void();
    }
    builder.define("IS_ACROSS", is_across);
    builder.define("WIDTH", width);
    builder.extent("DEPTH", depth, general_depth);
    builder.loops(inner, outer, true);
    builder.count("length", length);
    builder.count("num_work_items", num_work_items);
    const bool takes_care = add_window(builder, pass) || stage == ResponseStage::Gather;
    add_careful_constants(builder, pass.window, takes_care);
    builder.count("zero", 0, takes_care && target.is_mesa);
    const size_t work_group = std::clamp<size_t>(entry.shape.work_group, 1, target.max_work_group);
    constexpr const char *names[] = {"respond", "differentiate", "divide", "gather"};
    return builder.finish(
        names[static_cast<size_t>(stage)],
        {"common.cl", "vector.cl", "windows.cl", is_backward ? "response_backward.cl" : "response.cl"}, work_group,
        {divide_up(num_work_items, work_group), 1});
}

/// Gives the loops the steps of a dense array, through `step_of(axis)`. `step` is that along the lanes.
template <typename StepOf>
void make_dense(Pass &pass, size_t step, const StepOf &step_of)
{
    step_of(pass.lanes) = step;
    step *= pass.lanes.size;
    for (Nest *nest : {&pass.rows, &pass.items})
    {
        for (size_t axis = 0; axis < nest->rank; ++axis)
        {
            step_of(nest->axes[axis]) = step;
            step *= nest->axes[axis].size;
        }
    }
}

std::vector<Launch> plan_gradient(Pass pass, const Target &target, bool is_in_place)
{
    if (!takes_two_launches(pass, is_in_place))
    {
        return {launch_of(pass, target, ResponseStage::Differentiate)};
    }
    make_dense(pass, 1, [](Axis &axis) -> size_t & { return axis.step.parameter; });
    return {launch_of(pass, target, ResponseStage::Divide), launch_of(pass, target, ResponseStage::Gather)};
}

/// Plans a pass of which one stream is dense, and lies in scratch memory.
template <typename Plan>
Launch through_scratch(Pass pass, Operand stream, const Plan &plan)
{
    make_dense(pass, size_of(pass.encodings[stream].storage),
               [&](Axis &axis) -> size_t & { return axis.step.bytes[stream]; });
    Launch launch = plan(pass);
    launch.redirect(stream, scratch_buffer);
    return launch;
}
} // namespace

std::vector<Launch> plan_response(const Pass &pass, const Target &target, bool is_in_place)
{
    if (has_backward && pass.operation == Operation::LocalResponseBackward)
    {
        return plan_gradient(pass, target, is_in_place);
    }
    const auto respond = [&](const Pass &any) { return launch_of(any, target, ResponseStage::Respond); };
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

size_t count_response_bytes(const Pass &pass, bool is_in_place)
{
    const size_t size =
        pass.operation == Operation::LocalResponse ? size_of(pass.encodings[Input].storage) : 2 * sizeof(float);
    return takes_two_launches(pass, is_in_place) ? pass.num_elements() * size : 0;
}

Power power_of(const ResponseWindow &window)
{
    return window.beta == 0.5f ? Power::Half : window.beta == 0.75f ? Power::ThreeQuarters : Power::Any;
}

std::pair<float, float> ordinary_bases(const ResponseWindow &window, bool is_backward)
{
    const float beta = std::abs(window.beta);
    const float range = std::exp2(is_backward ? 50 / (beta + 0.5f) : 100 / std::max(beta, 1.f));
    return {std::max(1 / range, window.coefficient * 0x1p-90f), range};
}
} // namespace normkit::opencl
