#pragma once

/// @file
/// The sums and the map for one row, as in a decode step, where setting up would otherwise cost more than the row does.

#include "src/core/NEON/kernels/Coefficients.h"
#include "src/core/NEON/kernels/Map.h"
#include "src/core/NEON/kernels/Norms.h"

namespace normkit::cpu
{
namespace
{
inline Rows single_row(const void *data)
{
    return {static_cast<uint8_t *>(const_cast<void *>(data)), 0};
}

inline size_t distance(const void *from, const void *to)
{
    return reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from);
}

template <typename In, Terms T, bool Adds>
__attribute__((flatten)) RowSums sum_row(const void *input, size_t lanes, const void *other, void *output)
{
    RowSums result{};
    sum_each_row<In, T, Adds>({single_row(input), lanes, 1, &result.sum, &result.square, nullptr, 1, square_floor,
                               single_row(other), single_row(output), distance(input, output)});
    return result;
}

template <bool IsMax>
__attribute__((flatten)) RowSums measure_single_row(const void *input, size_t lanes, const void * /*other*/,
                                                    void *output)
{
    Cursor<const float> row(input);
    Vector lanes_apart = measure_row<IsMax>(row, lanes, splat(0.f), distance(input, output));
    const float norm = first_lane(combine_lanes<IsMax>({lanes_apart, lanes_apart, lanes_apart, lanes_apart}));
    const auto size = static_cast<float>(lanes);
    return {0.f, norm * (IsMax ? size : 1.f / size) * norm};
}

constexpr bool is_centred(RowForm form)
{
    return form >= RowForm::Centred;
}

constexpr bool follows_by_lane(RowForm form)
{
    return form != RowForm::Plain && form != RowForm::Centred && form != RowForm::CentredScalars;
}

/// Every lane holds the row's coefficients.
template <RowForm F>
inline Derived derive_row(RowSums sums, const RowConstants &row)
{
    constexpr MeanKind mean = is_centred(F) ? MeanKind::Summed : MeanKind::Zero;
    return derive_vector<mean>(splat(sums.sum), splat(sums.square), splat(0.f), row.weight, row.deviation,
                               Check::Strict);
}

inline bool is_ordinary(const Derived &row)
{
    return (row.is_in_range & ~row.cancels)[0] != 0;
}

template <typename T, RowForm F, typename V, typename P, typename Out = T>
inline void map_row(const void *input, void *output, size_t lanes, Element<V> scale, Element<V> shift,
                    const void *gamma, const void *beta, size_t ahead = 0)
{
    constexpr Form form = follows_by_lane(F) ? Form::RowThenLane : Form::Row;
    constexpr Centring centring = is_centred(F) ? Centring::Folded : Centring::None;
    map_rows<T, Out, Scaler<form, centring, V, P, F == RowForm::OnePlusGamma>, Epilogue::None, T, true>(
        {single_row(input), single_row(output), lanes, 1, {&scale, &shift, 0}, nullptr, {gamma, beta, 0}, {}, ahead});
}

template <typename T, typename P, RowForm F, typename Out = T>
__attribute__((flatten)) bool write_row(const void *input, const RowConstants &row, const void *gamma, void *output,
                                        const void *beta, RowSums sums)
{
    const Derived derived = derive_row<F>(sums, row);
    if (!is_ordinary(derived))
    {
        return false;
    }
    Vector scale = derived.scale;
    Vector shift = derived.shift;
    if constexpr (F == RowForm::CentredScalars)
    {
        scale = scale * splat(read<float>(gamma));
        shift = fma(shift, splat(read<float>(gamma)), splat(read<float>(beta)));
    }
    map_row<T, F, Vector, P, Out>(input, output, row.lanes, first_lane(scale), first_lane(shift), gamma, beta,
                                  row.ahead);
    return true;
}
} // namespace
} // namespace normkit::cpu
