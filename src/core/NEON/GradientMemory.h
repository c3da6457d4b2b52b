#pragma once

/// @file
/// The workspace of a backward pass. Each struct lays itself out in an arena, and one that starts at 0 gives its size.

#include "src/core/NEON/GradientTiling.h"
#include "src/core/NEON/Invocation.h"

namespace normkit::cpu
{
class Arena
{
public:
    explicit Arena(const void *start = nullptr) : _end(reinterpret_cast<uintptr_t>(start)) {}

    /// How far apart arrays of `count` elements lie, with their padding on both sides.
    static size_t stride(size_t count) { return round_up(count, max_width) + max_width; }

    template <typename T>
    T *take(size_t count, size_t arrays = 1)
    {
        const uintptr_t first = _end + max_width * sizeof(T);
        _end += arrays * stride(count) * sizeof(T);
        return reinterpret_cast<T *>(first);
    }
    size_t size() const { return _end; }

private:
    uintptr_t _end;
};

/// What is known of a tile's groups.
struct TileMemory
{
    TileMemory(const GradientTiling &tiling, Arena &arena);

    /// One of a part's `GroupSums`, by its place among them.
    double *array(size_t index, size_t part = 0) const { return all_sums + (GroupSums::count * part + index) * stride; }
    /// From a group on.
    GroupSums sums(size_t part = 0, size_t group = 0) const
    {
        double *const at = array(0, part) + group;
        return {at, at + stride, at + 2 * stride, at + 3 * stride, at + 4 * stride, at + 5 * stride};
    }

    size_t stride;
    double *all_sums;
    GroupArrays groups;
    HardGroupArrays hard;
    bool is_hard = false; ///< Whether it takes the kernels that work in double.
};

/// What all threads read, and the slots.
struct SharedMemory
{
    SharedMemory(const GradientTiling &tiling, Arena &arena);

    double *sums(Operand gradient, size_t slot) const
    {
        return slots + (2 * slot + (gradient - GammaGradient)) * stride;
    }

    size_t stride;
    float *gamma;
    float *beta;
    double *slots;
};

/// What a thread needs for a block.
struct BlockMemory
{
    BlockMemory(const GradientTiling &tiling, Arena &arena);

    size_t capacity;   ///< In elements.
    bool keeps_slopes; ///< Whether each of a tile's blocks has room for its own, which then last for the next sweep.
    float *slopes;
    float *pending_gamma;
    float *pending_beta;
    float *spare;
    float *staged[num_streams];
};
} // namespace normkit::cpu
