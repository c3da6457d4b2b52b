#include "src/core/NEON/LineBuffer.h"
#include "src/core/NEON/LocalResponse.h"

#include <cmath>
#include <cstring>

namespace normkit::cpu
{
namespace
{
/// Fewer floats than this cost less than another call of a kernel. Guessed.
constexpr size_t min_skipped_gap = 48;

/// With b the base of an element's window, its *quotient* is g = dy / b^beta and its *term* is g * x / b. The gradient
/// is g - 2 * coefficient * beta * x * T, where T sums the terms of the windows that hold the element: a mirrored
/// window.
///
/// Three planes slide along a line. For the output's slices from `first` on, the values start at `first`, and the
/// quotients and the terms at the first that those windows span. So the input runs both margins ahead of the output.
///
/// A term that F32 cannot be trusted with is *marked* as NaN, and lies in a fourth plane of doubles.
class LineDifferentiator : LineBuffer
{
public:
    // The terms have a higher power of the base than the forward pass, but the bound is twice as wide.
    LineDifferentiator(const Invocation &invocation, const Slicing &slicing, float *buffer)
        : LineBuffer(invocation, slicing, buffer, std::abs(invocation.pass.window.beta) + 0.5f),
          _quotients(buffer + slicing.plane), _terms(_quotients + slicing.plane),
          _exact_terms(reinterpret_cast<uint8_t *>(buffer + slicing.floats_in_use)),
          _margins(slicing.outer_reach.margins()),
          _mirrored_corner(slicing.inner_reach.after * slicing.pitch + slicing.lane_reach.after)
    {
    }

    void run_line(size_t line, Share segment)
    {
        const Slicing &s = _slicing;
        const size_t earlier_lanes = _lanes;
        const Range slices = start_line(line, segment);
        if (_lanes < earlier_lanes)
        {
            std::fill_n(_quotients, s.plane, 0.f); // Lanes that are left over would be divided again and again.
        }
        // It starts early by the margins, and writes nothing until it has their terms.
        stage(Input, slices.first - _margins, _margins, _values, corner());
        for (size_t done = 0, count = 0; done < _margins + slices.count; done += count)
        {
            slide(count);
            const size_t first = slices.first + done - _margins;
            count = std::min(s.batch, (done < _margins ? 0 : slices.count) + _margins - done);
            stage(Input, first + _margins, count, _values + _margins * s.slice, corner());
            find_terms(first + s.outer_reach.before, count);
            if (done >= _margins)
            {
                write_gradients(first, count);
            }
        }
    }

private:
    void slide(size_t slices)
    {
        const size_t distance = slices * _slicing.slice;
        const size_t kept = distance == 0 ? 0 : _margins * _slicing.slice;
        for (float *const plane : {_values, _quotients, _terms})
        {
            std::memmove(plane, plane + distance, kept * sizeof(float));
        }
        _marked_slices = slices == 0 ? 0 : _marked_slices - std::min(_marked_slices, slices);
        if (_marked_slices != 0)
        {
            std::memmove(_exact_terms, _exact_terms + distance * sizeof(double), kept * sizeof(double));
        }
    }

    /// Puts the quotients and the terms of some slices after the margins. The values around them are there.
    void find_terms(size_t first, size_t count)
    {
        const Slicing &s = _slicing;
        const size_t start = _margins * s.slice;
        const Range real = stage(Incoming, first, count, _quotients + start, _mirrored_corner);
        if (real.count != count)
        {
            std::fill_n(_terms + start, count * s.slice, 0.f);
        }
        if (real.count == 0)
        {
            return;
        }
        const float *const taps = _values + real.first * s.slice;
        const size_t target = start + real.first * s.slice + _mirrored_corner;
        if (!_is_float_enough || !divide(taps, target, real.count))
        {
            mark_terms(taps, target, {first + real.first, real.count});
            _marked_slices = _margins + count;
        }
    }

    /// It takes the slices as one row, margins and all, unless those between them are long.
    bool divide(const float *taps, size_t target, size_t count) const
    {
        WindowMap w = map_of_bases();
        w.squares_terms = true;
        w.centres = w.terms = taps;
        reduce_taps(w, count);
        w.centres = taps + centre();
        w.to_quotients = _quotients + target - w.centres;
        const size_t gap = corner() + _mirrored_corner;
        const size_t floats = (gap < min_skipped_gap ? count : 1) * _slicing.slice;
        w.lanes = floats - gap;
        bool is_ordinary = true;
        for (size_t done = 0; done < count * _slicing.slice; done += floats, w.centres += floats, w.terms += floats)
        {
            w.output = rows_of(_terms + target + done, 0);
            is_ordinary = _invocation.kernels.divide_gradients[at(power())](w) && is_ordinary;
        }
        return is_ordinary;
    }

    void mark_terms(const float *taps, size_t target, Range slices) const
    {
        const ResponseWindow &window = _pass.window;
        const auto mark = [&](size_t offset, size_t index)
        {
            const double sum = sum_of_squares(taps + offset);
            if (!_is_float_enough || !is_in_range(sum))
            {
                float incoming = 0.f;
                _invocation.read(Incoming, {index, 1}, &incoming);
                const double base = window.kappa + window.coefficient * sum;
                const double quotient = incoming / std::pow(base, double{window.beta});
                const double term = quotient * taps[offset + centre()] / base;
                _quotients[target + offset] = static_cast<float>(quotient);
                _terms[target + offset] = NAN;
                std::memcpy(_exact_terms + (target + offset) * sizeof(double), &term, sizeof(term));
            }
        };
        for_each_element(Incoming, slices.first, slices.count, mark);
    }

    /// From the first tap of a mirrored window to its centre.
    size_t mirrored_centre() const { return _slicing.outer_reach.after * _slicing.slice + _mirrored_corner; }

    void write_gradients(size_t first, size_t count) const
    {
        WindowMap w = map_of_bases();
        w.centres = w.terms = _terms;
        reduce_taps(w, count);
        w.centres = _values + corner();
        w.to_quotients = _quotients + mirrored_centre() - w.centres;
        write_slices(_invocation.kernels.add_window_gradients[at(_invocation.storage(Output))], w, first, count);
        if (_marked_slices != 0)
        {
            for_each_element(Output, first, count, [&](size_t offset, size_t index) { rewrite(offset, index); });
        }
    }

    /// Does nothing unless the element's window has a mark, so that no bit depends on its batch.
    void rewrite(size_t offset, size_t index) const
    {
        bool is_marked = false;
        const auto exactly = [&](const float &term)
        {
            double exact = term;
            // A term is also NaN where the incoming gradient is not finite.
            if (const ptrdiff_t place = &term - _terms; __builtin_isnan(term) && __builtin_isfinite(_quotients[place]))
            {
                std::memcpy(&exact, _exact_terms + place * sizeof(double), sizeof(exact));
                is_marked = true;
            }
            return exact;
        };
        const double sum = window_sum(_terms + offset, exactly);
        if (is_marked)
        {
            const double factor = -2.0 * _pass.window.coefficient * _pass.window.beta * _values[offset + corner()];
            const auto result = static_cast<float>(_quotients[offset + mirrored_centre()] + factor * sum);
            _invocation.write(Output, {index, 1}, &result);
        }
    }

    float *_quotients;
    float *_terms;
    uint8_t *_exact_terms;
    size_t _margins;
    size_t _mirrored_corner;
    size_t _marked_slices = 0; ///< No slice of the terms from this one on has a mark.
};
} // namespace

void differentiate_local_response(const Invocation &invocation, const Slicing &slicing, const Workers &workers)
{
    run_lines<LineDifferentiator>(invocation, slicing, workers);
}
} // namespace normkit::cpu
