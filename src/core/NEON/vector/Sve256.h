#pragma once

/// @file
/// SVE with vectors of 256 bits, as on Neoverse V1. It has only what the F32 maps and sums need.

#include "src/core/NEON/vector/Elements.h"

#include <arm_sve.h>

namespace normkit::cpu
{
namespace
{
constexpr size_t width = 8;
/// A load or store reaches 8 vectors from its pointer.
constexpr size_t unroll = 8;
constexpr bool has_banks = false;
constexpr bool can_stream = false;
constexpr int estimate_bits = 8;
using Vector = float __attribute__((vector_size(32)));
using Bits = uint32_t __attribute__((vector_size(32)));

// These convert to both the compiler's vectors and SVE's types.
using FixedFloats = svfloat32_t __attribute__((arm_sve_vector_bits(256)));
using FixedBits = svuint32_t __attribute__((arm_sve_vector_bits(256)));

inline svbool_t all()
{
    return svptrue_b32();
}
inline svfloat32_t lanes_of(Vector x)
{
    return FixedFloats(x);
}
inline svuint32_t lanes_of(Bits x)
{
    return FixedBits(x);
}
inline Vector vector(svfloat32_t lanes)
{
    return Vector(FixedFloats(lanes));
}
inline Bits vector(svuint32_t lanes)
{
    return Bits(FixedBits(lanes));
}

inline Vector splat(float value)
{
    return vector(svdup_f32(value));
}
inline Vector fma(Vector a, Vector b, Vector c)
{
    return vector(svmad_x(all(), lanes_of(a), lanes_of(b), lanes_of(c)));
}
inline Vector min(Vector a, Vector b)
{
    return vector(svmin_x(all(), lanes_of(b), lanes_of(a)));
}
inline Vector max(Vector a, Vector b)
{
    return vector(svmax_x(all(), lanes_of(b), lanes_of(a)));
}
inline Bits less(Vector a, Vector b)
{
    return Bits(a < b);
}
inline bool any(Bits mask)
{
    return svmaxv(all(), lanes_of(mask)) != 0;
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
    return vector(svsqrt_x(all(), lanes_of(x)));
}
inline Vector rsqrt_estimate(Vector x)
{
    return vector(svrsqrte(lanes_of(x)));
}

inline void store_totals(Vector a, Vector b, float *a_total, float *b_total)
{
    *a_total = svaddv(all(), lanes_of(a));
    *b_total = svaddv(all(), lanes_of(b));
}

inline Bits permutation(Bits indices)
{
    return indices;
}
inline Vector permute(Vector x, Bits lanes)
{
    return vector(svtbl(lanes_of(x), lanes_of(lanes)));
}
inline Vector load_quads(const float *from, size_t stride)
{
    return Vector{from[0],      from[1],          from[2],          from[3],
                  from[stride], from[stride + 1], from[stride + 2], from[stride + 3]};
}
inline Vector zip_low(Vector a, Vector b)
{
    return Vector{a[0], b[0], a[1], b[1], a[4], b[4], a[5], b[5]};
}
inline Vector zip_high(Vector a, Vector b)
{
    return Vector{a[2], b[2], a[3], b[3], a[6], b[6], a[7], b[7]};
}

inline Vector load(const float *from)
{
    return vector(svld1(all(), from));
}
inline void store(float *to, Vector x)
{
    svst1(all(), to, lanes_of(x));
}

inline Bits load_high(const void *from)
{
    return vector(svld1uh_u32(all(), static_cast<const uint16_t *>(from))) << 16;
}
inline void store_high(void *to, Bits bits)
{
    svst1h(all(), static_cast<uint16_t *>(to), lanes_of(bits >> 16));
}
inline void store_low_bytes(void *to, Bits bits)
{
    svst1b(all(), static_cast<uint8_t *>(to), lanes_of(bits));
}

inline void prefetch(uintptr_t /*address*/) {}

inline void end_streaming() {}
} // namespace
} // namespace normkit::cpu
