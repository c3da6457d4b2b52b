#pragma once

/// @file
/// From the statistics of many groups to their coefficients.

#include "src/core/NEON/Kernels.h"
#include "src/core/NEON/vector/Pack.h"

namespace normkit::cpu
{
namespace
{
/// What is known of each group's mean.
enum class MeanKind
{
    Zero,
    Summed,
    SummedFromPivot,
    Given
};

/// A vector of groups, as (x - centre) * scale + shift. The masks are those of `Findings`.
struct Derived
{
    Vector scale;
    Vector shift;
    Vector centre;
    Bits cancels;
    Bits is_in_range;
    Bits has_centre;
};

/// The arguments are as in `Derivation`.
template <MeanKind M>
inline Derived derive_vector(Vector first, Vector second, Vector pivot, float weight, const Deviation &rule,
                             Check check)
{
    constexpr bool is_summed = M == MeanKind::Summed || M == MeanKind::SummedFromPivot;
    const Vector zero = splat(0.f);
    Derived result{zero, zero, zero, {}, {}, {}};
    const Vector offset = is_summed ? first * splat(weight) : zero;
    const Vector mean = M == MeanKind::Given ? first : M == MeanKind::SummedFromPivot ? pivot + offset : offset;
    const Vector mean_square = M == MeanKind::Given ? second : second * splat(weight);
    Vector variance = mean_square;
    Bits is_constant{};
    if constexpr (is_summed)
    {
        // The constant keeps this square from being subnormal, as `square_floor` does the sums'.
        const Vector distance = fma(offset, offset, splat(0x1p-120f));
        variance = variance - distance;
        // A group whose squares underflow may be constant, and then only its own value as the pivot gives exactly beta.
        const Bits is_tiny = less(mean_square, splat(negligible_variance));
        const Bits is_off_pivot = less(zero, abs(first));
        is_constant = is_tiny & ~is_off_pivot;
        result.cancels = less(variance * splat(max_cancellation), distance);
        result.cancels |= check == Check::Lenient ? Bits{} : is_tiny & is_off_pivot;
        if (M == MeanKind::SummedFromPivot && check == Check::Far)
        {
            result.cancels |= ~less(variance * splat(1.02f * max_cancellation), mean * mean);
        }
    }
    const Vector deviation = max(splat(rule.floor), sqrt(variance + splat(rule.inside))) + splat(rule.outside);
    // Each of these comparisons fails on NaN.
    result.is_in_range = less(splat(min_deviation), deviation) & less(deviation, splat(0x1p63f));
    result.scale = divide(splat(rule.gain), deviation);
    if constexpr (is_summed)
    {
        // With a scale of 0 a constant group gives beta in any arithmetic. Beside such an epsilon, so may any group
        // that cannot be told from one.
        result.scale = from_bits(bits_of(result.scale) & ~(is_constant & less(splat(0x1p-16f), deviation)));
    }
    if constexpr (M != MeanKind::Zero)
    {
        result.shift = zero - mean * result.scale;
    }
    if constexpr (M == MeanKind::SummedFromPivot || M == MeanKind::Given)
    {
        result.has_centre = ~less(abs(result.shift), select(is_constant, splat(0x1p-126f), splat(max_folded_mean)));
        result.centre = from_bits(bits_of(M == MeanKind::Given ? mean : pivot) & result.has_centre);
        result.shift =
            select(result.has_centre, M == MeanKind::Given ? zero : zero - offset * result.scale, result.shift);
    }
    if constexpr (M == MeanKind::Given)
    {
        // Beyond this, x - mean could overflow.
        result.is_in_range &= less(abs(mean), splat(0x1p100f));
    }
    return result;
}

/// Calls `body(index)` for vectors that cover `count` elements. The last may overlap the one before. Returns a mask of
/// the lanes that held elements.
template <typename Body>
inline Bits for_each_vector(size_t count, const Body &body)
{
    const size_t last = count > width ? count - width : 0;
    // The second turn is for a vector that overlaps.
    for (size_t index = 0;; index = last)
    {
        do
        {
            body(index);
        } while ((index += width) <= last);
        if (index == last + width)
        {
            return ~lanes_from(count - last);
        }
    }
}

template <MeanKind M>
inline Findings derive_groups(const Derivation &arguments)
{
    Derivation d = arguments;
    Deviation rule = *d.deviation;
    Bits cancels{};
    Bits is_in_range = ~Bits{};
    Bits has_centre{};
    const Bits is_used =
        for_each_vector(d.count,
                        [&](size_t index)
                        {
                            const Vector second = load(d.second + index);
                            const Vector first = M != MeanKind::Zero ? load(d.first + index) : second;
                            const Vector pivot = M == MeanKind::SummedFromPivot ? load(d.pivots + index) : second;
                            const Derived groups = derive_vector<M>(first, second, pivot, d.weight, rule, d.check);
                            const Vector scale = select(groups.is_in_range, groups.scale, splat(out_of_range));
                            store(d.scale + index, select(groups.cancels, splat(needs_new_sums), scale));
                            store(d.shift + index, groups.shift);
                            if constexpr (M == MeanKind::SummedFromPivot || M == MeanKind::Given)
                            {
                                store(d.centres + index, groups.centre);
                            }
                            cancels |= groups.cancels;
                            is_in_range &= groups.is_in_range;
                            has_centre |= groups.has_centre;
                        });
    if (!any((cancels | ~is_in_range | has_centre) & is_used))
    {
        return {};
    }
    return {any(cancels & is_used), any(~is_in_range & is_used), any(has_centre & is_used)};
}

__attribute__((flatten)) inline Findings derive(const Derivation &d)
{
    if (d.first == nullptr)
    {
        // Given variances without means take a weight of 1.
        Derivation uncentred = d;
        uncentred.weight = d.weight != 0.f ? d.weight : 1.f;
        return derive_groups<MeanKind::Zero>(uncentred);
    }
    return d.weight == 0.f       ? derive_groups<MeanKind::Given>(d)
           : d.pivots != nullptr ? derive_groups<MeanKind::SummedFromPivot>(d)
                                 : derive_groups<MeanKind::Summed>(d);
}

__attribute__((flatten)) inline void compose(const Composition &c)
{
    Cursor<const float> scale(c.scale);
    Cursor<const float> shift(c.shift);
    Cursor<const float> gamma(c.gamma);
    Cursor<const float> beta(c.beta);
    Cursor<float> new_scale(c.new_scale);
    Cursor<float> new_shift(c.new_shift);
    const auto get = [&](auto size, auto where)
    {
        constexpr size_t n = size.value;
        Pack<n> old_scale = take<n, 0>(scale, where);
        Pack<n> factor = take<n, 1>(gamma, where);
        Pack<n> old_shift = take<n, 2>(shift, where);
        Pack<n> addend = take<n, 3>(beta, where);
        return Pack<2, Pack<n>>{pack_of<n>([&](size_t i) { return old_scale[i] * factor[i]; }),
                                pack_of<n>([&](size_t i) { return fma(old_shift[i], factor[i], addend[i]); })};
    };
    const auto set = [&](auto where, const auto &both)
    {
        put<0>(new_scale, where, both[0]);
        put<3>(new_shift, where, both[1]);
    };
    transform<4>(c.count < width ? width : c.count, get, set);
}

/// A vector of values fills `times` vectors, each a permutation of it. They are at most 4, and `Times` is 0 or their
/// number.
template <size_t Times>
inline void repeat_by_permuting(const float *from, size_t count, size_t any_times, float *to)
{
    const size_t times = Times != 0 ? Times : any_times;
    const auto reciprocal = static_cast<uint32_t>(0xffff / times + 1);
    Bits permutations[4];
    NORMKIT_FOR_EACH(part, 4)
    {
        permutations[part] = permutation((lane_indices() + static_cast<uint32_t>(part * width)) * reciprocal >> 16);
    }
    for (size_t left = count / width; left != 0; --left, from += width, to += times * width)
    {
        const Vector values = load(from);
        NORMKIT_FOR_EACH(part, times)
        {
            store(to + part * width, permute(values, permutations[part]));
        }
    }
    for (size_t part = 0; part != times && part * width < count % width * times; ++part)
    {
        store(to + part * width, permute(load(from), permutations[part]));
    }
}

__attribute__((flatten)) inline void repeat(const float *from, size_t count, size_t times, float *to)
{
    if (times <= 4)
    {
        return times == 4   ? repeat_by_permuting<4>(from, count, times, to)
               : times == 3 ? repeat_by_permuting<3>(from, count, times, to)
                            : repeat_by_permuting<0>(from, count, times, to);
    }
    // Each value's last vector runs over into the next one's place.
    for (size_t index = 0; index != count; ++index, to += times)
    {
        const Vector value = splat(from[index]);
        for (size_t done = 0; done < times; done += width)
        {
            store(to + done, value);
        }
    }
}
} // namespace
} // namespace normkit::cpu
