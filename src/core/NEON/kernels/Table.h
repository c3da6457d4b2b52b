#pragma once

/// @file
/// Instantiates the kernels for the instruction set whose header came first.

#include "src/core/NEON/Kernels.h"

// Packs and cursors stay in registers only if a kernel is inlined whole, and Clang's `flatten` reaches one level.
#ifdef __clang__
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)
#endif
#include "src/core/NEON/kernels/Map.h"
#include "src/core/NEON/kernels/Respond.h"
#include "src/core/NEON/kernels/Settle.h"
#include "src/core/NEON/kernels/Sums.h"
#ifdef __clang__
#pragma clang attribute pop
#endif

namespace normkit::cpu
{
namespace
{
/// Each fusion costs about a kilobyte for each type, so only those that models use are made. The rest take a second
/// pass over a buffer in L1.
constexpr bool is_fused(Form form, Finish finish)
{
    return finish == Finish::None || form == Form::RowThenRow || form == Form::Lane ||
           (form == Form::RowThenLane && finish == Finish::AddClamp) ||
           (form == Form::LaneThenRow && finish == Finish::Gelu);
}

/// Calls `body(Vectors<I>)` for each I below N.
template <size_t N, typename Body>
constexpr void for_each_index(const Body &body)
{
    if constexpr (N > 0)
    {
        for_each_index<N - 1>(body);
        body(Vectors<N - 1>{});
    }
}

template <typename T>
constexpr void add_kernels(Kernels &kernels, Storage storage)
{
    for_each_index<num_affine_forms>(
        [&](auto index)
        {
            constexpr size_t form = decltype(index)::count;
            kernels.widen[at(storage)][form] = map<T, float, Form(form), Finish::None>;
            if constexpr (sizeof(T) == 1)
            {
                kernels.requantize[at(storage)][form] = map<T, T, Form(form), Finish::Linear>;
            }
        });
    kernels.narrow[at(storage)] = map<float, T, Form::RowThenRow, Finish::Clamp>;
    kernels.add_decoded[at(storage)] = map<float, float, Form::Unchanged, Finish::AddDecoded, T>;
    for_each_index<num_terms>(
        [&](auto index)
        {
            constexpr size_t terms = decltype(index)::count;
            kernels.sum_rows[at(storage)][terms] = sum_rows<T, Terms(terms)>;
            kernels.sum_lanes[at(storage)][terms] = sum_lanes<T, Terms(terms)>;
        });
}

template <typename T>
constexpr void add_float_kernels(Kernels &kernels, Storage storage)
{
    add_kernels<T>(kernels, storage);
    for_each_index<num_forms * num_fused_finishes>(
        [&](auto index)
        {
            constexpr auto form = Form(decltype(index)::count / num_fused_finishes);
            constexpr auto last = Finish(decltype(index)::count % num_fused_finishes);
            if constexpr (is_fused(form, last))
            {
                kernels.fused[at(storage)][at(form)][at(last)] = map<T, T, form, last>;
            }
        });
    kernels.convert[at(storage)] = map<T, float, Form::Unchanged, Finish::None>;
    kernels.add_and_sum_rows[at(storage)][at(Terms::Squares)] = sum_rows<T, Terms::Squares, true>;
    kernels.add_and_sum_rows[at(storage)][at(Terms::Raw)] = sum_rows<T, Terms::Raw, true>;
    kernels.add[at(storage)] = map<T, T, Form::Unchanged, Finish::Add>;
    kernels.multiply[at(storage)] = map<T, float, Form::Unchanged, Finish::Multiply>;
    for_each_index<num_powers>(
        [&](auto index)
        {
            constexpr size_t power = decltype(index)::count;
            kernels.respond[at(storage)][power] = respond<T, Power(power)>;
        });
}

constexpr Kernels make_kernels()
{
    Kernels kernels{};
    kernels.width = width;
    add_float_kernels<float>(kernels, Storage::F32);
    add_float_kernels<F16>(kernels, Storage::F16);
    add_float_kernels<BF16>(kernels, Storage::BF16);
    add_kernels<int8_t>(kernels, Storage::S8);
    add_kernels<uint8_t>(kernels, Storage::U8);
    for_each_index<num_activations>(
        [&](auto index)
        {
            constexpr auto last = Finish(decltype(index)::count);
            if constexpr (!is_clamp(last) && !takes_other(last))
            {
                kernels.activate[at(last)] = map<float, float, Form::Unchanged, last>;
            }
        });
    kernels.end_streaming = end_streaming;
    kernels.settle = settle;
    kernels.compose = compose;
    kernels.sum_taps = sum_taps;
    return kernels;
}
} // namespace
} // namespace normkit::cpu
