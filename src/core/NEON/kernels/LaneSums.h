#pragma once

/// @file
/// The sums of elements and of their squares down lanes.

#include "src/core/NEON/kernels/Sums.h"

namespace normkit::cpu
{
namespace
{
template <size_t N, typename Where>
inline void add_to(Pack<N> &x, Cursor<const float> &from, Where where)
{
    Pack<N> more = take<N, 0>(from, where);
    x = pack_of<N>([&](size_t i) { return x[i] + more[i]; });
    finish(x);
}

/// The bytes from a column of N vectors to the one that is summed next: its neighbour, or the first of the next chain.
template <size_t N, typename In>
inline size_t to_next_column(size_t lane, size_t lanes, size_t stride)
{
    return lane + N * width < lanes ? N * width * sizeof(In) : rows_per_chain * stride - lane * sizeof(In);
}

template <typename In, Terms T>
__attribute__((flatten)) void sum_lanes(const Summation &arguments)
{
    Summation s = arguments;
    const size_t stride = s.input.stride;
    const Vector floor = splat(s.floor);
    for (size_t first_row = 0; first_row < s.rows; first_row += rows_per_chain)
    {
        const size_t rows = s.rows - first_row < rows_per_chain ? s.rows - first_row : rows_per_chain;
        Cursor<const In> top(s.input.data + first_row * s.input.stride);
        const In *const left_edge = top.at;
        Cursor<const float> pivots(s.pivots);
        Cursor<const float> old_sums(s.sums);
        Cursor<const float> old_squares(s.squares);
        Cursor<float> sums(s.sums);
        Cursor<float> squares(s.squares);
        const auto get = [&](auto size, auto where)
        {
            constexpr size_t n = size.value;
            Pack<n> pivot{};
            if constexpr (T == Terms::Shifted)
            {
                pivot = take<n, 1>(pivots, where);
            }
            Chains<n> chains(floor);
            Cursor<const In> input(visit(top, where, n * width), stride, n * width);
            const size_t ahead = to_next_column<n, In>(input.at - left_edge, s.lanes, stride);
            size_t left = rows;
            do
            {
                prefetch_pack<n>(input.at, ahead);
                auto x = take_terms<n, T != Terms::Shifted>(input, Next{});
                if constexpr (T == Terms::Shifted)
                {
                    x = pack_of<n>([&](size_t i) { return x[i] - pivot[i]; });
                }
                chains.add(x);
                next_row(input);
            } while (--left != 0);
            if constexpr (T != Terms::Squares)
            {
                add_to(chains.sums, old_sums, where);
            }
            add_to(chains.squares, old_squares, where);
            return chains;
        };
        const auto set = [&](auto where, const auto &chains)
        {
            if constexpr (T != Terms::Squares)
            {
                put<4>(sums, where, chains.sums);
            }
            put<2>(squares, where, chains.squares);
        };
        transform<T == Terms::Shifted ? 4 : unroll>(s.lanes < width ? width : s.lanes, get, set);
    }
}

/// The same bits as adding the bias and then `sum_lanes` give.
template <typename In>
__attribute__((flatten)) void add_and_sum_lanes(const Summation &arguments)
{
    constexpr size_t n = 4;
    Summation s = arguments;
    const Vector floor = splat(s.floor);
    for (size_t first_row = 0; first_row < s.rows; first_row += rows_per_chain)
    {
        const size_t rows = s.rows - first_row < rows_per_chain ? s.rows - first_row : rows_per_chain;
        size_t lane = 0;
        for_each_pack<n>(
            s.lanes,
            [&](auto size)
            {
                const size_t offset = lane * sizeof(In);
                constexpr size_t walked = size.value * width;
                Cursor<const In> biases(s.other.data + offset);
                Cursor<const In> input(s.input.data + first_row * s.input.stride + offset, s.input.stride, walked);
                Cursor<In> output(s.output.data + first_row * s.output.stride + offset, s.output.stride, walked);
                auto bias = take<size.value, 1>(biases, Next{});
                Chains<size.value> chains(floor);
                for (size_t left = rows; left != 0; --left, next_row(input, output))
                {
                    prefetch_pack<size.value>(input.at, to_next_column<size.value, In>(lane, s.lanes, s.input.stride));
                    prefetch_pack<size.value>(output.at,
                                              to_next_column<size.value, In>(lane, s.lanes, s.output.stride));
                    auto x = take<size.value, 0>(input, Next{});
                    x = pack_of<size.value>([&](size_t i) { return x[i] + bias[i]; });
                    Cursor<const In> rounded(output.at);
                    put<0>(output, Next{}, x);
                    chains.add(take<size.value, 0>(rounded, Next{}));
                }
                const auto add_to_totals = [&](auto &terms, float *totals)
                {
                    Cursor<const float> old(totals + lane);
                    Cursor<float> updated(totals + lane);
                    add_to(terms, old, Next{});
                    put<0>(updated, Next{}, terms);
                };
                add_to_totals(chains.sums, s.sums);
                add_to_totals(chains.squares, s.squares);
                lane += walked;
            });
    }
}
} // namespace
} // namespace normkit::cpu
