#pragma once

/// @file
/// The one element-wise loop: every apply, conversion, addition and activation is an instance of it.

#include "src/core/NEON/kernels/Epilogues.h"

namespace normkit::cpu
{
namespace
{
/// Walks a map's coefficients, and applies them. The arithmetic is that of `V`. `P` is the type of gamma and beta where
/// they follow by lane, and `AddsOne` says that 1 + gamma is meant.
template <Form F, Centring C, typename V = Vector, typename P = Element<V>, bool AddsOne = false>
class Scaler
{
public:
    using Arithmetic = V;

    /// The cursors will be moved past `walked` elements of each row.
    Scaler(const Map &map, size_t walked)
        : _period(map.first.step), _row_pivots(map.pivots, by_row(map).step * sizeof(E)),
          _row_scales(by_row(map).scale, by_row(map).step * sizeof(E)),
          _row_shifts(by_row(map).shift, by_row(map).step * sizeof(E)), _lane_pivots(map.pivots, 0, walked),
          _lane_scales(by_lane(map).scale, lane_stride(map), walked),
          _lane_shifts(by_lane(map).shift, lane_stride(map), walked)
    {
    }

    void start_row()
    {
        const auto read = [&](const auto &cursor)
        {
            return pack_of<phases>(
                [&](size_t i) { return F == Form::Packed ? load_periodic(cursor.at, _period, i) : splat(*cursor.at); });
        };
        if constexpr (has_rows)
        {
            _scale = read(_row_scales);
            _shift = has_shifts ? read(_row_shifts) : _scale;
            _pivot = has_row_pivots ? read(_row_pivots) : _scale;
        }
    }

    void end_row() { next_row(_row_pivots, _row_scales, _row_shifts, _lane_pivots, _lane_scales, _lane_shifts); }

    /// It leaves the result in the banks from 3 on, where it can.
    template <size_t N, typename Where>
    void apply(Pack<N, V> &x, Where where)
    {
        constexpr size_t n = N < 4 ? N : 4;
        for_each_index<N / n>(
            [&](auto quad)
            {
                auto part = pack_of<n>([&](size_t i) { return x[quad * n + i]; });
                if constexpr (starts_by_lane(F))
                {
                    apply_by_lane<3 + quad.value>(part, where);
                }
                if constexpr (has_rows)
                {
                    apply_by_row(part);
                }
                if constexpr (F == Form::RowThenLane)
                {
                    apply_by_lane<3 + quad.value>(part, where);
                }
                if constexpr (has_lanes)
                {
                    finish(part);
                }
                for_each_index<n>([&](size_t i) { x[quad * n + i] = part[i]; });
            });
        if constexpr (N < phases)
        {
            _scale = {_scale[1], _scale[0]};
            _shift = {_shift[1], _shift[0]};
            _pivot = {_pivot[1], _pivot[0]};
        }
    }

private:
    using E = Element<V>;
    static constexpr bool has_rows = F != Form::Lane && F != Form::Unchanged;
    static constexpr bool has_lanes = starts_by_lane(F) || F == Form::RowThenLane;
    static constexpr bool has_shifts = C != Centring::None;
    static constexpr bool has_lane_pivots = C == Centring::Pivoted && starts_by_lane(F);
    static constexpr bool has_row_pivots = C == Centring::Pivoted && !starts_by_lane(F);
    /// A period of 8 may take two vectors.
    static constexpr size_t phases = F == Form::Packed && width_of<V> == 4 ? 2 : 1;

    static const Affine &by_row(const Map &map) { return F == Form::LaneThenRow ? map.second : map.first; }
    static const Affine &by_lane(const Map &map) { return F == Form::RowThenLane ? map.second : map.first; }
    static size_t lane_stride(const Map &map) { return F == Form::RowThenLane ? map.second.step * sizeof(P) : 0; }

    template <size_t N>
    void apply_by_row(Pack<N, V> &x) const
    {
        if constexpr (has_row_pivots)
        {
            x = pack_of<N>([&](size_t i) { return x[i] - _pivot[i % phases]; });
        }
        x = pack_of<N>(
            [&](size_t i)
            { return has_shifts ? fma(x[i], _scale[i % phases], _shift[i % phases]) : x[i] * _scale[i % phases]; });
    }

    template <size_t ResultBank, size_t N, typename Where>
    void apply_by_lane(Pack<N, V> &x, Where where)
    {
        if constexpr (has_lane_pivots)
        {
            const Pack<N, V> pivot = take<N, 2, V>(_lane_pivots, where);
            x = pack_of<N>([&](size_t i) { return x[i] - pivot[i]; });
            finish(x);
        }
        Pack<N, V> scale = take<N, 2, V>(_lane_scales, where);
        if constexpr (AddsOne)
        {
            scale = pack_of<N>([&](size_t i) { return scale[i] + splat(1.f, As<V>{}); });
        }
        if constexpr (has_shifts)
        {
            const Pack<N, V> shift = take<N, ResultBank, V>(_lane_shifts, where);
            x = pack_of<N>([&](size_t i) { return fma(x[i], scale[i], shift[i]); });
        }
        else
        {
            x = pack_of<N>([&](size_t i) { return x[i] * scale[i]; });
        }
    }

    size_t _period;
    Cursor<const E, has_row_pivots> _row_pivots;
    Cursor<const E, has_rows> _row_scales;
    Cursor<const E, has_rows && has_shifts> _row_shifts;
    Cursor<const E, has_lane_pivots> _lane_pivots;
    Cursor<const P, has_lanes> _lane_scales;
    Cursor<const P, has_lanes && has_shifts> _lane_shifts;
    Pack<phases, V> _pivot{};
    Pack<phases, V> _scale{};
    Pack<phases, V> _shift{};
};

using Unscaled = Scaler<Form::Unchanged, Centring::None>;

/// For rows that fill a vector.
template <typename In, typename Out, typename Scale, Epilogue Last, typename Other = In>
inline void map_rows(const Map &m)
{
    using V = typename Scale::Arithmetic;
    const V a = splat(m.a, As<V>{});
    const V b = splat(m.b, As<V>{});
    const size_t lanes = m.lanes;
    const size_t ahead = m.ahead;
    const bool streams = m.streams;
    const size_t whole = lanes / width_of<V> * width_of<V>;
    Cursor<const In> input(m.input.data, m.input.stride, whole);
    Cursor<const Other, takes_other(Last)> other(m.other.data, m.other.stride, whole);
    Cursor<Out> output(m.output.data, m.output.stride, whole);
    Scale scaler(m, whole);
    const auto get = [&](auto size, auto where)
    {
        prefetch_pack<size.value>(input.at, ahead);
        auto y = take<size.value, 0, V>(input, where);
        scaler.apply(y, where);
        if constexpr (takes_other(Last))
        {
            return epilogue<Last>(y, take < size.value, Last == Epilogue::AddClamp ? 0 : 3, V > (other, where), a, b);
        }
        else
        {
            return epilogue<Last>(y, y, a, b);
        }
    };
    const auto set = [&](auto where, const auto &y)
    {
        if constexpr (can_stream && sizeof(Out) > 1)
        {
            if (streams)
            {
                return stream_pack(visit(output, where, sizeof(y) / sizeof(float)), y);
            }
        }
        put<sizeof(Out) == sizeof(Element<V>) ? 3 : 0>(output, where, y);
    };
    size_t left = m.rows;
    do
    {
        scaler.start_row();
        // Unrolling a long epilogue further would gain nothing.
        transform<is_long(Last) ? 4 : unroll, width_of<V>>(lanes, get, set);
        scaler.end_row();
        next_row(input, other, output);
    } while (--left != 0);
}

template <typename In, typename Out, typename Scale, Epilogue Last, typename Other = In>
__attribute__((flatten)) void map(const Map &m)
{
    using V = typename Scale::Arithmetic;
    if (m.lanes < width_of<V>)
    {
        constexpr MapSizes sizes = {width_of<V>, sizeof(In), takes_other(Last) ? sizeof(Other) : 0, sizeof(Out),
                                    sizeof(Element<V>)};
        return map_narrow_rows(m, map<In, Out, Scale, Last, Other>, sizes);
    }
    map_rows<In, Out, Scale, Last, Other>(m);
}
} // namespace
} // namespace normkit::cpu
