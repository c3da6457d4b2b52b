#include "src/core/CL/ResponseLaunches.h"

#include "src/core/plan/Error.h"

#include <cmath>
#include <tuple>

namespace normkit::opencl
{
namespace
{
/// So far below any float's exponent that scaling by it gives 0.
constexpr int exponent_of_zero = -500;

Response constants_of(const ResponseWindow &window)
{
    Response response{};
    response.before = std::min(window.before, max_elements);
    response.after = std::min(window.after, max_elements);
    response.coefficient = window.coefficient;
    response.kappa = window.kappa;
    response.beta = window.beta;

    std::tie(response.least_base, response.greatest_base) = ordinary_bases(window);
    if (std::max(window.before, window.after) > MAX_REACH)
    {
        response.greatest_base = -1;
    }
    response.root_fraction = std::frexp(std::sqrt(window.coefficient), &response.root_exponent);
    std::frexp(std::sqrt(window.kappa), &response.kappa_exponent);
    response.kappa_fraction = std::ldexp(window.kappa, -2 * response.kappa_exponent);
    response.root_exponent = window.coefficient != 0 ? response.root_exponent : exponent_of_zero;
    response.kappa_exponent = window.kappa != 0 ? response.kappa_exponent : exponent_of_zero;
    return response;
}

Launch<Response> launch_of(const Pass &pass, const Addresses &addresses, const Machine &machine,
                           const LaunchShape &shape)
{
    // A window along the lanes leaves the rows free, and they are taken from the items.
    const bool is_across = !pass.window.spans_lanes;
    const size_t first_layer_axis = is_across ? 1 : 0;
    const Axis layers = pass.rows.rank > first_layer_axis ? pass.rows.axes[first_layer_axis] : Axis{1, {}, 0};
    const bool takes_item = !is_across && Walk::may_be_rows(pass.items.axes[0]);
    Walk walk;
    walk.lanes = pass.lanes;
    walk.rows = is_across ? pass.rows.axes[0] : takes_item ? pass.items.axes[0] : walk.rows;
    walk.add_outer(pass.items, takes_item ? 1 : 0);
    if (!Walk::may_be_rows(walk.rows))
    {
        fail("NormalizationLayer: on OpenCL the window's stride must be below 4 GiB; it is %zu bytes",
             std::max(walk.rows.step.bytes[Input], walk.rows.step.bytes[Output]));
    }

    const uint width = machine.tilings[variant_of(is_across, true)].width;
    const size_t alignment = width * size_of(pass.encodings[Input].storage);
    const bool has_vectors = walk.fit(pass, addresses, width) == Fit::Whole &&
                             (layers.step.bytes[Input] | layers.step.bytes[Output]) % alignment == 0;
    const size_t variant = variant_of(is_across, has_vectors);
    const Tiling &tiling = machine.tilings[variant];

    Response response = constants_of(pass.window);
    response.layer_bytes[INPUT] = layers.step.bytes[Input];
    response.layer_bytes[OUTPUT] = layers.step.bytes[Output];
    response.strips = divisor(divide_up(walk.rows.size, tiling.depth));
    response.layers = divisor(layers.size);
    response.rows = walk.rows.size;
    response.num_work_items = walk.lanes.size / tiling.width * response.strips.value * layers.size * walk.outer_count();
    const size_t work_group = std::clamp(shape.work_group, 1U, machine.max_work_group);
    return {variant, work_group, divide_up(response.num_work_items, work_group),
            walk.to_job(pass, addresses, tiling.width), response};
}

/// Makes a stream dense, at the start of its buffer.
void move_to_scratch(Operand stream, Pass &pass, Addresses &addresses)
{
    addresses.offsets[stream] = 0;
    size_t step = pass.lanes.size * size_of(pass.encodings[stream].storage);
    for (Nest *nest : {&pass.rows, &pass.items})
    {
        for (size_t axis = 0; axis < nest->rank; ++axis)
        {
            nest->axes[axis].step.bytes[stream] = step;
            step *= nest->axes[axis].size;
        }
    }
}
} // namespace

Launches<Response> plan_response(const Pass &pass, const Addresses &addresses, const Machine &machine,
                                 const LaunchShape &shape, bool is_in_place)
{
    if (!is_in_place)
    {
        return {1, {launch_of(pass, addresses, machine, shape)}};
    }
    Launches<Response> launches{};
    for (const Operand stream : {Output, Input})
    {
        Pass moved = pass;
        Addresses moved_addresses = addresses;
        move_to_scratch(stream, moved, moved_addresses);
        launches.all[launches.count++] = launch_of(moved, moved_addresses, machine, shape);
    }
    launches.all[0].job.phase = COPIES_INPUT;
    return launches;
}
} // namespace normkit::opencl
