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
    static constexpr bool starts_with_row_shift = (F == Form::Row || F == Form::RowThenLane) && C != Centring::None;
    static constexpr bool is_commonest = C != Centring::Pivoted && F != Form::LaneThenRow && F != Form::Packed;

    /// The cursors will be moved past `walked` elements of each row.
    Scaler(const Map &map, size_t walked)
        : _period(map.first.step), _row_pivots(map.pivots, by_row(map).step * sizeof(E)),
          _row_scales(by_row(map).scale, by_row(map).step * sizeof(E)),
          _row_shifts(by_row(map).shift, by_row(map).step * sizeof(E)), _lane_pivots(map.pivots, 0, walked),
          _lane_scales(by_lane(map).scale, lane_stride(map), walked),
          _lane_shifts(by_lane(map).shift, lane_stride(map), walked)
    {
    }

    /// A single row's coefficients are in registers, and stay there if they are read plainly.
    template <bool IsSingle>
    void start_row()
    {
        if constexpr (has_rows)
        {
            _scale = read_row<IsSingle>(_row_scales);
        }
        if constexpr (has_rows && has_shifts)
        {
            _shift = read_row<IsSingle>(_row_shifts);
        }
        if constexpr (has_row_pivots)
        {
            _pivot = read_row<IsSingle>(_row_pivots);
        }
    }

    /// Lets `apply` load a row's shift, which pays where the arithmetic units are busier than the loads.
    void keep_shift_in(V *four_copies)
    {
        for_each_index<4>([&](size_t i) { four_copies[i] = _shift[0]; });
        _shift_copies = four_copies;
    }

    void end_row() { next_row(_lane_pivots, _lane_scales, _lane_shifts); }

    /// It leaves the result in the banks from 3 on, where it can.
    template <bool LoadsShift, size_t N, typename Where>
    void apply(Pack<N, V> &x, Where where)
    {
        if constexpr (N == 8)
        {
            Pack<4, V> first = {x[0], x[1], x[2], x[3]};
            Pack<4, V> second = {x[4], x[5], x[6], x[7]};
            apply_through<LoadsShift, 3>(first, where);
            finish(first);
            apply_through<LoadsShift, 4>(second, where);
            x = {first[0], first[1], first[2], first[3], second[0], second[1], second[2], second[3]};
        }
        else
        {
            apply_through<LoadsShift, 3>(x, where);
        }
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

    template <bool LoadsShift, size_t ResultBank, size_t N, typename Where>
    void apply_through(Pack<N, V> &x, [[maybe_unused]] Where where)
    {
        if constexpr (starts_by_lane(F))
        {
            apply_by_lane<ResultBank>(x, where);
        }
        if constexpr (has_rows)
        {
            apply_by_row<LoadsShift, F == Form::Row ? ResultBank : 1>(x);
        }
        if constexpr (F == Form::RowThenLane)
        {
            apply_by_lane<ResultBank>(x, where);
        }
    }

    template <bool IsSingle>
    Pack<phases, V> read_row(Cursor<const E> &from) const
    {
        if constexpr (F == Form::Packed)
        {
            auto values = pack_of<phases>([&](size_t i) { return load_periodic(from.at, _period, i); });
            next_row(from);
            return values;
        }
        else
        {
            return {IsSingle ? splat(*from.at) : splat_row<V>(from)};
        }
    }

    template <bool LoadsShift, size_t ResultBank, size_t N>
    void apply_by_row(Pack<N, V> &x) const
    {
        if constexpr (has_row_pivots)
        {
            x = pack_of<N>([&](size_t i) { return x[i] - _pivot[i % phases]; });
        }
        if constexpr (has_shifts)
        {
            auto shift = pack_of<N>([&](size_t i) { return _shift[i % phases]; });
            if constexpr (LoadsShift)
            {
                shift = copies_of<N, ResultBank>(_shift[0], _shift_copies);
            }
            x = pack_of<N>([&](size_t i) { return fma(x[i], _scale[i % phases], shift[i]); });
        }
        else
        {
            x = pack_of<N>([&](size_t i) { return x[i] * _scale[i % phases]; });
        }
    }

    template <size_t ResultBank, size_t N, typename Where>
    void apply_by_lane(Pack<N, V> &x, Where where)
    {
        if constexpr (has_lane_pivots)
        {
            Pack<N, V> pivot = take<N, 2, V>(_lane_pivots, where);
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
            Pack<N, V> shift = take<N, ResultBank, V>(_lane_shifts, where);
            x = pack_of<N>([&](size_t i) { return fma(x[i], scale[i], shift[i]); });
        }
        else
        {
            x = pack_of<N>([&](size_t i) { return x[i] * scale[i]; });
        }
    }

    size_t _period;
    const V *_shift_copies = nullptr;
    Cursor<const E> _row_pivots;
    Cursor<const E> _row_scales;
    Cursor<const E> _row_shifts;
    Cursor<const E, has_lane_pivots> _lane_pivots;
    Cursor<const P, has_lanes> _lane_scales;
    Cursor<const P, has_lanes && has_shifts> _lane_shifts;
    Pack<phases, V> _pivot{};
    Pack<phases, V> _scale{};
    Pack<phases, V> _shift{};
};

using Unscaled = Scaler<Form::Unchanged, Centring::None>;

/// For rows that fill a vector.
template <typename In, typename Out, typename Scale, Epilogue Last, typename Other = In, bool IsSingle = false>
inline void map_rows(const Map &m)
{
    using V = typename Scale::Arithmetic;
    V a = splat(m.a, As<V>{});
    V b = splat(m.b, As<V>{});
    const size_t lanes = m.lanes;
    const size_t ahead = m.ahead;
    const bool streams = m.streams;
    const size_t whole = lanes / width_of<V> * width_of<V>;
    Cursor<const In> input(m.input.data, m.input.stride, whole);
    Cursor<const Other, takes_other(Last)> other(m.other.data, m.other.stride, whole);
    Cursor<Out> output(m.output.data, m.output.stride, whole);
    Scale scaler(m, whole);
    constexpr bool loads_shift =
        has_banks && Scale::starts_with_row_shift && (Last != Epilogue::None || sizeof(In) < sizeof(Element<V>));
    [[maybe_unused]] alignas(16) alignas(V) V shift_copies[4];
    const auto get = [&](auto size, auto where)
    {
        prefetch_pack<size.value>(input.at, ahead);
        auto y = take<size.value, 0, V>(input, where);
        scaler.template apply<loads_shift>(y, where);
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
    // Unrolling gains less as the body grows, and costs code.
    constexpr bool is_commonest = Last <= Epilogue::Leaky && std::is_same_v<In, Out> &&
                                  (std::is_same_v<In, float> || std::is_same_v<In, F16>)&&Scale::is_commonest;
    size_t left = m.rows;
    do
    {
        scaler.template start_row<IsSingle>();
        if constexpr (loads_shift)
        {
            scaler.keep_shift_in(shift_copies);
        }
        transform<is_long(Last) ? 4 : is_commonest ? long_unroll : unroll, width_of<V>>(lanes, get, set);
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
