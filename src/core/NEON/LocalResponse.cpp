#include "src/core/NEON/LocalResponse.h"

#include <cmath>
#include <cstring>
#include <utility>

namespace normkit::cpu
{
namespace
{
/// A sum's rounding errors add up with its terms, and the power multiplies them by beta. Beyond this product of the
/// two they could pass the error bound.
constexpr float max_float_roundings = 128.f;

/// Normalizes lines in one buffer.
class LineNormalizer
{
public:
    LineNormalizer(const Invocation &invocation, const Slicing &slicing, float *buffer)
        : _invocation(invocation), _pass(invocation.pass), _slicing(slicing), _values(buffer),
          _terms(_pass.has(Squares) ? buffer + slicing.plane : buffer), _sums(_terms + slicing.plane)
    {
        const float beta = _pass.window.beta;
        const Power power = beta == 0.5f    ? Power::Half
                            : beta == 0.75f ? Power::ThreeQuarters
                            : beta == 1.f   ? Power::One
                                            : Power::Any;
        _kernel = invocation.kernels.divide_by_windows[at(invocation.storage(Output))][at(power)];
        const float highest = std::abs(beta) <= 0.75f ? 0x1p60f : std::exp2(45.f / std::abs(beta));
        // Each square is off by 2^-126 at most, through underflow or the floor that it starts from.
        const auto taps = static_cast<float>(slicing.slow_taps.count * slicing.fast_taps.count);
        _lowest = std::max(1 / highest, _pass.window.coefficient * 0x1p-95f * taps);
        _highest = highest;
        const auto roundings_of = [&](const Taps &taps) { return slicing.is_wide(taps) ? max_width : taps.count; };
        const auto roundings =
            static_cast<float>(roundings_of(slicing.slow_taps) + roundings_of(slicing.fast_taps) + 4);
        _is_float_enough = roundings * std::max(std::abs(beta), 0.5f) <= max_float_roundings;
        std::fill_n(buffer, slicing.floats, 0.f);
    }

    /// A line with an outer window may be cut into segments, unless it is overwritten.
    void normalize_line(size_t line, Share segment)
    {
        const Slicing &s = _slicing;
        const size_t first_lane = line % s.columns * s.lanes;
        const size_t run = line / s.columns / s.lines_per_run;
        const Range slices = s.has_outer_window ? segment.of(s.outer->size)
                                                : Range{line / s.columns % s.lines_per_run * s.batch, s.batch};

        _lanes = std::min(s.lanes, _pass.lanes.size - first_lane);
        _origin = {};
        _origin.advance(_pass.lanes.step, first_lane);
        _pass.items.advance(_origin, s.has_outer_window ? run : run * s.outer->size);

        const size_t end = std::min(slices.first + slices.count, s.outer->size);
        const size_t margins = s.outer_reach.margins();
        for (size_t slice = slices.first, held = 0; slice < end; slice += s.batch, held = margins)
        {
            const size_t count = std::min(s.batch, end - slice);
            stage(Input, _values, slice, held, margins + count);
            if (_pass.has(Squares))
            {
                stage(Squares, _terms, slice, held, margins + count);
            }
            if (!_is_float_enough || !divide(slice, count))
            {
                divide_in_double(slice, count);
            }
        }
    }

private:
    /// How far past the ends of an axis a stream is read.
    Reach beyond(Operand stream, const Axis &axis, const Reach &reach) const
    {
        if (stream != Squares || axis.dimension > 1)
        {
            return {};
        }
        const auto &border = _pass.window.border[axis.dimension];
        return {std::min(reach.before, border[0]), std::min(reach.after, border[1])};
    }

    /// Calls `visit(rows of the stream, their number, offset in the buffer, stride there)` for some slices. The first
    /// may lie before the tensor, as an index that has wrapped around.
    template <typename Visit>
    void for_each_block(Operand stream, size_t first, size_t count, const Visit &visit) const
    {
        const Slicing &s = _slicing;
        const size_t step = s.outer->step.bytes[stream];
        uint8_t *const data =
            _invocation.address(stream) + static_cast<ptrdiff_t>(_origin.bytes[stream] + first * step);
        if (s.inner == nullptr && count != 0)
        {
            return visit(Rows{data, step}, count, 0, s.slice);
        }
        for (size_t slice = 0; slice < count; ++slice)
        {
            visit(Rows{data + slice * step, s.inner->step.bytes[stream]}, s.inner->size, slice * s.slice, s.pitch);
        }
    }

    /// Whether rows follow each other without a gap, both in a stream and in the buffer.
    bool is_one_run(Operand stream, const Rows &rows, size_t stride) const
    {
        return stride == _lanes && rows.stride == _lanes * size_of(_invocation.storage(stream));
    }

    /// Fills the plane's first `count` slices with those around `first`. It ends with `held` of them already.
    void stage(Operand stream, float *plane, size_t first, size_t held, size_t count) const
    {
        const Slicing &s = _slicing;
        std::memmove(plane, plane + s.batch * s.slice, held * s.slice * sizeof(float));
        // Slice i of the plane is slice first + i - before of the tensor.
        const size_t before = s.outer_reach.before;
        const Reach outer = beyond(stream, *s.outer, s.outer_reach);
        const size_t begin = std::clamp(before - std::min(before, first + outer.before), held, count);
        const size_t end = std::clamp(s.outer->size + outer.after + before - first, begin, count);
        std::fill(plane + held * s.slice, plane + begin * s.slice, 0.f);
        std::fill(plane + end * s.slice, plane + count * s.slice, 0.f);

        const Reach inner = s.inner != nullptr ? beyond(stream, *s.inner, s.inner_reach) : Reach{};
        const Reach lanes = beyond(stream, _pass.lanes, s.lane_reach);
        float *const start = plane + begin * s.slice + (s.inner_reach.before - inner.before) * s.pitch +
                             s.lane_reach.before - lanes.before;
        const MapKernel convert = _invocation.kernels.convert[at(_invocation.storage(stream))];
        Map map{{}, {}, 0, 0};
        for_each_block(stream, first + begin - before, end - begin,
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
    }

    /// From a window's first tap to its centre.
    size_t centre() const
    {
        const Slicing &s = _slicing;
        return s.outer_reach.before * s.slice + s.inner_reach.before * s.pitch + s.lane_reach.before;
    }

    /// Sums taps for the first `count` floats of a plane, and moves `w` on to read those sums.
    void sum_ahead(WindowMap &w, const Taps &taps, size_t count, float *sums) const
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

    bool divide(size_t first, size_t count) const
    {
        const Slicing &s = _slicing;
        WindowMap w{};
        w.squares_terms = !_pass.has(Squares);
        w.centres = w.terms = _terms;
        size_t floats = (s.outer_reach.margins() + count) * s.slice;
        float *sums = _sums;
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
        w.window = &_pass.window;
        // Narrower limits, so that whatever `divide_in_double` finds outside them has been noticed here.
        w.lowest = 2 * _lowest;
        w.highest = _highest / 2;
        // The arithmetic takes long enough to hide the reading of the next batch.
        w.ahead = _invocation.locations[Input].address - _invocation.locations[Output].address +
                  (s.batch + s.outer_reach.after) * s.outer->step.bytes[Input];
        const float *const centres = _values + centre();
        const float *const terms = w.terms;
        bool is_in_range = true;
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
                           is_in_range = _kernel(w) && is_in_range;
                       });
        return is_in_range;
    }

    template <typename Term>
    double window_sum(const float *first_tap, const Term &term) const
    {
        double sum = 0;
        for (size_t slow = 0; slow < _slicing.slow_taps.count; ++slow)
        {
            for (size_t fast = 0; fast < _slicing.fast_taps.count; ++fast)
            {
                sum += term(first_tap[slow * _slicing.slow_taps.stride + fast * _slicing.fast_taps.stride]);
            }
        }
        return sum;
    }

    /// Rewrites the elements that F32 cannot be trusted with, and only those, whatever their neighbours are.
    void divide_in_double(size_t first, size_t count) const
    {
        const ResponseWindow &window = _pass.window;
        const size_t size = size_of(_invocation.storage(Output));
        const auto rewrite = [&](size_t offset, size_t index)
        {
            const double sum = window_sum(_values + offset, [](double x) { return x * x; });
            const double given = _pass.has(Squares) ? window_sum(_terms + offset, [](double x) { return x; }) : sum;
            const double base = window.kappa + window.coefficient * given;
            const bool is_in_range =
                base >= _lowest && base <= _highest && given < 0x1p127 && window.coefficient < 0x1p124f;
            if (!_is_float_enough || !is_in_range)
            {
                const double exact = is_in_range ? base : window.kappa + window.coefficient * sum;
                const auto result =
                    static_cast<float>(_values[offset + centre()] / std::pow(exact, double{window.beta}));
                _invocation.write(Output, {index, 1}, &result);
            }
        };
        for_each_block(Output, first, count,
                       [&](const Rows &rows, size_t num_rows, size_t offset, size_t stride)
                       {
                           for (size_t row = 0; row < num_rows; ++row)
                           {
                               const size_t bytes = rows.data + row * rows.stride - _invocation.address(Output);
                               for (size_t lane = 0; lane < _lanes; ++lane)
                               {
                                   rewrite(offset + row * stride + lane, bytes / size + lane);
                               }
                           }
                       });
    }

    const Invocation &_invocation;
    const Pass &_pass;
    const Slicing &_slicing;
    float *_values;
    float *_terms; ///< The given squares, or else the values.
    float *_sums;
    WindowKernel _kernel;
    float _lowest;
    float _highest;
    bool _is_float_enough;
    Offsets _origin; ///< Of the current line.
    size_t _lanes;
};

/// The units are all the lines' first segments, then their second, and so on.
void normalize_units(const Invocation &invocation, const Slicing &slicing, float *buffer, size_t segments, Range units)
{
    LineNormalizer normalizer(invocation, slicing, buffer);
    for (size_t unit = units.first; unit < units.first + units.count; ++unit)
    {
        normalizer.normalize_line(unit % slicing.num_lines, {unit / slicing.num_lines, segments});
    }
}

/// Threads that took the neighbouring columns of one image would write to the same cache lines, row after row.
size_t count_segments(const Invocation &invocation, const Slicing &slicing, size_t threads)
{
    if (threads == 1 || !slicing.has_outer_window || invocation.pass.items.count >= threads ||
        invocation.address(Input) == invocation.address(Output))
    {
        return 1;
    }
    return std::clamp<size_t>(slicing.outer->size / slicing.outer_reach.taps(), 1, threads);
}
} // namespace

void normalize_local_response(const Invocation &invocation, const Slicing &slicing, const Workers &workers)
{
    const size_t segments = count_segments(invocation, slicing, workers.count());
    workers.run(segments * slicing.num_lines, invocation.pass.num_elements(),
                [&](Range units, void *scratch)
                {
                    alignas(64) float memory[stack_floats];
                    normalize_units(invocation, slicing,
                                    slicing.floats <= stack_floats ? memory : static_cast<float *>(scratch), segments,
                                    units);
                });
}
} // namespace normkit::cpu
