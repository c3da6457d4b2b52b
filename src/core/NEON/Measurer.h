#pragma once

#include "src/core/NEON/Source.h"
#include "src/core/NEON/TileStatistics.h"

namespace normkit::cpu
{
/// Sums for some slots, kept in double so that any number of blocks or parts can be added.
class Totals
{
public:
    explicit Totals(size_t slots);

    void add(size_t slot, float sum, float square)
    {
        _sums[slot] += sum;
        _squares[slot] += square;
    }
    void round_to(float *sums, float *squares) const;

private:
    size_t _slots;
    double _sums[max_slots];
    double _squares[max_slots];
};

/// Sums a tile's elements and their squares, as its statistics ask. Many threads may use one at once.
class Measurer
{
public:
    Measurer(const Work &work, const Tiling &tiling, const Source &source, const TileStatistics &statistics);

    /// Fills padded arrays with a value for each slot. The first pass over a part also stores the source.
    void measure(Share part, bool is_first_pass, float *sums, float *squares) const;
    /// The same for a block of an Across tile, of at most `max_summed_rows`.
    void sum_lanes(const Block &block, bool is_first_pass, float *sums, float *squares) const;

private:
    void sum_rows(const Block &block, bool is_first_pass, float *sums, float *squares) const;
    void sum_piece(const Block &piece, bool is_first_pass, float *sums, float *squares) const;
    void sum_staged(const Block &piece, Summation summation) const;
    bool is_staged(const Block &block) const;
    Terms terms(bool subtracts_pivots) const;
    SumKernel kernel(Storage storage, bool subtracts_pivots) const;

    const Work &_work;
    const Tiling &_tiling;
    const Source &_source;
    const TileStatistics &_statistics;
    bool _has_one_block; ///< Whether each slot's sums come from one kernel call.
};
} // namespace normkit::cpu
