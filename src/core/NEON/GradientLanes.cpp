#include "src/core/NEON/GradientLanes.h"

#include "src/core/NEON/Kernels.h"

#include <algorithm>

namespace normkit::cpu
{
namespace
{
// These were measured on AMD Zen 5.

/// A row costs about as much as this many elements more, and a lane's coefficients as much as this many rows.
constexpr size_t row_overhead = 64;
constexpr size_t lane_overhead = 12;
/// Smaller groups are worth gathering an element at a time.
constexpr size_t min_untransposed = 12;

Axis take_axis(Nest &nest, size_t index)
{
    const Axis taken = nest.axes[index];
    std::copy(nest.axes.begin() + index + 1, nest.axes.begin() + nest.rank, nest.axes.begin() + index);
    nest.count /= taken.size;
    if (--nest.rank == 0)
    {
        nest.axes[0] = {1, {}, 0};
    }
    return taken;
}

void add_fastest_axis(Nest &nest, const Axis &axis)
{
    std::copy_backward(nest.axes.begin(), nest.axes.begin() + nest.rank, nest.axes.begin() + nest.rank + 1);
    nest.axes[0] = axis;
    nest.count *= axis.size;
    ++nest.rank;
}

bool has_parameters(const Nest &nest)
{
    return std::any_of(nest.axes.begin(), nest.axes.begin() + nest.rank,
                       [](const Axis &axis) { return axis.step.parameter != 0; });
}

Repetition repeat_parameters(Pass &pass, size_t run, size_t copies)
{
    if (pass.lanes.step.parameter == 0)
    {
        return {};
    }
    for (size_t axis = 0; axis != pass.items.rank; ++axis)
    {
        pass.items.axes[axis].step.parameter *= copies;
    }
    pass.num_parameters *= copies;
    return {run, copies};
}

/// Small planes of a batch become one long row for each sample.
bool join_planes(Pass &pass, Repetition &repetition)
{
    const size_t plane = pass.lanes.size;
    const Axis &channels = pass.items.axes[0];
    // With constant statistics, the samples are items.
    const bool has_items_for_rows = pass.rows.count == 1 && pass.statistics != Statistics::Measured &&
                                    pass.items.rank > 1 && pass.items.axes[1].step.parameter == 0 &&
                                    pass.items.axes[1].step.statistic == 0;
    const size_t rows = has_items_for_rows ? pass.items.axes[1].size : pass.rows.count;
    if (plane >= row_overhead || rows * row_overhead < 2 * lane_overhead * plane || rows == 1 || channels.size == 1 ||
        !pass.lanes.reaches(channels, plane) || channels.step.parameter > 1 || channels.step.statistic != 1 ||
        pass.lanes.step.parameter != 0 || has_parameters(pass.rows))
    {
        return false;
    }
    if (has_items_for_rows)
    {
        add_fastest_axis(pass.rows, take_axis(pass.items, 1));
    }
    pass.lanes.step.parameter = channels.step.parameter;
    pass.lanes.size *= take_axis(pass.items, 0).size;
    pass.lanes_per_group = plane;
    pass.traversal = Traversal::Across;
    repetition = repeat_parameters(pass, 1, plane);
    return true;
}

/// Tiny groups lie side by side, and their elements become rows.
void transpose(Pass &pass)
{
    const Axis &groups = pass.items.axes[0];
    const bool varies_within = pass.lanes.step.parameter != 0 || has_parameters(pass.rows);
    if (pass.lanes.size * pass.rows.count >= min_untransposed || groups.size < max_width ||
        groups.step.statistic != 1 || groups.step.parameter > (varies_within ? 0 : 1))
    {
        return;
    }
    add_fastest_axis(pass.rows, pass.lanes);
    pass.lanes = take_axis(pass.items, 0);
    pass.lanes_per_group = 1;
    pass.traversal = Traversal::Across;
}

/// Groups of channels that have few pixels become rows themselves.
bool split_groups(Pass &pass)
{
    const size_t size = pass.lanes_per_group;
    if (size < max_width || pass.rows.count > 2 || pass.packs.size != 1 || pass.items.rank == max_loops)
    {
        return false;
    }
    Axis groups{pass.lanes.size / size, {}, pass.lanes.dimension};
    groups.step.advance(pass.lanes.step, size);
    groups.step.statistic = 1;
    add_fastest_axis(pass.items, groups);
    pass.lanes.size = size;
    pass.traversal = Traversal::Along;
    return true;
}

/// Several pixels of few channels become one row.
Repetition join_rows(Pass &pass)
{
    const size_t lanes = pass.lanes.size;
    Axis &rows = pass.rows.axes[0];
    if (lanes >= max_width || pass.packs.size != 1 || !pass.lanes.reaches(rows, lanes) || has_parameters(pass.rows))
    {
        return {};
    }
    size_t copies = std::min(rows.size / lane_overhead, 8 * max_width / lanes);
    for (; copies > 1 && rows.size % copies != 0; --copies)
    {
    }
    if (copies <= 1)
    {
        return {};
    }
    const Offsets step = rows.step;
    rows.step.advance(step, copies - 1);
    rows.size /= copies;
    pass.rows.count /= copies;
    pass.lanes.size *= copies;
    Repetition repetition = repeat_parameters(pass, lanes, copies);
    repetition.group_copies = copies;
    return repetition;
}
} // namespace

Repetition widen_lanes(Pass &pass)
{
    Repetition repetition;
    if (pass.traversal == Traversal::Across)
    {
        return split_groups(pass) ? repetition : join_rows(pass);
    }
    if (!join_planes(pass, repetition))
    {
        transpose(pass);
    }
    return repetition;
}
} // namespace normkit::cpu
