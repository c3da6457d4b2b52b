#pragma once

/// @file
/// The activations, and the other last steps of a map.

#include "src/core/NEON/Kernels.h"
#include "src/core/NEON/vector/Math.h"

namespace normkit::cpu
{
namespace
{
constexpr bool takes_other(Finish finish)
{
    return finish == Finish::AddClamp || finish >= Finish::Add;
}

/// numerator / (1 + 2^exponent)
inline Vector sigmoid(Vector numerator, Vector exponent)
{
    const Exponential parts(clamp(exponent, splat(-127.f), splat(128.f)));
    return quotient(numerator, fma(parts.rough_factor(), parts.power, splat(1.f)));
}

/// max(x, 0) - |x| * P(X > |x|) for a standard normal X. The logarithm of that tail is nearly a polynomial.
inline Vector gelu(Vector x)
{
    const Vector size = min(splat(11.f), abs(x));
    const Exponential tail(
        polynomial(size, -1.f, -1.1510065f, -0.459577438f, -0.0521656674f, 0.00720667234f, -0.000489250412f));
    return max(splat(0.f), x) - size * tail.power * tail.rough_factor();
}

inline Vector tanh(Vector x)
{
    const Vector decay = expm1(abs(x) * splat(-2.f));
    const Vector size = abs(quotient(decay, decay + splat(2.f)));
    return from_bits(bits_of(size) | (bits_of(x) & sign_bit));
}

inline Vector soft_relu(Vector x)
{
    const Vector one_plus_decay = expm1(splat(0.f) - abs(x)) + splat(2.f);
    return fma(log2(one_plus_decay), splat(ln_2), max(splat(0.f), x));
}

template <Finish F>
inline Vector finish(Vector y, Vector z, Vector a, Vector b)
{
    const Vector zero = splat(0.f);
    switch (F)
    {
    case Finish::None:
        return y;
    case Finish::Relu:
        return max(zero, y);
    case Finish::Clamp:
        return clamp(y, a, b);
    case Finish::AddClamp:
        return clamp(y + z, a, b);
    case Finish::Leaky:
        return fma(a, min(zero, y), max(zero, y));
    case Finish::Swish:
        return sigmoid(y, y * (a * splat(-log2_e)));
    case Finish::Gelu:
        return gelu(y);
    case Finish::Logistic:
        return sigmoid(splat(1.f), y * splat(-log2_e));
    case Finish::Tanh:
        return a * tanh(b * y);
    case Finish::SoftRelu:
        return soft_relu(y);
    case Finish::Elu:
        return fma(a, expm1(min(zero, y)), max(zero, y));
    case Finish::Abs:
        return abs(y);
    case Finish::Square:
        return y * y;
    case Finish::Sqrt:
        return sqrt(y);
    case Finish::Linear:
        return fma(a, y, b);
    case Finish::HardSwish:
        return y * clamp(fma(y, splat(1.f / 6), splat(0.5f)), zero, splat(1.f));
    case Finish::Add:
        return y + z;
    case Finish::AddDecoded:
        return fma(z + b, a, y);
    case Finish::Multiply:
        return y * z;
    }
    return y;
}
} // namespace
} // namespace normkit::cpu
