#pragma once

/// @file
/// The activations' derivatives. Their errors are relative, since a gradient may have nothing but small terms. At a
/// kink they take PyTorch's side.

#include "src/core/NEON/GradientKernels.h"
#include "src/core/NEON/vector/Pack.h"

namespace normkit::cpu
{
namespace
{
/// From here on, `decay` gives 0.
constexpr float largest_exponent = 88.f;

/// e^-x, for x from 0 up to that.
inline Vector decay(Vector x)
{
    return exp2(x * splat(-log2_e));
}

/// The logistic function at -|z| and at |z|.
struct Logistic
{
    explicit Logistic(Vector z) : size(min(splat(largest_exponent), abs(z)))
    {
        const Vector ratio = decay(size);
        high = quotient(splat(1.f), ratio + splat(1.f));
        low = ratio * high;
    }

    Vector size;
    Vector low;
    Vector high;
};

/// An instruction set with mask registers has its own.
template <typename = void>
inline Vector if_less(Vector a, Vector b, Vector chosen, Vector otherwise)
{
    return select(less(a, b), chosen, otherwise);
}

inline Vector times_ramp(Vector dy, Vector z, const Ramp &ramp)
{
    return if_less(splat(ramp.low), z, if_less(splat(ramp.high), z, splat(0.f), dy), dy * splat(ramp.outside));
}

/// For a function whose slopes at z and -z add up to 1.
inline Vector mirrored(Vector z, Vector negative_slope)
{
    return if_less(z, splat(0.f), negative_slope, splat(1.f) - negative_slope);
}

inline Vector logistic_slope(Vector z)
{
    const Logistic logistic(z);
    return logistic.low * logistic.high;
}

/// With the fit of `Exponential`. At the lower limit the power of two is infinite.
inline Vector silu_slope(Vector z)
{
    const Vector limited = clamp(z, splat(-88.5f), splat(32.f));
    const Vector bias = splat(rounder + 127.f);
    const Vector biased = fma(limited, splat(-log2_e), bias);
    const Vector fraction = fma(limited, splat(-log2_e), bias - biased);
    const Vector factor =
        polynomial(fraction, 1.f, 0.693146978f, 0.240222421f, 0.0555073372f, 0.00967151264f, 0.00132647333f);
    const Vector gate = quotient(splat(1.f), fma(factor, from_bits(bits_of(biased) << 23), splat(1.f)));
    return fma(fma(-gate, limited, limited), gate, gate);
}

/// The normal distribution's tail beyond t is e^(-t^2 / 2) times a polynomial in 1 / (1 + 0.3 t). The fit is minimax,
/// within 6e-7 of the slope's two terms.
inline Vector gelu_slope(Vector z)
{
    const Vector t = min(splat(13.27f), abs(z));
    const Vector s = quotient(splat(1.f), fma(t, splat(0.3f), splat(1.f)));
    const Vector ratio =
        s * polynomial(s, 0.120055084f, 0.113521734f, 0.146343559f, -0.0227173743f, 0.222278579f, -0.0794818778f);
    return mirrored(z, exp2(t * t * splat(-0.5f * log2_e)) * fma(t, splat(-0.398942280f), ratio));
}

/// 1, -1 or 0.
inline Vector sign(Vector x)
{
    return from_bits(less(splat(0.f), abs(x)) & (bits_of(splat(1.f)) | (bits_of(x) & sign_bit)));
}

/// Of those that models seldom put after a normalization.
inline Vector other_slope(const Activation &activation, Vector z)
{
    using Function = Activation::Function;
    const Vector a = splat(activation.a);
    switch (activation.function)
    {
    case Function::Logistic:
        return logistic_slope(z);
    case Function::Tanh:
        return logistic_slope(z * splat(2 * activation.b)) * splat(4 * activation.a * activation.b);
    case Function::SoftRelu:
        return mirrored(z, Logistic(z).low);
    case Function::Elu:
        return select(less(splat(0.f), z), splat(1.f), a * decay(min(splat(largest_exponent), abs(z))));
    case Function::Abs:
        return sign(z);
    case Function::Square:
        return z + z;
    case Function::Sqrt:
        return divide(splat(0.5f), sqrt(z));
    case Function::HardSwish:
        return from_bits(less(splat(-3.f), z) &
                         bits_of(select(less(z, splat(3.f)), fma(z, splat(1.f / 3), splat(0.5f)), splat(1.f))));
    default:
        return a;
    }
}

template <size_t N, typename Slope>
inline void replace_with(const Slope &slope, float *values, size_t count)
{
    for (const float *const end = values + count; values < end; values += N * width)
    {
        auto slopes = pack_of<N>([&](size_t i) { return slope(load(values + i * width)); });
        for_each_index<N>([&](size_t i) { store(values + i * width, slopes[i]); });
    }
}

inline __attribute__((flatten)) void take_slopes(const Activation &activation, const Ramp *ramp, float *values,
                                                 size_t count)
{
    if (ramp != nullptr)
    {
        return replace_with<1>([own = *ramp](Vector z) { return times_ramp(splat(1.f), z, own); }, values, count);
    }
    if (activation.function == Activation::Function::Swish)
    {
        const Vector a = splat(activation.a);
        return replace_with<4>([&](Vector z) { return silu_slope(a * z); }, values, count);
    }
    if (activation.function == Activation::Function::Gelu)
    {
        return replace_with<4>([](Vector z) { return gelu_slope(z); }, values, count);
    }
    replace_with<1>([&](Vector z) { return other_slope(activation, z); }, values, count);
}
} // namespace
} // namespace normkit::cpu
