#pragma once

#include "src/core/NEON/GradientMemory.h"

namespace normkit::cpu
{
/// Gives the kernels a block's streams in one type, with contiguous lanes that fill a vector. A stream that is not so
/// is staged: it goes through a buffer, in which rows have no gaps.
class GradientStreams
{
public:
    GradientStreams(const Invocation &invocation, const GradientTiling &tiling, const BlockMemory &memory);

    /// The streams' own, if they have one for which there are kernels; or else F32.
    Storage type() const { return _type; }
    /// From now on F32, or as at first.
    void stage_in_floats(bool is_wanted);

    /// Null for a stream that the pass lacks.
    Rows locate(Operand stream, const Area &block) const
    {
        if (!_pass.has(stream))
        {
            return {};
        }
        const size_t row_step = _tiling.down->step.bytes[stream];
        if (is_staged(stream))
        {
            return rows_of(_memory.staged[stream], row_step != 0 ? block.lanes.count * size_of(_type) : 0);
        }
        return {_invocation.address(stream) + block.at.bytes[stream] + block.lanes.first * size_of(_type), row_step};
    }

    /// The same, after filling its buffer.
    Rows fetch(Operand stream, const Area &block) const
    {
        is_staged(stream) ? transfer(stream, block, true) : void();
        return locate(stream, block);
    }

    /// Follows the writing of what `locate` gave.
    void deliver(Operand stream, const Area &block) const
    {
        is_staged(stream) ? transfer(stream, block, false) : void();
    }

private:
    bool is_staged(Operand stream) const { return (_staged & set_of(stream)) != 0; }
    void transfer(Operand stream, const Area &block, bool is_inwards) const;
    void gather(Operand stream, const Area &block, const Rows &buffer, size_t rows, bool is_inwards) const;

    const Invocation &_invocation;
    const Pass &_pass;
    const GradientTiling &_tiling;
    const BlockMemory &_memory;
    OperandSet _scattered = 0; ///< Their lanes have gaps, or are too few.
    OperandSet _staged = 0;
    Storage _type = Storage::F32;
};
} // namespace normkit::cpu
