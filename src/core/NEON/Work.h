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
};

/// A pass, its memory and the kernels to run it with.
struct Work
{
    const Kernels &kernels;
    const Pass &pass;
    const Locations &locations;

    Storage storage(Operand operand) const { return pass.encodings[operand].storage; }
    uint8_t *address(Operand operand) const { return reinterpret_cast<uint8_t *>(locations[operand].address); }
    Rows rows(Operand stream, const Block &block) const
    {
        return {address(stream) + block.at.bytes[stream], block.row_step->bytes[stream]};
    }

    /// The real value of an element of a dense operand.
    double read(Operand operand, size_t index) const;
    /// The operand must be a float.
    void write(Operand operand, size_t index, double value) const;
    /// Converts elements of a dense float operand, adding `how.offset` and multiplying by `how.scale`.
    void read(Operand operand, size_t first, size_t count, const Parameter &how, float *to) const;
};

/// Leaves every value as it is, -0 included.
inline constexpr float identity_coefficients[] = {1.f, -0.f};
inline constexpr Affine identity = {identity_coefficients, identity_coefficients + 1, 0};

/// Floats as the rows of a kernel.
inline Rows rows_of(float *data, size_t stride)
{
    return {reinterpret_cast<uint8_t *>(data), stride * sizeof(float)};
}
} // namespace normkit::cpu
