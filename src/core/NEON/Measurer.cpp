#include "src/core/NEON/Measurer.h"

#include <utility>

namespace normkit::cpu
{
Totals::Totals(size_t slots) : _slots(slots)
{
    std::fill_n(_sums, slots, 0.0);
    std::fill_n(_squares, slots, 0.0);
}

void Totals::round_to(float *sums, float *squares) const
{
    std::copy_n(_sums, _slots, sums);
    std::copy_n(_squares, _slots, squares);
}

Measurer::Measurer(const Work &work, const Tiling &tiling, const Source &source, const TileStatistics &statistics)
    : _work(work), _tiling(tiling), _source(source), _statistics(statistics)
{
    const Pass &pass = work.pass;
    _has_one_block = tiling.is_across()
                         ? pass.rows.rank <= 1 && pass.rows.count <= max_summed_rows && tiling.fold() == 1
                         : tiling.has_flat_groups() && pass.group_size <= max_summed_lanes;
}

void Measurer::measure(Share part, bool is_first_pass, float *sums, float *squares) const
{
    const Tile &tile = _statistics.tile();
    const auto sum = _tiling.is_across() ? &Measurer::sum_lanes : &Measurer::sum_rows;
    if (_has_one_block)
    {
        return _tiling.for_each_block(tile, part, true,
                                      [&](const Block &block)
                                      {
                                          const size_t slot = block.at.statistic - tile.statistic;
                                          (this->*sum)(block, is_first_pass, sums + slot, squares + slot);
                                      });
    }
    Totals totals(tile.slots);
    const auto add = [&](const Block &piece)
    {
        Slots piece_sums;
        Slots piece_squares;
        (this->*sum)(piece, is_first_pass, piece_sums.values, piece_squares.values);
        // The results are for lanes, whose slots repeat if rows are folded, or for rows, which may share a slot.
        const size_t count = _tiling.is_across() ? piece.lanes : piece.rows;
        const size_t step = _tiling.is_across() ? 1 : piece.row_step->statistic;
        for (size_t index = 0, slot = piece.at.statistic - tile.statistic; index < count; ++index)
        {
            totals.add(slot, piece_sums[index], piece_squares[index]);
            slot = slot + step == tile.slots ? 0 : slot + step;
        }
    };
    static_assert(max_summed_rows <= max_slots);
    _tiling.for_each_block(tile, part, true,
                           [&](const Block &block)
                           {
                               _tiling.for_each_piece(
                                   block, max_summed_lanes, [](size_t) { return max_summed_rows; }, add);
                           });
    totals.round_to(sums, squares);
}

bool Measurer::is_staged(const Block &block) const
{
    return _statistics.needs_centring() || _source.needs_buffer() || block.lanes < _work.kernels.width;
}

void Measurer::sum_rows(const Block &block, bool is_first_pass, float *sums, float *squares) const
{
    if (!is_staged(block))
    {
        return sum_piece(block, is_first_pass, sums, squares);
    }
    size_t row = 0;
    _tiling.for_each_piece(
        block, max_summed_lanes, [](size_t lanes) { return max_summed_lanes / lanes; },
        [&](const Block &piece)
        {
            sum_piece(piece, is_first_pass, sums + row, squares + row);
            row += piece.rows;
        });
}

void Measurer::sum_lanes(const Block &block, bool is_first_pass, float *sums, float *squares) const
{
    std::fill_n(sums, round_up(block.lanes, max_width), 0.f);
    std::fill_n(squares, round_up(block.lanes, max_width), 0.f);
    const bool is_staged_here = is_staged(block);
    if (!is_staged_here && !(is_first_pass && _source.is_stored_first()))
    {
        return sum_piece(block, false, sums, squares);
    }
    _tiling.for_each_piece(
        block, is_staged_here ? max_summed_lanes / rows_per_chain : max_slots,
        [](size_t lanes) { return std::max<size_t>(max_summed_lanes / rows_per_chain / lanes, 1) * rows_per_chain; },
        [&](const Block &piece)
        {
            const size_t lane = piece.at.statistic - block.at.statistic;
            sum_piece(piece, is_first_pass, sums + lane, squares + lane);
        });
}

void Measurer::sum_piece(const Block &piece, bool is_first_pass, float *sums, float *squares) const
{
    const float *pivots = _statistics.pivots.values + (piece.at.statistic - _statistics.tile().statistic);
    Summation summation{
        _source.rows(piece), piece.lanes, piece.rows, pivots, piece.row_step->statistic, sums, squares, {}, {}};
    const bool stores = is_first_pass && _source.is_stored_first();
    if (stores && !_tiling.is_across() && !is_staged(piece))
    {
        summation.output = summation.input;
        summation.input = _work.rows(Input, piece);
        summation.other = _work.rows(ResidualBefore, piece);
        return _work.kernels.add_and_sum_rows[at(_source.storage())][at(terms(false))](summation);
    }
    if (stores)
    {
        _source.store(piece);
    }
    is_staged(piece) ? sum_staged(piece, summation) : kernel(_source.storage(), true)(summation);
}

// The terms and their order are those of the direct kernels, so a group's bits do not tell which way it went.
__attribute__((noinline)) void Measurer::sum_staged(const Block &piece, Summation summation) const
{
    alignas(64) float combined[max_summed_lanes];
    alignas(64) float padded[max_width + max_summed_lanes + max_width];
    float *const staged = padded + max_width;
    std::fill_n(padded, max_width, 0.f);
    std::fill_n(staged + piece.lanes * piece.rows, max_width, 0.f);

    const bool centres = _statistics.needs_centring();
    const size_t slot = piece.at.statistic - _statistics.tile().statistic;
    const Affine centring = {_statistics.factors.values + slot, _statistics.addends.values + slot,
                             summation.pivot_step};
    const Form form = centres && _tiling.is_across() ? Form::Lane : Form::RowThenRow;
    summation.input = rows_of(staged, piece.lanes);
    Map map{_source.read(piece, combined),
            {},
            summation.input,
            piece.lanes,
            piece.rows,
            centres ? centring : identity,
            identity,
            0.f,
            0.f,
            0,
            false};
    if (!centres && map.input.stride == piece.lanes * size_of(_source.storage()))
    {
        map.lanes *= std::exchange(map.rows, 1);
    }
    _work.kernels.widen[at(_source.storage())][at(form)](map);
    kernel(Storage::F32, !centres)(summation);
}

Terms Measurer::terms(bool subtracts_pivots) const
{
    return subtracts_pivots && _statistics.has_pivots() ? Terms::Shifted
           : _work.pass.is_centred                      ? Terms::Raw
                                                        : Terms::Squares;
}

SumKernel Measurer::kernel(Storage storage, bool subtracts_pivots) const
{
    return (_tiling.is_across() ? _work.kernels.sum_lanes
                                : _work.kernels.sum_rows)[at(storage)][at(terms(subtracts_pivots))];
}
} // namespace normkit::cpu
