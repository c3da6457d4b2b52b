#pragma once

/// @file
/// From the statistics of many groups to their coefficients.

#include "src/core/NEON/Kernels.h"
#include "src/core/NEON/vector/Pack.h"

namespace normkit::cpu
{
namespace
{
template <bool IsMeasured, bool HasMean>
inline bool settle_groups(const Settle &arguments)
{
    Settle s = arguments;
    Deviation rule = *s.deviation;
    const Vector zero = splat(0.f);
    const Vector weight = splat(IsMeasured ? s.weight : 1.f);
    Bits earlier{};
    Bits is_hard{};
    for (size_t first = 0; first < s.count; first += width)
    {
        earlier |= is_hard;
        const Vector offset = HasMean && s.first != nullptr ? load(s.first + first) * weight : zero;
        const Vector mean = HasMean && s.pivots != nullptr ? load(s.pivots + first) + offset : offset;
        Vector variance = load(s.second + first) * weight;
        is_hard = Bits{};
        if constexpr (IsMeasured && HasMean)
        {
            variance = variance - offset * offset;
            // The last term sends every constant group but 0 to the caller, even if its squares underflow.
            const Vector distance = max(offset * offset, min(abs(mean), splat(1e-30f)));
            is_hard = less(variance * splat(max_cancellation), distance);
        }
        const Vector deviation = max(splat(rule.floor), sqrt(variance + splat(rule.inside))) + splat(rule.outside);
        const Vector scale = divide(splat(rule.gain), deviation);
        const Vector shift = HasMean ? zero - mean * scale : zero;
        // Each of these comparisons fails on NaN.
        const Bits is_in_range = less(splat(min_deviation), deviation) & less(deviation, splat(0x1p63f));
        is_hard |= ~(HasMean ? is_in_range & less(abs(shift), splat(max_folded_mean)) : is_in_range);
        store(s.scale + first, select(is_hard, splat(unsettled), scale));
        store(s.shift + first, shift);
    }
    return !any(earlier | (is_hard & ~lanes_from((s.count - 1) % width + 1)));
}

__attribute__((flatten)) inline bool settle(const Settle &s)
{
    if (s.weight == 0.f)
    {
        return settle_groups<false, true>(s);
    }
    return s.first != nullptr || s.pivots != nullptr ? settle_groups<true, true>(s) : settle_groups<true, false>(s);
}

__attribute__((flatten)) inline void compose(float *scale, float *shift, size_t count, const Affine &parameters)
{
    Affine p = parameters;
    const auto compose_at = [&](size_t first, Vector inner_scale, Vector inner_shift)
    {
        const Vector gamma = p.step != 0 ? load(p.scale + first) : splat(*p.scale);
        const Vector beta = p.step != 0 ? load(p.shift + first) : splat(*p.shift);
        store(scale + first, inner_scale * gamma);
        store(shift + first, fma(inner_shift, gamma, beta));
    };
    // The last vector may overlap the one before, so it is read first.
    const size_t last = count > width ? count - width : 0;
    const Vector last_scale = load(scale + last);
    const Vector last_shift = load(shift + last);
    for (size_t first = 0; first < last; first += width)
    {
        compose_at(first, load(scale + first), load(shift + first));
    }
    compose_at(last, last_scale, last_shift);
}
} // namespace
} // namespace normkit::cpu
