#pragma once

/// @file
/// Cuts a normalization into tiles, parts, blocks and pieces.
///
/// A *tile* is whole groups. It keeps their statistics in *slots*: one for each item (Along) or lane (Across). A large
/// tile is measured in *parts*, which threads can share. A part is some *blocks*, which are what one kernel call could
/// take, and a block is cut into *pieces* where it has to fit a buffer.
///
/// How a group is cut does not depend on the threads or on the number of items, and so neither does any bit.

#include "src/core/NEON/Work.h"

namespace normkit::cpu
{
constexpr size_t max_slots = 512;
/// A tile's parts have at most this many slots between them.
constexpr size_t max_partial_slots = 4096;

struct Tile
{
    size_t item;
    size_t lane;
    size_t slots;
    size_t statistic; ///< The index of its first group. A block's slot is its `at.statistic` less this.
    size_t parameter; ///< The index of its first gamma and beta.
};

class Tiling
{
public:
    explicit Tiling(const Pass &pass);

    bool is_across() const { return _is_across; }
    size_t num_tiles() const { return _num_tiles; }
    size_t num_parts() const { return _num_parts; }
    Tile tile(size_t index) const;

    /// Neighbouring slots that make a group.
    size_t slots_per_group() const { return _is_across ? _pass.lanes_per_group : 1; }
    /// Narrow rows that follow each other in memory are taken this many at a time, as one row. The slots repeat.
    size_t fold() const { return _fold; }
    /// Whether gamma and beta differ between the rows of a group.
    bool has_row_parameters() const { return _has_row_parameters; }
    /// Whether each group is one run of memory, though gamma and beta may cut it into rows.
    bool has_flat_groups() const { return _has_flat_groups; }
    /// Whether the tensors are too large for the last level of cache.
    bool exceeds_cache() const { return _exceeds_cache; }
    /// The bytes from an input element to one to prefetch while applying, or 0.
    size_t lookahead() const { return _lookahead; }

    /// Calls `visit(block)` for a part of a tile. With `ignores_parameters`, flat groups come as single rows.
    void for_each_block(const Tile &tile, Share part, bool ignores_parameters,
                        const Callback<const Block &> &visit) const;

    /// Evenly spread rows of an Across tile. The block points to `row_step`.
    Block sample(const Tile &tile, size_t rows, Offsets &row_step) const;

    /// Calls `visit(piece)` for pieces of at most `max_lanes` and `max_rows(lanes)`.
    template <typename MaxRows, typename Visit>
    void for_each_piece(const Block &block, size_t max_lanes, const MaxRows &max_rows, const Visit &visit) const;

private:
    void cut_along(size_t element_size);
    void cut_across(size_t element_size);
    Offsets origin(const Tile &tile) const;
    void visit_columns(const Tile &tile, Share part, const Callback<const Block &> &visit) const;
    void visit_items(const Tile &tile, Share part, bool is_one_row, const Callback<const Block &> &visit) const;

    const Pass &_pass;
    bool _is_across;
    bool _has_row_parameters = false;
    bool _has_flat_groups = false;
    bool _exceeds_cache;
    Offsets _lane_step;   ///< Its `statistic` counts slots.
    Offsets _folded_step; ///< `_fold` rows.
    size_t _fold = 1;
    size_t _line;       ///< Tiles are cut from lines of this many slots.
    size_t _tile_slots; ///< All but the last tile in a line have this many.
    size_t _tiles_per_line;
    size_t _num_tiles;
    size_t _num_parts;
    size_t _lookahead;
};

template <typename MaxRows, typename Visit>
void Tiling::for_each_piece(const Block &block, size_t max_lanes, const MaxRows &max_rows, const Visit &visit) const
{
    if (block.lanes <= max_lanes && block.rows <= max_rows(block.lanes))
    {
        return visit(block);
    }
    Block column = block;
    for (size_t left = block.lanes; left != 0; left -= column.lanes, column.at.advance(_lane_step, column.lanes))
    {
        // No piece is left narrower than a vector.
        column.lanes = left <= max_lanes ? left : left < max_lanes + max_width ? max_lanes - max_width : max_lanes;
        Block piece = column;
        const size_t height = max_rows(column.lanes);
        for (size_t row = 0; row < block.rows; row += height, piece.at.advance(*block.row_step, height))
        {
            piece.rows = std::min(height, block.rows - row);
            visit(piece);
        }
    }
}
} // namespace normkit::cpu
