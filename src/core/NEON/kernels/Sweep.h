#pragma once

/// @file
/// The walk that the gradients' kernels share. The inner loop is the one along which the groups stay the same, so that
/// their coefficients and sums stay in registers: the lanes of a row, or the rows of a strip of lanes.

#include "src/core/NEON/GradientKernels.h"
#include "src/core/NEON/vector/Doubles.h"

namespace normkit::cpu
{
namespace
{
/// The vectors in a turn of an inner loop. A strip has coefficients and sums for each, which must fit the registers.
template <bool IsByLane>
constexpr size_t sweep_unroll = IsByLane ? 2 : 4;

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
    Widened masked(const Widened &x) const
    {
        if (!is_partial)
        {
            return x;
        }
        Widened kept = widen(from_bits(bits_of(splat(1.f)) & mask));
        return {{kept[0] != 0 ? x[0] : kept[0], kept[1] != 0 ? x[1] : kept[1]}};
    }

    template <typename T>
    T *in(const Rows &rows) const
    {
        return reinterpret_cast<T *>(rows.data + row * rows.stride) + lane;
    }

    size_t row;
    ptrdiff_t lane;
    Bits mask;
    bool is_partial;
};

template <typename T, size_t N>
inline Pack<N> load_at(const Rows &rows, const Spot<N> &spot)
{
    const T *const from = spot.template in<T>(rows);
    return pack_of<N>([&](size_t i) { return load(from + i * width); });
}

template <size_t N, typename T>
inline void store_at(T *to, const Spot<N> &spot, const Pack<N> &x)
{
    if constexpr (N == 1)
    {
        store(to, spot.is_partial ? select(spot.mask, x[0], load(to)) : x[0]);
    }
    else if constexpr (N == 4)
    {
        store_four(to, x.vectors);
    }
    else
    {
        for_each_index<N>([&](size_t i) { store(to + i * width, x[i]); });
    }
}

/// An array's values at a spot. Its rows are `step` apart.
template <bool IsByLane, size_t N>
inline Pack<N> values_at(const float *array, size_t step, const Spot<N> &spot)
{
    array += spot.row * step;
    return pack_of<N>([&](size_t i) { return IsByLane ? load(array + spot.lane + i * width) : splat(*array); });
}

template <bool IsByLane, size_t N>
inline Pack<N> of_groups(const GradientBlock &block, const float *array, const Spot<N> &spot)
{
    return values_at<IsByLane>(array, IsByLane ? 0 : block.group_step, spot);
}

template <size_t N>
inline float *slopes_at(const GradientBlock &block, const Spot<N> &spot)
{
    return block.slopes + spot.row * block.lanes + spot.lane;
}

/// Of the first of a spot's groups.
template <bool IsByLane, size_t N>
inline ptrdiff_t group_index(const GradientBlock &block, const Spot<N> &spot)
{
    return IsByLane ? spot.lane : static_cast<ptrdiff_t>(spot.row * block.group_step);
}

/// Strips jump from row to row, which no hardware prefetcher follows for long, so they prefetch on every CPU.
template <typename T, bool IsByLane, size_t N, typename... Streams>
__attribute__((always_inline)) inline void prefetch_at(size_t ahead, const Spot<N> &spot, const Streams &...streams)
{
    constexpr size_t line = 64;
    if (N == 1 || ahead == 0)
    {
        return;
    }
    const uintptr_t starts[] = {reinterpret_cast<uintptr_t>(spot.template in<T>(streams)) + ahead...};
    NORMKIT_FOR_EACH(index, sizeof...(Streams) * ((N * width * sizeof(T) + line - 1) / line))
    {
        const uintptr_t address = starts[index % sizeof...(Streams)] + index / sizeof...(Streams) * line;
        IsByLane &&width == 4 ? __builtin_prefetch(reinterpret_cast<const void *>(address)) : prefetch(address);
    }
}

/// Sums that stay in registers during an inner loop, and are then added to doubles.
template <bool IsByLane, size_t Held>
struct RunningSums
{
    /// Along a row, two chains are enough to keep the adders busy, since every kernel has several.
    static constexpr size_t count = IsByLane || Held < 2 ? Held : 2;

    Vector &operator[](size_t index) { return vectors[index % count]; }
    Vector largest() const { return count == 1 ? vectors[0] : max(vectors[0], vectors[count - 1]); }
    Vector folded() const { return count == 1 ? vectors[0] : vectors[0] + vectors[count - 1]; }

    Vector vectors[count]{};
};

/// Adds two sets of chains to their arrays, whose rows are `step` apart. Either array may be null.
template <bool IsByLane, size_t Held>
inline void add_running_sums(const RunningSums<IsByLane, Held> &a, const RunningSums<IsByLane, Held> &b, double *a_sums,
                             double *b_sums, size_t step, const Spot<Held> &first)
{
    if constexpr (IsByLane)
    {
        const auto add = [&](const auto &chains, double *sums)
        {
            if (sums != nullptr)
            {
                for_each_index<Held>([&](size_t i)
                                     { add_to(sums + first.lane + i * width, widen(chains.vectors[i])); });
            }
        };
        add(a, a_sums);
        add(b, b_sums);
    }
    else
    {
        float totals[2];
        store_totals(a.folded(), b.folded(), totals, totals + 1);
        a_sums != nullptr ? void(a_sums[first.row * step] += totals[0]) : void();
        b_sums != nullptr ? void(b_sums[first.row * step] += totals[1]) : void();
    }
}

/// Raises the peaks of the groups of a vector. Its elements are not negative.
template <bool IsByLane>
inline void raise_peaks(double *peaks, Vector x)
{
    if constexpr (IsByLane)
    {
        Widened old = load_doubles(peaks);
        store_doubles(peaks, widen(max(x, narrow(old[0], old[1]))));
    }
    else
    {
        for (uint32_t distance = 1; distance != width; distance *= 2)
        {
            x = max(x, permute(x, permutation(lane_indices() ^ distance)));
        }
        *peaks = *peaks < first_lane(x) ? first_lane(x) : *peaks;
    }
}

/// Calls `visit(spot)` for spots of N vectors, and then of one, that cover a row from `lane` on.
template <size_t N, typename Visit>
inline void for_each_spot(size_t row, size_t lanes, const Visit &visit, ptrdiff_t lane = 0)
{
    const auto end = static_cast<ptrdiff_t>(lanes);
    constexpr auto step = static_cast<ptrdiff_t>(width);
    if constexpr (N > 1)
    {
        for (constexpr auto turn = static_cast<ptrdiff_t>(N * width); lane + turn <= end; lane += turn)
        {
            visit(Spot<N>{row, lane, {}, false});
        }
    }
    for (; lane < end; lane += step)
    {
        const ptrdiff_t start = lane + step <= end ? lane : end - step;
        visit(Spot<1>{row, start, lanes_from(lane - start), start != lane});
    }
}

/// Each inner loop has a `Body<Held>(block, its first spot, context...)`, whose `step` takes spots of up to that many
/// vectors, and whose `finish` takes the first again.
template <bool IsByLane, template <size_t> class Body, size_t N = sweep_unroll<IsByLane>, typename... Context>
inline void sweep(const GradientBlock &given, Context &...context)
{
    // No store can alias a copy.
    const GradientBlock block = given;
    if constexpr (IsByLane)
    {
        for_each_spot<N>(0, block.lanes,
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
        for (Spot<N> first{}; first.row != block.rows; ++first.row)
        {
            // A group's sums have shorter chains than a parameter's, since a mean and then xh magnify their errors.
            constexpr size_t run = 2 * (max_chained_terms / 4) * width;
            for (size_t lane = 0; lane < block.lanes; lane += run)
            {
                Body<N> body(block, first, context...);
                for_each_spot<N>(
                    first.row, lane + run < block.lanes ? lane + run : block.lanes, [&](auto spot) { body.step(spot); },
                    static_cast<ptrdiff_t>(lane));
                body.finish(first);
            }
        }
    }
}
} // namespace
} // namespace normkit::cpu
