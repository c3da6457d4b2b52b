#pragma once

/// @file
/// Elementary functions of a vector. An instruction set's header must come first.

#include "src/core/NEON/vector/Elements.h"

namespace normkit::cpu
{
namespace
{
inline Bits bits_of(Vector x)
{
    return read<Bits>(&x);
}
inline Vector from_bits(Bits bits)
{
    return read<Vector>(&bits);
}
inline Bits select(Bits mask, Bits chosen, Bits otherwise)
{
    return (mask & chosen) | (~mask & otherwise);
}
inline Vector select(Bits mask, Vector chosen, Vector otherwise)
{
    return from_bits(select(mask, bits_of(chosen), bits_of(otherwise)));
}

inline Bits lane_indices()
{
    static constexpr uint32_t indices[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return read<Bits>(indices);
}

/// A mask of the lanes from `first` on.
inline Bits lanes_from(size_t first)
{
    return Bits(lane_indices() >= static_cast<uint32_t>(first));
}

inline float first_lane(Vector x)
{
    return read<float>(&x);
}

inline float total(Vector x)
{
    float sum;
    float unused;
    store_totals(x, x, &sum, &unused);
    return sum;
}

constexpr uint32_t sign_bit = 0x80000000;
constexpr float log2_e = 1.44269504f;
constexpr float ln_2 = 0.693147181f;
/// Adding this to a small number rounds it to the nearest even integer, and leaves that in the lowest bits.
constexpr float rounder = 0x1.8p23f;

template <typename = void>
inline Vector abs(Vector x)
{
    return from_bits(bits_of(x) & ~sign_bit);
}

/// NaN stays NaN.
template <typename V>
inline V clamp(V x, V low, V high)
{
    return min(high, max(low, x));
}

inline Vector polynomial(Vector /*x*/, float constant)
{
    return splat(constant);
}

/// The coefficients start with the constant.
template <typename... Rest>
inline Vector polynomial(Vector x, float constant, Rest... rest)
{
    return fma(polynomial(x, rest...), x, splat(constant));
}

/// 2^x as 2^n * 2^fraction, for x from -127, where the power is 0, to 128, where it is infinite.
struct Exponential
{
    explicit Exponential(Vector x)
    {
        const Vector biased = x + splat(rounder + 127.f);
        power = from_bits(bits_of(biased) << 23);
        fraction = x - (biased - splat(rounder + 127.f));
    }

    /// 2^fraction - 1, within 1e-7 and with a small relative error near 0. Like the polynomials below, it is a minimax
    /// fit.
    Vector factor_less_one() const
    {
        return fraction *
               polynomial(fraction, 0.693146978f, 0.240222421f, 0.0555073372f, 0.00967151264f, 0.00132647333f);
    }

    Vector power;
    Vector fraction;
};

/// For x from -127 to 127.
inline Vector exp2(Vector x)
{
    const Exponential parts(x);
    return fma(parts.factor_less_one(), parts.power, parts.power);
}

/// e^x - 1 for x up to 0.
inline Vector expm1(Vector x)
{
    const Exponential parts(max(splat(-127.f), x * splat(log2_e)));
    return fma(parts.factor_less_one(), parts.power, parts.power - splat(1.f));
}

/// For a positive normal x; within 5e-8 and the result's rounding.
inline Vector log2(Vector x)
{
    constexpr uint32_t two_thirds = 0x3f2aaaab;
    constexpr uint32_t one = 0x3f800000;
    // x = 2^n * (1 + t), with 1 + t from 2/3 to 4/3.
    const Bits shifted = bits_of(x) + (one - two_thirds);
    const Vector n = from_bits((shifted >> 23) | bits_of(splat(rounder))) - splat(rounder + 127.f);
    const Vector t = from_bits((shifted & 0x7fffff) + two_thirds) - splat(1.f);
    return fma(t,
               polynomial(t, 1.44269408f, -0.721343933f, 0.481019717f, -0.360927626f, 0.284588001f, -0.234680522f,
                          0.252026304f, -0.231977953f),
               n);
}
} // namespace
} // namespace normkit::cpu
