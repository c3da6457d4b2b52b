#pragma once

/// @file
/// NEON on AArch64 and ARMv7. ARMv7 flushes denormals, and has FMA and F16 conversion only with VFPv4.

#include "src/core/NEON/vector/Elements.h"

#include <arm_neon.h>

namespace normkit::cpu
{
namespace
{
constexpr size_t width = 4;
#ifdef __aarch64__
constexpr size_t unroll = 8;
constexpr bool has_banks = true;
#else
constexpr size_t unroll = 4;
constexpr bool has_banks = false;
#endif
constexpr int estimate_bits = 8;
using Bits = uint32_t __attribute__((vector_size(16)));

/// A class, because on ARMv7 GCC compiles operators on `float32x4_t` to scalar code.
struct Vector
{
    Vector() = default;
    Vector(float32x4_t lanes) : lanes(lanes) {}
    operator float32x4_t() const { return lanes; }

    float32x4_t lanes;
};

inline Vector operator+(Vector a, Vector b)
{
    return vaddq_f32(a, b);
}
inline Vector operator-(Vector a, Vector b)
{
    return vsubq_f32(a, b);
}
inline Vector operator-(Vector x)
{
    return vnegq_f32(x);
}
inline Vector operator*(Vector a, Vector b)
{
    return vmulq_f32(a, b);
}
inline Vector splat(float value)
{
    return vdupq_n_f32(value);
}
inline Vector min(Vector a, Vector b)
{
    return vminq_f32(a, b);
}
inline Vector max(Vector a, Vector b)
{
    return vmaxq_f32(a, b);
}
inline Bits less(Vector a, Vector b)
{
    return Bits(vcltq_f32(a, b));
}
inline Vector rsqrt_estimate(Vector x)
{
    return vrsqrteq_f32(x);
}

inline Vector fma(Vector a, Vector b, Vector c)
{
#ifdef __ARM_FEATURE_FMA
    return vfmaq_f32(c, a, b);
#else
    return vmlaq_f32(c, a, b);
#endif
}

inline Vector abs(Vector x)
{
    return vabsq_f32(x);
}

/// The indices of each lane's four bytes.
inline Bits permutation(Bits indices)
{
    return indices * 0x04040404 + 0x03020100;
}
template <size_t Lanes>
inline void load_dense_columns(const float *from, Vector *to, Count<Lanes> /*lanes*/)
{
    const auto take_all = [&](const auto &columns)
    { for_each_index<Lanes>([&](size_t i) { to[i] = columns.val[i]; }); };
    if constexpr (Lanes == 2)
    {
        take_all(vld2q_f32(from));
    }
    else if constexpr (Lanes == 3)
    {
        take_all(vld3q_f32(from));
    }
    else
    {
        take_all(vld4q_f32(from));
    }
}
inline Vector load_quads(const float *from, size_t /*stride*/)
{
    return vld1q_f32(from);
}

#ifdef __aarch64__
using Doubles = double __attribute__((vector_size(16)));

inline void widen(Vector x, Doubles *to)
{
    to[0] = vcvt_f64_f32(vget_low_f32(x));
    to[1] = vcvt_high_f64_f32(x);
}
inline Vector narrow(Doubles low, Doubles high)
{
    return vcvt_high_f32_f64(vcvt_f32_f64(low), high);
}
inline Doubles fma(Doubles a, Doubles b, Doubles c)
{
    return vfmaq_f64(c, a, b);
}
inline Doubles sqrt(Doubles x)
{
    return vsqrtq_f64(x);
}

inline Vector divide(Vector a, Vector b)
{
    return vdivq_f32(a, b);
}
inline Vector sqrt(Vector x)
{
    return vsqrtq_f32(x);
}

inline void store_totals(Vector a, Vector b, float *a_total, float *b_total)
{
    const float32x4_t pairs = vpaddq_f32(a, b);
    const float32x4_t totals = vpaddq_f32(pairs, pairs);
    vst1q_lane_f32(a_total, totals, 0);
    vst1q_lane_f32(b_total, totals, 1);
}

inline Vector quotient(Vector a, Vector b)
{
    return vdivq_f32(a, b);
}
inline bool any(Bits mask)
{
    return vgetq_lane_u64(vreinterpretq_u64_u32(vpmaxq_u32(uint32x4_t(mask), uint32x4_t(mask))), 0) != 0;
}
inline Vector permute(Vector x, Bits bytes)
{
    return vreinterpretq_f32_u8(vqtbl1q_u8(vreinterpretq_u8_f32(x), uint8x16_t(bytes)));
}
inline Vector zip_low(Vector a, Vector b)
{
    return vzip1q_f32(a, b);
}
inline Vector zip_high(Vector a, Vector b)
{
    return vzip2q_f32(a, b);
}
#else
inline Vector quotient(Vector a, Vector b)
{
    Vector reciprocal = vrecpeq_f32(b);
    reciprocal = reciprocal * Vector(vrecpsq_f32(b, reciprocal));
    return a * reciprocal * Vector(vrecpsq_f32(b, reciprocal));
}

inline bool any(Bits mask)
{
    const uint32x2_t halves = vorr_u32(vget_low_u32(uint32x4_t(mask)), vget_high_u32(uint32x4_t(mask)));
    return vget_lane_u32(vpmax_u32(halves, halves), 0) != 0;
}

inline Vector permute(Vector x, Bits bytes)
{
    const uint8x8x2_t table = {{vreinterpret_u8_f32(vget_low_f32(x)), vreinterpret_u8_f32(vget_high_f32(x))}};
    const auto indices = uint8x16_t(bytes);
    return vreinterpretq_f32_u8(
        vcombine_u8(vtbl2_u8(table, vget_low_u8(indices)), vtbl2_u8(table, vget_high_u8(indices))));
}
inline Vector zip_low(Vector a, Vector b)
{
    return vzipq_f32(a, b).val[0];
}
inline Vector zip_high(Vector a, Vector b)
{
    return vzipq_f32(a, b).val[1];
}

inline Vector divide(Vector a, Vector b)
{
    return a.lanes / b.lanes;
}

inline Vector sqrt(Vector x)
{
    for (int lane = 0; lane < 4; ++lane)
    {
        x.lanes[lane] = __builtin_sqrtf(x.lanes[lane]);
    }
    return x;
}

inline void store_totals(Vector a, Vector b, float *a_total, float *b_total)
{
    const float32x2_t totals =
        vpadd_f32(vadd_f32(vget_low_f32(a), vget_high_f32(a)), vadd_f32(vget_low_f32(b), vget_high_f32(b)));
    vst1_lane_f32(a_total, totals, 0);
    vst1_lane_f32(b_total, totals, 1);
}
#endif

inline uint16x4_t load_halves(const void *from)
{
    return vld1_u16(static_cast<const uint16_t *>(from));
}
inline void store_halves(void *to, uint16x4_t halves)
{
    vst1_u16(static_cast<uint16_t *>(to), halves);
}

#if defined(__aarch64__)
inline Vector load(const F16 *from)
{
    return vcvt_f32_f16(vreinterpret_f16_u16(load_halves(from)));
}
inline void store(F16 *to, Vector x)
{
    store_halves(to, vreinterpret_u16_f16(vcvt_f16_f32(x)));
}
#elif (__ARM_FP & 2) != 0
// GCC declares these two intrinsics only under -mfp16-format, a flag that Clang refuses.
inline Vector load(const F16 *from)
{
    float32x4_t x;
    asm("vcvt.f32.f16 %q0, %P1" : "=w"(x) : "w"(load_halves(from)));
    return x;
}
inline void store(F16 *to, Vector x)
{
    uint16x4_t halves;
    asm("vcvt.f16.f32 %P0, %q1" : "=w"(halves) : "w"(x.lanes));
    store_halves(to, halves);
}
#endif

inline Vector load(const float *from)
{
    return vld1q_f32(from);
}

inline Vector load(const int8_t *from)
{
    const int8x8_t bytes = vreinterpret_s8_u32(vdup_n_u32(read<uint32_t>(from)));
    return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(bytes))));
}

inline Vector load(const uint8_t *from)
{
    const uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(read<uint32_t>(from)));
    return vcvtq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
}

inline Vector load(const int16_t *from)
{
    return vcvtq_f32_s32(vmovl_s16(vld1_s16(from)));
}
inline Vector load(const uint16_t *from)
{
    return vcvtq_f32_u32(vmovl_u16(vld1_u16(from)));
}

/// The last byte makes way for the exponent of 2^23.
inline Vector load_bytes(const uint8_t *from)
{
    return vreinterpretq_f32_u8(vsetq_lane_u8(0x4b, vld1q_u8(from), 15));
}
/// An index past the last byte gives 0.
inline Vector pick_bytes(Vector x, Bits indices)
{
    return permute(x, indices | 0x0fffff00);
}

inline Bits load_high(const void *from)
{
    return Bits(vshll_n_u16(load_halves(from), 16));
}

inline void store(float *to, Vector x)
{
    vst1q_f32(to, x);
}
inline void store_high(void *to, Bits bits)
{
    store_halves(to, vshrn_n_u32(uint32x4_t(bits), 16));
}

inline void store_low_bytes(void *to, Bits bits)
{
    const uint16x4_t halves = vmovn_u32(uint32x4_t(bits));
    write(to, vget_lane_u32(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(halves, halves))), 0));
}

/// Left to the hardware, for want of a board to measure on.
inline void prefetch(uintptr_t /*address*/) {}

constexpr bool can_stream = false;

inline void end_streaming() {}
} // namespace
} // namespace normkit::cpu

#ifdef __aarch64__
#include "src/core/NEON/vector/NeonBanks.h"
#endif
