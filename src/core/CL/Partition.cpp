#include "src/core/CL/Partition.h"

#include "src/core/plan/Counting.h"

#include <algorithm>
#include <numeric>

namespace normkit::opencl
{
namespace
{
/// A work-item adds each vector's squares to one float. With this many, their rounding errs by 8e-6 at worst.
constexpr size_t max_vectors_summed = 128;
/// NVIDIA's limit on a launch's second dimension.
constexpr size_t max_parts = 65535;
/// The least that a memory system moves.
constexpr size_t sector_bytes = 32;

// The rest were timed on an H100.

/// What a work-item takes of a short group, to repay its fixed costs.
constexpr size_t least_vectors_each = 4;
/// A work-item takes a group of a sector or less alone, with no barrier, unless its writes would be scattered further.
constexpr size_t max_vectors_alone = 8;
/// Each vector of a tile has its own address and its own test, which take registers.
constexpr size_t max_depth = 32;
constexpr size_t max_streamed_depth = 16;
/// A split gains less than its second launch costs where a work-group reads no more, or if it would make no more parts.
constexpr size_t max_unsplit_bytes = size_t{64} << 10;
constexpr size_t max_unsplit_shortfall = 2;
/// The launch that applies keeps the parts that were measured, if a work-item has no more vectors in them.
constexpr size_t max_applied_vectors = 64;
/// The partial moments that a work-item merges before it applies them. More get a launch of their own.
constexpr size_t max_gathered = 16;
/// The vectors over which a work-item spreads the cost of merging moments, or of working out a map for each lane.
constexpr size_t vectors_per_map = 8;
constexpr size_t elements_per_map = 32;

size_t power_of_two_from(size_t count)
{
    size_t power = 1;
    while (power < count)
    {
        power *= 2;
    }
    return power;
}

class Divider
{
public:
    Divider(const Pass &pass, const Walk &walk, const Target &target)
        : _pass(pass), _walk(walk), _target(target), _shape(target.entry.shape),
          _measures(pass.statistics == Statistics::Measured), _work_group(work_group_for(walk, target)),
          _vector_bytes(walk.width * size_of(pass.encodings[Input].storage)), _num_teams(count_of(walk.outer))
    {
    }

    Partition divide() const
    {
        Partition partition;
        if (_measures && hold(partition))
        {
            return partition;
        }
        // Across, the pieces of a segment lie far apart, and longer ones are faster: much longer if nothing is
        // measured, since no partial moments then grow with them.
        const size_t segment = size_t{_shape.segment_bytes} * (!_walk.is_across ? 1 : _measures ? 2 : 16);
        const size_t bytes = _target.entry.streamed_bytes;
        arrange(partition, streamed_depth(bytes), segment, _measures ? _work_group : divide_up(_work_group, 2));
        if (!_pass.has(Scales))
        {
            _measures ? split_reduction(partition, _shape.groups_per_unit) : split_map(partition);
        }
        if (partition.partial_rows != 0 && _walk.is_across && _target.entry.has_many_registers() &&
            _pass.operation == Operation::Normalize)
        {
            partition = split_across(segment);
        }
        if (_measures && partition.partial_rows == 0 && !_walk.is_across)
        {
            // Unsplit, work-groups are few and long, and larger tiles keep more loads in flight.
            arrange(partition, streamed_depth(2 * bytes), segment, _work_group);
        }
        return partition;
    }

private:
    /// As bytes have, across. Their sums and maps cost a work-item more, in registers and in setting up.
    bool has_many_slots() const { return _walk.slots() > 4; }
    size_t vectors_in(size_t bytes) const { return std::max<size_t>(bytes / _vector_bytes, 1); }
    size_t depth_for(size_t elements) const { return std::clamp<size_t>(elements / _walk.width, 1, max_depth); }

    /// For a tile that reads `bytes`, residuals included.
    size_t streamed_depth(size_t bytes) const
    {
        // A pixel has two more channels. Interleaved ones are faster in tiles half as deep.
        size_t for_each_element = _pass.operation != Operation::Pixels ? 0 : is_interleaved(_pass) ? 5 : 2;
        for (const Operand stream : OperandsIn(_pass.operands & set_of(Input, ResidualBefore, ResidualAfter, Gate)))
        {
            for_each_element += size_of(_pass.encodings[stream].storage);
        }
        const size_t most = _walk.is_across ? _target.entry.held_elements : _target.entry.max_held_elements;
        return std::min(depth_for(std::min(bytes / power_of_two_from(for_each_element), most)), max_streamed_depth);
    }

    /// Across, the maps of four lanes leave Mali's 64 registers no room for the most F32 elements. Nor does gate.cl.
    size_t most_held_elements() const
    {
        const LaunchEntry &entry = _target.entry;
        const bool has_wide_lanes = _walk.slots() > 1 && _vector_bytes >= 4 * _walk.width;
        const bool is_crowded = !entry.has_many_registers() && (has_wide_lanes || centres_product(_pass));
        return is_crowded ? entry.held_elements : entry.max_held_elements;
    }

    /// Whether a work-group's registers hold its groups. Fewer registers and smaller work-groups are tried first, since
    /// more of those run at once, and they wait less at barriers. Across, segments then get shorter, if they are
    /// aligned.
    bool hold(Partition &partition) const
    {
        const LaunchEntry &entry = _target.entry;
        const size_t longest = size_t{_shape.segment_bytes} * (_walk.is_across ? 2 : 1);
        const size_t shortest = _walk.is_across && _walk.width > 1 ? std::min(sector_bytes, longest) : longest;
        for (size_t segment = longest; segment >= std::max<size_t>(shortest, 1); segment /= 2)
        {
            for (size_t elements = entry.held_elements; elements <= most_held_elements(); elements *= 2)
            {
                for (const size_t work_group : {divide_up(_work_group, 2), _work_group})
                {
                    arrange(partition, depth_for(elements), segment, work_group);
                    if (partition.members * partition.depth >= _walk.length &&
                        partition.teams * partition.members <= work_group)
                    {
                        return partition.holds_group = true;
                    }
                }
            }
        }
        return false;
    }

    /// Forms teams that have a vector or more for each member, and that read `segment` bytes or more in one piece.
    void arrange(Partition &partition, size_t depth, size_t segment, size_t work_group) const
    {
        const size_t for_one_tile = divide_up(_walk.length, depth);
        _walk.is_across ? arrange_across(partition, for_one_tile, segment, work_group)
                        : arrange_along(partition, for_one_tile, segment, work_group);
        partition.work_group = work_group;
        // Powers of two keep the programs few, but a tiny group cannot afford a spare vector.
        const size_t each = divide_up(_walk.length, partition.members);
        partition.depth = std::min(depth, _walk.length <= max_vectors_alone ? each : power_of_two_from(each));
        partition.blocks = divide_up(_num_teams, partition.teams);
        partition.groups = _measures ? partition.teams * _walk.slots() / _walk.lanes_per_group : 1;
        partition.span = partition.applying_span = _walk.length;
    }

    void arrange_along(Partition &partition, size_t for_one_tile, size_t segment, size_t work_group) const
    {
        // In a short group, the work that each member has is worth more than the length of a segment.
        const size_t for_segment = std::min(vectors_in(segment), divide_up(_walk.length, least_vectors_each));
        const size_t sector = vectors_in(sector_bytes);
        const bool is_tiny = _walk.length <= std::min(sector, max_vectors_alone);
        const size_t wanted = is_tiny ? for_one_tile : std::max({for_one_tile, for_segment, size_t{2}});
        partition.members = std::min(wanted > sector ? round_up(wanted, sector) : wanted, work_group);
        partition.teams = std::min(work_group / partition.members, _num_teams);
    }

    void arrange_across(Partition &partition, size_t for_one_tile, size_t segment, size_t work_group) const
    {
        const size_t columns = _walk.outer[0].size;
        const size_t whole_groups = _measures ? _walk.teams_per_whole_groups() : 1;
        const size_t least_members = _measures ? 2 : 1; // Local memory has room for no more groups.
        const size_t most_teams = std::max(work_group / least_members, whole_groups);

        // Where a row's columns are few, a team's next row is nearer than the next team is. Less than two segments are
        // not worth cutting.
        const bool is_narrow = std::lcm(whole_groups, columns) <= most_teams && columns < 2 * vectors_in(segment);
        const size_t unit = is_narrow ? std::lcm(whole_groups, columns) : whole_groups;
        const size_t piece = is_narrow ? unit : std::min(round_up(vectors_in(segment), unit), most_teams / unit * unit);
        const size_t pieces = std::max<size_t>(work_group / std::max(for_one_tile, least_members) / piece, 1);
        partition.teams = std::min(pieces * piece, _num_teams);
        partition.near = is_narrow ? columns : partition.teams;
        partition.members = std::clamp<size_t>(work_group / partition.teams, 1, for_one_tile);
    }

    size_t tiles_of(const Partition &partition) const
    {
        return divide_up(_walk.length, partition.members * partition.depth);
    }
    size_t span_for(const Partition &partition, size_t parts) const
    {
        return divide_up(tiles_of(partition), std::min(parts, max_parts)) * partition.members * partition.depth;
    }
    size_t parts_to_fill_device(const Partition &partition, size_t groups_per_unit) const
    {
        return _target.compute_units * groups_per_unit / partition.blocks;
    }
    /// Parts in which each work-item has `vectors`, or fewer if the device would not be full.
    size_t applying_span(const Partition &partition, size_t vectors) const
    {
        const size_t parts = divide_up(tiles_of(partition), divide_up(vectors, partition.depth));
        return span_for(partition, std::max(parts, parts_to_fill_device(partition, _shape.groups_per_unit)));
    }

    void split_map(Partition &partition) const
    {
        partition.span = partition.applying_span = applying_span(partition, _walk.is_across ? vectors_per_map : 1);
    }

    void split_reduction(Partition &partition, size_t groups_per_unit) const
    {
        const size_t tiles = tiles_of(partition);
        const size_t least = divide_up(tiles, max_vectors_summed / partition.depth);
        const size_t to_fill = std::max<size_t>(parts_to_fill_device(partition, groups_per_unit), 1);
        const size_t block_bytes = _walk.length * partition.teams * _vector_bytes;
        const bool repays = block_bytes > max_unsplit_bytes &&
                            parts_to_fill_device(partition, _shape.groups_per_unit) > max_unsplit_shortfall;
        // Whole waves of work-groups leave no compute unit idle at the end.
        size_t parts = std::min(repays ? round_up(least, to_fill) : least, tiles);

        // Fewer parts are better than a third launch, if they still are short or keep every compute unit busy.
        const size_t gathered = std::max<size_t>(max_gathered * _work_group / partition.groups, 1);
        const bool suffice =
            block_bytes <= gathered * 2 * max_unsplit_bytes || gathered * partition.blocks >= 2 * _target.compute_units;
        parts = gathered >= least && suffice ? std::min(parts, gathered) : parts;
        parts = std::min(parts, std::max<size_t>(_target.max_partials / partition.partials_per_row(), 2) - 1);

        partition.span = span_for(partition, parts);
        parts = divide_up(_walk.length, partition.span);
        partition.partial_rows = parts > 1 ? parts : 0;
        partition.merges_apart = parts > gathered;
        // Short parts spread more evenly over the device, but each merges the partial moments for itself.
        const bool is_long = partition.span > max_applied_vectors * partition.members && 2 * parts <= gathered;
        const size_t vectors = std::max(vectors_per_map, elements_per_map / _walk.width) * (has_many_slots() ? 4 : 1);
        partition.applying_span =
            partition.merges_apart || (parts > 1 && is_long) ? applying_span(partition, vectors) : partition.span;
        partition.is_one_wave = partition.applying_span == partition.span && parts <= to_fill;
    }

    /// Sums for each lane take registers, so three quarters as many work-groups run at once; or half as many with many
    /// slots, and their tiles then are deeper. They read the longest pieces of a row that keep them nearly full, and
    /// that leave each work-item few partial moments to merge.
    Partition split_across(size_t least_segment) const
    {
        const size_t usual_depth = streamed_depth(_target.entry.streamed_bytes);
        const size_t depth = std::min(usual_depth * (has_many_slots() ? 4 : 1), max_streamed_depth);
        const auto split = [&](size_t segment)
        {
            Partition partition;
            arrange(partition, depth, segment, _work_group);
            split_reduction(partition, divide_up(size_t{_shape.groups_per_unit} * (has_many_slots() ? 2 : 3), 4));
            return partition;
        };
        const size_t columns = _walk.outer[0].size;
        for (size_t piece = std::min(columns, _work_group / 2); piece > vectors_in(least_segment); --piece)
        {
            if (columns % piece == 0 && piece % _walk.teams_per_whole_groups() == 0)
            {
                const Partition partition = split(piece * _vector_bytes);
                if (8 * partition.teams * partition.members >= 7 * _work_group &&
                    partition.partial_rows * partition.groups <= max_gathered / 2 * _work_group)
                {
                    return partition;
                }
            }
        }
        return split(least_segment);
    }

    const Pass &_pass;
    const Walk &_walk;
    const Target &_target;
    const LaunchShape &_shape;
    const bool _measures;
    const size_t _work_group;
    const size_t _vector_bytes;
    const size_t _num_teams;
};
} // namespace

Partition partition_of(const Pass &pass, const Walk &walk, const Target &target)
{
    return Divider(pass, walk, target).divide();
}
} // namespace normkit::opencl
