#pragma once

/// @file
/// The walk that the gradients' kernels share. The inner loop is the one along which the groups stay the same, so that
/// their coefficients and sums stay in registers: the lanes, or the rows of a strip of lanes.

#include "src/core/NEON/GradientKernels.h"
#include "src/core/NEON/vector/Pack.h"
#include "src/core/plan/Build.h"

namespace normkit::cpu
{
namespace
{
/// N vectors of a block. A lone one may start before the lanes that are still to be done, and has a mask of those.
template <size_t N>
struct Spot
{
    static constexpr size_t size = N;

    /// Zeros in the other lanes.
    Pack<N> masked(Pack<N> x) const
    {
        if constexpr (N == 1)
        {
            x[0] = from_bits(bits_of(x[0]) & mask);
        }
        return x;
    }

    template <typename T>
    T *in(const TypedRows &rows) const
    {
        return reinterpret_cast<T *>(rows.data + row * rows.stride) + lane;
    }

    size_t row;
    ptrdiff_t lane;
    Bits mask;
    bool is_partial;
};

/// Calls `use` with the stream's pointer at the spot.
template <size_t N, typename Use>
inline auto with_type(const TypedRows &rows, const Spot<N> &spot, const Use &use)
{
    if (rows.storage == Storage::F32)
    {
        return use(spot.template in<float>(rows));
    }
    if (is_built(Storage::F16) && rows.storage == Storage::F16)
    {
        return use(spot.template in<F16>(rows));
    }
    return use(spot.template in<BF16>(rows));
}

template <size_t N, typename T>
inline Pack<N> load_pack(const T *from)
{
    return pack_of<N>([&](size_t i) { return load(from + i * width); });
}

template <size_t N>
inline Pack<N> load_at(const TypedRows &rows, const Spot<N> &spot)
{
    return with_type(rows, spot, [](const auto *from) { return load_pack<N>(from); });
}

template <size_t N, typename T>
inline void store_at(T *to, const Spot<N> &spot, const Pack<N> &x)
{
    if constexpr (N == 1)
    {
        store(to, spot.is_partial ? select(spot.mask, x[0], load(to)) : x[0]);
    }
    else
    {
        store_four(to, x.vectors);
    }
}

template <size_t N>
inline void store_at(const TypedRows &rows, const Spot<N> &spot, const Pack<N> &x)
{
    with_type(rows, spot, [&](auto *to) { store_at(to, spot, x); });
}

/// An array's values at a spot. Its rows are `step` apart.
template <bool IsByLane, size_t N>
inline Pack<N> values_at(const float *array, size_t step, const Spot<N> &spot)
{
    array += spot.row * step;
    if constexpr (IsByLane)
    {
        return load_pack<N>(array + spot.lane);
    }
    const Vector value = splat(*array);
    return pack_of<N>([&](size_t) { return value; });
}

template <size_t N>
inline void prefetch_at(const TypedRows &rows, const Spot<N> &spot)
{
    const uintptr_t start = reinterpret_cast<uintptr_t>(rows.data) + spot.row * rows.stride;
    const size_t size = rows.storage == Storage::F32 ? sizeof(float) : sizeof(F16);
    for_each_index<(N * sizeof(Vector) + 63) / 64>([&](size_t line)
                                                   { prefetch(start + (spot.lane + line * 16) * size); });
}

/// Calls `visit(spot)` for spots that cover a row.
template <typename Visit>
inline void for_each_spot(size_t row, size_t lanes, const Visit &visit)
{
    const auto end = static_cast<ptrdiff_t>(lanes);
    constexpr auto step = static_cast<ptrdiff_t>(width);
    ptrdiff_t lane = 0;
    for (; lane + 4 * step <= end; lane += 4 * step)
    {
        visit(Spot<4>{row, lane, {}, false});
    }
    for (; lane < end; lane += step)
    {
        const ptrdiff_t start = lane + step <= end ? lane : end - step;
        visit(Spot<1>{row, start, lanes_from(lane - start), start != lane});
    }
}

/// Each inner loop has a `Body<N>(block, its first spot, context...)`, whose `step` takes spots of up to N vectors, and
/// whose `finish` takes the first again.
template <bool IsByLane, template <size_t> class Body, typename... Context>
inline void sweep(const GradientBlock &block, Context &...context)
{
    if constexpr (IsByLane)
    {
        for_each_spot(0, block.lanes,
                      [&](auto first)
                      {
                          Body<decltype(first)::size> body(block, first, context...);
                          for (auto spot = first; spot.row != block.rows; ++spot.row)
                          {
                              body.step(spot);
                          }
                          body.finish(first);
                      });
    }
    else
    {
        for (Spot<4> first{}; first.row != block.rows; ++first.row)
        {
            Body<4> body(block, first, context...);
            for_each_spot(first.row, block.lanes, [&](auto spot) { body.step(spot); });
            body.finish(first);
        }
    }
}
} // namespace
} // namespace normkit::cpu
