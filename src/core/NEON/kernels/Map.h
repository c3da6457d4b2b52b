#pragma once

/// @file
/// The one element-wise loop: every apply, conversion, addition and activation is an instance of it.

#include "src/core/NEON/kernels/Finishes.h"
#include "src/core/NEON/vector/Pack.h"

namespace normkit::cpu
{
namespace
{
constexpr bool has_shifts(Form form)
{
    return form < Form::RowThenRowScale;
}
constexpr bool starts_by_lane(Form form)
{
    return form == Form::Lane || form == Form::LaneThenRow || form == Form::LaneScale;
}
constexpr bool ends_by_lane(Form form)
{
    return form == Form::RowThenLane || form == Form::RowThenLaneScale;
}

/// The coefficients that hold for a whole row.
struct RowAffine
{
    Vector scale;
    Vector shift;
};

/// Reads them, and moves on to the next row's.
template <Form F>
inline RowAffine next_row_affine(Affine &first, Affine &second)
{
    const auto next = [](Affine &affine)
    {
        RowAffine row = {splat(*affine.scale), splat(has_shifts(F) ? *affine.shift : 0.f)};
        affine.scale += affine.step;
        affine.shift += affine.step;
        return row;
    };
    if constexpr (F == Form::RowThenRow || F == Form::RowThenRowScale)
    {
        RowAffine inner = next(first);
        RowAffine outer = next(second);
        return {inner.scale * outer.scale, fma(inner.shift, outer.scale, outer.shift)};
    }
    return ends_by_lane(F) ? next(first) : F == Form::LaneThenRow ? next(second) : RowAffine{};
}

template <Form F, size_t N>
inline void apply_form(Pack<N> &x, const RowAffine &row, const float *lane_scale, const float *lane_shift,
                       ptrdiff_t offset)
{
    const auto apply_by_lane = [&]
    {
        const Pack<N> scale = load_pack<N>(lane_scale + offset);
        const Pack<N> shift = has_shifts(F) ? load_pack<N>(lane_shift + offset) : scale;
        NORMKIT_FOR_EACH(i, N)
        {
            x[i] = has_shifts(F) ? fma(x[i], scale[i], shift[i]) : x[i] * scale[i];
        }
    };
    if constexpr (starts_by_lane(F))
    {
        apply_by_lane();
    }
    if constexpr (F != Form::Lane && F != Form::LaneScale && F != Form::Unchanged)
    {
        NORMKIT_FOR_EACH(i, N)
        {
            x[i] = has_shifts(F) ? fma(x[i], row.scale, row.shift) : x[i] * row.scale;
        }
    }
    if constexpr (ends_by_lane(F))
    {
        apply_by_lane();
    }
}

template <typename In, typename Out, Form F, Finish Last, typename Other = In>
__attribute__((flatten)) void map(const Map &arguments)
{
    if (arguments.lanes < width)
    {
        return map_narrow_rows(map<In, Out, F, Last, Other>, arguments, width, sizeof(In),
                               takes_other(Last) ? sizeof(Other) : 0, sizeof(Out));
    }
    constexpr bool has_lanes = starts_by_lane(F) || ends_by_lane(F);
    // A copy, which the stores below cannot be taken to change.
    Map m = arguments;
    const Vector a = splat(m.a);
    const Vector b = splat(m.b);
    const Affine &by_lane = starts_by_lane(F) ? m.first : m.second;
    const size_t whole = m.lanes / width * width;
    Cursor<const In> input(m.input.data, m.input.stride, whole);
    Cursor<const Other, takes_other(Last)> other(m.other.data, m.other.stride, whole);
    Cursor<Out> output(m.output.data, m.output.stride, whole);
    const size_t lane_stride = ends_by_lane(F) ? by_lane.step * sizeof(float) : 0;
    Cursor<const float, has_lanes> scale(by_lane.scale, lane_stride, whole);
    Cursor<const float, has_lanes && has_shifts(F)> shift(by_lane.shift, lane_stride, whole);
    for (size_t left = m.rows; left != 0; --left)
    {
        RowAffine row = next_row_affine<F>(m.first, m.second);
        const auto get = [&](auto size, ptrdiff_t offset)
        {
            constexpr size_t n = decltype(size)::count;
            prefetch_pack<n>(input.at, m.ahead);
            Pack<n> y = load_pack<n>(input.at + offset);
            apply_form<F>(y, row, scale.at, shift.at, offset);
            const Pack<n> z = takes_other(Last) ? load_pack<n>(other.at + offset) : y;
            NORMKIT_FOR_EACH(i, n)
            {
                y[i] = finish<Last>(y[i], z[i], a, b);
            }
            return y;
        };
        const auto put = [&](ptrdiff_t offset, const auto &y)
        {
            if constexpr (can_stream && sizeof(Out) > 1)
            {
                if (m.streams)
                {
                    return stream_pack(output.at + offset, y);
                }
            }
            store_pack(output.at + offset, y);
        };
        // Unrolling a long finish further would gain nothing.
        transform<is_long(Last) ? 4 : unroll>(m.lanes, get, put, input, other, output, scale, shift);
        next_row(input, other, output, scale, shift);
    }
}
} // namespace
} // namespace normkit::cpu
