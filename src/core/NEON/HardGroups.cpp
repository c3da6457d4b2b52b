/// @file
/// The part of `TileStatistics` that works in double, one group at a time.

#include "src/core/NEON/TileStatistics.h"

#include <cmath>

namespace normkit::cpu
{
namespace
{
/// One attempt finds an overflow, or two an underflow; three more bring the pivot to a constant.
constexpr size_t max_attempts = 6;
/// Small enough that 2^38 of the largest squares add up to a float, and large enough that the smallest difference
/// between values that overflowed still has a normal square.
constexpr float overflow_factor = 0x1p-84f;
/// Twice this makes the smallest subnormal's square normal.
constexpr float underflow_factor = 0x1p60f;
/// A gate's product is within 1.5e-6 in F32, so this many deviations from 0 it uses half of the bound.
constexpr double max_rounded_mean = 3;
/// Any factor but 1 makes the prologue form a product in double.
constexpr float exact_factor = 0.5f;
} // namespace

void TileStatistics::begin_hard_groups()
{
    if (!_has_centres)
    {
        std::fill_n(_centres, _count, 0.f);
    }
    std::fill_n(_factors, _count, 1.f);
}

void TileStatistics::resolve_hard_groups()
{
    begin_hard_groups();
    ensure_pivots();
    _has_factors = true;
    for (size_t attempt = 0; attempt < max_attempts; ++attempt)
    {
        bool is_any_revised = false;
        for (size_t group = 0; group != _count; ++group)
        {
            if (_scale[group] < 0.f)
            {
                const bool is_revised = revise(group);
                _scale[group] = is_revised ? needs_new_sums : out_of_range;
                is_any_revised = is_any_revised || is_revised;
            }
        }
        if (!is_any_revised)
        {
            break;
        }
        for_each_marked(needs_new_sums, [&](Range groups) { sweep(groups, true); });
    }
    bool is_any_rescaled = false;
    for (size_t group = 0; group != _count; ++group)
    {
        if (_scale[group] < 0.f)
        {
            // What is left without a deviation is a constant group without epsilon.
            const Moments measured = moments(group);
            const double divisor = deviation(measured);
            const double ratio = divisor < 0x1p-80 ? 0 : _pass.deviation.gain / divisor;
            resolve(group, _pivots[group], measured, ratio, measured.variance > 0);
            is_any_rescaled = is_any_rescaled || measured.factor != 1;
        }
    }
    _has_factors = is_any_rescaled;
}

void TileStatistics::resolve_hard_given(const float *means, const float *spreads)
{
    begin_hard_groups();
    const auto real = [&](Operand operand, float stored)
    { return (stored - double{_pass.encodings[operand].offset}) * _pass.encodings[operand].scale; };
    const Encoding &input = _pass.encodings[Input];
    for (size_t group = 0; group != _count; ++group)
    {
        if (_scale[group] < 0.f)
        {
            const double spread = real(Variance, spreads[group]);
            const double given = _pass.deviation.given == Deviation::Given::Divisor      ? spread
                                 : _pass.deviation.given == Deviation::Given::Multiplier ? 1 / spread
                                                                                         : deviation({1, 0, spread});
            const double real_mean = means != nullptr ? real(Mean, means[group]) : 0.0;
            const double unit = input_scale(group);
            if (has_integers && _pass.has(InputScales) && std::abs(real_mean) >= 0x1p50 * std::abs(unit))
            {
                // Beside such a mean the codes do not count, and in their units it might not fit.
                resolve(group, 0, {1, real_mean, 0}, 1 / given, false);
                _scale[group] = 0.f;
                continue;
            }
            const double mean = real_mean / unit;
            const bool is_far_product = Prologue::rescales_exactly(_pass) && is_far({1, mean, spread}, mean);
            // Halving would keep x - mean finite; more leaves room for a mean in the units of an 8-bit input.
            const double factor = std::abs(mean) >= 0x1p100 ? 0x1p-16 : is_far_product ? exact_factor : 1.0;
            const double pivot = static_cast<float>((mean + input.offset) * factor) / factor;
            const double offset = __builtin_isfinite(pivot) ? (mean - (pivot - input.offset)) * factor : 0.0;
            resolve(group, pivot, {factor, offset, 0}, unit / (given * factor), true);
            _has_factors = _has_factors || factor != 1;
        }
    }
}

/// `mean` is in the units of the moments.
bool TileStatistics::is_far(const Moments &moments, double mean) const
{
    const double inside = _pass.deviation.inside * moments.factor * moments.factor;
    return mean * mean > max_rounded_mean * max_rounded_mean * (moments.variance + inside);
}

/// Measures those groups again whose products were too coarse in F32.
void TileStatistics::resolve_far_products()
{
    size_t num_far = 0;
    for (size_t group = 0; group != _count; ++group)
    {
        const Moments measured = moments(group);
        const double mean = (_has_pivots ? _pivots[group] * measured.factor : 0) + measured.offset;
        // One that is rescaled is formed in double already, and may be constant.
        if (is_far(measured, mean) || measured.factor != 1)
        {
            if (num_far++ == 0 && !_has_factors)
            {
                begin_hard_groups();
                ensure_pivots();
                _has_factors = true;
            }
            _pivots[group] = static_cast<float>(mean / measured.factor);
            // What rounding leaves of a huge product may have a square that overflows.
            const float factor = std::abs(mean) >= 0x1p70 ? 0x1p-64f : exact_factor;
            _factors[group] = measured.factor == 1 ? factor : _factors[group];
            _scale[group] = needs_new_sums;
        }
    }
    if (num_far == 0)
    {
        return;
    }
    const auto sweep_marked = [&] { for_each_marked(needs_new_sums, [&](Range groups) { sweep(groups, true); }); };
    sweep_marked();
    // If the rounded products' mean was not near enough, the second pivot is the float nearest to the mean.
    for (size_t group = 0; group != _count; ++group)
    {
        if (_scale[group] < 0.f)
        {
            const Moments measured = moments(group);
            const auto nearer = static_cast<float>(_pivots[group] + measured.offset / measured.factor);
            const bool moves =
                measured.offset * measured.offset > max_cancellation * measured.variance && nearer != _pivots[group];
            _pivots[group] = moves ? nearer : _pivots[group];
            _scale[group] = moves ? needs_new_sums : out_of_range;
        }
    }
    sweep_marked();
    for (size_t group = 0; group != _count; ++group)
    {
        if (_scale[group] < 0.f)
        {
            // No float need be a constant product's value, so its variance is what the sums' rounding leaves, which
            // is more where they are subnormal.
            const Moments measured = moments(group);
            const bool is_constant = measured.variance <= 0x1p-17 * measured.offset * measured.offset + 0x1p-140;
            const double ratio = is_constant ? 0 : _pass.deviation.gain / deviation(measured);
            _squares[group] = is_constant ? 0.f : _squares[group];
            resolve(group, _pivots[group], measured, ratio, false);
        }
    }
}

/// The codes have been measured. A group's scale cancels, but for its sign and for what epsilon comes to.
void TileStatistics::resolve_scaled_groups()
{
    ensure_pivots();
    _has_centres = false;
    for (size_t group = 0; group != _count; ++group)
    {
        const Moments measured = moments(group);
        const double unit = input_scale(group);
        const bool is_constant = measured.variance == 0 || unit == 0;
        const double ratio = is_constant ? 0 * unit : _pass.deviation.gain / deviation(measured, std::abs(unit));
        resolve(group, _pivots[group], measured, std::copysign(ratio, unit), true);
    }
}

double TileStatistics::input_scale(size_t group) const
{
    return has_integers && _pass.has(InputScales)
               ? reinterpret_cast<const float *>(_invocation.address(InputScales))[_tile.at.statistic + group]
               : _pass.encodings[Input].scale;
}

TileStatistics::Moments TileStatistics::moments(size_t group) const
{
    const double weight = 1 / static_cast<double>(_pass.group_size);
    const double factor = _has_factors ? _factors[group] : 1.0;
    const double offset = _pass.is_centred ? _sums[group] * weight : 0.0;
    const double variance = _squares[group] * weight - offset * offset;
    return {factor, offset, variance < (factor == 1 ? negligible_variance : 0) ? 0 : variance};
}

double TileStatistics::deviation(const Moments &moments, double unit) const
{
    const Deviation &rule = _pass.deviation;
    const double factor = moments.factor / unit;
    const double root = std::sqrt(moments.variance + rule.inside * factor * factor);
    // `std::max` returns its first argument if that is NaN.
    return std::max(root, rule.floor * factor) + rule.outside * factor;
}

/// Changes the pivot or the factor, if that would make the sums better.
bool TileStatistics::revise(size_t group)
{
    const Moments measured = moments(group);
    if (!__builtin_isfinite(_squares[group]))
    {
        // If it has been rescaled already, the input holds NaN or infinity.
        _factors[group] = measured.factor == 1 ? overflow_factor : _factors[group];
        return measured.factor == 1;
    }
    float &pivot = _pivots[group];
    const float old_pivot = pivot;
    // A variance made of subnormal squares may be nothing but their rounding.
    if (measured.offset * measured.offset > max_cancellation * measured.variance || measured.variance < 0x1p-120)
    {
        pivot = static_cast<float>(old_pivot + measured.offset / measured.factor);
    }
    // Values around a larger pivot are too far apart to underflow, unless they are equal.
    const bool may_underflow = std::abs(pivot) * measured.factor < 0x1p-4 && deviation(measured) < min_deviation &&
                               (measured.factor == 1 || measured.factor == underflow_factor);
    if (may_underflow)
    {
        _factors[group] *= underflow_factor;
    }
    return may_underflow || pivot != old_pivot;
}

/// `ratio` is r in the units of x * factor.
void TileStatistics::resolve(size_t group, double pivot, const Moments &moments, double ratio, bool may_fold)
{
    const float scale = _scale[group] = static_cast<float>(ratio);
    const double folded = -(pivot + moments.offset) * scale;
    const bool folds = may_fold && moments.factor == 1 && std::abs(folded) < max_folded_mean;
    _factors[group] = static_cast<float>(moments.factor);
    _centres[group] = folds ? 0.f : static_cast<float>(pivot * moments.factor);
    _shift[group] = static_cast<float>(folds ? folded : moments.offset == 0 ? 0 : -moments.offset * scale);
    _has_centres = _has_centres || !folds;
}
} // namespace normkit::cpu
