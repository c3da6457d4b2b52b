#pragma once

/// @file
/// Dynamic quantization: each row by its own largest magnitude.

#include "src/core/NEON/kernels/Norms.h"

namespace normkit::cpu
{
namespace
{
/// Takes up to four rows, which share the reduction and the divisions. `Lanes` is their length, or 0 for any.
template <typename Out, bool HasOffset, size_t Lanes>
inline void quantize_four_rows(const Quantization &q, size_t first, size_t count)
{
    const size_t lanes = Lanes != 0 ? Lanes : q.lanes;
    const size_t whole = lanes / width * width;
    Cursor<const float> input(q.input.data + first * q.input.stride, q.input.stride, whole);
    Cursor<const float> measured = input;
    Cursor<Out> output(q.output.data + first * q.output.stride, q.output.stride, whole);
    // Rows of a known length are worth a copy of the code each.
    const auto for_each_row = [&](const auto &body)
    {
        if constexpr (Lanes != 0)
        {
            return for_each_index<4>(body);
        }
        for (size_t row = 0; row != count; ++row)
        {
            body(row);
        }
    };
    Pack<4> rows{};
    for_each_row(
        [&](size_t row)
        {
            rows[row] = measure_row<true>(measured, lanes, splat(0.f));
            next_row(measured);
        });
    Vector largest = combine_lanes<true>(rows);
    store_rows(q.scales + first, divide(largest, splat(q.limit)), count);
    // The cap is for a row of zeros, or one whose scale is subnormal.
    float factors[width];
    store(factors, min(splat(__FLT_MAX__), divide(splat(q.limit), largest)));
    Vector offset = splat(q.offset);
    for_each_row(
        [&](size_t row)
        {
            Vector factor = splat(factors[row]);
            const auto get = [&](auto size, auto where)
            {
                auto x = take<size.value, 0>(input, where);
                return pack_of<size.value>([&](size_t i)
                                           { return HasOffset ? fma(x[i], factor, offset) : x[i] * factor; });
            };
            transform<unroll>(lanes, get, [&](auto where, const auto &codes) { put<0>(output, where, codes); });
            next_row(input, output);
        });
}

template <typename Out, bool HasOffset>
__attribute__((flatten)) void quantize_rows(const Quantization &arguments)
{
    constexpr size_t usual_block = 32;
    Quantization q = arguments;
    size_t first = 0;
    for (; q.lanes == usual_block && first + 4 <= q.rows; first += 4)
    {
        quantize_four_rows<Out, HasOffset, usual_block>(q, first, 4);
    }
    for (; first < q.rows; first += 4)
    {
        quantize_four_rows<Out, HasOffset, 0>(q, first, q.rows - first < 4 ? q.rows - first : 4);
    }
}
} // namespace
} // namespace normkit::cpu
