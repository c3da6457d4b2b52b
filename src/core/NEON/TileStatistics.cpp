#include "src/core/NEON/TileStatistics.h"

#include <cmath>

namespace normkit::cpu
{
namespace
{
/// One attempt finds an overflow, or two an underflow; three more bring the pivot to a constant; one confirms it.
constexpr size_t max_attempts = 7;
/// Small enough that 2^38 of the largest squares add up to a float, and large enough that the smallest difference
/// between values that overflowed still has a normal square.
constexpr float overflow_factor = 0x1p-84f;
/// Twice this makes the smallest denormal's square normal.
constexpr float underflow_factor = 0x1p60f;
} // namespace

void TileStatistics::take_given(const Tile &tile)
{
    _tile = tile;
    _has_pivots = _is_rescaled = _needs_centring = false;
    if (_pass.statistics == Statistics::None)
    {
        scale[0] = *identity.scale;
        shift[0] = *identity.shift;
        return;
    }
    if (is_float(_work.storage(Input)) && _pass.deviation.given == Deviation::Given::Variance)
    {
        const size_t group = _tiling.slots_per_group();
        const size_t groups = tile.slots / group;
        const auto read = [&](Operand operand, Slots &slots)
        {
            _work.read(operand, tile.statistic, groups, {}, slots.values);
            for (size_t index = groups; group > 1 && index-- > 0;)
            {
                std::fill_n(&slots[index * group], group, float{slots[index]});
            }
            return slots.values;
        };
        if (_work.kernels.settle({_pass.is_centred ? read(Mean, sums) : nullptr, read(Variance, squares), nullptr,
                                  tile.slots, 0.f, &_pass.deviation, scale.values, shift.values}))
        {
            return;
        }
    }
    else
    {
        std::fill_n(scale.values, tile.slots, unsettled);
    }
    for (size_t slot = 0; slot < tile.slots; ++slot)
    {
        if (scale[slot] == unsettled)
        {
            settle_hard_given(slot);
        }
    }
}

bool TileStatistics::move_to(const Tile &tile)
{
    const bool is_alike =
        tile.statistic == _tile.statistic && tile.parameter == _tile.parameter && tile.slots == _tile.slots;
    _tile = is_alike ? tile : _tile;
    return is_alike;
}

void TileStatistics::settle_hard_given(size_t slot)
{
    const size_t index = _tile.statistic + slot / _tiling.slots_per_group();
    const Encoding &input = _pass.encodings[Input];
    const double spread = _work.read(Variance, index);
    const double given = _pass.deviation.given == Deviation::Given::Divisor ? spread
                         : _pass.deviation.given == Deviation::Given::Multiplier
                             ? 1 / spread
                             : std::sqrt(spread + _pass.deviation.inside) + _pass.deviation.outside;
    const double mean = _pass.is_centred ? _work.read(Mean, index) / input.scale : 0.0;
    // Halving would keep x - mean finite; more leaves room for a mean in the units of an 8-bit input.
    const double factor = std::abs(mean) > 0x1p100 ? 0x1p-16 : 1.0;
    const double pivot = static_cast<float>((mean + input.offset) * factor) / factor;
    const double offset = std::isfinite(pivot) ? (mean - (pivot - input.offset)) * factor : 0.0;
    settle_hard(slot, pivot, {factor, offset, 0}, input.scale / (given * factor), true);
}

void TileStatistics::begin(const Tile &tile)
{
    _tile = tile;
    _attempts = 0;
    _is_rescaled = _needs_centring = false;
    const float zero = _pass.encodings[Input].offset;
    _has_pivots = zero != 0.f;
    if (_has_pivots)
    {
        std::fill_n(pivots.values, tile.slots * _tiling.fold(), zero);
    }
}

void TileStatistics::aim(size_t rows)
{
    merge_groups();
    for (size_t slot = 0; slot < _tile.slots; ++slot)
    {
        const Moments sample = moments(slot, rows * _tiling.slots_per_group());
        // Stricter than the final check, for a sample may understate the distance.
        if (sample.offset * sample.offset > max_cancellation / 2 * sample.variance)
        {
            set_pivot(slot, static_cast<float>(pivot(slot) + sample.offset));
        }
    }
    if (_has_pivots)
    {
        repeat(pivots);
    }
}

bool TileStatistics::settle()
{
    merge_groups();
    const bool are_all_settled = _work.kernels.settle(
        {_pass.is_centred ? sums.values : nullptr, squares.values, _has_pivots ? pivots.values : nullptr, _tile.slots,
         1.f / static_cast<float>(_pass.group_size), &_pass.deviation, scale.values, shift.values});
    if (are_all_settled && !_is_rescaled)
    {
        return true;
    }
    bool is_revised = false;
    ++_attempts;
    for (size_t slot = 0; slot < _tile.slots && _attempts < max_attempts; ++slot)
    {
        is_revised = (is_hard(slot) && revise(slot)) || is_revised;
    }
    _needs_centring = is_revised && _is_rescaled;
    if (is_revised)
    {
        for (size_t slot = 0; slot < _tile.slots && _is_rescaled; ++slot)
        {
            addends[slot] = -pivot(slot) * factors[slot];
        }
        repeat(pivots);
        repeat_coefficients();
        return false;
    }
    for (size_t slot = 0; slot < _tile.slots; ++slot)
    {
        if (is_hard(slot))
        {
            const Moments group = moments(slot, _pass.group_size);
            // The floor keeps a constant group without epsilon from giving 0 * infinity.
            const double ratio = _pass.deviation.gain / std::max(deviation(group), 0x1p-80);
            settle_hard(slot, pivot(slot), group, ratio, group.variance > 0);
        }
    }
    return true;
}

TileStatistics::Moments TileStatistics::moments(size_t slot, size_t count) const
{
    const double weight = 1 / static_cast<double>(count);
    const double factor = _is_rescaled ? factors[slot] : 1.0;
    const double offset = _pass.is_centred ? sums[slot] * weight : 0.0;
    // `std::max` returns its first argument if that is NaN.
    return {factor, offset, std::max(squares[slot] * weight - offset * offset, 0.0)};
}

double TileStatistics::deviation(const Moments &moments) const
{
    const Deviation &rule = _pass.deviation;
    const double root = std::sqrt(moments.variance + rule.inside * moments.factor * moments.factor);
    return std::max(root, rule.floor * moments.factor) + rule.outside * moments.factor;
}

/// Changes the pivot or the factor, if that would make the sums better.
bool TileStatistics::revise(size_t slot)
{
    const Moments group = moments(slot, _pass.group_size);
    if (!std::isfinite(squares[slot]))
    {
        // If it has been rescaled already, the input holds NaN or infinity.
        set_factor(slot, group.factor == 1 ? overflow_factor : factors[slot]);
        return group.factor == 1;
    }
    const float old_pivot = pivot(slot);
    // A variance made of denormal squares may be nothing but their rounding.
    if (group.offset * group.offset > max_cancellation * group.variance || group.variance < 0x1p-120)
    {
        set_pivot(slot, static_cast<float>(old_pivot + group.offset / group.factor));
    }
    // Values around a larger pivot are too far apart to underflow, unless they are equal.
    const bool may_underflow = std::abs(pivot(slot)) * group.factor < 0x1p-10 && deviation(group) < min_deviation &&
                               (group.factor == 1 || group.factor == underflow_factor);
    if (may_underflow)
    {
        set_factor(slot, static_cast<float>(group.factor * underflow_factor));
    }
    return may_underflow || pivot(slot) != old_pivot;
}

void TileStatistics::set_pivot(size_t slot, float pivot)
{
    if (!_has_pivots)
    {
        std::fill_n(pivots.values, _tile.slots, 0.f);
        _has_pivots = true;
    }
    pivots[slot] = pivot;
}

void TileStatistics::set_factor(size_t slot, float factor)
{
    if (!_is_rescaled)
    {
        std::fill_n(factors.values, _tile.slots, 1.f);
        _is_rescaled = true;
    }
    factors[slot] = factor;
}

/// `ratio` is r in the units of x * factor. The slots that are not centred get the identity.
void TileStatistics::settle_hard(size_t slot, double pivot, const Moments &moments, double ratio, bool may_fold)
{
    scale[slot] = static_cast<float>(ratio);
    const double folded = -(pivot + moments.offset) * scale[slot];
    if (may_fold && moments.factor == 1 && std::abs(folded) < max_folded_mean)
    {
        shift[slot] = static_cast<float>(folded);
        return;
    }
    if (!_needs_centring)
    {
        std::fill_n(addends.values, _tile.slots, *identity.shift);
        _needs_centring = true;
    }
    set_factor(slot, static_cast<float>(moments.factor));
    addends[slot] = static_cast<float>(-pivot * moments.factor);
    shift[slot] = moments.offset == 0 ? 0.f : static_cast<float>(-moments.offset * scale[slot]);
}

/// Gives each slot the sums of its whole group.
void TileStatistics::merge_groups()
{
    const size_t group = _tiling.slots_per_group();
    for (size_t first = 0; group > 1 && first < _tile.slots; first += group)
    {
        double sum = 0;
        double square = 0;
        for (size_t slot = first; slot < first + group; ++slot)
        {
            sum += sums[slot];
            square += squares[slot];
        }
        std::fill_n(&sums[first], group, static_cast<float>(sum));
        std::fill_n(&squares[first], group, static_cast<float>(square));
    }
}

void TileStatistics::save() const
{
    if ((_pass.operands & (saved_statistics | running_statistics)) == 0)
    {
        return;
    }
    const Encoding &input = _pass.encodings[Input];
    const auto record = [&](Operand saved, Operand running, float weight, size_t index, double value)
    {
        if (_pass.has(saved))
        {
            _work.write(saved, index, value);
        }
        if (_pass.has(running))
        {
            _work.write(running, index, _work.read(running, index) * _pass.running.keep + value * weight);
        }
    };
    for (size_t slot = 0, index = _tile.statistic; slot < _tile.slots; slot += _tiling.slots_per_group(), ++index)
    {
        const Moments group = moments(slot, _pass.group_size);
        const double unit = input.scale / group.factor;
        const double mean = (double{pivot(slot)} - input.offset) * input.scale + group.offset * unit;
        record(SavedMean, RunningMean, _pass.running.mean_weight, index, mean);
        record(SavedVariance, RunningVariance, _pass.running.variance_weight, index, group.variance * unit * unit);
    }
}

void TileStatistics::repeat_coefficients()
{
    repeat(scale);
    repeat(shift);
    if (_needs_centring)
    {
        repeat(factors);
        repeat(addends);
    }
}

void TileStatistics::repeat(Slots &slots) const
{
    const size_t total = _tile.slots * _tiling.fold();
    for (size_t filled = _tile.slots; filled < total; filled *= 2)
    {
        std::copy_n(slots.values, std::min(filled, total - filled), &slots[filled]);
    }
}
} // namespace normkit::cpu
