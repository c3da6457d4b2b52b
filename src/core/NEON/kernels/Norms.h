#pragma once

/// @file
/// The sum or the largest of the magnitudes, along rows and down lanes, for L1 and max norms.

#include "src/core/NEON/kernels/LaneSums.h"

namespace normkit::cpu
{
namespace
{
/// Takes two magnitudes to one. Compared as integers, NaN is above infinity.
template <bool IsMax>
inline Vector combine(Vector a, Vector b)
{
    const auto larger = [](Bits x, Bits y) { return x > y ? x : y; };
    return IsMax ? from_bits(larger(bits_of(a), bits_of(b))) : a + b;
}

/// Only integers have a pivot that is not 0.
template <typename In>
inline Vector magnitude(Vector x, Vector pivot)
{
    return abs(std::is_integral_v<In> ? x - pivot : x);
}

template <bool IsMax, size_t N>
inline Vector combine_all(const Pack<N> &x)
{
    if constexpr (N == 1)
    {
        return x[0];
    }
    else
    {
        return combine_all<IsMax>(pack_of<N / 2>([&](size_t i) { return combine<IsMax>(x[i], x[i + N / 2]); }));
    }
}

/// Combines the lanes of each of four vectors. The four results repeat along the vector.
template <bool IsMax>
inline Vector combine_lanes(const Pack<4> &rows)
{
    const auto zipped = [](Vector a, Vector b) { return combine<IsMax>(zip_low(a, b), zip_high(a, b)); };
    Vector x = zipped(zipped(rows[0], rows[2]), zipped(rows[1], rows[3]));
    for_each_index<width / 8>([&](size_t step)
                              { x = combine<IsMax>(x, permute(x, permutation(lane_indices() ^ (4U << step)))); });
    return x;
}

/// Leaves the lanes to be combined, and the cursor past the row's whole vectors.
template <bool IsMax, typename In>
inline Vector measure_row(Cursor<const In> &input, size_t lanes, Vector pivot, size_t ahead = 0)
{
    Vector whole = splat(0.f);
    if (lanes % width != 0)
    {
        whole = magnitude<In>(load(input.at + lanes - width), pivot);
        whole = from_bits(bits_of(whole) & lanes_from(width - lanes % width));
    }
    // Each pack is combined as a tree, which keeps the chain of additions short.
    for_each_pack<8>(lanes,
                     [&](auto size)
                     {
                         prefetch_pack<size.value>(input.at, ahead);
                         auto x = take<size.value, 0>(input, Next{});
                         x = pack_of<size.value>([&](size_t i) { return magnitude<In>(x[i], pivot); });
                         whole = combine<IsMax>(whole, combine_all<IsMax>(x));
                     });
    return whole;
}

/// Stores the first `count` of what `combine_lanes` gave.
inline void store_rows(float *to, Vector results, size_t count)
{
    float all[width];
    store(all, results);
    if (count == 4)
    {
        return static_cast<void>(__builtin_memcpy(to, all, 4 * sizeof(float)));
    }
    for (size_t row = 0; row != count % 4; ++row)
    {
        to[row] = all[row];
    }
}

/// Takes four rows at a time, which share the work of combining their lanes.
template <typename In, bool IsMax>
__attribute__((flatten)) void measure_rows(const Summation &arguments)
{
    Summation s = arguments;
    Vector pivot = splat(s.pivots != nullptr ? *s.pivots : 0.f);
    Cursor<const In> input(s.input.data, s.input.stride, s.lanes / width * width);
    for (size_t first = 0; first < s.rows; first += 4)
    {
        const size_t count = s.rows - first < 4 ? s.rows - first : 4;
        Pack<4> rows{};
        for (size_t row = 0; row != count; ++row, next_row(input))
        {
            rows[row] = measure_row<IsMax>(input, s.lanes, pivot);
        }
        store_rows(s.squares + first, combine_lanes<IsMax>(rows), count);
    }
}

template <typename In, bool IsMax>
__attribute__((flatten)) void measure_lanes(const Summation &arguments)
{
    Summation s = arguments;
    Vector pivot = splat(s.pivots != nullptr ? *s.pivots : 0.f);
    const size_t stride = s.input.stride;
    for (size_t first_row = 0; first_row < s.rows; first_row += rows_per_chain)
    {
        const size_t rows = s.rows - first_row < rows_per_chain ? s.rows - first_row : rows_per_chain;
        Cursor<const In> top(s.input.data + first_row * stride);
        const In *const left_edge = top.at;
        Cursor<const float> old_results(s.squares);
        Cursor<float> results(s.squares);
        const auto get = [&](auto size, auto where)
        {
            constexpr size_t n = size.value;
            Pack<n> chains{};
            Cursor<const In> input(visit(top, where, n * width), stride, n * width);
            const size_t ahead = to_next_column<n, In>(input.at - left_edge, s.lanes, stride);
            size_t left = rows;
            do
            {
                prefetch_pack<n>(input.at, ahead);
                auto x = take<n, 0>(input, Next{});
                chains = pack_of<n>([&](size_t i) { return combine<IsMax>(chains[i], magnitude<In>(x[i], pivot)); });
                next_row(input);
            } while (--left != 0);
            auto old = take<n, 0>(old_results, where);
            return pack_of<n>([&](size_t i) { return combine<IsMax>(chains[i], old[i]); });
        };
        transform<unroll>(s.lanes < width ? width : s.lanes, get,
                          [&](auto where, const auto &both) { put<2>(results, where, both); });
    }
}

/// Each lane of a vector takes a row, as in `sum_narrow_rows`.
template <bool IsMax>
__attribute__((flatten)) void measure_narrow_rows(const Summation &arguments)
{
    Summation s = arguments;
    const auto *input = reinterpret_cast<const float *>(s.input.data);
    for (size_t row = 0; row < s.rows; row += width, input += width * s.lanes)
    {
        Vector whole = splat(0.f);
        for (size_t lane = 0; lane < s.lanes; lane += 4)
        {
            Pack<4> columns = load_columns(input + lane, s.lanes);
            NORMKIT_FOR_EACH(i, 4)
            {
                whole = lane + i < s.lanes ? combine<IsMax>(whole, abs(columns[i])) : whole;
            }
        }
        store(s.squares + row, whole);
    }
}
} // namespace
} // namespace normkit::cpu
