#pragma once

/// @file
/// The sums and the map for one row, as in a decode step, where setting up would otherwise cost more than the row does.

#include "src/core/NEON/kernels/Coefficients.h"
#include "src/core/NEON/kernels/Map.h"
#include "src/core/NEON/kernels/Sums.h"

namespace normkit::cpu
{
namespace
{
inline Rows single_row(const void *data)
{
    return {static_cast<uint8_t *>(const_cast<void *>(data)), 0};
}

template <typename In, Terms T, bool Adds>
__attribute__((flatten)) RowSums sum_row(const void *input, size_t lanes, const void *other, void *output)
{
    RowSums result{};
    sum_each_row<In, T, Adds>({single_row(input), lanes, 1, &result.sum, &result.square, nullptr, 1, square_floor,
                               single_row(other), single_row(output)});
    return result;
}

constexpr bool is_centred(RowForm form)
{
    return form >= RowForm::Centred;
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

template <typename T, RowForm F, typename V, typename P>
inline void map_row(const void *input, void *output, size_t lanes, Element<V> scale, Element<V> shift,
                    const void *gamma, const void *beta)
{
    constexpr Form form = F == RowForm::Plain || F == RowForm::Centred ? Form::Row : Form::RowThenLane;
    constexpr Centring centring = is_centred(F) ? Centring::Folded : Centring::None;
    map_rows<T, T, Scaler<form, centring, V, P, F == RowForm::OnePlusGamma>, Epilogue::None, T, true>(
        {single_row(input), single_row(output), lanes, 1, {&scale, &shift, 0}, nullptr, {gamma, beta, 0}});
}

template <typename T, typename P, RowForm F>
__attribute__((flatten)) bool write_row(const void *input, const RowConstants &row, const void *gamma, void *output,
                                        const void *beta, RowSums sums)
{
    const Derived derived = derive_row<F>(sums, row);
    if (!is_ordinary(derived))
    {
        return false;
    }
    map_row<T, F, Vector, P>(input, output, row.lanes, first_lane(derived.scale), first_lane(derived.shift), gamma,
                             beta);
    return true;
}
} // namespace
} // namespace normkit::cpu
