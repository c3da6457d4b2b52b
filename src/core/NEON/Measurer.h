#pragma once

#include "src/core/NEON/Prologue.h"
#include "src/core/NEON/Tiling.h"

namespace normkit::cpu
{
/// Sums that are kept in double, so that any number of blocks or parts can be added.
class Totals
{
public:
    /// The memory holds two doubles for each. For a max norm, the largest square is kept in place of their sum.
    Totals(void *memory, size_t count, Norm norm);

    /// Adds to each of `count` totals from `first` on.
    void add(size_t first, size_t count, const float *sums, const float *squares) const;
    /// Adds all to one total.
    void add_to_one(size_t index, size_t count, const float *sums, const float *squares) const;
    void round_to(float *sums, float *squares) const;

private:
    size_t _count;
    double *_sums;
    double *_squares;
    bool _keeps_largest;
};

/// One reading of some groups, which sums x * factor - pivot * factor and its square. The arrays are by group.
struct Sweep
{
    Tile tile;
    float *pivots;        ///< Null for zeros.
    const float *factors; ///< Null for ones.
    /// Whether it is the first over a whole tile. It then stores the prologue's sum unless `is_sum_stored`, and chooses
    /// the pivots of narrow groups that have a mean.
    bool is_first;
    bool is_sum_stored;
};

/// Sums groups' elements and their squares, or for an L1 or a max norm, gives that in place of the squares' sum. Each
/// thread has its own.
class Measurer
{
public:
    Measurer(const Invocation &invocation, const Tiling &tiling, const Prologue &prologue, const Workspace &workspace)
        : _invocation(invocation), _tiling(tiling), _prologue(prologue), _workspace(workspace)
    {
    }

    /// Whether an Along pass's groups are single rows that are summed side by side, a row to a lane.
    static bool has_narrow_groups(const Pass &pass, const Tiling &tiling)
    {
        return !tiling.is_across() && pass.group_size < max_width && tiling.has_one_block_per_slot();
    }

    /// Fills arrays with a value for each group. They are padded, unless the sweep is a later one over Along groups.
    void measure(const Sweep &sweep, Share part, float *sums, float *squares);
    /// The same over `Tiling::sample`, which holds at most `max_summed_rows` of each slot.
    void sample(const Sweep &sweep, size_t elements, float *sums, float *squares);
    /// For an Along tile whose measured rows are not narrow, in a pass with no prologue.
    void choose_pivots(const Tile &tile, float *pivots) const;

private:
    void begin(const Sweep &sweep);
    void measure_in_pieces(Share part, float *sums, float *squares) const;
    void merge_slots(const float *slot_sums, const float *slot_squares, float *sums, float *squares) const;
    bool sums_columns() const { return _tiling.is_across() && _tiling.period() == 1; }
    /// The kernel that stores the prologue's sum as it goes, if there is one.
    SumKernel adding_kernel(const Block &block) const;
    /// What to prefetch while summing.
    size_t to_output(const Block &block) const
    {
        const auto address = [&](Operand stream)
        { return _invocation.locations[stream].address + block.at.bytes[stream]; };
        return _tiling.prefetches_output() ? address(Output) - address(_prologue.stream()) : 0;
    }
    bool is_narrow(const Block &block) const;
    bool is_staged(const Block &block) const;
    void sum_block(const Block &block, float *sums, float *squares) const;
    void sum_piece(const Block &piece, float *sums, float *squares) const;
    void sum_staged(const Block &piece, Summation &summation) const;
    SumKernel kernel(Storage storage, bool subtracts_pivots) const;
    /// Null for the L2 norm.
    const NormKernels *norm_kernels() const
    {
        const Norm norm = _invocation.pass.norm;
        return norm == Norm::L2 ? nullptr : &_invocation.kernels.norms[norm == Norm::Max];
    }

    const Invocation &_invocation;
    const Tiling &_tiling;
    const Prologue &_prologue;
    const Workspace &_workspace;
    // Of the current sweep:
    const Sweep *_sweep = nullptr;
    const float *_pivots = nullptr; ///< By slot.
    bool _stores_sum = false;
};
} // namespace normkit::cpu
