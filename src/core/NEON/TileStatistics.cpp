#include "src/core/NEON/TileStatistics.h"

#include "src/core/plan/Build.h"

namespace normkit::cpu
{
namespace
{
/// A glance at a tile takes about 250 instructions, which a tile of this many elements does not feel.
constexpr size_t min_elements_to_glance = 6 << 10;
/// It sees this many elements of an Along tile's first group, or this many rows of an Across tile's first lanes.
constexpr size_t glanced_lanes = 32;
constexpr size_t glanced_rows = 8;
/// Of many channels that are measured together, one with a far mean would have them all read twice. A sample of this
/// many rows, from this many on, foresees that for a few percent of a sweep.
constexpr size_t sampled_rows = 64;
constexpr size_t min_rows_to_sample = 1024;
} // namespace

TileStatistics::TileStatistics(const Invocation &invocation, const Tiling &tiling, const Capacities &capacities,
                               float *memory)
    : _invocation(invocation), _pass(invocation.pass), _tiling(tiling)
{
    const size_t pitch = capacities.groups + max_width;
    static_assert(Capacities::group_arrays == 7);
    _sums = memory;
    _squares = _sums + pitch;
    _pivots = _squares + pitch;
    _factors = _pivots + pitch;
    _scale = _factors + pitch;
    _shift = _scale + pitch;
    _centres = _shift + pitch;
}

void TileStatistics::begin(const Tile &tile)
{
    _tile = tile;
    _count = tile.slots / _tiling.slots_per_group();
    _has_pivots = _has_factors = _has_centres = _is_swept = false;
}

void TileStatistics::take_given(const Tile &tile)
{
    begin(tile);
    _count = _tiling.slots_per_sample() != 0 ? _tiling.slots_per_sample() : _count;
    if (_pass.statistics == Statistics::None)
    {
        std::fill_n(_scale, round_up(_count, max_width), identity_coefficients[0]);
        std::fill_n(_shift, round_up(_count, max_width), identity_coefficients[1]);
        return;
    }
    const auto read = [&](Operand operand, float *buffer) -> const float *
    {
        if (_invocation.storage(operand) == Storage::F32 && _count >= _invocation.kernels.width)
        {
            return reinterpret_cast<const float *>(_invocation.address(operand)) + tile.at.statistic;
        }
        std::fill_n(buffer + _count, max_width, 1.f);
        _invocation.read(operand, {tile.at.statistic, _count}, buffer);
        return buffer;
    };
    const float *const means = _pass.is_centred ? read(Mean, _sums) : nullptr;
    const float *const spreads = read(Variance, _squares);
    if (is_float(_invocation.storage(Input)) && _pass.deviation.given == Deviation::Given::Variance &&
        !Prologue::rescales_exactly(_pass))
    {
        const Findings findings = _invocation.kernels.derive(
            {means, spreads, nullptr, _count, &_pass.deviation, _scale, _shift, _centres, 0.f, Check::Strict});
        _has_centres = findings.has_centre;
        if (!findings.is_unresolved())
        {
            return;
        }
    }
    else if (means == nullptr && _pass.deviation.given != Deviation::Given::Variance && take_scales(spreads))
    {
        return;
    }
    else
    {
        std::fill_n(_scale, _count, out_of_range);
    }
    resolve_hard_given(means, spreads);
}

/// Takes multipliers or divisors without means, if the input's own scale is 1, and says whether it did.
bool TileStatistics::take_scales(const float *given)
{
    const Encoding &input = _pass.encodings[Input];
    if (input.scale != 1.f || _pass.has(InputScales))
    {
        return false;
    }
    _pass.deviation.given == Deviation::Given::Multiplier
        ? std::copy_n(given, _count, _scale)
        : std::transform(given, given + _count, _scale, [](float divisor) { return 1.f / divisor; });
    std::fill_n(_shift, _count, identity_coefficients[1]);
    // A zero point is subtracted first, since the scales say nothing of how large an error would be.
    _has_centres = input.offset != 0.f;
    std::fill_n(_centres, _has_centres ? _count : 0, input.offset);
    return true;
}

bool TileStatistics::move_to(const Tile &tile)
{
    const bool is_alike =
        tile.at.statistic == _tile.at.statistic && tile.at.parameter == _tile.at.parameter && tile.slots == _tile.slots;
    _tile = is_alike ? tile : _tile;
    return is_alike;
}

void TileStatistics::measure(const Tile &tile, Measurer &sampler, const SweepRunner &run, bool is_sum_stored)
{
    begin(tile);
    _run = &run;
    _is_sum_stored = is_sum_stored;
    if (const float zero = _pass.encodings[Input].offset; zero != 0.f)
    {
        std::fill_n(_pivots, _count, zero);
        _has_pivots = true;
    }
    Findings findings{};
    if (_pass.is_centred)
    {
        findings = _tiling.is_across() ? measure_lanes(sampler) : measure_items(sampler);
    }
    else
    {
        sweep({0, _count}, _has_pivots);
        if (_has_pivots)
        {
            // The mean is then the pivot itself.
            std::fill_n(_sums, _count, 0.f);
        }
        findings = derive(Check::Lenient);
    }
    _has_centres = findings.has_centre;
    _has_hard_groups = findings.is_unresolved();
    if (_has_hard_groups)
    {
        resolve_hard_groups();
    }
    if (Prologue::rescales_exactly(_pass))
    {
        resolve_far_products();
    }
    if (has_integers && _pass.has(InputScales))
    {
        resolve_scaled_groups();
    }
}

// A group's bits may not depend on its neighbours, which can be other samples. So the rule is each group's own: no
// pivot if it passes without one, and otherwise the pivot from its sample. A forecast only decides which to try first.
Findings TileStatistics::measure_items(Measurer &sampler)
{
    const Range all{0, _count};
    if (Measurer::has_narrow_groups(_pass, _tiling))
    {
        _has_pivots = true;
        sweep(all, true);
        return refine(derive(Check::Lenient), Check::Lenient);
    }
    const size_t depth = _tiling.sampling_depth();
    const bool can_sample = depth >= max_width && !_has_pivots && !Prologue::is_present(_pass);
    const auto sweep_around_samples = [&](Range groups)
    {
        sampler.choose_pivots(subtile(groups), _pivots + groups.first);
        sweep(groups, true);
    };
    if (can_sample && _forecast == Forecast::None && _count * _pass.group_size >= min_elements_to_glance)
    {
        const bool is_far = count_far_groups(sampler, 1, std::min(depth, glanced_lanes), max_cancellation) != 0;
        _forecast = is_far ? Forecast::Far : Forecast::Near;
    }
    // If most groups prove the forecast wrong, the next tile has the other.
    size_t surprises = 0;
    if (_forecast == Forecast::Far)
    {
        _has_pivots = true;
        sweep_around_samples(all);
        if (const Findings findings = derive(Check::Far); !findings.is_unresolved())
        {
            return findings;
        }
        for_each_marked(out_of_range,
                        [&](Range groups)
                        {
                            std::fill_n(_pivots + groups.first, groups.count, 0.f);
                            sweep(groups, false);
                            surprises += groups.count;
                        });
        _forecast = 2 * surprises > _count ? Forecast::Near : Forecast::Far;
    }
    else
    {
        sweep(all, _has_pivots);
    }
    const Findings findings = derive(Check::Strict);
    if (!can_sample || !findings.is_unresolved())
    {
        return refine(findings, Check::Strict);
    }
    ensure_pivots();
    surprises = 0;
    for_each_marked(out_of_range,
                    [&](Range groups)
                    {
                        sweep_around_samples(groups);
                        surprises += groups.count;
                    });
    _forecast = 2 * surprises > _count && findings.cancels ? Forecast::Far : _forecast;
    return refine(derive(Check::Lenient), Check::Lenient);
}

// All of this tile is of one sample, so its groups may be decided on together.
Findings TileStatistics::measure_lanes(Measurer &sampler)
{
    const size_t group = _tiling.slots_per_group();
    const size_t depth = Prologue::is_present(_pass) ? 0 : _tiling.sampling_depth();
    if (_pass.group_size < max_width)
    {
        // Of many groups this small, some are far by chance.
        sweep({0, _count}, _has_pivots);
        move_all_pivots(_pass.group_size);
    }
    else if (depth >= min_rows_to_sample)
    {
        // Stricter than the final check, for a sample may understate the distance.
        if (count_far_groups(sampler, _count, sampled_rows, max_cancellation / 2) != 0)
        {
            move_all_pivots(sampled_rows * group);
        }
    }
    else if (depth >= 4 * glanced_rows && _count * _pass.group_size >= min_elements_to_glance)
    {
        // A packed tile can be cut only between packs.
        const size_t groups = std::min(_count, _tiling.period() != 1 ? _tiling.period() : divide_up(max_width, group));
        if (2 * count_far_groups(sampler, groups, glanced_rows, max_cancellation) >= groups)
        {
            count_far_groups(sampler, _count, glanced_rows, max_cancellation);
            move_all_pivots(glanced_rows * group);
        }
    }
    sweep({0, _count}, _has_pivots);
    return refine(derive(Check::Strict), Check::Strict);
}

/// Two steps bring the pivot of a constant group to its value.
Findings TileStatistics::refine(Findings findings, Check check)
{
    for (int step = 0; step < 2 && findings.cancels; ++step, check = Check::Lenient)
    {
        ensure_pivots();
        const float weight = 1.f / static_cast<float>(_pass.group_size);
        for (size_t group = 0; group != _count; ++group)
        {
            const float moved = _pivots[group] + _sums[group] * weight;
            _pivots[group] = _scale[group] == needs_new_sums ? moved : _pivots[group];
        }
        for_each_marked(needs_new_sums, [&](Range groups) { sweep(groups, true); });
        findings = derive(check);
    }
    return findings;
}

/// Leaves the sums over that many elements of each slot of the first groups, and counts those whose squared mean is
/// more than `limit` variances from the pivot.
size_t TileStatistics::count_far_groups(Measurer &sampler, size_t groups, size_t elements, float limit)
{
    sampler.sample({subtile({0, groups}), _has_pivots ? _pivots : nullptr, nullptr, false, false}, elements, _sums,
                   _squares);
    const float ratio = static_cast<float>(elements * _tiling.slots_per_group()) * limit / (limit + 1);
    uint32_t count = 0;
    for (size_t group = 0; group != groups; ++group)
    {
        count += _sums[group] * _sums[group] > ratio * _squares[group] ? 1 : 0;
    }
    return count;
}

void TileStatistics::move_all_pivots(size_t terms)
{
    ensure_pivots();
    const float weight = 1.f / static_cast<float>(terms);
    for (size_t group = 0; group != _count; ++group)
    {
        const float moved = _pivots[group] + _sums[group] * weight;
        // NOLINTNEXTLINE(misc-redundant-expression): this is isfinite, in fewer instructions.
        _pivots[group] = moved - moved == 0.f ? moved : _pivots[group];
    }
}

void TileStatistics::ensure_pivots()
{
    if (!_has_pivots)
    {
        std::fill_n(_pivots, round_up(_count, max_width), 0.f);
        _has_pivots = true;
    }
}

/// An Across tile's groups must be its first.
Tile TileStatistics::subtile(Range groups) const
{
    Tile tile = groups.first == 0 ? _tile : _tiling.tile_of({_tile.item + groups.first, groups.count});
    tile.slots = groups.count * _tiling.slots_per_group();
    return tile;
}

void TileStatistics::sweep(Range groups, bool uses_pivots)
{
    const size_t first = groups.first;
    (*_run)({subtile(groups), uses_pivots ? _pivots + first : nullptr, _has_factors ? _factors + first : nullptr,
             !_is_swept, _is_sum_stored},
            _sums + first, _squares + first);
    _is_swept = true;
    if (_pass.norm != Norm::L2)
    {
        square_norms(groups);
    }
}

/// Makes each norm the sum of squares whose root mean square is the mean or the largest magnitude. From here on it is
/// like any other, in overflowing and underflowing too.
void TileStatistics::square_norms(Range groups)
{
    const auto size = static_cast<float>(_pass.group_size);
    const float weight = _pass.norm == Norm::L1 ? 1.f / size : size;
    float *const norms = _squares + groups.first;
    std::transform(norms, norms + groups.count, norms, [&](float norm) { return norm * weight * norm; });
}

void TileStatistics::for_each_marked(float lowest, const Callback<Range> &visit) const
{
    const auto is_marked = [&](size_t group) { return _scale[group] < 0.f && _scale[group] >= lowest; };
    for (size_t group = 0; group < _count; ++group)
    {
        const size_t first = group;
        while (group != _count && is_marked(group))
        {
            ++group;
        }
        if (group != first && _tiling.is_across())
        {
            return visit({0, _count});
        }
        if (group != first)
        {
            visit({first, group - first});
        }
    }
}

Findings TileStatistics::derive(Check check)
{
    return _invocation.kernels.derive({_pass.is_centred || _has_pivots ? _sums : nullptr, _squares,
                                       _has_pivots ? _pivots : nullptr, _count, &_pass.deviation, _scale, _shift,
                                       _centres, 1.f / static_cast<float>(_pass.group_size), check});
}

void TileStatistics::save_divisors() const
{
    float *const divisors = reinterpret_cast<float *>(_invocation.address(SavedVariance)) + _tile.at.statistic;
    const float unit = _pass.encodings[Input].scale;
    for (size_t group = 0; group != _count; ++group)
    {
        divisors[group] = unit / _scale[group];
    }
    // Only a hard or a centred group has a factor, or a scale of 0: for a constant, or for an infinite norm.
    for (size_t group = 0; (_has_hard_groups || _pass.is_centred) && group != _count; ++group)
    {
        const float whole = _has_factors ? divisors[group] / _factors[group] : divisors[group];
        divisors[group] = _scale[group] == 0.f && __builtin_isfinite(_squares[group]) ? 0.f : whole;
    }
}

void TileStatistics::save(const Workspace &workspace) const
{
    const Encoding &input = _pass.encodings[Input];
    if (_pass.saves_divisor)
    {
        return save_divisors();
    }
    const Range groups{_tile.at.statistic, _count};
    const auto record = [&](Operand saved, Operand running, float weight, bool is_mean)
    {
        if (!_pass.has(saved) && !_pass.has(running))
        {
            return;
        }
        float *const values = workspace.slots(0);
        float *const averages = workspace.slots(1);
        if (_pass.has(running))
        {
            _invocation.read(running, groups, averages);
        }
        for (size_t group = 0; group != _count; ++group)
        {
            const Moments measured = moments(group);
            const double scale = input_scale(group);
            const double unit = scale / measured.factor;
            const double pivot = _has_pivots ? _pivots[group] : 0.f;
            const double value =
                is_mean ? (pivot - input.offset) * scale + measured.offset * unit : measured.variance * unit * unit;
            values[group] = static_cast<float>(value);
            if (_pass.has(running))
            {
                averages[group] = static_cast<float>(double{averages[group]} * _pass.running.keep + value * weight);
            }
        }
        if (_pass.has(saved))
        {
            _invocation.write(saved, groups, values);
        }
        if (_pass.has(running))
        {
            _invocation.write(running, groups, averages);
        }
    };
    record(SavedMean, RunningMean, _pass.running.mean_weight, true);
    record(SavedVariance, RunningVariance, _pass.running.variance_weight, false);
}
} // namespace normkit::cpu
