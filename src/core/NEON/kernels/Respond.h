#pragma once

/// @file
/// The windowed kernel of local response normalization.

#include "src/core/NEON/Kernels.h"
#include "src/core/NEON/vector/Pack.h"

namespace normkit::cpu
{
namespace
{
/// An estimate of d^-beta that is off by a factor of u^beta is corrected by the Taylor series of u^-beta at 1: to the
/// first order, or the second where estimates are coarse. Made monic, the series takes one instruction less. The factor
/// that this leaves over is made up for by multiplying d by `prescale` beforehand, which is free.
template <Power P>
struct Correction
{
    static constexpr float beta = P == Power::Half ? 0.5f : 0.75f;
    static constexpr bool is_linear = estimate_bits >= 11;
    /// The leading coefficient's size, which is beta or beta * (beta + 1) / 2, to the power of -1 / beta.
    static constexpr float prescale = P == Power::Half            ? (is_linear ? 4.f : 7.11111111f)
                                      : P == Power::ThreeQuarters ? (is_linear ? 1.46752322f : 1.7535073f)
                                                                  : 1.f;

    /// u is a * b.
    static Vector of(Vector a, Vector b)
    {
        if constexpr (is_linear)
        {
            return fma(-a, b, splat((1 + beta) / beta));
        }
        else
        {
            const Vector u = a * b;
            return fma(u - splat(2 + 2 / (beta + 1)), u, splat((beta + 2) / beta));
        }
    }
};

/// x / (d / prescale)^beta within 5e-6, for d from 2^-60 to 2^60 and d^beta from 2^-45 to 2^45.
template <Power P>
inline Vector divide_by_power(Vector x, Vector d, Vector minus_beta)
{
    if constexpr (P == Power::Half)
    {
        const Vector root = rsqrt_estimate(d);
        return x * root * Correction<P>::of(d * root, root);
    }
    else if constexpr (P == Power::ThreeQuarters)
    {
        const Vector fourth_root = rsqrt_estimate(d * rsqrt_estimate(d));
        const Vector square = fourth_root * fourth_root;
        return x * fourth_root * square * Correction<P>::of(d * square, square);
    }
    else if constexpr (P == Power::One)
    {
        return quotient(x, d);
    }
    else
    {
        return x * exp2(log2(d) * minus_beta);
    }
}

template <size_t N>
inline Pack<N> window_sums(const Respond &r, const float *tap)
{
    Pack<N> sums = load_pack<N>(tap);
    const float *const last = tap + (r.leg.taps - 1) * r.leg.stride;
    if (r.squares_taps)
    {
        NORMKIT_FOR_EACH(i, N)
        {
            sums[i] = sums[i] * sums[i];
        }
        while (tap != last)
        {
            const Pack<N> x = load_pack<N>(tap += r.leg.stride);
            NORMKIT_FOR_EACH(i, N)
            {
                sums[i] = fma(x[i], x[i], sums[i]);
            }
        }
    }
    while (tap != last)
    {
        const Pack<N> x = load_pack<N>(tap += r.leg.stride);
        NORMKIT_FOR_EACH(i, N)
        {
            sums[i] = sums[i] + x[i];
        }
    }
    return sums;
}

/// Stores `get(Vectors<N>, centres, taps)` for the whole output.
template <typename Out, size_t Largest, typename Get>
inline void store_responses(const Respond &r, const Get &get)
{
    // A narrow row is written through a whole vector.
    Out padded[width];
    const bool is_narrow = r.lanes < width;
    const size_t lanes = is_narrow ? width : r.lanes;
    const size_t whole = lanes / width * width;
    Cursor<const float> centres(r.centres, r.stride * sizeof(float), whole);
    Cursor<const float> taps(r.taps, r.stride * sizeof(float), whole);
    Cursor<Out> output(is_narrow ? static_cast<void *>(padded) : r.output.data, is_narrow ? 0 : r.output.stride, whole);
    for (size_t row = 0; row != r.rows; ++row, next_row(centres, taps, output))
    {
        transform<Largest>(
            lanes,
            [&](auto size, ptrdiff_t offset)
            {
                prefetch_pack<decltype(size)::count>(output.at, r.ahead);
                return get(size, centres.at + offset, taps.at + offset);
            },
            [&](ptrdiff_t offset, const auto &y) { store_pack(output.at + offset, y); }, centres, taps, output);
        for (size_t lane = 0; is_narrow && lane != r.lanes; ++lane)
        {
            // Volatile, or this becomes a call to memcpy that every row must save its registers for.
            reinterpret_cast<volatile Out *>(r.output.data + row * r.output.stride)[lane] = padded[lane];
        }
    }
}

__attribute__((flatten)) inline bool sum_taps(const Respond &arguments)
{
    Respond r = arguments;
    store_responses<float, unroll>(r, [&](auto size, const float * /*centres*/, const float *taps)
                                   { return window_sums<decltype(size)::count>(r, taps); });
    return true;
}

template <typename Out, Power P>
__attribute__((flatten)) bool respond(const Respond &arguments)
{
    Respond r = arguments;
    constexpr float prescale = Correction<P>::prescale;
    const Vector coefficient = splat(r.window->coefficient * prescale);
    const Vector kappa = splat(r.window->kappa * prescale);
    const Vector lowest = splat(r.lowest * prescale);
    const Vector minus_beta = splat(-r.window->beta);
    const bool may_be_low = r.window->kappa < r.lowest;
    // As unsigned integers, floats keep their order, and NaN is highest.
    Bits highest{};
    Bits is_low{};
    const auto get = [&](auto size, const float *centres, const float *taps)
    {
        constexpr size_t n = decltype(size)::count;
        Pack<n> d = window_sums<n>(r, taps);
        NORMKIT_FOR_EACH(i, n)
        {
            d[i] = fma(d[i], coefficient, kappa);
            const Bits bits = bits_of(d[i]);
            highest = highest > bits ? highest : bits;
        }
        if (may_be_low)
        {
            NORMKIT_FOR_EACH(i, n)
            {
                is_low |= less(d[i], lowest);
            }
        }
        Pack<n> y = load_pack<n>(centres);
        NORMKIT_FOR_EACH(i, n)
        {
            y[i] = divide_by_power<P>(y[i], d[i], minus_beta);
        }
        return y;
    };
    store_responses<Out, P == Power::Any ? 4 : unroll>(r, get);
    return !any(is_low | Bits(highest > bits_of(splat(r.highest * prescale))));
}
} // namespace
} // namespace normkit::cpu
