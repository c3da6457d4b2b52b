#include "src/core/NEON/LineBuffer.h"

#include <cmath>
#include <utility>

namespace normkit::cpu
{
namespace
{
/// A sum's rounding errors add up with its terms, and the power multiplies them by beta. Beyond this product of the
/// two they could pass the error bound.
constexpr float max_float_roundings = 128.f;
} // namespace

LineBuffer::LineBuffer(const Invocation &invocation, const Slicing &slicing, float *buffer, float exponent)
    : _invocation(invocation), _pass(invocation.pass), _slicing(slicing), _values(buffer),
      _highest(exponent <= 0.75f ? 0x1p60f : std::exp2(45.f / exponent))
{
    // Each square is off by 2^-126 at most, through underflow or the floor that it starts from.
    const auto taps = static_cast<float>(slicing.slow_taps.count * slicing.fast_taps.count);
    _lowest = std::max(1 / _highest, _pass.window.coefficient * 0x1p-95f * taps);
    const auto roundings_of = [&](const Taps &taps) { return slicing.is_wide(taps) ? max_width : taps.count; };
    const auto roundings = static_cast<float>(roundings_of(slicing.slow_taps) + roundings_of(slicing.fast_taps) + 4);
    _is_float_enough = roundings * std::max(exponent, 0.5f) <= max_float_roundings;
    std::fill_n(buffer, slicing.floats_in_use, 0.f);
}

Range LineBuffer::start_line(size_t line, Share segment)
{
    const Slicing &s = _slicing;
    const size_t first_lane = line % s.columns * s.lanes;
    const size_t run = line / s.columns / s.lines_per_run;
    _lanes = std::min(s.lanes, _pass.lanes.size - first_lane);
    _origin = {};
    _origin.advance(_pass.lanes.step, first_lane);
    _pass.items.advance(_origin, s.has_outer_window ? run : run * s.outer->size);
    if (s.has_outer_window)
    {
        return segment.of(s.outer->size);
    }
    const size_t first = line / s.columns % s.lines_per_run * s.batch;
    return {first, std::min(s.batch, s.outer->size - first)};
}

/// How far past the ends of an axis a stream is read.
Reach LineBuffer::beyond(Operand stream, const Axis &axis, const Reach &reach) const
{
    if (stream != Squares || axis.dimension > 1)
    {
        return {};
    }
    const auto &border = _pass.window.border[axis.dimension];
    return {std::min(reach.before, border[0]), std::min(reach.after, border[1])};
}

/// Whether rows follow each other without a gap, both in a stream and in the buffer.
bool LineBuffer::is_one_run(Operand stream, const Rows &rows, size_t stride) const
{
    return stride == _lanes && rows.stride == _lanes * size_of(_invocation.storage(stream));
}

void LineBuffer::for_each_element(Operand stream, size_t first, size_t count,
                                  const Callback<size_t, size_t> &visit) const
{
    const size_t size = size_of(_invocation.storage(stream));
    for_each_block(stream, first, count,
                   [&](const Rows &rows, size_t num_rows, size_t offset, size_t stride)
                   {
                       for (size_t row = 0; row < num_rows; ++row)
                       {
                           const size_t bytes = rows.data + row * rows.stride - _invocation.address(stream);
                           for (size_t lane = 0; lane < _lanes; ++lane)
                           {
                               visit(offset + row * stride + lane, bytes / size + lane);
                           }
                       }
                   });
}

Range LineBuffer::stage(Operand stream, size_t first, size_t count, float *to, size_t corner) const
{
    const Slicing &s = _slicing;
    const Reach outer = beyond(stream, *s.outer, s.outer_reach);
    const auto place_of = [&](size_t slice)
    { return std::min(static_cast<size_t>(std::max<ptrdiff_t>(static_cast<ptrdiff_t>(slice - first), 0)), count); };
    const size_t begin = place_of(0 - outer.before);
    const size_t end = place_of(s.outer->size + outer.after);
    std::fill(to, to + begin * s.slice, 0.f);
    std::fill(to + end * s.slice, to + count * s.slice, 0.f);

    const Reach inner = s.inner != nullptr ? beyond(stream, *s.inner, s.inner_reach) : Reach{};
    const Reach lanes = beyond(stream, _pass.lanes, s.lane_reach);
    float *const start = to + begin * s.slice + corner - inner.before * s.pitch - lanes.before;
    const MapKernel convert = _invocation.kernels.convert[at(_invocation.storage(stream))];
    Map map{{}, {}, 0, 0};
    for_each_block(stream, first + begin, end - begin,
                   [&](const Rows &rows, size_t num_rows, size_t offset, size_t stride)
                   {
                       map.input = {rows.data - inner.before * rows.stride -
                                        lanes.before * _pass.lanes.step.bytes[stream],
                                    rows.stride};
                       map.output = rows_of(start + offset, stride * sizeof(float));
                       map.lanes = _lanes + lanes.margins();
                       map.rows = num_rows + inner.margins();
                       if (is_one_run(stream, rows, stride))
                       {
                           map.lanes *= std::exchange(map.rows, 1);
                       }
                       convert(map);
                   });
    return {begin, end - begin};
}

/// Sums taps for the first `count` floats of a plane, and moves `w` on to read those sums.
void LineBuffer::sum_ahead(WindowMap &w, const Taps &taps, size_t count, float *sums) const
{
    const Slicing &s = _slicing;
    w.taps = taps;
    w.output = rows_of(sums, 0);
    w.lanes = count;
    w.rows = 1;
    if (!s.is_wide(taps))
    {
        _invocation.kernels.sum_windows(w);
    }
    else if (taps.stride == 1)
    {
        w.stride = s.pitch;
        w.lanes = _lanes;
        w.rows = divide_up(count, s.pitch);
        _invocation.kernels.sum_wide_windows(w);
    }
    else
    {
        w.lanes = taps.stride;
        w.rows = divide_up(count, taps.stride);
        _invocation.kernels.sum_wide_windows(w);
    }
    w.terms = sums;
    w.taps = {};
    w.squares_terms = false;
}

void LineBuffer::reduce_taps(WindowMap &w, size_t count) const
{
    const Slicing &s = _slicing;
    size_t floats = (s.outer_reach.margins() + count) * s.slice;
    float *sums = _values + s.planes * s.plane;
    if (s.slow_taps.count > 1)
    {
        floats -= (s.slow_taps.count - 1) * s.slow_taps.stride;
        sum_ahead(w, s.slow_taps, floats, sums);
        sums += s.batch * s.slice + max_width;
    }
    w.taps = s.fast_taps;
    if (s.is_wide(s.fast_taps))
    {
        sum_ahead(w, s.fast_taps, floats - (s.fast_taps.count - 1) * s.fast_taps.stride, sums);
    }
}

bool LineBuffer::write_slices(WindowKernel kernel, WindowMap &w, size_t first, size_t count) const
{
    const Slicing &s = _slicing;
    // The arithmetic takes long enough to hide the reading of the next batch.
    const size_t lead = _pass.operation == Operation::LocalResponse ? s.outer_reach.after : s.outer_reach.margins();
    w.ahead = _invocation.locations[Input].address - _invocation.locations[Output].address +
              (s.batch + lead) * s.outer->step.bytes[Input];
    const float *const centres = w.centres;
    const float *const terms = w.terms;
    bool is_content = true;
    for_each_block(Output, first, count,
                   [&](const Rows &rows, size_t num_rows, size_t offset, size_t stride)
                   {
                       w.centres = centres + offset;
                       w.terms = terms + offset;
                       w.stride = stride;
                       w.output = rows;
                       const bool is_flat = is_one_run(Output, rows, stride);
                       w.lanes = is_flat ? _lanes * num_rows : _lanes;
                       w.rows = is_flat ? 1 : num_rows;
                       is_content = kernel(w) && is_content;
                   });
    return is_content;
}

double LineBuffer::sum_of_squares(const float *first_tap) const
{
    return window_sum(first_tap, [](double x) { return x * x; });
}

bool LineBuffer::is_in_range(double sum) const
{
    const ResponseWindow &window = _pass.window;
    const double base = window.kappa + window.coefficient * sum;
    return base >= _lowest && base <= _highest && sum < 0x1p127 && window.coefficient < 0x1p124f;
}

WindowMap LineBuffer::map_of_bases() const
{
    WindowMap w{};
    w.window = &_pass.window;
    // Narrower limits, so that whatever `is_in_range` finds outside them has been noticed by the kernel.
    w.lowest = 2 * _lowest;
    w.highest = _highest / 2;
    return w;
}

Power LineBuffer::power() const
{
    const float beta = _pass.window.beta;
    return beta == 0.5f ? Power::Half : beta == 0.75f ? Power::ThreeQuarters : beta == 1.f ? Power::One : Power::Any;
}

/// Threads that took the neighbouring columns of one image would write to the same cache lines, row after row.
size_t count_segments(const Invocation &invocation, const Slicing &slicing, size_t threads)
{
    const Operand overwritten = invocation.pass.operation == Operation::LocalResponse ? Input : Incoming;
    if (threads == 1 || !slicing.has_outer_window || invocation.pass.items.count >= threads ||
        invocation.address(overwritten) == invocation.address(Output))
    {
        return 1;
    }
    return std::clamp<size_t>(slicing.outer->size / slicing.outer_reach.taps(), 1, threads);
}
} // namespace normkit::cpu
