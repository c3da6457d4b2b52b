#include "src/core/NEON/Slicing.h"

#include <utility>

namespace normkit::cpu
{
namespace
{
/// Each of up to five planes is padded.
constexpr size_t padding = 5 * max_width;
/// The buffer is kept to this size, for the sake of L1, unless slices are too large.
constexpr size_t preferred_floats = 6 << 10;
constexpr size_t preferred_lanes = 256;
/// A wide window's buffer may pass L1 anyway, and narrower columns would use parts of cache lines.
constexpr size_t min_wide_lanes = 64;
/// Planes of up to this many elements are whole slices, since starting a line would cost as much as they do.
constexpr size_t max_whole_plane = 256;

Reach reach_along(const Axis &axis, const ResponseWindow &window)
{
    return {std::min(window.before, axis.size - 1), std::min(window.after, axis.size - 1)};
}
} // namespace

Slicing::Slicing(const Pass &pass)
{
    const ResponseWindow &window = pass.window;
    const Axis &slowest = pass.rows.axes[std::max<size_t>(pass.rows.rank, 1) - 1];
    const bool is_small =
        pass.rows.rank == 1 && pass.items.count > 1 && pass.lanes.size * slowest.size <= max_whole_plane;
    has_outer_window = pass.rows.rank > 0 && !is_small;
    outer = has_outer_window ? &slowest : &pass.items.axes[0];
    inner = pass.rows.rank > 1 || is_small ? &pass.rows.axes[0] : nullptr;
    outer_reach = has_outer_window ? reach_along(*outer, window) : Reach{};
    inner_reach = inner != nullptr ? reach_along(*inner, window) : Reach{};
    lane_reach = window.spans_lanes ? reach_along(pass.lanes, window) : Reach{};

    // The buffer holds `fixed_slices`, and `batch_slices` more for each slice of a batch.
    const bool is_backward = pass.operation == Operation::LocalResponseBackward;
    planes = is_backward ? 3 : pass.has(Squares) ? 2 : 1;
    const size_t fixed_slices = planes * outer_reach.margins();
    const bool is_any_wide = is_wide({std::max({outer_reach.taps(), inner_reach.taps(), lane_reach.taps()}), 1});
    const size_t batch_slices =
        planes + (pass.rows.rank + (window.spans_lanes ? 1 : 0) > 1 ? 1 : 0) + (is_any_wide ? 1 : 0);
    const size_t positions = inner != nullptr ? inner->size + inner_reach.margins() : 1;
    lanes = pass.lanes.size;
    if (!window.spans_lanes)
    {
        const size_t fitting = (max_floats - padding) / (positions * (fixed_slices + 2 * batch_slices));
        const size_t narrowest = is_any_wide && inner == nullptr ? min_wide_lanes : max_width;
        const size_t widest = std::clamp(fitting / max_width * max_width, narrowest, preferred_lanes);
        lanes = std::min(lanes, round_up(divide_up(lanes, divide_up(lanes, widest)), max_width));
    }
    columns = divide_up(pass.lanes.size, lanes);
    pitch = lanes + lane_reach.margins();
    // Sliding takes a whole vector of each tap.
    pitch = is_any_wide ? round_up(pitch, max_width) : pitch;
    slice = pitch * positions;
    for (const Taps taps :
         {Taps{outer_reach.taps(), slice}, Taps{inner_reach.taps(), pitch}, Taps{lane_reach.taps(), 1}})
    {
        if (taps.count > 1)
        {
            slow_taps = std::exchange(fast_taps, taps);
        }
    }

    const auto batch_in = [&](size_t size)
    { return (std::max(size / slice, fixed_slices) - fixed_slices) / batch_slices; };
    // Each batch starts by moving the margins, so it should be a few times their size.
    batch = std::max(batch_in(preferred_floats), std::min(batch_in(max_floats - padding), 2 * outer_reach.margins()));
    // Sliding goes over the margins once for each batch, and a backward pass moves three sets of them.
    batch = std::clamp<size_t>(batch, 1, outer->size);
    const bool has_dear_margins = is_backward || is_wide({outer_reach.taps(), slice});
    batch = has_dear_margins ? std::clamp(outer_reach.margins(), batch, outer->size) : batch;
    plane = (outer_reach.margins() + batch) * slice + max_width;
    floats_in_use = (fixed_slices + batch * batch_slices) * slice + padding;
    floats = floats_in_use + (is_backward ? 2 * plane : 0);
    // Without an outer window, a line is one batch of items.
    lines_per_run = has_outer_window ? 1 : divide_up(outer->size, batch);
    num_lines = columns * lines_per_run * (has_outer_window ? pass.items.count : pass.items.count / outer->size);
}
} // namespace normkit::cpu
