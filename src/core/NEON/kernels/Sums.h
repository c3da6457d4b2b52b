#pragma once

/// @file
/// The sums of elements and of their squares along rows.

#include "src/core/NEON/Kernels.h"
#include "src/core/NEON/vector/Pack.h"

namespace normkit::cpu
{
namespace
{
/// Independent chains of additions, which hide each other's latency. The sums of `Terms::Squares` are never read, so
/// the compiler drops them.
template <size_t N>
struct Chains
{
    explicit Chains(Vector floor = splat(0.f)) : squares(pack_of<N>([&](size_t) { return floor; })) {}

    void add(size_t chain, Vector x)
    {
        sums[chain] = sums[chain] + x;
        squares[chain] = fma(x, x, squares[chain]);
    }

    /// Vector i goes to chain i, or to the chains that its elements would go to as floats.
    template <size_t M, typename V>
    void add(const Pack<M, V> &x)
    {
        for_each_index<M>(
            [&](size_t i)
            {
                if constexpr (width_of<V> == width)
                {
                    add(i % N, x[i]);
                }
                else
                {
                    const size_t chain = i * SummedAs<Element<V>, Vector>::chains % N;
                    add_terms(x[i], &sums[chain], &squares[chain]);
                }
            });
    }

    /// Adds chain i to chain i % M, pairwise.
    template <size_t M>
    Chains<M> folded() const
    {
        if constexpr (M == N)
        {
            return *this;
        }
        else
        {
            Chains<N / 2> half;
            half.sums = pack_of<N / 2>([&](size_t i) { return sums[i] + sums[i + N / 2]; });
            half.squares = pack_of<N / 2>([&](size_t i) { return squares[i] + squares[i + N / 2]; });
            return half.template folded<M>();
        }
    }

    Pack<N> sums{};
    Pack<N> squares;
};

/// What N vectors' worth of elements are read as, to be summed.
template <typename In, size_t N, bool MayStayNarrow>
using Summand = typename SummedAs<In, std::conditional_t<MayStayNarrow && N != 1, Vector, const Vector>>::Type;

template <size_t N, bool MayStayNarrow, size_t B = 0, typename In, typename Where>
inline auto take_terms(Cursor<const In> &from, Where where)
{
    using V = std::remove_const_t<Summand<In, N, MayStayNarrow>>;
    return take<N * width / width_of<V>, B, V>(from, where);
}

/// Reads rows, or if it `Adds`, adds two and stores the result, and then reads that as rounded.
template <typename In, bool MayStayNarrow, bool Adds>
struct RowReader
{
    static constexpr bool is_lean = !Adds && sizeof(In) > 1;

    RowReader(const Summation &s, size_t walked)
        : input(s.input.data, s.input.stride, walked), other(s.other.data, s.other.stride, walked),
          output(s.output.data, s.output.stride, walked), ahead(std::is_same_v<In, float> && !Adds ? s.ahead : 0)
    {
    }

    /// `end` must follow, once the terms have been used.
    template <size_t N, typename Where>
    auto begin(Where where, [[maybe_unused]] Cursor<In, Adds> &sum)
    {
        if constexpr (Adds)
        {
            // Only F16 can be added as it is stored.
            constexpr bool is_half = std::is_same_v<In, F16>;
            auto x = take_terms<N, is_half>(input, where);
            auto y = take_terms < N, is_half, sizeof(In) == sizeof(float) ? 2 : 1 > (other, where);
            auto both = pack_of<sizeof(x) / sizeof(x[0])>([&](size_t i) { return x[i] + y[i]; });
            if constexpr (needs_no_rounding<N, decltype(both)>)
            {
                return both;
            }
            else
            {
                Cursor<const In> rounded(sum.at);
                put<0>(sum, Next{}, both);
                return take_terms<N, MayStayNarrow>(rounded, Next{});
            }
        }
        else
        {
            prefetch_pack<N>(input.at, ahead);
            return take_terms<N, MayStayNarrow>(input, where);
        }
    }

    /// Storing a sum last lets it stay in its bank.
    template <size_t N, typename Terms>
    static void end([[maybe_unused]] const Terms &terms, [[maybe_unused]] Cursor<In, Adds> &sum)
    {
        if constexpr (Adds && !std::is_same_v<In, BF16> && needs_no_rounding<N, Terms>)
        {
            put<0>(sum, Next{}, terms);
        }
    }

    template <size_t N, typename Terms>
    static constexpr bool needs_no_rounding = sizeof(Terms) == N *width * sizeof(In);

    Cursor<const In> input;
    Cursor<const In, Adds> other;
    Cursor<In, Adds> output;
    size_t ahead;
};

/// Adds the whole vectors of a run, which are about 32 at most for each chain, to `start`. A packed row whose period
/// takes two vectors has two `Phases`.
template <Terms T, size_t NumChains, size_t Phases, typename Reader>
inline Chains<Phases> sum_run(Reader &reader, size_t count, Pack<Phases> pivot, Vector floor, const Chains<1> &start)
{
    Chains<NumChains> chains(floor);
    chains.sums[NumChains - 1] = start.sums[0];
    chains.squares[NumChains - 1] = start.squares[0];
    for_each_pack<Reader::is_lean ? long_unroll : unroll>(
        count,
        [&](auto size)
        {
            auto x = reader.template begin<size.value>(Next{}, reader.output);
            if constexpr (T == Terms::Shifted)
            {
                x = pack_of<size.value>([&](size_t i) { return x[i] - pivot[i % Phases]; });
            }
            chains.add(x);
            if constexpr (size.value >= 4 && T != Terms::Squares)
            {
                finish(chains.sums);
            }
            if constexpr (size.value >= 4)
            {
                finish(chains.squares);
            }
            reader.template end<size.value>(x, reader.output);
            if constexpr (size.value < Phases)
            {
                // The phases take turns. If they differ, their number of turns is even.
                const auto swap = [](auto &pack)
                {
                    const Vector first = pack[0];
                    pack[0] = pack[1];
                    pack[1] = first;
                };
                swap(pivot);
                swap(chains.sums);
                swap(chains.squares);
            }
        });
    return chains.template folded<Phases>();
}

/// Stores a sum for each of the 4 or 8 places in a period.
template <size_t Phases>
inline void store_periodic_totals(const Pack<Phases> &x, size_t period, float *to)
{
    using Quad = float __attribute__((vector_size(16)));
    const auto quad = [&](size_t index) { return read<Quad>(reinterpret_cast<const float *>(&x) + 4 * index); };
    const Quad even = width == 16 ? quad(0) + quad(2) : quad(0);
    const Quad odd = width == 16 ? quad(1) + quad(3) : quad(1);
    if (period == 4)
    {
        return write(to, even + odd);
    }
    write(to, even);
    write(to + 4, odd);
}

/// `IsShort` says that a row is one run of four chains.
template <typename In, Terms T, bool Adds, bool IsPacked, bool IsShort>
inline void sum_rows_in_runs(const Summation &arguments)
{
    constexpr size_t num_chains = T == Terms::Squares && !IsShort && !Adds ? unroll : 4;
    constexpr size_t run = 32 * num_chains * width;
    constexpr size_t phases = IsPacked && width == 4 ? 2 : 1;
    Summation s = arguments;
    const Vector floor = splat(s.floor);
    // The tail is the vector that ends with the row, less the lanes that are counted elsewhere.
    const bool has_tail = phases == 1 && s.lanes % width != 0;
    const size_t overlap = width - s.lanes % width;
    const size_t further_runs = IsShort ? 0 : (s.lanes - 1) / run;
    RowReader<In, T != Terms::Shifted, Adds> reader(s, s.lanes / width * width);
    size_t row = 0;
    do
    {
        Pack<phases> pivot{};
        if constexpr (T == Terms::Shifted)
        {
            pivot = pack_of<phases>([&](size_t i)
                                    { return IsPacked ? load_periodic(s.pivots, s.step, i) : splat(*s.pivots); });
            s.pivots += s.step;
        }
        Chains<1> start(floor);
        In tail[width];
        if (has_tail)
        {
            Cursor<In, Adds> sum(tail);
            Pack<1> last = reader.template begin<1>(static_cast<ptrdiff_t>(s.lanes - width), sum);
            reader.template end<1>(last, sum);
            const Vector x = last[0];
            start.add(0, from_bits(bits_of(T == Terms::Shifted ? x - pivot[0] : x) & lanes_from(overlap)));
        }
        Chains<phases> whole = sum_run<T, num_chains>(reader, s.lanes - further_runs * run, pivot, floor, start);
        for (size_t left = further_runs; left != 0; --left)
        {
            Chains<phases> part = sum_run<T, num_chains>(reader, run, pivot, floor, Chains<1>(floor));
            whole.sums = pack_of<phases>([&](size_t i) { return whole.sums[i] + part.sums[i]; });
            whole.squares = pack_of<phases>([&](size_t i) { return whole.squares[i] + part.squares[i]; });
        }
        if (Adds && has_tail)
        {
            __builtin_memcpy(reader.output.at - overlap, tail, sizeof(tail));
        }
        if constexpr (IsPacked)
        {
            store_periodic_totals(whole.sums, s.step, s.sums + row * s.step);
            store_periodic_totals(whole.squares, s.step, s.squares + row * s.step);
        }
        else if constexpr (T == Terms::Squares)
        {
            s.squares[row] = total(whole.squares[0]);
        }
        else
        {
            store_totals(whole.sums[0], whole.squares[0], s.sums + row, s.squares + row);
        }
        next_row(reader.input, reader.other, reader.output);
    } while (++row != s.rows);
}

template <typename In, Terms T, bool Adds = false, bool IsPacked = false>
inline void sum_each_row(const Summation &s)
{
    // Squares alone need more chains to hide their latency, but starting and ending those costs a short row more.
    if constexpr (T == Terms::Squares && unroll > 4 && !Adds)
    {
        if (s.lanes <= 256)
        {
            return sum_rows_in_runs<In, T, Adds, IsPacked, true>(s);
        }
    }
    sum_rows_in_runs<In, T, Adds, IsPacked, false>(s);
}

template <typename In, Terms T, bool Adds = false, bool IsPacked = false>
__attribute__((flatten)) void sum_rows(const Summation &s)
{
    sum_each_row<In, T, Adds, IsPacked>(s);
}

/// Four neighbouring columns of `width` rows, which are `stride` floats apart.
inline Pack<4> load_columns(const float *from, size_t stride)
{
    auto rows = pack_of<4>([&](size_t i) { return load_quads(from + i * stride, 4 * stride); });
    const Vector low[] = {zip_low(rows[0], rows[2]), zip_low(rows[1], rows[3])};
    const Vector high[] = {zip_high(rows[0], rows[2]), zip_high(rows[1], rows[3])};
    return {zip_low(low[0], low[1]), zip_high(low[0], low[1]), zip_low(high[0], high[1]), zip_high(high[0], high[1])};
}

template <typename Visit>
inline void for_each_column(const Pack<4> *quads, size_t count, const Visit &visit_column)
{
    for (size_t quad = 0; 4 * quad < count; ++quad)
    {
        NORMKIT_FOR_EACH(i, 4)
        {
            if (4 * quad + i < count)
            {
                visit_column(quads[quad][i]);
            }
        }
    }
}

/// Each lane of a vector takes a row. `Lanes` is their length, or 0 if it is not one of the shortest.
template <Terms T, size_t Lanes>
inline void sum_columns(const Summation &arguments)
{
    Summation s = arguments;
    const size_t lanes = Lanes != 0 ? Lanes : s.lanes;

    const Vector weight = splat(1.f / static_cast<float>(lanes));
    const auto *input = reinterpret_cast<const float *>(s.input.data);
    for (size_t row = 0; row < s.rows; row += width, input += width * lanes)
    {
        Pack<4> quads[Lanes != 0 ? 1 : max_width / 4];
        if constexpr (Lanes != 0)
        {
            load_dense_columns(input, quads[0].vectors, Count<Lanes>{});
        }
        else
        {
            quads[0] = load_columns(input, lanes);
        }
        for (size_t quad = 1; 4 * quad < lanes; ++quad)
        {
            quads[quad] = load_columns(input + 4 * quad, lanes);
        }
        Vector pivot = splat(0.f);
        if constexpr (T == Terms::Shifted)
        {
            // Of up to four elements, each is near enough to their mean: within the root of 3 deviations.
            pivot = quads[0][0];
            if (Lanes == 0)
            {
                Vector distance = splat(0.f);
                for_each_column(quads, lanes, [&](Vector x) { distance = distance + (x - quads[0][0]); });
                const Vector mean = fma(distance, weight, pivot);
                // The differences may overflow where the elements do not.
                pivot = select(less(abs(mean), splat(0x1p126f)), mean, pivot);
            }
            store(s.pivots + row, pivot);
        }
        Chains<1> chains(splat(s.floor));
        for_each_column(quads, lanes, [&](Vector x) { chains.add(0, T == Terms::Shifted ? x - pivot : x); });
        if constexpr (T != Terms::Squares)
        {
            store(s.sums + row, chains.sums[0]);
        }
        store(s.squares + row, chains.squares[0]);
    }
}

template <Terms T>
__attribute__((flatten)) void sum_narrow_rows(const Summation &s)
{
    // Raw sums of narrow rows are rare.
    switch (T == Terms::Raw ? 0 : s.lanes)
    {
    case 2:
        return sum_columns<T, 2>(s);
    case 3:
        return sum_columns<T, 3>(s);
    case 4:
        return sum_columns<T, 4>(s);
    default:
        return sum_columns<T, 0>(s);
    }
}

template <typename In>
__attribute__((flatten)) void sample_rows(const Summation &arguments)
{
    Summation s = arguments;
    const size_t quarter = (s.lanes - width) / 4;
    // Sums of equal values in pairs are exact, and a power of two keeps them from overflowing.
    const Vector weight = splat(0.5f / width);
    Cursor<const In> input(s.input.data, s.input.stride);
    for (size_t row = 0; row != s.rows; ++row, next_row(input))
    {
        s.pivots[row] = total(fma(load(input.at + quarter), weight, load(input.at + 3 * quarter) * weight));
    }
}
} // namespace
} // namespace normkit::cpu
