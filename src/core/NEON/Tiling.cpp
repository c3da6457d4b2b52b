#include "src/core/NEON/Tiling.h"

#include "src/core/plan/Build.h"

#include <numeric>

namespace normkit::cpu
{
namespace
{
// These were measured on AMD Zen 3, whose 32 KB of L1 and 512 KB of L2 are also those of the larger Cortex-A cores.

/// A tile is read twice, and stays in L2 between: one that fits L1 spends more on starting than it saves. One of rows
/// is a task. One of columns has this size, unless that makes them so narrow that they defeat the hardware's
/// prefetching.
constexpr size_t column_tile_bytes = 128 << 10;
constexpr size_t min_column_bytes = 512;
/// Tensors of this size in all come from memory. Prefetching and streaming then gain 20 to 40%; below it they cost 5%.
constexpr size_t cache_bytes = 28 << 20;
constexpr size_t lookahead_bytes = 1024;
constexpr size_t lookahead_rows = 2;
/// In elements. Fetching a group's output while it is summed gains a tenth on AMD Zen 5, if it then fits L2 twice over.
constexpr size_t min_prefetched_tensor = 256 << 10;
constexpr size_t max_prefetched_group = 64 << 10;
constexpr size_t max_parts = 64;
/// A group of long rows is cut across them, since it may have fewer rows than parts.
constexpr size_t min_part_lanes = 1024;
/// Adding up the parts takes time for each slot, which this many rows hide.
constexpr size_t min_part_rows = 256;
/// A tile's parts have at most this many slots between them.
constexpr size_t max_partial_slots = 4096;
/// Rows are folded up to this width, beyond which the cost of starting one no longer shows.
constexpr size_t folded_lanes = 256;
/// Folding repeats the slots, which pays only if this many rows are left.
constexpr size_t min_folded_rows = 16;
/// Rows with gaps are copied, many at a time, so they are folded less.
constexpr size_t gathered_lanes = 128;

/// Calls `visit(block)` for each run along the first axis in a range of a nest's iterations, counted from `origin`.
/// The range is not empty.
void for_each_run(const Nest &nest, const Offsets &origin, size_t lanes, Range range, const Callback<Block &> &visit)
{
    const size_t run = nest.axes[0].size;
    Offsets position = origin;
    size_t done = 0;
    if (range.first != 0)
    {
        nest.advance(position, range.first);
        done = nest.rank > 1 ? range.first % run : 0;
    }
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
    : _pass(pass), _packs(&pass.packs), _items(&pass.items), _is_across(pass.traversal == Traversal::Across),
      _lanes(pass.lanes.size), _slots_per_group(_is_across ? pass.lanes_per_group : 1), _lane_step(pass.lanes.step)
{
    take_samples_as_packs();
    take_rows();
    const size_t element_size = size_of(pass.encodings[Input].storage);
    !_is_across ? cut_items() : _period != 1 ? cut_planes() : cut_columns(element_size);

    size_t bytes = 0;
    for (const Operand stream : OperandsIn(pass.operands & stream_operands & ~set_of(InputBias)))
    {
        bytes += size_of(pass.encodings[stream].storage);
    }
    _exceeds_cache = pass.num_elements() >= cache_bytes / bytes;
    _lookahead = _exceeds_cache ? _lookahead : 0;
    _prefetches_output = pass.num_elements() >= min_prefetched_tensor && !_exceeds_cache && pass.has(Output) &&
                         pass.encodings[Output].storage == Storage::F32 && pass.group_size > max_summed_lanes &&
                         pass.group_size <= max_prefetched_group;
    cut_parts();
}

// Samples this small are neither sampled for pivots nor folded, even alone. So no bit depends on the other samples.
void Tiling::take_samples_as_packs()
{
    static constexpr Nest single = {0, 1, {{{1, {}, 0}}}};
    const Axis &samples = _items->axes[0];
    const Axis &rows = _pass.rows.axes[0];
    _has_tiny_samples = _is_across && _pass.statistics == Statistics::Measured && _packs->size == 1 &&
                        _pass.rows.rank <= 1 && 2 * _lanes <= max_slots &&
                        2 * _lanes * rows.size <= gathered_elements &&
                        (rows.size < 2 * min_folded_rows || rows.step.parameter != 0);
    // A bias is spread over the lanes of one sample only.
    if (_has_tiny_samples && _items->rank == 1 && samples.step.parameter == 0 && !_pass.has(InputBias) &&
        samples.step.statistic * _slots_per_group == _lanes)
    {
        _slots_per_sample = _lanes;
        _packs = &samples;
        _items = &single;
    }
}

void Tiling::take_rows()
{
    const Nest &rows = _pass.rows;
    for (size_t axis = 0; axis < rows.rank; ++axis)
    {
        _has_row_parameters = _has_row_parameters || rows.axes[axis].step.parameter != 0;
    }
    // The packs of a plane follow each other, so they are one long row along which the coefficients repeat.
    // A bias may repeat too, and the prologue spreads it.
    Axis plane = rows.axes[0];
    const bool bias_repeats = _lane_step.bytes[InputBias] != 0 && plane.step.bytes[InputBias] == 0;
    plane.step.bytes[InputBias] += bias_repeats ? _lanes * _lane_step.bytes[InputBias] : 0;
    const bool is_packed = has_image_layers && (_lanes == 4 || _lanes == 8) && _lanes * plane.size >= max_width &&
                           _pass.operation == Operation::Normalize && _pass.norm == Norm::L2 &&
                           _pass.lanes.reaches(plane, _lanes) &&
                           (_is_across ? !_has_row_parameters : _lane_step.parameter != 0 && plane.step.parameter == 0);
    const size_t taken = is_packed ? 1 : 0;
    _rows.rank = rows.rank - taken;
    _rows.count = is_packed ? rows.count / plane.size : rows.count;
    _rows.axes[0] = {1, {}, 0};
    for (size_t axis = 0; axis < _rows.rank; ++axis)
    {
        _rows.axes[axis] = rows.axes[axis + taken];
    }
    _lane_step.statistic = _is_across && !is_packed ? 1 : 0;
    if (is_packed)
    {
        _period = _lanes;
        _lanes *= plane.size;
        _lane_step.parameter = 0;
        _lane_step.bytes[InputBias] = bias_repeats ? 0 : _lane_step.bytes[InputBias];
    }
    _has_flat_groups = !_is_across && (!bias_repeats || _rows.rank == 0);
    for (size_t axis = 0, run = _lanes; _has_flat_groups && axis < _rows.rank; run *= _rows.axes[axis++].size)
    {
        _has_flat_groups = _pass.lanes.reaches(_rows.axes[axis], run);
    }
}

void Tiling::cut_items()
{
    // The slots of a line are neighbouring statistics.
    const Nest &items = *_items;
    _line = 1;
    for (size_t axis = 0; axis < items.rank && items.axes[axis].step.statistic == _line; ++axis)
    {
        _line *= items.axes[axis].size;
    }
    const bool is_measured = _pass.statistics == Statistics::Measured;
    // A gate's product that the output cannot hold is formed only once if the staging buffer holds the tile.
    const bool is_held = _pass.is_gate_first && _pass.encodings[Output].storage != Storage::F32;
    const size_t elements = is_measured && is_held ? max_summed_lanes : task_elements;
    const size_t fitting = elements / (_lanes * _rows.count);
    _tile_slots =
        std::min({std::max<size_t>(fitting, 1), _line, _lanes * _rows.count < max_width ? 2 * max_slots : max_slots});

    // As in group normalization: each row has a gamma, and the rows go on from one item into the next.
    const Axis &rows = _rows.axes[0];
    const size_t coefficients = rows.size * _period;
    if (_rows.rank == 1 && _tile_slots > 1 && 2 * coefficients <= max_slots && _lane_step.parameter == 0 &&
        rows.reaches(items.axes[0], rows.size) && items.axes[0].step.parameter == rows.size * rows.step.parameter)
    {
        _merged_rows = rows.size;
        _tile_slots = std::min(_tile_slots, max_slots / coefficients);
    }
    if (items.rank == 2)
    {
        join_samples(fitting);
    }
    _tiles_per_line = divide_up(_line, _tile_slots);
    _num_tiles = items.count / _line * _tiles_per_line;
    _lookahead = is_measured && fitting != 0 ? _tile_slots * items.axes[0].step.bytes[Input] : lookahead_bytes;
}

/// Makes tiles of whole samples, if those are small and follow each other.
void Tiling::join_samples(size_t fitting)
{
    const Axis &channels = _items->axes[0];
    const Axis &samples = _items->axes[1];
    const bool is_given = _pass.statistics == Statistics::Given;
    const size_t parameters = _pass.num_parameters / channels.size;
    // Gamma and beta must vary with each row or, if the rows are narrow, with each element.
    const bool follows_rows = _lane_step.parameter == 0
                                  ? parameters <= 1 ? _rows.count == 1 : parameters == _merged_rows * _period
                                  : _rows.count == 1 && parameters == _lanes && _lanes < min_row_lanes;
    const size_t most = std::min(fitting, (_lanes < max_width ? 2 : 1) * max_slots / std::max<size_t>(parameters, 1));
    if (2 * channels.size <= most && follows_rows && channels.reaches(samples, channels.size) &&
        channels.step.parameter == parameters && samples.step.parameter == 0 && channels.step.statistic == 1 &&
        samples.step.statistic == (is_given ? 0 : channels.size) && _pass.operation == Operation::Normalize)
    {
        _slots_per_sample = channels.size;
        _line = _items->count;
        _tile_slots = std::min(most / channels.size * channels.size, _line);
    }
}

/// Cuts the lanes and packs into nearly equal tiles of at most `widest` slots, or one grain.
void Tiling::cut_line(size_t widest, size_t grain)
{
    _line = _tile_slots = _pass.lanes.size * _packs->size;
    _tiles_per_line = 1;
    if (_line > widest)
    {
        const size_t grains = divide_up(_line, grain);
        _tile_slots =
            std::min(_line, divide_up(grains, divide_up(grains, std::max<size_t>(widest / grain, 1))) * grain);
        _tiles_per_line = divide_up(_line, _tile_slots);
    }
    _num_tiles = _items->count * _tiles_per_line;
}

void Tiling::cut_planes()
{
    const bool is_measured = _pass.statistics == Statistics::Measured;
    const size_t fitting = task_elements / _pass.rows.count;
    cut_line(std::min(fitting, max_slots), std::lcm(_slots_per_group, _period));
    _row_step = _packs->step;
    _row_step.statistic = _period;
    const bool has_next = is_measured && fitting >= _tile_slots && _packs->size > 1;
    _lookahead = has_next ? _tile_slots / _period * _row_step.bytes[Input] : lookahead_bytes;
}

void Tiling::cut_columns(size_t element_size)
{
    const size_t fitting = column_tile_bytes / (_rows.count * element_size);
    const bool stays_in_l2 = _pass.statistics == Statistics::Measured && fitting * element_size >= min_column_bytes;
    const size_t widest = std::min(_slots_per_sample != 0 ? gathered_elements / _rows.count
                                   : stays_in_l2          ? fitting
                                                          : max_slots,
                                   max_slots);
    const size_t whole_vectors = _slots_per_group == 1 ? max_width : std::lcm(_slots_per_group, max_width);
    cut_line(widest, _slots_per_sample != 0 ? _lanes : whole_vectors <= widest ? whole_vectors : _slots_per_group);
    _row_step = _rows.axes[0].step;
    _lookahead = _tiles_per_line == 1 ? lookahead_bytes : lookahead_rows * _row_step.bytes[Input];
    if (2 * _line <= folded_lanes && !_has_row_parameters && _packs->size == 1)
    {
        fold_rows();
    }
}

void Tiling::fold_rows()
{
    const Axis &rows = _rows.axes[0];
    const bool has_gaps = !_pass.lanes.reaches(rows, _line);
    if (has_gaps && (_line >= max_width || _pass.operation != Operation::Normalize))
    {
        return;
    }

    const size_t most = std::min((has_gaps ? gathered_lanes : folded_lanes) / _line, rows.size / min_folded_rows);
    if (most > 1)
    {
        const size_t whole_vectors = max_width / std::gcd(_line, max_width);
        _fold = most < whole_vectors ? most : most / whole_vectors * whole_vectors;
        _folds_gaps = has_gaps;
        _row_step = {};
        _row_step.advance(rows.step, _fold);
    }
}

void Tiling::cut_parts()
{
    const size_t slot_elements = _is_across ? _pass.rows.count : _lanes * _rows.count;
    size_t parts = slot_elements * _tile_slots / task_elements;
    if (parts > 1 && _pass.statistics == Statistics::Measured)
    {
        // Several items that make up a large tile are still each measured whole.
        const size_t most = !_is_across    ? slot_elements / task_elements
                            : _period != 1 ? slot_elements * _period / min_part_lanes
                                           : slot_elements / (min_part_rows * _fold);
        parts = std::min({parts, most, max_parts, max_partial_slots / _tile_slots});
    }
    if (parts > 1 && _period != 1)
    {
        // None may be empty.
        parts = std::min(parts, std::max(_lanes / min_part_lanes, _rows.count));
    }
    _num_parts = std::max<size_t>(parts, 1);
}

bool Tiling::has_one_block_per_slot() const
{
    if (_is_across && _period == 1)
    {
        return _rows.rank <= 1 && _rows.count <= max_summed_rows && _fold == 1 &&
               (_packs->size == 1 || _slots_per_sample != 0);
    }
    return (_has_flat_groups || _rows.count == 1) && measured_lanes() <= max_summed_lanes;
}

Tile Tiling::tile(size_t index) const
{
    if (index == 0)
    {
        return {{}, 0, 0, _tile_slots};
    }
    const size_t line = index / _tiles_per_line;
    const size_t first = (index - line * _tiles_per_line) * _tile_slots;
    const size_t slots = std::min(_tile_slots, _line - first);
    return _is_across ? Tile{origin(line, first), line, first, slots} : tile_of({line * _line + first, slots});
}

Tile Tiling::tile_of(Range items) const
{
    Tile tile{{}, items.first, 0, items.count};
    _items->advance(tile.at, items.first);
    return tile;
}

Offsets Tiling::origin(size_t item, size_t lane) const
{
    Offsets at{};
    _items->advance(at, item);
    const size_t statistic = at.statistic + lane / _slots_per_group;
    at.advance(_packs->step, lane / _pass.lanes.size);
    at.advance(_pass.lanes.step, lane % _pass.lanes.size);
    at.statistic = statistic;
    return at;
}

void Tiling::for_each_block(const Tile &tile, Share part, bool is_for_measuring, const BlockVisitor &visit) const
{
    // A tile is mostly one block, and finding that out the long way would cost as much as a small one does.
    if (_is_across)
    {
        return _period != 1 ? visit_planes(tile, part, visit)
               : part.total == 1 && _rows.rank <= 1 && _fold == 1 && _packs->size == 1
                   ? visit({tile.at, &_row_step, tile.slots, _rows.count})
                   : visit_columns(tile, part, visit);
    }
    const Axis &items = _items->axes[0];
    if (part.total == 1 && (_slots_per_sample != 0 || tile.item % items.size + tile.slots <= items.size))
    {
        if (_rows.count == 1 || (is_for_measuring && _has_flat_groups))
        {
            return visit({tile.at, &items.step, _lanes * _rows.count, tile.slots});
        }
        if (_merged_rows != 0 && !is_for_measuring)
        {
            return visit({tile.at, &_rows.axes[0].step, _lanes, tile.slots * _merged_rows, _merged_rows});
        }
    }
    visit_items(tile, part, is_for_measuring, visit);
}

/// A part takes some of the lanes of rows that are this long, or else some of the `rows`.
Range Tiling::lanes_of(Share part, size_t length, Share &rows) const
{
    const bool cuts_lanes = length >= part.total * min_part_lanes || _rows.count < part.total;
    rows = cuts_lanes ? Share{} : part;
    return cuts_lanes ? part.of(length, 4 * max_width) : Range{0, length};
}

__attribute__((noinline)) void Tiling::visit_items(const Tile &tile, Share part, bool is_for_measuring,
                                                   const BlockVisitor &visit) const
{
    const bool is_one_row = _rows.count == 1 || (is_for_measuring && _has_flat_groups);
    Share rows;
    const Range lanes = is_one_row ? part.of(_lanes * _rows.count, 4 * max_width) : lanes_of(part, _lanes, rows);
    Offsets start{};
    if (lanes.first != 0)
    {
        start.advance(_lane_step, lanes.first);
    }
    for_each_run(*_items, start, lanes.count, {tile.item, tile.slots},
                 [&](Block &items)
                 {
                     if (is_one_row)
                     {
                         return visit(items);
                     }
                     if (_merged_rows != 0 && !is_for_measuring && part.total == 1)
                     {
                         return visit({items.at, &_rows.axes[0].step, _lanes, items.rows * _merged_rows, _merged_rows});
                     }
                     for (; items.rows != 0; --items.rows, items.at.advance(*items.row_step, 1))
                     {
                         for_each_run(_rows, items.at, lanes.count, rows.of(_rows.count), visit);
                     }
                 });
}

void Tiling::for_each_first_row(const Tile &tile, const BlockVisitor &visit) const
{
    if (_slots_per_sample != 0)
    {
        return visit({tile.at, &_items->axes[0].step, measured_lanes(), tile.slots});
    }
    for_each_run(*_items, {}, measured_lanes(), {tile.item, tile.slots}, visit);
}

__attribute__((noinline)) void Tiling::visit_planes(const Tile &tile, Share part, const BlockVisitor &visit) const
{
    Share rows;
    const Range lanes = lanes_of(part, _lanes, rows);
    Offsets start = tile.at;
    if (lanes.first != 0)
    {
        start.advance(_lane_step, lanes.first);
    }
    const Range range = rows.of(_rows.count);
    for (size_t row = range.first; row != range.first + range.count; ++row)
    {
        Block planes{start, &_row_step, lanes.count, tile.slots / _period};
        if (row != 0)
        {
            _rows.advance(planes.at, row);
        }
        visit(planes);
    }
}

__attribute__((noinline)) void Tiling::visit_columns(const Tile &tile, Share part, const BlockVisitor &visit) const
{
    if (_slots_per_sample != 0 && tile.slots >= max_width)
    {
        return visit({tile.at, &_row_step, tile.slots, _rows.count, 0, _lanes, &_packs->step});
    }
    const Range rows = part.of(_rows.count, _fold);
    Offsets start = tile.at;
    for (size_t slot = 0, lanes = 0; slot != tile.slots; slot += lanes)
    {
        lanes = std::min(_lanes - (tile.lane + slot) % _lanes, tile.slots - slot);
        // From the second on, packs start a step apart.
        if (slot > _lanes)
        {
            start.advance(_packs->step, 1);
        }
        else if (slot != 0)
        {
            start = origin(tile.item, tile.lane + slot);
        }
        start.statistic = tile.at.statistic + slot;
        if (_rows.rank <= 1 && part.total == 1 && _fold == 1)
        {
            visit({start, &_row_step, lanes, rows.count});
            continue;
        }
        for_each_run(_rows, start, lanes, rows,
                     [&](const Block &run) { _fold == 1 ? visit(run) : visit_folded(run, visit); });
    }
}

void Tiling::visit_folded(Block run, const BlockVisitor &visit) const
{
    const size_t run_lanes = _folds_gaps ? run.lanes : 0;
    const size_t folded = run.rows / _fold;
    if (folded != 0)
    {
        visit({run.at, &_row_step, run.lanes * _fold, folded, 0, run_lanes, run.row_step});
    }
    if (const size_t left = run.rows - folded * _fold)
    {
        run.at.advance(_row_step, folded);
        visit({run.at, run.row_step, run.lanes * left, 1, 0, run_lanes, run.row_step});
    }
}

size_t Tiling::sampling_depth() const
{
    return !_is_across                         ? measured_lanes()
           : _has_tiny_samples                 ? 0
           : _period != 1 || _packs->size == 1 ? _pass.rows.axes[0].size
                                               : 0;
}

Block Tiling::sample(const Tile &tile, size_t elements, Offsets &row_step) const
{
    if (!_is_across || _period != 1)
    {
        const size_t period = _is_across ? _period : 1;
        return {tile.at, _is_across ? &_row_step : &_items->axes[0].step, elements * period, tile.slots / period};
    }
    const Axis &axis = _rows.axes[0];
    // An odd step does not keep to one column of an image.
    row_step = {};
    row_step.advance(axis.step, (axis.size / elements - 1) | 1);
    return {tile.at, &row_step, tile.slots, elements};
}
} // namespace normkit::cpu
