#pragma once

#include "src/core/NEON/GradientStreams.h"

namespace normkit::cpu
{
/// Takes one thread's blocks of a backward pass to the kernels.
class GradientSweeper
{
public:
    enum Sweep
    {
        Measure,
        // These two are for hard tiles alone:
        CountTies,
        SumMagnitudes,
        // The rest take the incoming gradient:
        MeasureAndReduce,
        Reduce,
        Apply
    };

    /// Sums for the parameters go to that slot, by the time that it is destroyed.
    GradientSweeper(const Invocation &invocation, const GradientTiling &tiling, const SharedMemory &shared,
                    const BlockMemory &memory, size_t slot);
    GradientSweeper(const GradientSweeper &) = delete;
    GradientSweeper &operator=(const GradientSweeper &) = delete;
    ~GradientSweeper() { flush(); }

    /// Which of the `GroupSums` a sweep makes.
    static Range sums_of(Sweep sweep, const GradientTiling &tiling, const TileMemory &state);

    /// Over one part of a tile, whose sums it replaces.
    void sweep(Sweep sweep, const Area &tile, size_t part, const TileMemory &state);

private:
    void place(const Area &tile, const Area &block, size_t part, const TileMemory &state);
    void measure(Sweep sweep);
    void take_slopes(Sweep sweep, size_t block);
    void reduce();
    void apply(const Area &block);
    const TypedGradientKernels &typed_kernels() const { return _kernels.of[at(_streams.type())]; }
    void make_room_for_sums(size_t parameter);
    void flush();

    const Pass &_pass;
    const GradientKernels &_kernels;
    const GradientTiling &_tiling;
    const SharedMemory &_shared;
    const BlockMemory &_memory;
    GradientStreams _streams;
    size_t _slot;
    bool _is_hard = false;
    bool _has_ramp_kernels;
    GradientBlock _block{};
    HardBlock _hard{};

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
