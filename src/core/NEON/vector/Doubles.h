#pragma once

/// @file
/// Vectors of doubles, two to a `Vector`. The templates are for vectors of four floats, and give way to an instruction
/// set's own functions. Its header must come first.

#include "src/core/NEON/vector/Pack.h"

namespace normkit::cpu
{
namespace
{
using Doubles = double __attribute__((vector_size(sizeof(Vector))));
using DoubleBits = uint64_t __attribute__((vector_size(sizeof(Vector))));
constexpr size_t double_width = width / 2;
/// A `Vector`'s lanes.
using Widened = Pack<2, Doubles>;

template <typename D>
inline void widen(Vector x, D *to)
{
    using Floats = float __attribute__((vector_size(16)));
    const auto lanes = read<Floats>(&x);
    to[0] = D{lanes[0], lanes[1]};
    to[1] = D{lanes[2], lanes[3]};
}
template <typename D>
inline Vector narrow(D low, D high)
{
    const float lanes[width] = {static_cast<float>(low[0]), static_cast<float>(low[1]), static_cast<float>(high[0]),
                                static_cast<float>(high[1])};
    return load(lanes);
}
template <typename D, typename = std::enable_if_t<std::is_same_v<D, Doubles>>>
inline D fma(D a, D b, D c)
{
    return a * b + c;
}
template <typename D, typename = std::enable_if_t<std::is_same_v<D, Doubles>>>
inline D sqrt(D x)
{
    return D{__builtin_sqrt(x[0]), __builtin_sqrt(x[1])};
}
template <typename D, typename = std::enable_if_t<std::is_same_v<D, Doubles>>>
inline double total(D x)
{
    return x[0] + x[1];
}

inline Widened widen(Vector x)
{
    Widened wide;
    widen(x, wide.vectors);
    return wide;
}

inline Widened load_doubles(const double *from)
{
    return {{read<Doubles>(from), read<Doubles>(from + double_width)}};
}

inline void store_doubles(double *to, const Widened &x)
{
    write(to, x[0]);
    write(to + double_width, x[1]);
}

inline void add_to(double *sums, const Widened &x)
{
    Widened old = load_doubles(sums);
    store_doubles(sums, {{old[0] + x[0], old[1] + x[1]}});
}
} // namespace
} // namespace normkit::cpu
