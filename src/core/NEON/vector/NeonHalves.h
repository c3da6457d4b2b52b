#pragma once

/// @file
/// F16 arithmetic on AArch64, and the widening multiply-add of FHM where the file's flags have it.

#include "src/core/NEON/vector/Neon.h"

namespace normkit::cpu
{
namespace
{
using Halves = Stored<F16>;

template <>
struct VectorTraits<Halves>
{
    using Element = F16;
    using Literal = float16_t;
};

inline float16x8_t lanes_of(Halves x)
{
    return vreinterpretq_f16_u8(x.bits);
}
inline Halves halves(float16x8_t lanes)
{
    return {vreinterpretq_u8_f16(lanes)};
}

inline Halves operator+(Halves a, Halves b)
{
    return halves(vaddq_f16(lanes_of(a), lanes_of(b)));
}
inline Halves operator-(Halves a, Halves b)
{
    return halves(vsubq_f16(lanes_of(a), lanes_of(b)));
}
inline Halves operator-(Halves x)
{
    return halves(vnegq_f16(lanes_of(x)));
}
inline Halves operator*(Halves a, Halves b)
{
    return halves(vmulq_f16(lanes_of(a), lanes_of(b)));
}
inline Halves fma(Halves a, Halves b, Halves c)
{
    return halves(vfmaq_f16(lanes_of(c), lanes_of(a), lanes_of(b)));
}
inline Halves min(Halves a, Halves b)
{
    return halves(vminq_f16(lanes_of(a), lanes_of(b)));
}
inline Halves max(Halves a, Halves b)
{
    return halves(vmaxq_f16(lanes_of(a), lanes_of(b)));
}
inline Halves abs(Halves x)
{
    return halves(vabsq_f16(lanes_of(x)));
}
inline Bits less(Halves a, Halves b)
{
    return Bits(vcltq_f16(lanes_of(a), lanes_of(b)));
}

inline Halves splat(F16 value)
{
    return halves(vdupq_n_f16(read<float16_t>(&value)));
}
inline Halves splat(float value, As<Halves> /*type*/)
{
    return halves(vdupq_n_f16(static_cast<float16_t>(value)));
}

inline Halves load(const F16 *from, As<Halves> /*type*/)
{
    return {read<Register>(from)};
}
inline void store(F16 *to, Halves x)
{
    write(to, x.bits);
}

/// From two registers of floats.
inline void unpack(Register low, Register high, Halves *to)
{
    const Vector floats[] = {vreinterpretq_f32_u8(low), vreinterpretq_f32_u8(high)};
    to->bits = repack(floats, As<F16>{});
}
inline Halves load(const float *from, As<Halves> /*type*/)
{
    Halves x;
    unpack(read<Register>(from), read<Register>(from + width), &x);
    return x;
}

/// 4 or 8 elements, repeated.
inline Halves load_periodic(const F16 *from, size_t period, size_t /*vector*/)
{
    return {vreinterpretq_u8_u16(vcombine_u16(load_halves(from), load_halves(from + period - 4)))};
}

// A sum of two halves that is rounded to F32 and then to F16 is their sum in F16, so a residual is added without
// conversions even where accuracy may not change.
template <>
struct SummedAs<F16, Vector>
{
    using Type = Halves;
    static constexpr size_t chains = 2;
};

/// Adds x and its squares to two chains of each, with the bits that widening them first would give.
inline void add_terms(Halves x, Vector *sums, Vector *squares)
{
#ifdef __ARM_FEATURE_FP16_FML
    const float16x8_t one = vdupq_n_f16(1);
    sums[0] = vfmlalq_low_f16(sums[0], lanes_of(x), one);
    sums[1] = vfmlalq_high_f16(sums[1], lanes_of(x), one);
    squares[0] = vfmlalq_low_f16(squares[0], lanes_of(x), lanes_of(x));
    squares[1] = vfmlalq_high_f16(squares[1], lanes_of(x), lanes_of(x));
#else
    Vector wide[2];
    unpack(x.bits, As<F16>{}, wide);
    NORMKIT_FOR_EACH(i, 2)
    {
        sums[i] = sums[i] + wide[i];
        squares[i] = fma(wide[i], wide[i], squares[i]);
    }
#endif
}
} // namespace
} // namespace normkit::cpu
