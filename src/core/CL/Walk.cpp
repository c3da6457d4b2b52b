#include "src/core/CL/Walk.h"

#include <algorithm>
#include <numeric>
#include <optional>

namespace normkit::opencl
{
namespace
{
constexpr size_t vector_bytes = 16;
/// Keeps the cells of a work-group within the range of `split_off_small`.
constexpr size_t max_work_items = 1024;
/// General programs have this width and 1, so that they are few.
constexpr size_t general_width = 4;
/// The rows that repay working out a map for each lane. Guessed.
constexpr size_t least_rows_for_lane_maps = 4;

/// Timed on an H100: shorter vectors lose to ragged ones, if those are this many to repay their loose elements.
constexpr size_t least_whole_vector_bytes = 8;
constexpr size_t least_ragged_vectors = 16;

KernelLoops joined(KernelLoops first, const KernelLoops &second)
{
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

bool moves_parameters(const KernelLoop &loop)
{
    return loop.step[parameter_index] != 0;
}

class Chooser
{
public:
    Chooser(const Pass &pass, const Target &target)
        : _pass(pass), _target(target), _lanes(pass, pass.lanes), _packs(pass, pass.packs)
    {
        append(_rows, pass, pass.rows);
        append(_items, pass, pass.items);
    }

    Walk choose() const
    {
        if (_pass.operation == Operation::Pixels)
        {
            return along_pixels();
        }
        if (_pass.statistics == Statistics::None)
        {
            return along(_lanes, joined(joined({_packs}, _rows), _items), {});
        }
        if (_pass.traversal == Traversal::Along)
        {
            const Walk walk = along(_lanes, _rows, _items);
            const std::optional<Walk> joined_planes =
                has_short_vectors(walk) || walk.ragged_length != 0 ? join_planes() : std::nullopt;
            const bool is_wider = joined_planes && joined_planes->width >= std::max<size_t>(walk.width, 4);
            return is_wider && holds_whole_groups(*joined_planes) ? *joined_planes : walk;
        }
        const Walk walk = across_lanes();
        return holds_whole_groups(walk) ? walk : _packs.size > 1 ? along_straddling_groups() : along_wide_groups();
    }

private:
    /// Bytes get twice the lanes, or their accesses would be too short. Under Mesa, mobile GPUs lack the registers for
    /// that beside each lane's sums or scales, and for even the usual lanes beside gate.cl.
    size_t most_lanes_across() const
    {
        const LaunchEntry &entry = _target.entry;
        const bool is_crowded =
            _pass.statistics == Statistics::Measured || _pass.has(InputScales) || _pass.has(OutputScales);
        const bool doubles = !is_float(_pass.encodings[Input].storage) && (entry.has_many_registers() || !is_crowded);
        const bool halves = centres_product(_pass) && !entry.has_many_registers();
        return std::clamp<size_t>(entry.across_lanes * (doubles ? 2 : 1) / (halves ? 2 : 1), 1, 8);
    }

    bool has_short_vectors(const Walk &walk) const
    {
        return walk.width * size_of(_pass.encodings[Input].storage) < least_whole_vector_bytes;
    }

    bool holds_whole_groups(const Walk &walk) const
    {
        return _pass.statistics != Statistics::Measured ||
               2 * walk.teams_per_whole_groups() <= work_group_for(walk, _target);
    }

    Walk finished(Walk walk) const
    {
        walk.parameters_vary = std::any_of(walk.inner.begin(), walk.inner.end(), moves_parameters);
        walk.length = walk.straddles ? _pass.group_size : count_of(walk.inner);
        const auto is_single = [](const KernelLoop &loop) { return loop.size == 1; };
        walk.inner.erase(std::remove_if(walk.inner.begin(), walk.inner.end(), is_single), walk.inner.end());
        walk.inner.resize(std::max<size_t>(walk.inner.size(), 1));

        // A batch of one has no loop. It gets one, so that it shares its program with larger batches.
        const bool has_samples = _pass.statistics == Statistics::Measured || !walk.is_across;
        if (walk.outer.empty() ||
            (has_samples && (moves_parameters(walk.outer.back()) || walk.outer.back().step[lane_index] != 0)))
        {
            walk.outer.emplace_back();
        }
        return walk;
    }

    /// A team with one run of lanes can take the aligned vectors within it, if all the streams have them in one place.
    size_t ragged_width(const KernelLoop &lanes, const KernelLoops &rows, const KernelLoops &items) const
    {
        // gate.cl takes only whole vectors.
        bool is_alike = count_of(rows) == 1 && !moves_parameters(lanes) && !centres_product(_pass);
        for (const Operand stream : OperandsIn(_pass.operands & stream_operands))
        {
            const auto steps_alike = [&](const KernelLoop &loop) { return loop.step[stream] == loop.step[Input]; };
            const bool is_broadcast_bias = stream == InputBias && lanes.step[stream] == 0;
            is_alike = is_alike && (is_broadcast_bias ||
                                    (lanes.step[stream] == 1 && std::all_of(items.begin(), items.end(), steps_alike)));
        }
        KernelLoop aligned;
        while (is_alike && 2 * aligned.size * least_ragged_vectors <= lanes.size)
        {
            aligned.size *= 2;
        }
        return widest_vector(_pass, _target, _target.entry.along_lanes, aligned, {});
    }

    Walk along(const KernelLoop &lanes, const KernelLoops &rows, const KernelLoops &items) const
    {
        Walk walk;
        // Wider vectors of gamma and beta would leave gaps between the accesses of neighbouring work-items.
        const size_t most = std::min<size_t>(_target.entry.along_lanes, moves_parameters(lanes) ? 8 : 16);
        walk.width = widest_vector(_pass, _target, most, lanes, joined(rows, items));
        if (const size_t width = ragged_width(lanes, rows, items);
            has_short_vectors(walk) && width > walk.width && width >= 4)
        {
            walk.width = width;
            walk.ragged_length = lanes.size;
        }
        walk.inner = joined({lanes.in_steps_of(walk.width)}, rows);
        walk.outer = items;
        walk.parameter_access = moves_parameters(lanes) ? LaneAccess::OneEach : LaneAccess::OneForAll;
        return finished(walk);
    }

    /// pixels.cl explains it.
    Walk along_pixels() const
    {
        Walk walk;
        KernelLoop channels;
        channels.step[Output] =
            is_interleaved(_pass) ? 0 : _pass.pixels.channel_step / size_of(_pass.encodings[Output].storage);
        const KernelLoops rows = joined(_rows, _items);
        // Timed on an H100: wider interleaved vectors leave longer gaps between the stores of neighbouring work-items.
        const size_t most = std::min<size_t>(_target.entry.along_lanes, is_interleaved(_pass) ? 4 : 16);
        walk.width = widest_vector(_pass, _target, most, _lanes, joined(rows, {channels}));
        channels.step[Output] = is_interleaved(_pass) ? walk.width : channels.step[Output];
        channels.step[statistic_index] = 1;
        walk.inner = joined({_lanes.in_steps_of(walk.width)}, rows);
        walk.outer = {channels}; // One iteration: a work-item takes all three by itself.
        return finished(walk);
    }

    /// Groups that lie side by side among the lanes become items.
    Walk along_wide_groups() const
    {
        KernelLoop lanes = _lanes;
        lanes.size = _pass.lanes_per_group;
        lanes.step[statistic_index] = 0;
        KernelLoop groups = _lanes.in_steps_of(lanes.size);
        groups.step[statistic_index] = 1;
        groups.step[parameter_index] += _pass.has_group_parameters ? 1 : 0;
        return along(lanes, _rows, joined({groups}, _items));
    }

    /// No loops describe such a group, but it is one stretch of its item's elements when the lanes go slowest.
    Walk along_straddling_groups() const
    {
        Walk walk;
        walk.straddles = true;
        walk.inner = joined(_rows, {_lanes, _packs});
        KernelLoop groups;
        groups.size = _lanes.size * _packs.size / _pass.lanes_per_group;
        groups.step[statistic_index] = 1;
        groups.step[parameter_index] = _pass.has_group_parameters ? 1 : 0;
        groups.step[lane_index] = _pass.group_size;
        walk.outer = joined({groups}, _items);
        return finished(walk);
    }

    /// `walk` says how lanes find their values, and `lanes` whether they have parameters of their own.
    Walk across(Walk walk, KernelLoop lanes, const KernelLoops &rows, const KernelLoops &items) const
    {
        const bool repeats = walk.lane_period != max_elements;
        walk.is_across = true;
        walk.inner = rows;
        walk.statistic_access = walk.lanes_per_group == 1 && !repeats ? LaneAccess::OneEach : LaneAccess::Gathered;
        walk.parameter_access = _pass.has_group_parameters                  ? LaneAccess::Gathered
                                : !moves_parameters(lanes)                  ? LaneAccess::OneForAll
                                : walk.lanes_per_parameter == 1 && !repeats ? LaneAccess::OneEach
                                                                            : LaneAccess::Gathered;
        lanes.step[statistic_index] = walk.statistic_access == LaneAccess::OneEach ? 1 : 0;
        lanes.step[parameter_index] = walk.parameter_access == LaneAccess::OneEach ? 1 : 0;
        lanes.step[lane_index] = 1;
        KernelLoops outer = items;
        if (_packs.size > 1)
        {
            KernelLoop &packs = *outer.insert(outer.begin(), _packs);
            for (const size_t index : {parameter_index, statistic_index, lane_index})
            {
                packs.step[index] = lanes.step[index] * lanes.size;
            }
        }
        walk.width = widest_vector(_pass, _target, most_lanes_across(), lanes, joined(rows, outer));
        walk.outer = joined({lanes.in_steps_of(walk.width)}, outer);
        return finished(walk);
    }

    Walk across_lanes() const
    {
        Walk walk;
        walk.lanes_per_group = _pass.lanes_per_group;
        walk.lanes_per_parameter = _pass.has_group_parameters ? _pass.lanes_per_group : 1;
        Walk plain = across(walk, _lanes, _rows, _items);

        // With given statistics, three channels of a few pixels together make whole vectors.
        const size_t pixels = most_lanes_across() / std::gcd(_lanes.size, most_lanes_across());
        if (_pass.statistics != Statistics::Given || plain.parameters_vary || _packs.size > 1 || _rows.empty() ||
            _rows[0].size % pixels != 0 || !_pass.lanes.reaches(_pass.rows.axes[0], _lanes.size))
        {
            return plain;
        }
        walk.lane_period = _lanes.size;
        KernelLoop lanes = _lanes;
        lanes.size *= pixels;
        KernelLoops rows = _rows;
        rows[0] = rows[0].in_steps_of(pixels);
        const Walk wider = across(walk, lanes, rows, _items);
        return wider.width > plain.width ? wider : plain;
    }

    /// Planes of 7 x 7 hold no whole vectors, but several together may be nothing else.
    std::optional<Walk> join_planes() const
    {
        const std::optional<Walk> walk = along_planes();
        return walk ? walk : across_planes();
    }

    /// A group's planes are taken as one run, in which gamma and beta change from plane to plane.
    std::optional<Walk> along_planes() const
    {
        if (_rows.size() != 1 || _rows[0].step[parameter_index] != 1 || moves_parameters(_lanes) ||
            !_pass.lanes.reaches(_pass.rows.axes[0], _lanes.size))
        {
            return std::nullopt;
        }
        KernelLoop lanes = _lanes;
        lanes.size *= _rows[0].size;
        lanes.step[lane_index] = 1;
        Walk walk = along(lanes, {}, _items);
        walk.parameters_vary = true;
        walk.parameter_access = LaneAccess::Gathered;
        walk.lanes_per_parameter = _lanes.size;
        return walk.width <= _lanes.size ? std::optional(walk) : std::nullopt;
    }

    /// Where the statistics are the batch's, the sample can be taken as the lanes, and the batch as the rows.
    std::optional<Walk> across_planes() const
    {
        if (_lanes.size == 1 || (_pass.statistics == Statistics::Measured && _lanes.size > max_lanes_per_group) ||
            _items.empty() || moves_parameters(_lanes) || _items[0].step[statistic_index] != 1 ||
            _items[0].step[parameter_index] > 1 || !_pass.lanes.reaches(_pass.items.axes[0], _lanes.size))
        {
            return std::nullopt;
        }
        KernelLoops rows = _rows;
        KernelLoops items;
        std::partition_copy(_items.begin() + 1, _items.end(), std::back_inserter(rows), std::back_inserter(items),
                            [](const KernelLoop &loop) { return loop.step[statistic_index] == 0; });
        if (count_of(rows) < least_rows_for_lane_maps || std::any_of(rows.begin(), rows.end(), moves_parameters))
        {
            return std::nullopt;
        }
        Walk walk;
        walk.lanes_per_group = walk.lanes_per_parameter = _lanes.size;
        KernelLoop lanes = _lanes;
        lanes.size *= _items[0].size;
        lanes.step[parameter_index] = _items[0].step[parameter_index];
        return across(walk, lanes, rows, items);
    }

    const Pass &_pass;
    const Target &_target;
    const KernelLoop _lanes;
    const KernelLoop _packs;
    KernelLoops _rows;
    KernelLoops _items;
};
} // namespace

KernelLoop::KernelLoop(const Pass &pass, const Axis &axis) : size(axis.size)
{
    for (const Operand stream : OperandsIn(pass.operands & stream_operands))
    {
        step[stream] = axis.step.bytes[stream] / size_of(pass.encodings[stream].storage);
    }
    step[parameter_index] = axis.step.parameter;
    step[statistic_index] = axis.step.statistic;
}

KernelLoop KernelLoop::in_steps_of(size_t count) const
{
    KernelLoop coarse = *this;
    coarse.size /= count;
    for (size_t &elements : coarse.step)
    {
        elements *= count;
    }
    return coarse;
}

void append(KernelLoops &loops, const Pass &pass, const Nest &nest, size_t first)
{
    for (size_t axis = first; axis < nest.rank; ++axis)
    {
        loops.emplace_back(pass, nest.axes[axis]);
    }
}

size_t count_of(const KernelLoops &loops)
{
    return std::accumulate(loops.begin(), loops.end(), size_t{1},
                           [](size_t count, const KernelLoop &loop) { return count * loop.size; });
}

size_t Walk::teams_per_whole_groups() const
{
    return lanes_per_group / std::gcd(lanes_per_group, width);
}

size_t widest_vector(const Pass &pass, const Target &target, size_t most, const KernelLoop &lanes,
                     const KernelLoops &others)
{
    size_t element = 1;
    for (const Operand stream : OperandsIn(pass.operands & set_of(Input, Output, ResidualBefore, Sum, Gate)))
    {
        element = std::max(element, size_of(pass.encodings[stream].storage));
    }
    size_t width = std::gcd(std::min({most, target.max_width, vector_bytes / element}), lanes.size);
    for (const KernelLoop &loop : others)
    {
        for (size_t index = 0; index < lane_index; ++index)
        {
            width = lanes.step[index] != 0 ? std::gcd(width, loop.step[index]) : width;
        }
    }
    return target.is_specialized ? width : width >= general_width ? general_width : 1;
}

size_t work_group_for(const Walk &walk, const Target &target)
{
    // Each slot has a cell of 8 bytes, and each group a map of 16 and at least two cells.
    const size_t most = (target.local_memory - spare_local_bytes) / (16 * walk.slots());
    return std::max<size_t>(
        std::min<size_t>({target.entry.shape.work_group, target.max_work_group, most, max_work_items}), 1);
}

bool centres_product(const Pass &pass)
{
    return pass.is_gate_first && pass.is_centred;
}

bool is_interleaved(const Pass &pass)
{
    return pass.lanes.step.bytes[Output] != size_of(pass.encodings[Output].storage);
}

Walk choose_walk(const Pass &pass, const Target &target)
{
    return Chooser(pass, target).choose();
}
} // namespace normkit::opencl
