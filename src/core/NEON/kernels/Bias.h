#pragma once

/// @file
/// The map that adds a bias to a layer's input.

#include "src/core/NEON/kernels/Map.h"

namespace normkit::cpu
{
namespace
{
/// Takes a `Scaler`'s place, and adds `first.shift`, whose elements have type T.
template <typename T, bool IsByLane>
class Biaser
{
public:
    using Arithmetic = Vector;
    static constexpr bool starts_with_row_shift = false;
    static constexpr bool is_commonest = false;

    Biaser(const Map &map, size_t walked) : _biases(map.first.shift, map.first.step * sizeof(T), IsByLane ? walked : 0)
    {
    }

    template <bool IsSingle>
    void start_row()
    {
        if constexpr (!IsByLane)
        {
            T copies[width];
            NORMKIT_FOR_EACH(i, width)
            {
                copies[i] = *_biases.at;
            }
            _bias = load(copies);
        }
    }

    void end_row() { next_row(_biases); }

    template <bool LoadsShift, size_t N, typename Where>
    void apply(Pack<N> &x, [[maybe_unused]] Where where)
    {
        if constexpr (IsByLane)
        {
            Pack<N> bias = take < N, sizeof(T) == sizeof(float) ? 2 : 1 > (_biases, where);
            x = pack_of<N>([&](size_t i) { return x[i] + bias[i]; });
            finish(x);
        }
        else
        {
            x = pack_of<N>([&](size_t i) { return x[i] + _bias; });
        }
    }

private:
    Cursor<const T> _biases;
    Vector _bias{};
};
} // namespace
} // namespace normkit::cpu
