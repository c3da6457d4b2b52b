#include "src/core/NEON/Tiling.h"

#include <numeric>

namespace normkit::cpu
{
namespace
{
// These were measured on AMD Zen 3, whose 32 KB of L1 and 512 KB of L2 are also those of the larger Cortex-A cores.

/// A tile of rows is read twice, and stays in L2 between. One that fits L1 spends more on starting than it saves.
constexpr size_t row_tile_bytes = 64 << 10;
/// A tile of columns likewise, unless that makes them so narrow that they defeat the hardware's prefetching.
constexpr size_t column_tile_bytes = 128 << 10;
constexpr size_t min_column_bytes = 512;
/// Tensors of this size in all come from memory. Prefetching and streaming then gain 20 to 40%; below it they cost 5%.
constexpr size_t cache_bytes = 28 << 20;
constexpr size_t lookahead_bytes = 1024;
constexpr size_t lookahead_rows = 2;
constexpr size_t max_parts = 64;
/// A group of long rows is cut across them, since it may have fewer rows than parts.
constexpr size_t min_part_lanes = 1024;
/// Adding up the parts takes time for each slot, which this many rows hide.
constexpr size_t min_part_rows = 256;
/// Rows are folded up to this width, beyond which the cost of starting one no longer shows.
constexpr size_t folded_lanes = 256;

/// Calls `visit(block)` for each run along the first axis in a range of a nest's iterations, counted from `origin`.
/// The range is not empty.
template <typename Visit>
void for_each_run(const Nest &nest, const Offsets &origin, size_t lanes, Range range, const Visit &visit)
{
    const size_t run = nest.axes[0].size;
    Offsets position = origin;
    nest.advance(position, range.first);
    size_t done = nest.rank > 1 ? range.first % run : 0;
    while (true)
    {
        Block block{position, &nest.axes[0].step, lanes, std::min(range.count, run - done)};
        range = {range.first + block.rows, range.count - block.rows};
        visit(block);
        if (range.count == 0)
        {
            return;
        }
        // With two axes, each run starts a step after the one before, and finding it takes no division.
        if (nest.rank == 2 && done == 0)
        {
            position.advance(nest.axes[1].step, 1);
        }
        else
        {
            nest.advance(position = origin, range.first);
        }
        done = 0;
    }
}
} // namespace

Tiling::Tiling(const Pass &pass)
    : _pass(pass), _is_across(_pass.traversal == Traversal::Across), _lane_step(_pass.lanes.step),
      _folded_step(_pass.rows.axes[0].step)
{
    _lane_step.statistic = _is_across ? 1 : 0;
    size_t run = _pass.lanes.size;
    _has_flat_groups = !_is_across;
    for (size_t axis = 0; axis < _pass.rows.rank; ++axis)
    {
        const Axis &rows = _pass.rows.axes[axis];
        _has_row_parameters = _has_row_parameters || rows.step.parameter != 0;
        _has_flat_groups = _has_flat_groups && _pass.lanes.reaches(rows, run);
        run *= rows.size;
    }
    const size_t element_size = size_of(pass.encodings[Input].storage);
    _is_across ? cut_across(element_size) : cut_along(element_size);

    size_t bytes = 0;
    for (const Operand stream : OperandsIn(_pass.operands & stream_operands))
    {
        bytes += size_of(pass.encodings[stream].storage);
    }
    _exceeds_cache = _pass.num_elements() >= cache_bytes / bytes;
    _lookahead = _exceeds_cache ? _lookahead : 0;

    const size_t slot_elements = _is_across ? _pass.rows.count : run;
    _num_parts = slot_elements * _tile_slots / task_elements;
    if (_num_parts > 1 && _pass.statistics == Statistics::Measured)
    {
        // Several items that make up a large tile are still each measured whole.
        const size_t most = _is_across
                                ? std::min(max_partial_slots / _tile_slots, slot_elements / (min_part_rows * _fold))
                                : slot_elements / task_elements;
        _num_parts = std::min({_num_parts, most, max_parts});
    }
    _num_parts = std::max<size_t>(_num_parts, 1);
}

void Tiling::cut_along(size_t element_size)
{
    // The slots of a line are neighbouring statistics.
    _line = 1;
    for (size_t axis = 0; axis < _pass.items.rank && _pass.items.axes[axis].step.statistic == _line; ++axis)
    {
        _line *= _pass.items.axes[axis].size;
    }
    const size_t item_bytes = _pass.lanes.size * _pass.rows.count * element_size;
    const bool is_measured = _pass.statistics == Statistics::Measured;
    const size_t fitting = (is_measured ? row_tile_bytes : task_elements * element_size) / item_bytes;
    _tile_slots = std::min({std::max<size_t>(fitting, 1), _line, max_slots});
    _tiles_per_line = divide_up(_line, _tile_slots);
    _num_tiles = _pass.items.count / _line * _tiles_per_line;
    const bool stays_in_l2 = is_measured && fitting != 0;
    _lookahead = stays_in_l2 ? _tile_slots * _pass.items.axes[0].step.bytes[Input] : lookahead_bytes;
}

void Tiling::cut_across(size_t element_size)
{
    _line = _pass.lanes.size;
    const size_t fitting = column_tile_bytes / (_pass.rows.count * element_size);
    const bool stays_in_l2 = _pass.statistics == Statistics::Measured && fitting * element_size >= min_column_bytes;
    const size_t widest = std::max(stays_in_l2 ? std::min(fitting, max_slots) : max_slots, _pass.lanes_per_group);
    _tile_slots = _line;
    if (_line > widest)
    {
        const size_t whole_vectors = std::lcm(_pass.lanes_per_group, max_width);
        const size_t grain = whole_vectors <= widest ? whole_vectors : _pass.lanes_per_group;
        const size_t grains = divide_up(_line, grain);
        _tile_slots = divide_up(grains, divide_up(grains, widest / grain)) * grain;
    }
    _tiles_per_line = divide_up(_line, _tile_slots);
    _num_tiles = _pass.items.count * _tiles_per_line;
    const Axis &rows = _pass.rows.axes[0];
    _lookahead = _tiles_per_line == 1 ? lookahead_bytes : lookahead_rows * rows.step.bytes[Input];

    // Folding repeats the slots, which pays only over many rows.
    if (2 * _line <= folded_lanes && !_has_row_parameters && _pass.lanes.reaches(rows, _line))
    {
        const size_t most = std::min(folded_lanes / _line, rows.size / rows_per_chain);
        const size_t whole_vectors = max_width / std::gcd(_line, max_width);
        _fold = std::max<size_t>(most < whole_vectors ? most : most / whole_vectors * whole_vectors, 1);
        _folded_step = {};
        _folded_step.advance(rows.step, _fold);
    }
}

Tile Tiling::tile(size_t index) const
{
    const size_t line = index / _tiles_per_line;
    const size_t first = (index - line * _tiles_per_line) * _tile_slots;
    Tile tile{_is_across ? line : line * _line + first, _is_across ? first : 0, std::min(_tile_slots, _line - first), 0,
              0};
    if (index != 0)
    {
        Offsets item{};
        _pass.items.advance(item, tile.item);
        tile.statistic = item.statistic + tile.lane / _pass.lanes_per_group;
        tile.parameter = item.parameter + tile.lane * _lane_step.parameter;
    }
    return tile;
}

Offsets Tiling::origin(const Tile &tile) const
{
    Offsets at{};
    if (tile.item != 0 || tile.lane != 0)
    {
        _pass.items.advance(at, tile.item);
        at.advance(_lane_step, tile.lane);
        at.statistic = tile.statistic;
    }
    return at;
}

void Tiling::for_each_block(const Tile &tile, Share part, bool ignores_parameters,
                            const Callback<const Block &> &visit) const
{
    const bool is_one_row = _pass.rows.count == 1 || (ignores_parameters && _has_flat_groups);
    const bool is_whole_layer = _num_tiles == 1 && part.total == 1;
    // A small layer is mostly one block, and finding that out the long way would cost as much as the block does.
    if (is_whole_layer && _is_across && _pass.rows.rank <= 1 && _fold == 1)
    {
        return visit({{}, &_folded_step, tile.slots, _pass.rows.count});
    }
    if (is_whole_layer && !_is_across && _pass.items.rank <= 1 && is_one_row)
    {
        return visit({{}, &_pass.items.axes[0].step, _pass.lanes.size * _pass.rows.count, tile.slots});
    }
    _is_across ? visit_columns(tile, part, visit) : visit_items(tile, part, is_one_row, visit);
}

__attribute__((noinline)) void Tiling::visit_columns(const Tile &tile, Share part,
                                                     const Callback<const Block &> &visit) const
{
    for_each_run(_pass.rows, origin(tile), tile.slots, part.of(_pass.rows.count, _fold),
                 [&](Block &run)
                 {
                     const size_t folded = run.rows / _fold;
                     if (folded != 0)
                     {
                         visit({run.at, &_folded_step, tile.slots * _fold, folded});
                     }
                     if (const size_t left = run.rows - folded * _fold)
                     {
                         run.at.advance(_folded_step, folded);
                         visit({run.at, run.row_step, tile.slots * left, 1});
                     }
                 });
}

__attribute__((noinline)) void Tiling::visit_items(const Tile &tile, Share part, bool is_one_row,
                                                   const Callback<const Block &> &visit) const
{
    const Nest &rows = _pass.rows;
    const size_t length = is_one_row ? _pass.lanes.size * rows.count : _pass.lanes.size;
    const bool cuts_lanes = is_one_row || length >= part.total * min_part_lanes || rows.count < part.total;
    const Range lanes = cuts_lanes ? part.of(length, 4 * max_width) : Range{0, length};
    Offsets start{};
    start.advance(_lane_step, lanes.first);
    for_each_run(_pass.items, start, lanes.count, {tile.item, tile.slots},
                 [&](Block &items)
                 {
                     if (is_one_row)
                     {
                         return visit(items);
                     }
                     for (; items.rows != 0; --items.rows, items.at.advance(*items.row_step, 1))
                     {
                         for_each_run(rows, items.at, lanes.count,
                                      cuts_lanes ? Range{0, rows.count} : part.of(rows.count), visit);
                     }
                 });
}

Block Tiling::sample(const Tile &tile, size_t rows, Offsets &row_step) const
{
    const Axis &axis = _pass.rows.axes[0];
    // An odd step does not keep to one column of an image.
    const size_t step = (axis.size / rows - 1) | 1;
    row_step = {};
    row_step.advance(axis.step, step);
    return {origin(tile), &row_step, tile.slots, rows};
}
} // namespace normkit::cpu
