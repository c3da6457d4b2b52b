#include "src/core/CL/NormalizeLaunches.h"

#include "src/core/CL/Route.h"

#include <cmath>

namespace normkit::opencl
{
namespace
{
/// A work-item adds each tile's squares to one float. With this many, their rounding errs by 4e-6 at worst.
constexpr size_t max_tiles_per_part = 128;

// The rest were measured on an H100 and an H200.

/// With no more tiles than this, a split gains less than its second launch costs.
constexpr size_t max_unsplit_tiles = 4;
/// The partial moments that a work-item merges before it applies them. More get a launch of their own.
constexpr size_t max_gathered = 8;
/// Below this size, a launch costs more than short segments do.
constexpr size_t small_bytes = size_t{32} << 20;
/// The tiles over which a work-item spreads the cost of fetching merged moments.
constexpr size_t max_applied_tiles = 4;
/// The rows over which it spreads the cost of working out a map for each lane from given statistics.
constexpr size_t rows_per_map = 8;
/// What it takes of a short run, to repay its fixed costs.
constexpr size_t least_vectors_each = 4;
constexpr size_t least_scalars_each = 8;

/// How a route is divided among work-items. normalize.cl explains the terms.
class Division
{
public:
    Division(const Pass &pass, const Addresses &addresses, const Machine &machine, const LaunchShape &shape,
             uint work_group, bool is_brief)
        : _pass(pass), _addresses(addresses), _machine(machine), _shape(shape),
          _measures(pass.statistics == Statistics::Measured), _work_group(work_group),
          _route(choose_route(pass, addresses, {machine.tilings, _work_group, shape.segment_bytes, is_brief})),
          _tiling(machine.tilings[_route.variant]), _run_length(_route.rows.size),
          _columns(_tiling.is_across ? _route.lanes.size / _tiling.width : 1),
          _num_teams(_columns * (_route.outer_count() / _route.runs)),
          _num_groups(pass.num_elements() / pass.group_size)
    {
        // Across, the pieces of a segment lie far apart, and longer ones were faster on an H200: much longer if nothing
        // is measured, since no partial moments then grow with them.
        const size_t vector_bytes = _tiling.width * size_of(pass.encodings[Input].storage);
        if (_tiling.is_across)
        {
            seat_across(divide_up(shape.segment_bytes * (_measures ? 2 : 16), vector_bytes));
        }
        else
        {
            seat_along(divide_up(shape.segment_bytes, vector_bytes * (_tiling.width == 1 ? 2 : 1)));
        }
    }

    bool reads_once() const { return !_measures || num_tiles() == 1; }
    bool is_brief() const { return _route.variant == brief_variant; }

    Launches<Normalization> launches() const
    {
        const size_t parts = _measures ? measuring_parts() : applying_parts();
        const Launch<Normalization> whole = launch(parts);
        if (!_measures || whole.num_work_groups == blocks())
        {
            return {1, {whole}};
        }
        Launch<Normalization> measure = whole;
        measure.job.phase = WRITES_PARTIALS;
        const size_t partials_per_group = whole.num_work_groups / blocks();
        const bool merges_apart = partials_per_group > max_gathered_parts();
        Launch<Normalization> apply = merges_apart ? launch(applying_parts()) : whole;
        apply.job.phase = READS_PARTIALS;
        apply.details.partials_per_group = merges_apart ? 1 : partials_per_group;
        if (!merges_apart)
        {
            return {2, {measure, apply}};
        }
        apply.details.partials_in = partials_per_group * _num_groups;
        return {3, {measure, merging_launch(whole, partials_per_group), apply}};
    }

private:
    /// The members that would hold a run in one tile. A job too small to fill the device gets more, and shorter tiles.
    size_t wanted_abreast(size_t runs_at_once) const
    {
        const size_t to_fill_device = _machine.compute_units * _work_group / (_num_teams * runs_at_once);
        return std::min(std::max(divide_up(_run_length, _tiling.depth), to_fill_device), _run_length);
    }

    /// A divisor of `count`, or nearly one, that is at most `most`.
    static size_t even_share(size_t count, size_t most) { return divide_up(count, divide_up(count, most)); }

    void seat_along(size_t segment)
    {
        if (_route.near_runs != 0)
        {
            _abreast = std::min(wanted_abreast(_route.runs), _work_group / _route.near_runs);
            _runs_at_once = std::min(_route.runs, _work_group / _abreast / _route.near_runs * _route.near_runs);
        }
        else
        {
            // In short runs, the work that each member has is worth more than the length of a segment.
            const size_t share =
                std::min<size_t>(_tiling.depth, _tiling.width > 1 ? least_vectors_each : least_scalars_each);
            const size_t most = std::max<size_t>(_run_length / share, _tiling.width > 1 ? 2 : 1);
            while (segment > most)
            {
                segment /= 2;
            }
            const size_t wanted = round_up(wanted_abreast(_route.runs), segment);
            _abreast = std::min({wanted, _work_group, _run_length});
            _runs_at_once = even_share(_route.runs, _work_group / _abreast);
        }
        _teams = _work_group / members();
    }

    void seat_across(size_t segment)
    {
        const size_t unit = teams_per_whole_groups(_pass, _route, _tiling);
        // Where groups are too many to be split, only larger teams keep the tiles few.
        const size_t least_members =
            _measures ? divide_up(_run_length * _route.runs, most_parts() * max_tiles_per_part * _tiling.depth) : 1;
        const size_t most_units = std::max<size_t>(_work_group / unit / least_members, 1);
        const size_t least_units = divide_up(std::min(segment, _columns), unit);
        const size_t units = std::max(_work_group / wanted_abreast(1) / (least_units * unit), size_t{1}) * least_units;
        _teams = std::min(std::min(units, most_units) * unit, _num_teams);
        _abreast = std::min(_work_group / _teams, _run_length);
        _runs_at_once = even_share(_route.runs, _work_group / _teams / _abreast);
    }

    size_t members() const { return _abreast * _runs_at_once; }
    /// The scratch buffer also has room for each group's merged moments.
    size_t most_parts() const { return std::max<size_t>(max_partials / _num_groups, 2) - 1; }
    size_t blocks() const { return divide_up(_num_teams, _teams); }
    size_t groups_per_block() const
    {
        return _teams * (_tiling.is_across ? _tiling.width : 1) / _route.lanes_per_group;
    }
    size_t tiles_per_run() const { return divide_up(_run_length, _abreast * _tiling.depth); }
    size_t num_tiles() const { return tiles_per_run() * divide_up(_route.runs, _runs_at_once); }
    size_t wanted_work_groups() const { return size_t{_machine.compute_units} * _shape.groups_per_unit; }
    size_t max_gathered_parts() const { return std::max<size_t>(max_gathered * _work_group / groups_per_block(), 1); }

    size_t applying_parts() const
    {
        const size_t most_tiles = _measures           ? max_applied_tiles
                                  : _tiling.is_across ? divide_up(rows_per_map, _tiling.depth)
                                                      : 1;
        return std::max(divide_up(num_tiles(), most_tiles), std::min(wanted_work_groups() / blocks(), num_tiles()));
    }

    size_t measuring_parts() const
    {
        const size_t least = divide_up(num_tiles(), max_tiles_per_part);
        const size_t to_fill_device = num_tiles() > max_unsplit_tiles ? wanted_work_groups() / blocks() : 1;
        size_t parts = std::clamp(to_fill_device, least, num_tiles());
        // Fewer parts are better than a third launch, if they still are short or keep every compute unit busy.
        const size_t fewer = max_gathered_parts();
        const bool suffice =
            num_tiles() <= fewer * 2 * max_unsplit_tiles || fewer * blocks() >= size_t{2} * _machine.compute_units;
        parts = fewer >= least && suffice ? std::min(parts, fewer) : parts;
        return std::min(parts, most_parts());
    }

    Launch<Normalization> launch(size_t parts) const
    {
        Normalization norm = constants();
        for (size_t stream = 0; stream < num_streams; ++stream)
        {
            norm.vector_bytes[stream] = uint64_t{_route.rows.step.bytes[stream]} * _abreast;
        }
        norm.members = divisor(members());
        norm.abreast = divisor(_abreast);
        norm.runs_at_once = divisor(_runs_at_once);
        norm.lane_period = divisor(_route.lane_period);
        norm.ragged_length = _route.ragged_length;
        norm.runs_are_near = _route.near_runs != 0;
        norm.teams = divisor(_teams);
        norm.blocks = divisor(blocks());
        norm.tiles_per_run = divisor(tiles_per_run());
        norm.lanes_per_group = divisor(_route.lanes_per_group);
        norm.lanes_per_parameter = divisor(_route.lanes_per_parameter);
        norm.groups_per_block = divisor(_measures ? groups_per_block() : 1);
        norm.run_length = _run_length;
        norm.runs = _route.runs;
        norm.num_teams = _num_teams;
        norm.num_groups = _num_groups;
        norm.num_tiles = num_tiles();
        norm.parts = divisor(divide_up(num_tiles(), divide_up(num_tiles(), parts)));
        norm.parameters_vary = _route.parameters_vary;
        const size_t seated = round_up(_teams * members(), _machine.work_group_step);
        return {_route.variant, std::min(seated, _work_group), blocks() * norm.parts.value,
                _route.to_job(_pass, _addresses, _tiling.width), norm};
    }

    /// Merges each group's partial moments into one, which it puts after them.
    Launch<Normalization> merging_launch(Launch<Normalization> launch, size_t partials_per_group) const
    {
        launch.variant = variant_of(false, false);
        launch.work_group = _work_group;
        launch.details.num_teams = 0;
        const size_t groups = std::max<size_t>(launch.work_group / partials_per_group, 1);
        launch.num_work_groups = divide_up(_num_groups, groups);
        launch.job.phase = READS_PARTIALS | WRITES_PARTIALS;
        launch.details.blocks = divisor(launch.num_work_groups);
        launch.details.groups_per_block = divisor(groups);
        launch.details.partials_per_group = partials_per_group;
        return launch;
    }

    Normalization constants() const
    {
        Normalization norm{};
        for (const Operand operand : OperandsIn(_pass.operands & (set_of(SavedMean) - 1)))
        {
            norm.scale[operand] = _pass.encodings[operand].scale;
            norm.offset[operand] = _pass.encodings[operand].offset;
        }
        norm.scale[GAMMA] = _pass.gamma.scale;
        norm.offset[GAMMA] = _pass.gamma.offset;
        norm.scale[BETA] = _pass.beta.scale;
        norm.offset[BETA] = _pass.beta.offset;
        norm.inverse_output_scale = 1 / _pass.encodings[Output].scale;
        norm.inverse_group_size = static_cast<float>(1 / static_cast<double>(_pass.group_size));
        const Deviation &deviation = _pass.deviation;
        norm.least_magnitude = std::max({std::sqrt(deviation.inside), deviation.floor, deviation.outside});
        norm.inside = deviation.inside;
        norm.floor = deviation.floor;
        norm.outside = deviation.outside;
        norm.gain = deviation.gain;
        norm.keep = _pass.running.keep;
        norm.mean_weight = _pass.running.mean_weight;
        norm.variance_weight = _pass.running.variance_weight;
        norm.activation_a = _pass.activation.a;
        norm.activation_b = _pass.activation.b;
        return norm;
    }

    const Pass &_pass;
    const Addresses &_addresses;
    const Machine &_machine;
    const LaunchShape &_shape;
    const bool _measures;
    const size_t _work_group;
    const Route _route;
    const Tiling _tiling;
    const size_t _run_length;
    const size_t _columns;
    const size_t _num_teams;
    const size_t _num_groups;

    size_t _teams = 0;
    size_t _abreast = 0;
    size_t _runs_at_once = 0;
};
} // namespace

Launches<Normalization> plan_normalization(const Pass &pass, const Addresses &addresses, const Machine &machine,
                                           const LaunchShape &shape)
{
    // Smaller work-groups wait less at barriers. The full size is for teams that would not hold their group without it.
    const uint work_group = std::clamp(shape.work_group, 1U, machine.max_work_group);
    const uint half = divide_up(work_group, 2);
    for (const bool is_brief : {pass.statistics == Statistics::Measured, false})
    {
        for (const uint size : {half, work_group})
        {
            const Division division(pass, addresses, machine, shape, size, is_brief);
            if (division.is_brief() == is_brief && division.reads_once())
            {
                return division.launches();
            }
        }
    }
    // Shorter segments give each work-group fewer groups to merge, which may spare a small tensor the third launch.
    const Launches<Normalization> launches = Division(pass, addresses, machine, shape, work_group, false).launches();
    const bool is_small = pass.num_elements() < small_bytes / size_of(pass.encodings[Input].storage);
    for (LaunchShape narrow = shape; launches.count == 3 && is_small && (narrow.segment_bytes /= 2) >= 16;)
    {
        if (const auto fewer = Division(pass, addresses, machine, narrow, work_group, false).launches();
            fewer.count < 3)
        {
            return fewer;
        }
    }
    return launches;
}
} // namespace normkit::opencl
