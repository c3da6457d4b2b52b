#include "src/core/NEON/Measurer.h"

namespace normkit::cpu
{
namespace
{
/// The workspace's slot arrays.
enum SlotArray
{
    Pivots,
    Factors,
    Addends,
    BlockSums,
    BlockSquares,
    DoubleTotals
};

/// Narrow rows of one group are summed as one row, this many elements at a time.
constexpr size_t flattened_elements = 1024;

/// NaN is the largest.
void keep_largest(double &largest, float term)
{
    largest = term > largest || __builtin_isnan(term) ? term : largest;
}
} // namespace

Totals::Totals(void *memory, size_t count, Norm norm)
    : _count(count), _sums(static_cast<double *>(memory)), _squares(_sums + count), _keeps_largest(norm == Norm::Max)
{
    std::fill_n(_sums, 2 * count, 0.0);
}

void Totals::add(size_t first, size_t count, const float *sums, const float *squares) const
{
    if (_keeps_largest)
    {
        for (size_t index = 0; index != count; ++index)
        {
            keep_largest(_squares[first + index], squares[index]);
        }
        return;
    }
    for (size_t index = 0; index != count; ++index)
    {
        _sums[first + index] += sums[index];
        _squares[first + index] += squares[index];
    }
}

void Totals::add_to_one(size_t index, size_t count, const float *sums, const float *squares) const
{
    if (_keeps_largest)
    {
        std::for_each(squares, squares + count, [&](float term) { keep_largest(_squares[index], term); });
        return;
    }
    double sum = _sums[index];
    double square = _squares[index];
    for (size_t term = 0; term != count; ++term)
    {
        sum += sums[term];
        square += squares[term];
    }
    _sums[index] = sum;
    _squares[index] = square;
}

void Totals::round_to(float *sums, float *squares) const
{
    std::copy_n(_sums, _count, sums);
    std::copy_n(_squares, _count, squares);
}

void Measurer::begin(const Sweep &sweep)
{
    _sweep = &sweep;
    _stores_sum = sweep.is_first && !sweep.is_sum_stored && _prologue.is_stored_first();
    _pivots = sweep.pivots;
    if (sweep.pivots == nullptr)
    {
        return;
    }
    const size_t group = _tiling.slots_per_group();
    const auto spread = [&](const float *values, SlotArray array)
    { return _invocation.spread(values, sweep.tile.slots / group, group, _tiling.fold(), _workspace.slots(array)); };
    _pivots = spread(sweep.pivots, Pivots);
    if (sweep.factors != nullptr)
    {
        const float *const factors = spread(sweep.factors, Factors);
        for (size_t slot = 0; slot != sweep.tile.slots * _tiling.fold(); ++slot)
        {
            _workspace.slots(Factors)[slot] = factors[slot];
            _workspace.slots(Addends)[slot] = -_pivots[slot] * factors[slot];
        }
    }
}

void Measurer::measure(const Sweep &sweep, Share part, float *sums, float *squares)
{
    begin(sweep);
    const bool merges = _tiling.slots_per_group() != 1;
    float *const slot_sums = merges ? _workspace.slots(BlockSums) : sums;
    float *const slot_squares = merges ? _workspace.slots(BlockSquares) : squares;
    // The kernel for narrow groups writes whole vectors of sums, so a later sweep must not let it write in place.
    if (_tiling.has_one_block_per_slot() && sweep.factors == nullptr &&
        (sweep.is_first || !has_narrow_groups(_invocation.pass, _tiling)))
    {
        _tiling.for_each_block(sweep.tile, part, true,
                               [&](const Block &block)
                               {
                                   const size_t slot = block.at.statistic - sweep.tile.at.statistic;
                                   sum_block(block, slot_sums + slot, slot_squares + slot);
                               });
    }
    else
    {
        measure_in_pieces(part, slot_sums, slot_squares);
    }
    if (merges)
    {
        merge_slots(slot_sums, slot_squares, sums, squares);
    }
}

void Measurer::sample(const Sweep &sweep, size_t elements, float *sums, float *squares)
{
    begin(sweep);
    Offsets row_step;
    sum_block(_tiling.sample(sweep.tile, elements, row_step), _workspace.slots(BlockSums),
              _workspace.slots(BlockSquares));
    merge_slots(_workspace.slots(BlockSums), _workspace.slots(BlockSquares), sums, squares);
}

void Measurer::choose_pivots(const Tile &tile, float *pivots) const
{
    _tiling.for_each_first_row(tile,
                               [&](const Block &block)
                               {
                                   _invocation.kernels.sample_rows[at(_prologue.storage())](
                                       {_invocation.rows(Input, block), block.lanes, block.rows, nullptr, nullptr,
                                        pivots + (block.at.statistic - tile.at.statistic)});
                               });
}

void Measurer::measure_in_pieces(Share part, float *sums, float *squares) const
{
    const Tile &tile = _sweep->tile;
    const Totals totals(_workspace.slots(DoubleTotals), tile.slots, _invocation.pass.norm);
    float *const piece_sums = _workspace.slots(BlockSums);
    float *const piece_squares = _workspace.slots(BlockSquares);
    const size_t slots_per_row = _tiling.is_across() ? _tiling.period() : 1;
    const auto add_block = [&](const Block &block)
    {
        const bool is_one_group = !_tiling.is_across() && block.row_step->statistic == 0;
        const bool flattens = is_one_group && block.lanes < max_width;
        // A rescaled row is cut to fit any workspace, so that its bits do not depend on which it has.
        const size_t max_lanes = _sweep->factors != nullptr && !sums_columns() ? min_staged_elements : max_summed_lanes;
        const auto max_rows = [&](size_t lanes)
        {
            return sums_columns() ? max_summed_rows
                   : flattens     ? flattened_elements / lanes
                                  : _workspace.capacities().slots / slots_per_row;
        };
        const auto add_piece = [&](const Block &piece, size_t /*row*/, size_t /*lane*/)
        {
            sum_block(flattens ? _invocation.flatten(piece) : piece, piece_sums, piece_squares);
            const size_t slot = piece.at.statistic - tile.at.statistic;
            if (is_one_group)
            {
                return totals.add_to_one(slot, flattens ? 1 : piece.rows, piece_sums, piece_squares);
            }
            // The slots repeat if rows are folded.
            const size_t count = sums_columns() ? piece.lanes : piece.rows * slots_per_row;
            for (size_t first = 0; first < count; first += tile.slots)
            {
                totals.add(slot, std::min(count, tile.slots), piece_sums + first, piece_squares + first);
            }
        };
        _tiling.for_each_piece(block, max_lanes, max_rows, add_piece);
    };
    _tiling.for_each_block(tile, part, true, add_block);
    totals.round_to(sums, squares);
}

void Measurer::merge_slots(const float *slot_sums, const float *slot_squares, float *sums, float *squares) const
{
    const size_t group = _tiling.slots_per_group();
    for (const float *const end = slot_sums + _sweep->tile.slots; slot_sums != end;)
    {
        double sum = 0;
        double square = 0;
        for (const float *const next = slot_sums + group; slot_sums != next;)
        {
            sum += *slot_sums++;
            square += *slot_squares++;
        }
        *sums++ = static_cast<float>(sum);
        *squares++ = static_cast<float>(square);
    }
}

bool Measurer::is_narrow(const Block &block) const
{
    return block.lanes < (sums_columns() ? _invocation.kernels.width : max_width);
}

bool Measurer::is_staged(const Block &block) const
{
    return _sweep->factors != nullptr || _prologue.needs_buffer() || block.run_lanes != 0 || is_narrow(block);
}

SumKernel Measurer::adding_kernel(const Block &block) const
{
    const Pass &pass = _invocation.pass;
    const Storage type = _prologue.storage();
    if (!_tiling.is_across())
    {
        const Terms terms = pass.is_centred ? Terms::Raw : Terms::Squares;
        return Prologue::is_plain_addition(pass) ? _invocation.kernels.add_and_sum_rows[at(type)][at(terms)] : nullptr;
    }
    const bool adds_bias_alone =
        !pass.has(ResidualBefore) && !pass.is_gate_first && _invocation.storage(InputBias) == type;
    const bool is_by_lane = pass.lanes.step.bytes[InputBias] != 0 && block.row_step->bytes[InputBias] == 0;
    return has_image_layers && adds_bias_alone && is_by_lane && sums_columns() && pass.is_centred &&
                   _pivots == nullptr && block.lanes % max_width == 0
               ? _invocation.kernels.add_and_sum_lanes[at(type)]
               : nullptr;
}

/// The block is no larger than a kernel takes.
void Measurer::sum_block(const Block &block, float *sums, float *squares) const
{
    if (sums_columns())
    {
        std::fill_n(sums, round_up(block.lanes, max_width), 0.f);
        std::fill_n(squares, round_up(block.lanes, max_width), 0.f);
    }
    if (_prologue.has_pivots(block) && _pivots == nullptr)
    {
        _prologue.write_pivots(block, sums_columns() ? 1 : block.rows, _workspace.slots(Pivots));
        Summation summation{_invocation.rows(Input, block),
                            block.lanes,
                            block.rows,
                            sums,
                            squares,
                            _workspace.slots(Pivots),
                            _tiling.is_across() ? _tiling.period() : 1};
        summation.ahead = to_output(block);
        return kernel(Storage::F32, true)(summation);
    }
    const bool is_staged_here = is_staged(block);
    if (!is_staged_here && (!_stores_sum || adding_kernel(block) != nullptr))
    {
        return sum_piece(block, sums, squares);
    }
    // What is stored is read back at once, so that too is cut to fit L1.
    const size_t capacity = is_staged_here ? _workspace.capacities().staged : max_summed_lanes;
    const bool cuts_lanes = sums_columns() && is_staged_here && block.run_lanes == 0;
    // Where a sum is kept depends on addresses, which no bit may. Other reasons to stage can do with shorter chains.
    const bool keeps_chains = _sweep->factors == nullptr && block.run_lanes == 0 && !is_narrow(block);
    const size_t grain = !sums_columns() ? 1 : keeps_chains ? rows_per_chain : rows_per_chain / 2;
    _tiling.for_each_piece(
        block, cuts_lanes ? std::max(capacity / grain / max_width, size_t{2}) * max_width : max_summed_lanes,
        [&](size_t lanes)
        { return lanes * block.rows <= capacity ? block.rows : std::max<size_t>(capacity / lanes / grain, 1) * grain; },
        [&](const Block &piece, size_t row, size_t lane)
        {
            const size_t first = sums_columns() ? lane : _tiling.is_across() ? row * _tiling.period() : row;
            sum_piece(piece, sums + first, squares + first);
        });
}

void Measurer::sum_piece(const Block &piece, float *sums, float *squares) const
{
    const size_t slot = piece.at.statistic - _sweep->tile.at.statistic;
    Summation summation{_invocation.rows(_prologue.stream(), piece),
                        piece.lanes,
                        piece.rows,
                        sums,
                        squares,
                        _pivots != nullptr ? const_cast<float *>(_pivots) + slot : nullptr,
                        piece.row_step->statistic};
    if (is_staged(piece))
    {
        return sum_staged(piece, summation);
    }
    if (const SumKernel adding = _stores_sum ? adding_kernel(piece) : nullptr)
    {
        summation.output = summation.input;
        summation.input = _invocation.rows(Input, piece);
        summation.other = _invocation.rows(_tiling.is_across() ? InputBias : ResidualBefore, piece);
        return adding(summation);
    }
    if (_stores_sum)
    {
        _prologue.store(piece, _workspace);
    }
    summation.ahead = to_output(piece);
    kernel(_prologue.storage(), _pivots != nullptr)(summation);
}

void Measurer::sum_staged(const Block &piece, Summation &summation) const
{
    const Kernels &kernels = _invocation.kernels;
    const bool is_narrow_here = is_narrow(piece);
    const Block read = is_narrow_here ? _invocation.flatten(piece) : piece;
    if (_stores_sum)
    {
        _prologue.store(read, _workspace);
    }
    summation.input = _prologue.read(read, _workspace);
    const Storage storage = _prologue.storage();
    if (!is_narrow_here && _sweep->factors == nullptr)
    {
        return kernel(storage, _pivots != nullptr)(summation);
    }

    float *const values = _workspace.staged(Stage::Values);
    const bool takes_columns = is_narrow_here && !sums_columns();
    const bool chooses_pivots =
        _sweep->is_first && _invocation.pass.is_centred && has_narrow_groups(_invocation.pass, _tiling);
    Map map{summation.input, rows_of(values, piece.lanes * sizeof(float)), piece.lanes, piece.rows};
    if (is_narrow_here)
    {
        map.input.stride = piece.lanes * size_of(storage);
    }
    const Terms terms = chooses_pivots ? Terms::Shifted : _invocation.pass.is_centred ? Terms::Raw : Terms::Squares;
    bool subtracts_pivots = _pivots != nullptr;
    if (_sweep->factors != nullptr ||
        (subtracts_pivots && (takes_columns ? !chooses_pivots : norm_kernels() != nullptr)))
    {
        const size_t slot = piece.at.statistic - _sweep->tile.at.statistic;
        // At first every pivot is the encoding's offset.
        const bool are_alike = takes_columns && _sweep->is_first;
        if (_sweep->factors == nullptr)
        {
            for (size_t row = 0; row != (are_alike ? 1 : takes_columns ? piece.rows : piece.lanes); ++row)
            {
                _workspace.slots(Factors)[slot + row] = 1.f;
                _workspace.slots(Addends)[slot + row] = -_pivots[slot + row];
            }
        }
        else
        {
            // The floor could hide rescaled squares, which are not subnormal anyway.
            summation.floor = 0.f;
        }
        map.first = {_workspace.slots(Factors) + slot, _workspace.slots(Addends) + slot, summation.step};
        map.lanes = are_alike ? read.lanes : map.lanes;
        map.rows = are_alike ? 1 : map.rows;
        const Form form = sums_columns() ? Form::Lane : _tiling.is_across() ? Form::Packed : Form::Row;
        _sweep->factors != nullptr &&Prologue::rescales_exactly(_invocation.pass)
            ? _prologue.rescale(read, _workspace, form, map)
            : kernels.widen[at(storage)][at(form)](map);
        subtracts_pivots = false;
    }
    else if (takes_columns && storage == Storage::F32 && piece.rows % max_width == 0 && piece.lanes >= 2 &&
             piece.lanes <= 4 && terms != Terms::Raw && norm_kernels() == nullptr)
    {
        // Such rows are read with nothing to spare.
        summation.input = map.input;
        return kernels.sum_narrow_rows[at(terms)](summation);
    }
    else
    {
        kernels.convert[at(storage)]({map.input, map.output, read.lanes, 1});
    }
    summation.input = map.output;
    if (is_narrow_here)
    {
        // The kernels read on, and what was left there might be slow to compute with.
        const size_t spare_rows = takes_columns ? round_up(piece.rows, kernels.width) - piece.rows : 0;
        std::fill_n(values + read.lanes, spare_rows * piece.lanes + max_width, 0.f);
    }
    if (const NormKernels *const norm = norm_kernels(); norm != nullptr && takes_columns)
    {
        return norm->narrow_rows(summation);
    }
    (takes_columns ? kernels.sum_narrow_rows[at(terms)] : kernel(Storage::F32, subtracts_pivots))(summation);
}

SumKernel Measurer::kernel(Storage storage, bool subtracts_pivots) const
{
    const Kernels &kernels = _invocation.kernels;
    if (const NormKernels *const norm = norm_kernels())
    {
        return (sums_columns() ? norm->lanes : norm->rows)[at(storage)];
    }
    const bool is_packed = _tiling.is_across() && !sums_columns();
    const Terms terms = subtracts_pivots                           ? Terms::Shifted
                        : _invocation.pass.is_centred || is_packed ? Terms::Raw
                                                                   : Terms::Squares;
    return (is_packed        ? kernels.sum_packed
            : sums_columns() ? kernels.sum_lanes
                             : kernels.sum_rows)[at(storage)][at(terms)];
}
} // namespace normkit::cpu
