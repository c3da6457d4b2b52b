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
            const double mean = means != nullptr ? real(Mean, means[group]) / input.scale : 0.0;
            // Halving would keep x - mean finite; more leaves room for a mean in the units of an 8-bit input.
            const double factor = std::abs(mean) >= 0x1p100 ? 0x1p-16 : 1.0;
            const double pivot = static_cast<float>((mean + input.offset) * factor) / factor;
            const double offset = __builtin_isfinite(pivot) ? (mean - (pivot - input.offset)) * factor : 0.0;
            resolve(group, pivot, {factor, offset, 0}, input.scale / (given * factor), true);
            _has_factors = _has_factors || factor != 1;
        }
    }
}

TileStatistics::Moments TileStatistics::moments(size_t group) const
{
    const double weight = 1 / static_cast<double>(_pass.group_size);
    const double factor = _has_factors ? _factors[group] : 1.0;
    const double offset = _pass.is_centred ? _sums[group] * weight : 0.0;
    const double variance = _squares[group] * weight - offset * offset;
    return {factor, offset, variance < (factor == 1 ? negligible_variance : 0) ? 0 : variance};
}

double TileStatistics::deviation(const Moments &moments) const
{
    const Deviation &rule = _pass.deviation;
    const double root = std::sqrt(moments.variance + rule.inside * moments.factor * moments.factor);
    // `std::max` returns its first argument if that is NaN.
    return std::max(root, rule.floor * moments.factor) + rule.outside * moments.factor;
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
