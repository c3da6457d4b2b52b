#pragma once

/// @file
/// Loads and stores of the storage types that an instruction set has none for.

#include "src/core/NEON/vector/Math.h"

namespace normkit::cpu
{
namespace
{
inline Vector load(const BF16 *from)
{
    return from_bits(load_high(from));
}

/// Rounds to nearest even, into the upper half. A NaN must be quiet, as any result of arithmetic is.
template <typename = void>
inline Bits round_to_high(Vector x)
{
    // Rounding would carry a full payload into the sign. One of these two limits holds it back, whichever the sign.
    using Signed = int32_t __attribute__((vector_size(sizeof(Bits))));
    const auto smaller = [](auto a, auto b) { return a < b ? a : b; };
    const Bits bits = smaller(Bits(smaller(Signed(bits_of(x)), Signed{} + 0x7fff0000)), Bits{} + 0xffff0000);
    return bits + 0x7fff + ((bits >> 16) & 1);
}

inline void store(BF16 *to, Vector x)
{
    store_high(to, round_to_high(x));
}

inline void store(uint8_t *to, Vector x)
{
    store_low_bytes(to, bits_of(clamp(x, splat(0.f), splat(255.f)) + splat(rounder)));
}
inline void store(int8_t *to, Vector x)
{
    store_low_bytes(to, bits_of(clamp(x, splat(-128.f), splat(127.f)) + splat(rounder)));
}

inline void store(uint16_t *to, Vector x)
{
    store_high(to, bits_of(clamp(x, splat(0.f), splat(65535.f)) + splat(rounder)) << 16);
}
inline void store(int16_t *to, Vector x)
{
    store_high(to, bits_of(clamp(x, splat(-32768.f), splat(32767.f)) + splat(rounder)) << 16);
}

// The templates below give way to an instruction set's own functions.

/// With these bits above it, a small integer n is the float 2^23 + n.
constexpr uint32_t integer_exponent = 0x4b000000;

template <typename = void>
inline Vector load(const uint16_t *from)
{
    return from_bits(load_high(from) >> 16 | integer_exponent) - splat(0x1p23f);
}
template <typename = void>
inline Vector load(const int16_t *from)
{
    return from_bits(load_high(from) >> 16 ^ (integer_exponent | 0x8000)) - splat(0x1p23f + 0x8000);
}

/// A vector's worth of bytes, for `pick_bytes`.
template <typename = void>
inline Vector load_bytes(const uint8_t *from)
{
    return read<Vector>(from);
}

/// 2^23 plus the byte of x that each lane's index names, which is not the last.
template <typename = void>
inline Vector pick_bytes(Vector x, Bits indices)
{
    return from_bits((bits_of(permute(x, permutation(indices / 4))) >> indices % 4 * 8 & 0xff) | integer_exponent);
}

constexpr uint32_t f16_rebias = (127 - 15) << 23;

template <typename = void>
inline Vector load(const F16 *from)
{
    const Bits half = load_high(from);
    const Bits magnitude = (half & ~sign_bit) >> 3;
    const Bits normal = magnitude + f16_rebias + (Bits(magnitude >= 31U << 23) & f16_rebias);
    const Bits subnormal = bits_of(from_bits(normal + (1 << 23)) - splat(0x1p-14f));
    return from_bits(select(Bits(magnitude < 1U << 23), subnormal, normal) | (half & sign_bit));
}

template <typename = void>
inline void store(F16 *to, Vector x)
{
    const Vector magnitude = min(splat(65536.f), abs(x));
    const Bits bits = bits_of(magnitude);
    const Bits normal = (bits - f16_rebias + 0xfff + ((bits >> 13) & 1)) >> 13;
    // Floats just above 0.5 are as far apart as subnormal halves.
    const Bits subnormal = bits_of(magnitude + splat(0.5f)) - bits_of(splat(0.5f));
    const Bits number = select(less(magnitude, splat(0x1p-14f)), subnormal, normal);
    const Bits half = select(less(magnitude, splat(65537.f)), number, Bits{} + 0x7e00);
    store_high(to, half << 16 | (bits_of(x) & sign_bit));
}

template <typename T>
inline void store_four(T *to, const Vector *x)
{
    NORMKIT_FOR_EACH(i, 4)
    {
        store(to + i * width, x[i]);
    }
}

template <typename = void>
inline void store_high_pair(void *to, Bits first, Bits second)
{
    store_high(to, first);
    store_high(static_cast<BF16 *>(to) + width, second);
}

inline void store_four(BF16 *to, const Vector *x)
{
    store_high_pair(to, round_to_high(x[0]), round_to_high(x[1]));
    store_high_pair(to + 2 * width, round_to_high(x[2]), round_to_high(x[3]));
}

template <typename T>
inline Vector load(const T *from, As<Vector> /*type*/)
{
    return load(from);
}

inline Vector splat(float value, As<Vector> /*type*/)
{
    return splat(value);
}
} // namespace
} // namespace normkit::cpu
