#pragma once

#include "src/core/NEON/Work.h"

namespace normkit::cpu
{
/// Gamma or beta as the kernels want it: an array of F32, whatever its type, and even if it is missing.
class ParameterReader
{
public:
    static constexpr size_t capacity = 4096;

    ParameterReader(const Work &work, Operand operand, const Parameter &how);

    /// The values in a range of at most `capacity`. They last until the next call.
    const float *read(Range range, bool needs_padding)
    {
        if (_direct != nullptr && !needs_padding)
        {
            return _direct + range.first;
        }
        if (range.first < _held.first || range.first + range.count > _held.first + _held.count)
        {
            fill(range);
        }
        return _buffer + (range.first - _held.first);
    }

private:
    void fill(Range range);

    const Work &_work;
    Operand _operand;
    const Parameter &_how;
    const float *_direct = nullptr; ///< The tensor, if it can be used as it is.
    Range _held{0, 0};
    alignas(64) float _buffer[capacity + max_width];
};
} // namespace normkit::cpu
