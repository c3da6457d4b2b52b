#pragma once

/// @file
/// How a backward pass is cut up. All of it follows from the shapes alone, so no bit depends on the threads.

#include "src/core/NEON/GradientKernels.h"
#include "src/core/NEON/GradientLanes.h"
#include "src/core/threads/Threads.h"

namespace normkit::cpu
{
/// An element this many deviations from its mean may be an *outlier*, whose gradient is what remains of terms that are
/// as many times R. Their errors in F32, of up to 1.5e-6, then reach the bound.
constexpr double outlier_distance = 12;

/// Rows of neighbouring lanes. With packs, lanes are numbered through them, and `at` is at lane 0.
struct Area
{
    Offsets at;
    Range lanes;
    size_t rows;
};

/// A *tile* is some whole groups, and a kernel takes one *block* of it at a time. Threads take runs of tiles, or if
/// those are few or large, the *parts* of one tile after another. Each run or part adds to its own *slot* of sums for
/// the parameters, unless no two tiles share a parameter.
struct GradientTiling
{
    explicit GradientTiling(const Pass &planned);
    GradientTiling(const GradientTiling &) = delete;
    GradientTiling &operator=(const GradientTiling &) = delete;

    Area tile(size_t index) const;
    /// Of a tile, in the order of memory.
    Area block(const Area &tile, size_t index) const;
    size_t groups_in(const Area &tile) const { return is_by_lane() ? tile.lanes.count : tile.rows; }
    bool is_by_lane() const { return has_groups_by_lane(form); }

    Pass pass; ///< With its lanes widened.
    Repetition repetition;
    GradientForm form;
    bool has_items_as_rows; ///< If so, each row is a group. Otherwise a tile is one item, and counts one row.
    const Axis *down;       ///< From each of a block's rows to the next.
    size_t lanes;

    bool reads_input;
    bool prefetches;
    bool needs_exact_mean;
    double weight;         ///< As in `GradientDerivation`.
    bool watches_outliers; ///< Whether a group is large enough to have one.
    bool is_activated;
    bool is_ramp;
    Ramp ramp;
    bool has_slopes; ///< Whether the activation's slopes go through a buffer even in a tile that is not hard.

    size_t num_tiles;
    size_t num_blocks; ///< In each tile.
    size_t num_parts;  ///< In each tile.
    size_t num_runs;   ///< 1 if tiles have several parts.
    size_t num_slots;

    // The most of any:
    size_t tile_groups; ///< By lane, each lane counts as one.
    size_t block_lanes;
    size_t block_rows;

private:
    void choose_method();
    void cut_along();
    void cut_across();
    void deal_out();

    size_t _tiles_in_line; ///< Along the lanes, or along the items that are rows.
    size_t _tile_grain = 1;
    size_t _lane_blocks;
    size_t _row_blocks = 1;
};
} // namespace normkit::cpu
