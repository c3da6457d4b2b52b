#pragma once

/// @file
/// Cuts a normalization into tiles, parts, blocks and pieces.
///
/// A *tile* is whole groups, which are summed in *slots*: one for each item (Along) or lane (Across). A large tile is
/// measured in *parts*, which threads can share. A part is some *blocks*, which are what one kernel call could take,
/// and a block is cut into *pieces* where it has to fit a buffer.
///
/// How a group is cut does not depend on the threads or on the number of items, and so neither does any bit.

#include "src/core/NEON/Invocation.h"

namespace normkit::cpu
{
/// A tile has no more slots than this, unless one group or the packs that it touches have, or twice as many if its
/// items are narrower than a vector.
constexpr size_t max_slots = 512;

/// A block that must be gathered whole has at most this many elements.
constexpr size_t gathered_elements = 2048;
/// Below this many lanes, starting a row costs more than giving each element its own coefficients. Counted on NEON.
constexpr size_t min_row_lanes = 8;

struct Tile
{
    /// Its first element. `statistic` is the index of its first group, and a block's slot is the block's less that.
    Offsets at;
    size_t item;
    size_t lane; ///< Counted through the packs.
    size_t slots;
};

using BlockVisitor = Callback<const Block &>;

class Tiling
{
public:
    explicit Tiling(const Pass &pass);

    bool is_across() const { return _is_across; }
    size_t num_tiles() const { return _num_tiles; }
    size_t num_parts() const { return _num_parts; }
    Tile tile(size_t index) const;
    /// Neighbouring items of an Along pass, from one line.
    Tile tile_of(Range items) const;

    size_t slots_per_tile() const { return _tile_slots; }
    /// Neighbouring slots that make a group.
    size_t slots_per_group() const { return _slots_per_group; }
    /// 1, or in a packed layout the 4 or 8 lanes of a pack. A block's row is then a whole plane of packs.
    size_t period() const { return _period; }
    /// The most lanes in a row that is applied.
    size_t lanes() const { return _lanes; }
    /// An item's rows if a block may be applied to several items', and otherwise 0.
    size_t merged_rows() const { return _merged_rows; }
    /// If not 0, a tile holds several small samples, each of this many slots, that have the same gamma and beta. An
    /// Along tile is then one block, and given statistics are each sample's too. An Across tile has its samples as
    /// packs.
    size_t slots_per_sample() const { return _slots_per_sample; }
    /// Whether an Across pass's samples are so small that tiles would hold several, if there were.
    bool has_tiny_samples() const { return _has_tiny_samples; }
    /// Narrow rows of an Across pass are taken this many at a time, as one row. The slots repeat.
    size_t fold() const { return _fold; }
    /// Whether those rows have gaps between them in some stream.
    bool folds_gaps() const { return _folds_gaps; }
    /// Whether any block of an Across tile may have fewer than `max_width` lanes.
    bool may_have_narrow_columns() const
    {
        const size_t last_tile = _line - (_tiles_per_line - 1) * _tile_slots;
        return _period == 1 && (last_tile < max_width || _packs->size > 1);
    }
    /// Whether gamma and beta differ between the rows of a group.
    bool has_row_parameters() const { return _has_row_parameters; }
    /// The lanes in a row that is measured.
    size_t measured_lanes() const { return _has_flat_groups ? _lanes * _rows.count : _lanes; }
    /// Whether each slot of a part is measured in one block.
    bool has_one_block_per_slot() const;
    /// Whether the tensors are too large for the last level of cache.
    bool exceeds_cache() const { return _exceeds_cache; }
    /// Whether a tile's output is fetched while it is measured.
    bool prefetches_output() const { return _prefetches_output; }
    /// The bytes from an input element to one to prefetch while applying, or 0.
    size_t lookahead() const { return _lookahead; }

    /// Visits a part of a tile. For measuring, groups that are one run of memory come as single rows.
    void for_each_block(const Tile &tile, Share part, bool is_for_measuring, const BlockVisitor &visit) const;
    /// Visits the first row that is measured of each item of an Along tile.
    void for_each_first_row(const Tile &tile, const BlockVisitor &visit) const;

    /// How many elements of each slot there are to sample from.
    size_t sampling_depth() const;
    /// That many elements of each slot, or of an Along tile's first. The block may point to `row_step`.
    Block sample(const Tile &tile, size_t elements, Offsets &row_step) const;

    /// Calls `visit(piece, its first row, its first lane)` for pieces of at most `max_lanes`, which is a multiple of
    /// `max_width` and more than that, and `max_rows(lanes)`.
    template <typename MaxRows, typename Visit>
    void for_each_piece(const Block &block, size_t max_lanes, const MaxRows &max_rows, const Visit &visit) const;

private:
    void take_samples_as_packs();
    void take_rows();
    void join_samples(size_t fitting);
    void cut_items();
    void cut_planes();
    void cut_columns(size_t element_size);
    void cut_line(size_t widest, size_t grain);
    void fold_rows();
    void cut_parts();
    Offsets origin(size_t item, size_t lane) const;
    Range lanes_of(Share part, size_t length, Share &rows) const;
    void visit_items(const Tile &tile, Share part, bool is_for_measuring, const BlockVisitor &visit) const;
    void visit_planes(const Tile &tile, Share part, const BlockVisitor &visit) const;
    void visit_columns(const Tile &tile, Share part, const BlockVisitor &visit) const;
    void visit_folded(Block run, const BlockVisitor &visit) const;

    const Pass &_pass;
    const Axis *_packs;
    const Nest *_items;
    bool _is_across;
    bool _has_row_parameters = false;
    bool _has_flat_groups = false;
    bool _folds_gaps = false;
    bool _has_tiny_samples = false;
    bool _exceeds_cache;
    bool _prefetches_output;
    size_t _lanes;
    size_t _period = 1;
    size_t _slots_per_group;
    size_t _merged_rows = 0;
    size_t _slots_per_sample = 0;
    size_t _fold = 1;
    size_t _line;       ///< Tiles are cut from lines of this many slots.
    size_t _tile_slots; ///< All but the last tile in a line have this many.
    size_t _tiles_per_line;
    size_t _num_tiles;
    size_t _num_parts = 1;
    size_t _lookahead;
    Offsets _lane_step; ///< Its `statistic` counts slots.
    Offsets _row_step;  ///< Across: from a block's row to the next, which is `_fold` rows or a plane.
    Nest _rows;         ///< The pass's, less any that have become lanes.
};

template <typename MaxRows, typename Visit>
void Tiling::for_each_piece(const Block &block, size_t max_lanes, const MaxRows &max_rows, const Visit &visit) const
{
    Block column = block;
    for (size_t lane = 0;;)
    {
        // No piece is left narrower than a vector.
        const size_t left = block.lanes - lane;
        column.lanes = left <= max_lanes ? left : left - max_lanes < max_width ? max_lanes - max_width : max_lanes;
        const size_t height = max_rows(column.lanes);
        Block piece = column;
        for (size_t row = 0;; piece.at.advance(*block.row_step, height))
        {
            piece.rows = std::min(height, block.rows - row);
            visit(piece, row, lane);
            row += piece.rows;
            if (row == block.rows)
            {
                break;
            }
        }
        lane += column.lanes;
        if (lane == block.lanes)
        {
            return;
        }
        column.at.advance(_lane_step, column.lanes);
    }
}
} // namespace normkit::cpu
