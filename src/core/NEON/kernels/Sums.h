#pragma once

/// @file
/// The sums of elements and of their squares, along rows and down lanes.

#include "src/core/NEON/Kernels.h"
#include "src/core/NEON/vector/Pack.h"

namespace normkit::cpu
{
namespace
{
/// Independent chains of additions, which hide each other's latency.
template <Terms T, size_t N>
struct Chains
{
    /// `x` is already less its pivot.
    void add(size_t chain, Vector x)
    {
        if constexpr (T != Terms::Squares)
        {
            sums[chain] = sums[chain] + x;
        }
        squares[chain] = fma(x, x, squares[chain]);
    }

    Pack<N> sums{};
    Pack<N> squares{};
};

template <Terms T>
inline Vector less_pivot(Vector x, Vector pivot)
{
    return T == Terms::Shifted ? x - pivot : x;
}

inline Vector total(const Pack<4> &chains)
{
    return (chains[0] + chains[1]) + (chains[2] + chains[3]);
}

/// Reads rows, or if it `Adds`, adds two and stores the result, and then reads that as rounded.
template <typename In, bool Adds>
struct RowReader
{
    RowReader(const Summation &s, size_t walked)
        : input(s.input.data, s.input.stride, walked), other(s.other.data, s.other.stride, walked),
          output(s.output.data, s.output.stride, walked)
    {
    }

    /// `rounded` receives the sum, if there is one.
    template <size_t N>
    Pack<N> read(ptrdiff_t offset, In *rounded) const
    {
        Pack<N> x = load_pack<N>(input.at + offset);
        if constexpr (Adds)
        {
            Pack<N> y = load_pack<N>(other.at + offset);
            NORMKIT_FOR_EACH(i, N)
            {
                x[i] = x[i] + y[i];
            }
            store_pack(rounded, x);
            return sizeof(In) == sizeof(float) ? x : load_pack<N>(rounded);
        }
        return x;
    }

    template <size_t N>
    Pack<N> next()
    {
        Pack<N> x = read<N>(0, output.at);
        input.advance(N * width);
        other.advance(N * width);
        output.advance(N * width);
        return x;
    }

    Cursor<const In> input;
    Cursor<const In, Adds> other;
    Cursor<In, Adds> output;
};

/// Adds the whole vectors of a run, which are about 32 at most for each of four chains, to `start`.
template <Terms T, typename Reader>
inline Chains<T, 1> sum_run(Reader &reader, size_t count, Vector pivot, const Chains<T, 1> &start)
{
    Chains<T, 4> chains;
    chains.sums[3] = start.sums[0];
    chains.squares[3] = start.squares[0];
    for_each_pack<unroll>(count,
                          [&](auto size)
                          {
                              constexpr size_t n = decltype(size)::count;
                              Pack<n> x = reader.template next<n>();
                              NORMKIT_FOR_EACH(i, n)
                              {
                                  chains.add(i % 4, less_pivot<T>(x[i], pivot));
                              }
                          });
    return {{T == Terms::Squares ? start.sums[0] : total(chains.sums)}, {total(chains.squares)}};
}

template <typename In, Terms T, bool Adds = false>
__attribute__((flatten)) void sum_rows(const Summation &arguments)
{
    constexpr size_t run = 32 * 4 * width;
    Summation s = arguments;
    // The tail is the vector that ends with the row, less the lanes that are counted elsewhere.
    const size_t overlap = width - s.lanes % width;
    const Bits tail_lanes = lanes_from(overlap);
    const size_t further_runs = (s.lanes - 1) / run;
    RowReader<In, Adds> reader(s, s.lanes / width * width);
    for (size_t row = 0; row != s.rows; ++row, next_row(reader.input, reader.other, reader.output))
    {
        const Vector pivot = splat(T == Terms::Shifted ? s.pivots[row * s.pivot_step] : 0.f);
        Chains<T, 1> whole;
        In tail[width];
        if (s.lanes % width != 0)
        {
            const Vector last = reader.template read<1>(static_cast<ptrdiff_t>(s.lanes - width), tail)[0];
            whole.add(0, from_bits(bits_of(less_pivot<T>(last, pivot)) & tail_lanes));
        }
        whole = sum_run(reader, s.lanes - further_runs * run, pivot, whole);
        for (size_t left = further_runs; left != 0; --left)
        {
            Chains<T, 1> part = sum_run<T>(reader, run, pivot, {});
            whole = {{whole.sums[0] + part.sums[0]}, {whole.squares[0] + part.squares[0]}};
        }
        if (Adds && s.lanes % width != 0)
        {
            __builtin_memcpy(reader.output.at - overlap, tail, sizeof(tail));
        }
        store_totals(whole.sums[0], whole.squares[0], s.sums + row, s.squares + row);
    }
}

template <typename In, Terms T>
__attribute__((flatten)) void sum_lanes(const Summation &arguments)
{
    Summation s = arguments;
    for (size_t first_row = 0; first_row < s.rows; first_row += rows_per_chain)
    {
        const size_t rows = s.rows - first_row < rows_per_chain ? s.rows - first_row : rows_per_chain;
        Cursor<const In> top(s.input.data + first_row * s.input.stride);
        Cursor<const float, T == Terms::Shifted> pivots(s.pivots);
        Cursor<float, T != Terms::Squares> sums(s.sums);
        Cursor<float> squares(s.squares);
        const auto get = [&](auto size, ptrdiff_t offset)
        {
            constexpr size_t n = decltype(size)::count;
            const Pack<n> pivot = T == Terms::Shifted ? load_pack<n>(pivots.at + offset) : Pack<n>{};
            Chains<T, n> chains;
            Cursor<const In> input(top.at + offset, s.input.stride);
            for (size_t left = rows; left != 0; --left, next_row(input))
            {
                prefetch_pack<n>(input.at, rows_per_chain * s.input.stride);
                const Pack<n> x = load_pack<n>(input.at);
                NORMKIT_FOR_EACH(i, n)
                {
                    chains.add(i, less_pivot<T>(x[i], pivot[i]));
                }
            }
            const auto add = [&](Pack<n> &to, const float *earlier)
            {
                const Pack<n> before = load_pack<n>(earlier + offset);
                NORMKIT_FOR_EACH(i, n)
                {
                    to[i] = to[i] + before[i];
                }
            };
            if constexpr (T != Terms::Squares)
            {
                add(chains.sums, sums.at);
            }
            add(chains.squares, squares.at);
            return chains;
        };
        const auto put = [&](ptrdiff_t offset, const auto &chains)
        {
            if constexpr (T != Terms::Squares)
            {
                store_pack(sums.at + offset, chains.sums);
            }
            store_pack(squares.at + offset, chains.squares);
        };
        transform<T == Terms::Shifted ? 4 : unroll>(s.lanes < width ? width : s.lanes, get, put, top, pivots, sums,
                                                    squares);
    }
}
} // namespace
} // namespace normkit::cpu
