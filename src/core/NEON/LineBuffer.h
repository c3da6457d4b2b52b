#pragma once

/// @file
/// What the two passes of local response normalization share: lines, their staging, and their windows' sums.

#include "src/core/NEON/Slicing.h"
#include "src/core/NEON/Workers.h"

namespace normkit::cpu
{
/// One thread's view of the current line. Its planes are laid out as `Slicing` says, and the first has the input.
class LineBuffer
{
protected:
    /// F32 is trusted with a base while its `exponent`-th power is within 2^45.
    LineBuffer(const Invocation &invocation, const Slicing &slicing, float *buffer, float exponent);

    /// Returns its slices. A line with an outer window may be cut into segments, unless it is overwritten.
    Range start_line(size_t line, Share segment);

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

    /// Calls `visit(offset in the buffer, index in the stream)` for each element of some slices.
    void for_each_element(Operand stream, size_t first, size_t count, const Callback<size_t, size_t> &visit) const;

    /// Fills `count` slices at `to` with the stream's from `first` on, which may have wrapped around, and with zeros
    /// for those that it lacks. `corner` is where a slice's first element goes. Returns those that it has.
    Range stage(Operand stream, size_t first, size_t count, float *to, size_t corner) const;

    /// Sums as much ahead as it takes to leave `w` with few taps along one axis, for `count` slices of windows.
    void reduce_taps(WindowMap &w, size_t count) const;
    /// Runs a kernel that writes the output's slices. Returns whether it was content with every block.
    bool write_slices(WindowKernel kernel, WindowMap &w, size_t first, size_t count) const;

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
    double sum_of_squares(const float *first_tap) const;

    /// Whether the kernels' result stands for a window with this sum.
    bool is_in_range(double sum) const;
    /// For a kernel that divides by the windows' powers.
    WindowMap map_of_bases() const;
    Power power() const;

    /// From a window's first tap to its centre, within a slice.
    size_t corner() const { return _slicing.inner_reach.before * _slicing.pitch + _slicing.lane_reach.before; }
    size_t centre() const { return _slicing.outer_reach.before * _slicing.slice + corner(); }

    const Invocation &_invocation;
    const Pass &_pass;
    const Slicing &_slicing;
    float *_values;
    bool _is_float_enough; ///< If not, no result of the kernels stands.
    size_t _lanes = 0;     ///< Of the current line.

private:
    Reach beyond(Operand stream, const Axis &axis, const Reach &reach) const;
    bool is_one_run(Operand stream, const Rows &rows, size_t stride) const;
    void sum_ahead(WindowMap &w, const Taps &taps, size_t count, float *sums) const;

    float _lowest;
    float _highest;
    Offsets _origin{}; ///< Of the current line.
};

/// Into how many segments each line is cut.
size_t count_segments(const Invocation &invocation, const Slicing &slicing, size_t threads);

/// Shares out the lines, for which each task has an object with `run_line(line, segment)`. The units are all the lines'
/// first segments, then their second, and so on.
template <typename Lines>
void run_lines(const Invocation &invocation, const Slicing &slicing, const Workers &workers)
{
    const size_t segments = count_segments(invocation, slicing, workers.count());
    workers.run(segments * slicing.num_lines, invocation.pass.num_elements(),
                [&](Range units, void *scratch)
                {
                    alignas(64) float memory[stack_floats];
                    Lines lines(invocation, slicing,
                                slicing.floats <= stack_floats ? memory : static_cast<float *>(scratch));
                    for (size_t unit = units.first; unit < units.first + units.count; ++unit)
                    {
                        lines.run_line(unit % slicing.num_lines, {unit / slicing.num_lines, segments});
                    }
                });
}
} // namespace normkit::cpu
