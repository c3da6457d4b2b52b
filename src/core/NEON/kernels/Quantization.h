#pragma once

/// @file
/// Dynamic quantization: each row by its own largest magnitude.

#include "src/core/NEON/kernels/Norms.h"

namespace normkit::cpu
{
namespace
{
/// Rows are measured this many at a time at most, before any is encoded, so that none waits for its scale.
constexpr size_t max_quantized_rows = 64;

/// Leaves the rows' largest magnitudes in a padded array. `Lanes` is their length, and then they come in fours, or 0.
template <size_t Lanes>
inline void find_largest(Cursor<const float> input, size_t lanes, size_t count, float *largest)
{
    for (size_t first = 0; first < count; first += 4)
    {
        Pack<4> rows{};
        const auto measure = [&](size_t row)
        {
            rows[row] = measure_row<true>(input, lanes, splat(0.f));
            next_row(input);
        };
        if constexpr (Lanes != 0)
        {
            for_each_index<4>(measure);
        }
        for (size_t row = 0; Lanes == 0 && row != 4 && first + row != count; ++row)
        {
            measure(row);
        }
        store(largest + first, combine_lanes<true>(rows));
    }
}

/// If `Lanes` is not 0, the rows are dense too.
template <typename Out, bool HasOffset, size_t Lanes>
inline void quantize_some_rows(const Quantization &q, size_t first, size_t count)
{
    const size_t lanes = Lanes != 0 ? Lanes : q.lanes;
    const size_t whole = lanes / width * width;
    Cursor<const float> input(q.input.data + first * q.input.stride,
                              Lanes != 0 ? Lanes * sizeof(float) : q.input.stride, whole);
    Cursor<Out> output(q.output.data + first * q.output.stride, Lanes != 0 ? Lanes : q.output.stride, whole);
    float scales[max_quantized_rows + width];
    float factors[max_quantized_rows];
    find_largest<Lanes>(input, lanes, count, scales);
    for (size_t row = 0; row < count; row += width)
    {
        const Vector largest = load(scales + row);
        store(scales + row, divide(largest, splat(q.limit)));
        // The cap is for a row of zeros, or one whose scale is subnormal.
        store(factors + row, min(splat(__FLT_MAX__), divide(splat(q.limit), largest)));
    }
    __builtin_memcpy(q.scales + first, scales, count * sizeof(float));

    Vector offset = splat(q.offset);
    const auto encode = [&](Vector x, float factor)
    { return HasOffset ? fma(x, splat(factor), offset) : x * splat(factor); };
    if constexpr (Lanes != 0)
    {
        // Codes are cheaper four vectors at a time, so short rows go together.
        constexpr size_t each = Lanes / width;
        constexpr size_t vectors = each < 4 ? 4 : each;
        for (size_t row = 0; row != count; row += vectors / each)
        {
            auto x = take<vectors, 0>(input, Next{});
            put<0>(output, Next{}, pack_of<vectors>([&](size_t i) { return encode(x[i], factors[row + i / each]); }));
        }
        return;
    }
    for (size_t row = 0; row != count; ++row, next_row(input, output))
    {
        const float factor = factors[row];
        const auto get = [&](auto size, auto where)
        {
            auto x = take<size.value, 0>(input, where);
            return pack_of<size.value>([&](size_t i) { return encode(x[i], factor); });
        };
        transform<unroll>(lanes, get, [&](auto where, const auto &codes) { put<0>(output, where, codes); });
    }
}

template <typename Out, bool HasOffset>
__attribute__((flatten)) void quantize_rows(const Quantization &arguments)
{
    constexpr size_t usual_block = 32;
    /// What is read twice should stay in L1.
    constexpr size_t batch_elements = 8192;
    Quantization q = arguments;
    const auto smaller = [](size_t a, size_t b) { return a < b ? a : b; };
    const bool is_usual =
        q.lanes == usual_block && q.input.stride == usual_block * sizeof(float) && q.output.stride == usual_block;
    const size_t most = smaller((batch_elements + q.lanes - 1) / q.lanes, max_quantized_rows);
    for (size_t first = 0, count = 0; first != q.rows; first += count)
    {
        count = smaller(q.rows - first, most);
        if (is_usual && count >= 4)
        {
            count -= count % 4;
            quantize_some_rows<Out, HasOffset, usual_block>(q, first, count);
        }
        else
        {
            quantize_some_rows<Out, HasOffset, 0>(q, first, count);
        }
    }
}
} // namespace
} // namespace normkit::cpu
