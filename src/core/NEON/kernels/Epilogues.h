#pragma once

/// @file
/// The activations, and the other last steps of a map.

#include "src/core/NEON/Kernels.h"
#include "src/core/NEON/vector/Pack.h"

namespace normkit::cpu
{
namespace
{
constexpr bool takes_other(Epilogue epilogue)
{
    return epilogue == Epilogue::AddClamp || epilogue >= Epilogue::Add;
}

/// The constants that a series of multiply-adds adds, `Fit::addends` in order.
template <typename V, typename Fit>
class Addends
{
public:
    /// a * b + that constant.
    template <size_t Index, size_t N>
    static Pack<N, V> add_to_product(const Pack<N, V> &a, const Pack<N, V> &b)
    {
        auto addend =
            copies_of<N, 1 + Index % 2>(splat(Fit::addends[Index], As<V>{}), has_banks ? table.rows[Index] : nullptr);
        return pack_of<N>([&](size_t i) { return fma(a[i], b[i], addend[i]); });
    }

    /// By Horner's rule, with `Degree` constants from `First` on.
    template <size_t First, size_t Degree, size_t N>
    static Pack<N, V> polynomial(const Pack<N, V> &x, float leading)
    {
        auto sum = pack_of<N>([&](size_t) { return splat(leading, As<V>{}); });
        for_each_index<Degree>([&](auto step) { sum = add_to_product<First + step.value>(sum, x); });
        return sum;
    }

private:
    static constexpr size_t count = sizeof(Fit::addends) / sizeof(float);
    struct Table
    {
        alignas(64) typename VectorTraits<V>::Literal rows[count][4 * width_of<V>];
    };
    static constexpr Table make_table()
    {
        Table table{};
        for (size_t row = 0; row != count; ++row)
        {
            for (auto &value : table.rows[row])
            {
                value = Fit::addends[row];
            }
        }
        return table;
    }
    static constexpr Table table = make_table();
};

template <size_t Times, size_t N, typename V>
inline Pack<N, V> squared(Pack<N, V> x)
{
    for_each_index<Times>([&](auto) { x = pack_of<N>([&](size_t i) { return x[i] * x[i]; }); });
    return x;
}

// The fits below are minimax in the bound's own measure, the error over 1 + |result|. A polynomial to the 16th power
// stands for an exponential: it needs no range reduction, and overflows where the quotient should be 0.

/// 1 / (1 + e^-x) is 1 / (1 + P(x)^16). SiLU is then within 2.6e-6.
struct SiluFit
{
    static constexpr float highest = 14.f;
    static constexpr float leading = 6.68337407e-07f;
    static constexpr float addends[] = {-4.0906827e-05f, 0.00195255911f, -0.0624992083f, 1.00000097f, 1.f};
};

template <size_t N>
inline Pack<N> silu(const Pack<N> &x)
{
    using Constants = Addends<Vector, SiluFit>;
    auto limited = pack_of<N>([&](size_t i) { return min(splat(SiluFit::highest), x[i]); });
    Pack<N> root = squared<3>(Constants::polynomial<0, 4>(limited, SiluFit::leading));
    Pack<N> divisor = Constants::add_to_product<4>(root, root);
    return pack_of<N>([&](size_t i) { return quotient(x[i], divisor[i]); });
}

/// The normal distribution's tail beyond |x| is 1 / P(|x|)^16. GELU is then within 1.8e-6.
struct GeluFit
{
    static constexpr size_t squarings = 4;
    static constexpr float leading = 0.000100694419f;
    static constexpr float addends[] = {-0.000125006137f, 0.00368002601f, 0.0218834683f, 0.0521384578f, 1.04426733f};
};

/// Each squaring doubles the rounding errors, so this one is 1 / P(|x|)^8. It is within 2.4e-8 before them.
struct PreciseGeluFit
{
    static constexpr size_t squarings = 3;
    static constexpr float leading = 2.40180697e-07f;
    static constexpr float addends[] = {-2.64494219e-07f, 2.26022871e-06f, 4.15239992e-05f,
                                        0.000240134992f,  0.00094211445f,  0.00944632199f,
                                        0.0488189273f,    0.10876175f,     1.09050775f};
};

template <size_t N, typename Fit = GeluFit>
inline Pack<N> gelu(const Pack<N> &x)
{
    constexpr size_t degree = sizeof(Fit::addends) / sizeof(float);
    auto size = pack_of<N>([&](size_t i) { return abs(x[i]); });
    Pack<N> divisor = squared<Fit::squarings>(Addends<Vector, Fit>::template polynomial<0, degree>(size, Fit::leading));
    return pack_of<N>([&](size_t i) { return max(splat(0.f), x[i]) - quotient(size[i], divisor[i]); });
}

/// 2^x within 1e-7 for |x| up to 1/2, as in `Exponential`, and then the 1 that a logistic function adds.
struct GateFit
{
    static constexpr float leading = 0.00132647333f;
    static constexpr float addends[] = {0.00967151264f, 0.0555073372f, 0.240222421f, 0.693146978f, 1.f, 1.f};
};

/// y * SiLU(z). What a gate multiplies may be large, or be normalized afterwards, so this SiLU has a small relative
/// error, which `silu` has not.
template <size_t N>
inline Pack<N> gated(const Pack<N> &y, const Pack<N> &z)
{
    using Constants = Addends<Vector, GateFit>;
    Vector bias = splat(rounder + 127.f);
    // At these limits the power of two is infinite, or too small to matter.
    auto exponent = pack_of<N>([&](size_t i) { return clamp(z[i], splat(-88.5f), splat(32.f)); });
    auto biased = pack_of<N>([&](size_t i) { return fma(exponent[i], splat(-log2_e), bias); });
    auto fraction = pack_of<N>([&](size_t i) { return fma(exponent[i], splat(-log2_e), bias - biased[i]); });
    auto power = pack_of<N>([&](size_t i) { return from_bits(bits_of(biased[i]) << 23); });
    Pack<N> divisor = Constants::add_to_product<5>(Constants::polynomial<0, 5>(fraction, GateFit::leading), power);
    return pack_of<N>([&](size_t i) { return y[i] * quotient(z[i], divisor[i]); });
}

/// numerator / (1 + 2^exponent)
inline Vector sigmoid(Vector numerator, Vector exponent)
{
    const Exponential parts(clamp(exponent, splat(-127.f), splat(128.f)));
    return quotient(numerator, fma(parts.factor_less_one() + splat(1.f), parts.power, splat(1.f)));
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

/// The epilogues that only F32 has.
template <Epilogue E>
inline Vector unfused_epilogue(Vector y, Vector z, Vector a, Vector b)
{
    const Vector zero = splat(0.f);
    switch (E)
    {
    case Epilogue::Swish:
        return sigmoid(y, y * (a * splat(-log2_e)));
    case Epilogue::Logistic:
        return sigmoid(splat(1.f), y * splat(-log2_e));
    case Epilogue::Tanh:
        return a * tanh(b * y);
    case Epilogue::SoftRelu:
        return soft_relu(y);
    case Epilogue::Elu:
        return fma(a, expm1(min(zero, y)), max(zero, y));
    case Epilogue::Abs:
        return abs(y);
    case Epilogue::Square:
        return y * y;
    case Epilogue::Sqrt:
        return sqrt(y);
    case Epilogue::Linear:
        return fma(a, y, b);
    case Epilogue::HardSwish:
        return y * clamp(fma(y, splat(1.f / 6), splat(0.5f)), zero, splat(1.f));
    case Epilogue::AnyLeaky:
        return fma(a, min(zero, y), max(zero, y));
    case Epilogue::AddDecoded:
        return fma(z + b, a, y);
    case Epilogue::Multiply:
        return y * z;
    default:
        return y;
    }
}

template <Epilogue E, typename V>
inline V epilogue_of(V y, [[maybe_unused]] V z, [[maybe_unused]] V a, [[maybe_unused]] V b)
{
    if constexpr (E >= Epilogue::Swish && E != Epilogue::Add)
    {
        return unfused_epilogue<E>(y, z, a, b);
    }
    V zero = splat(0.f, As<V>{});
    switch (E)
    {
    case Epilogue::Relu:
        return max(zero, y);
    case Epilogue::Clamp:
        return clamp(y, a, b);
    case Epilogue::AddClamp:
        return clamp(y + z, a, b);
    case Epilogue::Leaky:
        return max(a * y, y);
    case Epilogue::Add:
        return y + z;
    default:
        return y;
    }
}

template <Epilogue E, size_t N, typename V>
inline Pack<N, V> epilogue(const Pack<N, V> &y, [[maybe_unused]] const Pack<N, V> &z, [[maybe_unused]] V a,
                           [[maybe_unused]] V b)
{
    if constexpr (E == Epilogue::Silu)
    {
        return silu(y);
    }
    else if constexpr (E == Epilogue::Gelu)
    {
        return gelu(y);
    }
    else if constexpr (E == Epilogue::PreciseGelu)
    {
        return gelu<N, PreciseGeluFit>(y);
    }
    else if constexpr (E == Epilogue::Gated)
    {
        return gated(y, z);
    }
    else
    {
        return pack_of<N>([&](size_t i) { return epilogue_of<E>(y[i], z[i], a, b); });
    }
}
} // namespace
} // namespace normkit::cpu
