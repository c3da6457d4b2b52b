#include "src/core/NEON/LocalResponse.h"

#include "src/core/NEON/LineBuffer.h"

#include <cmath>
#include <cstring>

namespace normkit::cpu
{
namespace
{
class LineNormalizer : LineBuffer
{
public:
    LineNormalizer(const Invocation &invocation, const Slicing &slicing, float *buffer)
        : LineBuffer(invocation, slicing, buffer, std::abs(invocation.pass.window.beta)),
          _terms(_pass.has(Squares) ? buffer + slicing.plane : buffer),
          _kernel(invocation.kernels.divide_by_windows[at(invocation.storage(Output))][at(power())])
    {
    }

    void run_line(size_t line, Share segment)
    {
        const Slicing &s = _slicing;
        const Range slices = start_line(line, segment);
        const size_t end = slices.first + slices.count;
        for (size_t slice = slices.first, held = 0; slice < end; slice += s.batch, held = s.outer_reach.margins())
        {
            const size_t count = std::min(s.batch, end - slice);
            advance(Input, _values, slice, held, count);
            if (_pass.has(Squares))
            {
                advance(Squares, _terms, slice, held, count);
            }
            if (!_is_float_enough || !divide(slice, count))
            {
                divide_in_double(slice, count);
            }
        }
    }

private:
    /// Fills the plane with what the windows of some slices span. It ends with `held` of those already.
    void advance(Operand stream, float *plane, size_t first, size_t held, size_t count) const
    {
        const Slicing &s = _slicing;
        std::memmove(plane, plane + s.batch * s.slice, held * s.slice * sizeof(float));
        stage(stream, first + held - s.outer_reach.before, s.outer_reach.margins() + count - held,
              plane + held * s.slice, corner());
    }

    bool divide(size_t first, size_t count) const
    {
        WindowMap w = map_of_bases();
        w.squares_terms = !_pass.has(Squares);
        w.centres = w.terms = _terms;
        reduce_taps(w, count);
        w.centres = _values + centre();
        return write_slices(_kernel, w, first, count);
    }

    /// Rewrites the elements that F32 cannot be trusted with, and only those, whatever their neighbours are.
    void divide_in_double(size_t first, size_t count) const
    {
        const ResponseWindow &window = _pass.window;
        const auto rewrite = [&](size_t offset, size_t index)
        {
            const double sum = sum_of_squares(_values + offset);
            const double given = _pass.has(Squares) ? window_sum(_terms + offset, [](double x) { return x; }) : sum;
            if (!_is_float_enough || !is_in_range(given))
            {
                const double base = window.kappa + window.coefficient * (is_in_range(given) ? given : sum);
                const auto result =
                    static_cast<float>(_values[offset + centre()] / std::pow(base, double{window.beta}));
                _invocation.write(Output, {index, 1}, &result);
            }
        };
        for_each_element(Output, first, count, rewrite);
    }

    float *_terms; ///< The given squares, or else the values.
    WindowKernel _kernel;
};
} // namespace

void normalize_local_response(const Invocation &invocation, const Slicing &slicing, const Workers &workers)
{
    run_lines<LineNormalizer>(invocation, slicing, workers);
}
} // namespace normkit::cpu
