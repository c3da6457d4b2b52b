#pragma once

/// @file
/// What the CPU's drivers share. A driver cuts a pass into blocks for the kernels, and is compiled for the baseline.

#include "src/core/NEON/Kernels.h"
#include "src/core/plan/Counting.h"
#include "src/core/threads/Threads.h"

#include <algorithm>

namespace normkit::cpu
{
/// A plain layer takes about 10 microseconds for this many elements, far more than it takes to hand them to a thread.
constexpr size_t task_elements = 32 << 10;

/// Rows of neighbouring lanes, in every operand at once.
struct Block
{
    Offsets at;
    const Offsets *row_step;
    size_t lanes;
    size_t rows;
    /// If not 0, the rows are those of several items, each of which has this many.
    size_t rows_per_item = 0;
    /// If not 0, each row is made of runs of this many lanes, `run_step` apart, such as narrow rows that are taken
    /// several at a time. A stream in which they have gaps must be gathered or scattered.
    size_t run_lanes = 0;
    const Offsets *run_step = nullptr;
};

/// One run of a pass: the pass, its memory and the kernels to run it with.
struct Invocation
{
    const Kernels &kernels;
    const Pass &pass;
    const Locations &locations;

    Storage storage(Operand operand) const { return pass.encodings[operand].storage; }
    uint8_t *address(Operand operand) const { return reinterpret_cast<uint8_t *>(locations[operand].address); }
    /// For a block that has no gaps in that stream.
    Rows rows(Operand stream, const Block &block) const
    {
        return {address(stream) + block.at.bytes[stream], block.row_step->bytes[stream]};
    }

    /// All of a block's rows as one. It has runs if any stream has gaps between them.
    Block flatten(const Block &block) const;
    /// Where kernels find a block: in the stream, or if it has gaps there, in the buffer.
    Rows place(Operand stream, const Block &block, float *buffer) const;
    /// The same, after filling the buffer if it is needed.
    Rows gather(Operand stream, const Block &block, float *buffer) const;
    /// Follows the writing of what `place` gave.
    void scatter(Operand stream, const Block &block, const Rows &written) const;

    /// Elements of a dense operand, as they are stored, as floats.
    void read(Operand operand, Range range, float *to) const;
    /// The operand must be a float.
    void write(Operand operand, Range range, const float *from) const;

    /// Each of `count` values `times` over, and all of that in `copies`. They are in the buffer, unless they are the
    /// values themselves. Both arrays are padded.
    const float *spread(const float *values, size_t count, size_t times, size_t copies, float *buffer) const;

private:
    void copy_runs(Operand stream, const Block &block, uint8_t *buffer, bool is_gathering) const;
};

/// Leaves every value as it is, -0 included.
inline constexpr float identity_coefficients[] = {1.f, -0.f};
inline constexpr Affine identity = {identity_coefficients, identity_coefficients + 1, 0};

/// Of `bytes` each.
void copy_rows(const Rows &from, const Rows &to, size_t bytes, size_t rows);

/// A buffer as the rows of a kernel.
inline Rows rows_of(const void *data, size_t stride)
{
    return {static_cast<uint8_t *>(const_cast<void *>(data)), stride};
}
} // namespace normkit::cpu
