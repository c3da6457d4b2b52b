#pragma once

/// @file
/// What `fast_math` allows for F16: the apply step and the activation in F16 arithmetic, within 2e-3 * (M + |y|).
///
/// With u = 2^-11, that is four roundings, and the last one is free. Coefficients are accepted only if they leave an
/// error of at most 3u * (M + |y|) before the activation, and if no step can overflow where the result does not.

#include "src/core/NEON/kernels/SingleRow.h"
#include "src/core/NEON/vector/NeonHalves.h"

namespace normkit::cpu
{
namespace
{
// SiLU and GELU are both max(x, 0) - t * w * P(w), where t is |x| up to a limit, and w is the square of a quadratic in
// t. That needs no division and takes infinities. The constants were fitted as halves, over every half.

/// Within 8.5e-4.
struct HalfSiluFit
{
    static constexpr float highest = 12.f;
    static constexpr float leading[] = {0.007965087890625f, -0.51318359375f};
    static constexpr float addends[] = {-0.1768798828125f, 1.f, 0.6953125f, 0.280029296875f, 0.033447265625f};
};

/// Within 4.8e-4.
struct HalfGeluFit
{
    static constexpr float highest = 4.f;
    static constexpr float leading[] = {0.0379638671875f, 0.404052734375f};
    static constexpr float addends[] = {-0.395751953125f, 1.f, -1.2421875f, 1.314453125f, 0.025421142578125f};
};

template <typename Fit, size_t N>
inline Pack<N, Halves> smooth_relu(const Pack<N, Halves> &x)
{
    using Constants = Addends<Halves, Fit>;
    auto t = pack_of<N>([&](size_t i) { return min(splat(Fit::highest, As<Halves>{}), abs(x[i])); });
    auto w = squared<1>(Constants::template polynomial<0, 2>(t, Fit::leading[0]));
    auto p = Constants::template polynomial<2, 3>(w, Fit::leading[1]);
    return pack_of<N>([&](size_t i) { return fma(-(t[i] * w[i]), p[i], max(splat(0.f, As<Halves>{}), x[i])); });
}

template <size_t N>
inline Pack<N, Halves> silu(const Pack<N, Halves> &x)
{
    return smooth_relu<HalfSiluFit>(x);
}

template <size_t N>
inline Pack<N, Halves> gelu(const Pack<N, Halves> &x)
{
    return smooth_relu<HalfGeluFit>(x);
}

/// Leaves room for the errors below the largest half, 65504.
constexpr float safe_half = 60000.f;

inline Vector rounded_to_half(Vector x)
{
    return vcvt_f32_f16(vcvt_f16_f32(x));
}

/// (x - pivot) * scale + shift. The scale and the pivot are halves already.
struct HalfCoefficients
{
    Vector pivot;
    Vector scale;
    Vector shift;
    Bits is_near; ///< The pivot is 0.
    Bits is_fit;
};

/// To the nearest half, or with a `nudge` of 0 or less towards 0, if the result is a normal one.
inline Vector with_half_precision(Vector x, Bits nudge = Bits{} + 0x1000)
{
    return from_bits((bits_of(x) + nudge) & ~0x1fffU);
}

inline Bits is_finite_half(Vector x)
{
    return Bits(vceqzq_f32(rounded_to_half(x) - x));
}

/// From the centre to the mean.
inline Vector offset_of(Vector scale, Vector shift)
{
    return from_bits(bits_of(divide(-shift, scale)) &
                     Bits(vtstq_u32(vreinterpretq_u32_f32(scale), vdupq_n_u32(~sign_bit))));
}

/// Rounding x to a half errs by at most u times this, the power of two at or below its size.
inline Vector binade_of(Vector x)
{
    return from_bits(bits_of(x) & 0x7f800000);
}

/// With a hair to spare, so that `less` admits equality.
inline Vector thrice_m(Vector gamma, Vector beta)
{
    return max(max(splat(1.f), abs(gamma)), abs(beta)) * splat(3.001f);
}

// These two start from (x - centre) * scale + shift, followed by gamma and beta. The new shift is worked out from the
// rounded scale, whose error then multiplies the distance from the mean and not x itself. That error at y = 0 and the
// shift's own rounding share 3u * M.

template <bool HasParameters>
inline HalfCoefficients measured_to_halves(Vector scale, Vector shift, Vector centre, Vector gamma, Vector beta,
                                           float reach)
{
    HalfCoefficients result;
    result.scale = with_half_precision(scale * gamma);
    const Vector offset = offset_of(scale, shift);
    const Vector mean = centre + offset;
    const Vector near_shift = fma(-mean, result.scale, beta);
    // Parameters that follow by lane leave the shift only u.
    result.is_near = less(binade_of(near_shift), HasParameters ? thrice_m(gamma, beta) - abs(beta) : splat(2.f));
    result.pivot = from_bits(bits_of(rounded_to_half(mean)) & ~result.is_near);
    result.shift = select(result.is_near, near_shift, fma((result.pivot - centre) - offset, result.scale, beta));
    result.is_fit = is_finite_half(result.scale) & less(fma(splat(reach), abs(gamma), abs(beta)), splat(safe_half)) &
                    (result.is_near | less(splat(reach), scale * splat(safe_half)));
    return result;
}

/// Any half may come as x. So a scale that magnifies is rounded towards 0: by up to 2u, by more than a shift of up to
/// 16 can err, and by another u if a product by the divisor follows. Then no result overflows by rounding.
inline HalfCoefficients given_to_halves(Vector scale, Vector shift, Vector centre, Vector gamma, Vector beta,
                                        float divisor)
{
    HalfCoefficients result;
    const Vector exact = scale * gamma;
    const Bits magnifies = less(splat(divisor == 1.f ? 1.f : 0.99f), abs(exact));
    const Vector reciprocal = splat(1 / divisor);
    const Vector lessened = splat((divisor == 1.f ? 1 - 0x1p-20f : 1 - 0x1.01p-11f) / divisor);
    result.scale = with_half_precision(exact * select(magnifies, lessened, reciprocal), ~magnifies & 0x1000);
    result.shift = fma(-(centre + offset_of(scale, shift)), result.scale, beta * reciprocal);
    const Vector limit = min(splat(8.f), fma(splat(-2.f), abs(beta), thrice_m(gamma, beta)));
    result.pivot = splat(0.f);
    result.is_near = ~Bits{};
    result.is_fit = is_finite_half(result.scale) & less(binade_of(result.shift), limit * reciprocal);
    return result;
}

template <bool IsMeasured, bool HasParameters>
inline Findings compose_each(const Composition &arguments)
{
    Composition c = arguments;
    Bits are_fit = ~Bits{};
    Bits are_near = ~Bits{};
    const Bits is_used =
        for_each_vector(c.count,
                        [&](size_t index)
                        {
                            const Vector scale = load(c.scale + index);
                            const Vector shift = load(c.shift + index);
                            const Vector centre = c.centres != nullptr ? load(c.centres + index) : splat(0.f);
                            const Vector gamma = HasParameters ? load(c.gamma + index) : splat(1.f);
                            const Vector beta = HasParameters ? load(c.beta + index) : splat(0.f);
                            const HalfCoefficients result =
                                IsMeasured
                                    ? measured_to_halves<HasParameters>(scale, shift, centre, gamma, beta, c.reach)
                                    : given_to_halves(scale, shift, centre, gamma, beta, c.divisor);
                            static_assert(unfit_for_halves == 0x7e00, "this is what the default NaN converts to");
                            store(static_cast<F16 *>(c.new_scale) + index,
                                  select(result.is_fit, result.scale, splat(__builtin_nanf(""))));
                            store(static_cast<F16 *>(c.new_shift) + index, result.shift);
                            if constexpr (IsMeasured)
                            {
                                store(static_cast<F16 *>(c.new_pivots) + index, result.pivot);
                                are_near &= result.is_near;
                            }
                            are_fit &= result.is_fit;
                        });
    return {false, any(~are_fit & is_used), any(~are_near & is_used)};
}

__attribute__((flatten)) inline Findings compose_halves(const Composition &c)
{
    if (c.reach != 0.f)
    {
        return c.gamma != nullptr ? compose_each<true, true>(c) : compose_each<true, false>(c);
    }
    return c.gamma != nullptr ? compose_each<false, true>(c) : compose_each<false, false>(c);
}

/// Whether `fold` leaves every lane below `limit`, when it takes each element at least once.
template <typename V, typename Fold>
inline bool stays_below(const void *values, size_t count, float limit, const Fold &fold)
{
    Cursor<const Element<V>> cursor(values);
    Pack<4, V> chains{};
    chains[3] = fold(chains[3], take<1, 0, V>(cursor, static_cast<ptrdiff_t>(count - width_of<V>))[0]);
    for_each_pack<unroll, width_of<V>>(count,
                                       [&](auto size)
                                       {
                                           constexpr size_t n = size.value;
                                           auto x = take<n, 0, V>(cursor, Next{});
                                           NORMKIT_FOR_EACH(i, n)
                                           {
                                               chains[i % 4] = fold(chains[i % 4], x[i]);
                                           }
                                       });
    return !any(~less(max(max(chains[0], chains[1]), max(chains[2], chains[3])), splat(limit, As<V>{})));
}

/// Gamma is below 256 if a sum of its squares is a finite half, and with rows of up to 2^14 lanes nothing then
/// overflows. Rounding F32 parameters to halves adds two errors, which fit in the bound only for a small beta.
template <typename V>
__attribute__((flatten)) bool are_fit_parameters(const void *gamma, const void *beta, size_t count)
{
    const float largest_beta = sizeof(Element<V>) == sizeof(F16) ? 16384.f : 0.75f;
    return stays_below<V>(gamma, count, safe_half, [](V sum, V x) { return fma(x, x, sum); }) &&
           (beta == nullptr ||
            stays_below<V>(beta, count, largest_beta, [](V most, V x) { return max(most, abs(x)); }));
}

template <typename P, RowForm F>
__attribute__((flatten)) bool write_half_row(const void *input, const RowConstants &row, const void *gamma,
                                             void *output, const void *beta, RowSums sums)
{
    const Derived derived = derive_row<F>(sums, row);
    const Vector zero = splat(0.f);
    const HalfCoefficients result =
        measured_to_halves<false>(derived.scale, derived.shift, zero, splat(1.f), zero, row.reach);
    if (!is_ordinary(derived) || (result.is_fit & result.is_near)[0] == 0)
    {
        return false;
    }
    using Parameters = std::conditional_t<std::is_same_v<P, F16>, Halves, Vector>;
    if ((F == RowForm::Gamma || F == RowForm::CentredGammaAndBeta) &&
        !are_fit_parameters<Parameters>(gamma, is_centred(F) ? beta : nullptr, row.lanes))
    {
        return row.write_in_floats(input, row, gamma, output, beta, sums);
    }
    const auto half = [](Vector x) { return F16(vget_lane_u16(vreinterpret_u16_f16(vcvt_f16_f32(x)), 0)); };
    map_row<F16, F, Halves, P>(input, output, row.lanes, half(result.scale), half(result.shift), gamma, beta);
    return true;
}
} // namespace
} // namespace normkit::cpu
