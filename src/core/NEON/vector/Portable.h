#pragma once

/// @file
/// The compiler's own vectors, for any CPU.

#include "src/core/NEON/vector/Elements.h"

namespace normkit::cpu
{
namespace
{
constexpr size_t width = 4;
constexpr size_t unroll = 4;
constexpr bool has_banks = false;
constexpr int estimate_bits = 22;
using Vector = float __attribute__((vector_size(16)));
using Bits = uint32_t __attribute__((vector_size(16)));
using Integers = int32_t __attribute__((vector_size(16)));
using Halves = uint16_t __attribute__((vector_size(8)));
using Bytes = uint8_t __attribute__((vector_size(4)));

inline Vector splat(float value)
{
    return Vector{value, value, value, value};
}
inline Vector fma(Vector a, Vector b, Vector c)
{
    return a * b + c;
}
inline Vector min(Vector a, Vector b)
{
    return a < b ? a : b;
}
inline Vector max(Vector a, Vector b)
{
    return a > b ? a : b;
}
inline Bits less(Vector a, Vector b)
{
    return Bits(a < b);
}
inline Vector divide(Vector a, Vector b)
{
    return a / b;
}
inline Vector quotient(Vector a, Vector b)
{
    return a / b;
}
inline Vector sqrt(Vector x)
{
    return Vector{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
}
inline Vector rsqrt_estimate(Vector x)
{
    return 1.f / sqrt(x);
}

inline bool any(Bits mask)
{
    return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
}

inline Bits permutation(Bits indices)
{
    return indices;
}
inline Vector permute(Vector x, Bits lanes)
{
    return Vector{x[lanes[0] % 4], x[lanes[1] % 4], x[lanes[2] % 4], x[lanes[3] % 4]};
}
template <size_t Lanes>
inline void load_dense_columns(const float *from, Vector *to, Count<Lanes> /*lanes*/)
{
    for_each_index<Lanes>(
        [&](size_t i) {
            to[i] = Vector{from[i], from[Lanes + i], from[2 * Lanes + i], from[3 * Lanes + i]};
        });
}
inline Vector load_quads(const float *from, size_t /*stride*/)
{
    return read<Vector>(from);
}
inline Vector zip_low(Vector a, Vector b)
{
    return Vector{a[0], b[0], a[1], b[1]};
}
inline Vector zip_high(Vector a, Vector b)
{
    return Vector{a[2], b[2], a[3], b[3]};
}

inline void store_totals(Vector a, Vector b, float *a_total, float *b_total)
{
    *a_total = (a[0] + a[2]) + (a[1] + a[3]);
    *b_total = (b[0] + b[2]) + (b[1] + b[3]);
}

inline Vector load(const float *from)
{
    return read<Vector>(from);
}
inline Vector load(const int8_t *from)
{
    return __builtin_convertvector((Integers{from[0], from[1], from[2], from[3]}), Vector);
}
inline Vector load(const uint8_t *from)
{
    return __builtin_convertvector(__builtin_convertvector(read<Bytes>(from), Integers), Vector);
}
inline Bits load_high(const void *from)
{
    return __builtin_convertvector(read<Halves>(from), Bits) << 16;
}

inline void store(float *to, Vector x)
{
    write(to, x);
}
inline void store_high(void *to, Bits bits)
{
    write(to, __builtin_convertvector(bits >> 16, Halves));
}
inline void store_low_bytes(void *to, Bits bits)
{
    write(to, __builtin_convertvector(bits, Bytes));
}

inline void prefetch(uintptr_t /*address*/) {}

constexpr bool can_stream = false;

inline void end_streaming() {}
} // namespace
} // namespace normkit::cpu
