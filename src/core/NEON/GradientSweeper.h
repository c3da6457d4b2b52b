#pragma once

#include "src/core/NEON/GradientMemory.h"

namespace normkit::cpu
{
/// Takes one thread's blocks of a backward pass to the kernels.
class GradientSweeper
{
public:
    enum Sweep
    {
        Measure,
        FindLargest,
        Reduce,
        Apply
    };

    /// Sums for the parameters go to that slot, by the time that it is destroyed.
    GradientSweeper(const Invocation &invocation, const GradientTiling &tiling, const SharedMemory &shared,
                    const BlockMemory &memory, size_t slot);
    GradientSweeper(const GradientSweeper &) = delete;
    GradientSweeper &operator=(const GradientSweeper &) = delete;
    ~GradientSweeper() { flush(); }

    /// Over one part of a tile. The first three clear that part's sums, and add to them.
    void sweep(Sweep sweep, GradientTerms terms, const Area &tile, size_t part, const TileMemory &state);

private:
    void place(const Area &tile, const Area &block, size_t part, const TileMemory &state);
    TypedRows locate(Operand stream, const Area &block) const;
    TypedRows fetch(Operand stream, const Area &block) const;
    void copy_staged(Operand stream, const Area &block, bool is_inwards) const;
    void take_slopes(size_t index, bool are_new);
    void make_room_for_sums(size_t parameter);
    void flush();

    const Invocation &_invocation;
    const Pass &_pass;
    const GradientKernels &_kernels;
    const GradientTiling &_tiling;
    const SharedMemory &_shared;
    const BlockMemory &_memory;
    size_t _slot;
    Ramp _ramp;
    GradientBlock _block{};

    /// The parameters whose sums are pending.
    struct Pending
    {
        size_t first;
        size_t lanes;
        size_t rows;
        size_t terms;
    } _pending{};
    bool _has_cleared_pending = false;
};
} // namespace normkit::cpu
