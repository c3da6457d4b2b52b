#include "src/core/NEON/Applier.h"
#include "src/core/NEON/Drivers.h"
#include "src/core/NEON/Measurer.h"

namespace normkit::cpu
{
namespace
{
/// Of many channels that are measured together, one with a far mean would have them all read twice. A sample of this
/// many rows, from this many on, foresees that for a few percent of a pass.
constexpr size_t sampled_rows = 64;
constexpr size_t min_rows_to_sample = 1024;

class Normalizer
{
public:
    Normalizer(const Work &work, const Tiling &tiling) : _work(work), _tiling(tiling), _source(work) {}

    void run(const Workers &workers) const
    {
        const size_t elements = _work.pass.num_elements();
        const size_t tiles = _tiling.num_tiles();
        if (_work.pass.statistics != Statistics::Measured)
        {
            return workers.run(tiles * _tiling.num_parts(), elements,
                               [&](Range parts, void * /*scratch*/) { apply_given(parts); });
        }
        // Whole tiles stay in one core's cache and need no waiting, but a few cannot be shared out evenly.
        const size_t threads = workers.count();
        if (threads == 1 || _tiling.num_parts() == 1 || tiles >= 4 * threads)
        {
            return workers.run(tiles, elements, [&](Range range, void * /*scratch*/) { normalize_tiles(range); });
        }
        share_each_tile(workers, elements / tiles);
    }

private:
    /// The parts of all the tiles are numbered through.
    void apply_given(Range parts) const
    {
        TileStatistics statistics(_work, _tiling);
        Applier applier(_work, _tiling, _source);
        const size_t per_tile = _tiling.num_parts();
        for (size_t index = parts.first; index < parts.first + parts.count; ++index)
        {
            const Share part{index % per_tile, per_tile};
            const Tile tile = _tiling.tile(index / per_tile);
            // The parts of a tile share their statistics, and so may the samples of a batch.
            if (index == parts.first || !statistics.move_to(tile))
            {
                statistics.take_given(tile);
                applier.prepare(statistics);
            }
            applier.apply(statistics, part);
        }
    }

    /// `measure(is_first_pass)` fills the statistics' sums.
    template <typename Measure>
    void settle(size_t tile, TileStatistics &statistics, const Measurer &measurer, const Measure &measure) const
    {
        const Pass &pass = _work.pass;
        statistics.begin(_tiling.tile(tile));
        if (_tiling.is_across() && pass.rows.axes[0].size >= min_rows_to_sample && pass.is_centred &&
            !pass.has(ResidualBefore))
        {
            Offsets step;
            measurer.sum_lanes(_tiling.sample(statistics.tile(), sampled_rows, step), false, statistics.sums.values,
                               statistics.squares.values);
            statistics.aim(sampled_rows);
        }
        measure(true);
        while (!statistics.settle())
        {
            measure(false);
        }
        statistics.save();
    }

    /// Adds the parts' sums in order. `sums_of(part)` returns an array of sums and one of squares.
    template <typename SumsOf>
    __attribute__((noinline)) void add_parts(TileStatistics &statistics, const SumsOf &sums_of) const
    {
        const size_t slots = statistics.tile().slots;
        Totals totals(slots);
        for (size_t part = 0; part < _tiling.num_parts(); ++part)
        {
            const auto [sums, squares] = sums_of(part);
            for (size_t slot = 0; slot < slots; ++slot)
            {
                totals.add(slot, sums[slot], squares[slot]);
            }
        }
        totals.round_to(statistics.sums.values, statistics.squares.values);
    }

    void normalize_tiles(Range tiles) const
    {
        TileStatistics statistics(_work, _tiling);
        const Measurer measurer(_work, _tiling, _source, statistics);
        Applier applier(_work, _tiling, _source);
        const size_t parts = _tiling.num_parts();
        const auto measure = [&](bool is_first_pass)
        {
            const auto measure_part = [&](size_t part)
            {
                measurer.measure({part, parts}, is_first_pass, statistics.sums.values, statistics.squares.values);
                return std::pair(statistics.sums.values, statistics.squares.values);
            };
            parts == 1 ? static_cast<void>(measure_part(0)) : add_parts(statistics, measure_part);
        };
        for (size_t tile = tiles.first; tile < tiles.first + tiles.count; ++tile)
        {
            settle(tile, statistics, measurer, measure);
            applier.prepare(statistics);
            // What was measured last is the likeliest to be in the cache.
            for (size_t part = parts; part-- > 0;)
            {
                applier.apply(statistics, {part, parts});
            }
        }
    }

    __attribute__((noinline)) void share_each_tile(const Workers &workers, size_t tile_elements) const
    {
        TileStatistics statistics(_work, _tiling);
        const Measurer measurer(_work, _tiling, _source, statistics);
        for (size_t tile = 0; tile < _tiling.num_tiles(); ++tile)
        {
            settle(tile, statistics, measurer,
                   [&](bool is_first_pass)
                   { measure_together(workers, tile_elements, statistics, measurer, is_first_pass); });
            prepare(statistics);
            workers.run(_tiling.num_parts(), tile_elements,
                        [&](Range parts, void * /*scratch*/)
                        {
                            Applier applier(_work, _tiling, _source);
                            for (size_t part = parts.first; part < parts.first + parts.count; ++part)
                            {
                                applier.apply(statistics, {part, _tiling.num_parts()});
                            }
                        });
        }
    }

    // These two are not inlined, so that their buffers leave the stack before the next ones join it.

    __attribute__((noinline)) void prepare(TileStatistics &statistics) const
    {
        Applier(_work, _tiling, _source).prepare(statistics);
    }

    __attribute__((noinline)) void measure_together(const Workers &workers, size_t tile_elements,
                                                    TileStatistics &statistics, const Measurer &measurer,
                                                    bool is_first_pass) const
    {
        float sums[max_partial_slots];
        float squares[max_partial_slots];
        const size_t slots = statistics.tile().slots;
        workers.run(
            _tiling.num_parts(), tile_elements,
            [&](Range parts, void * /*scratch*/)
            {
                Slots part_sums;
                Slots part_squares;
                for (size_t part = parts.first; part < parts.first + parts.count; ++part)
                {
                    measurer.measure({part, _tiling.num_parts()}, is_first_pass, part_sums.values, part_squares.values);
                    std::copy_n(part_sums.values, slots, sums + part * slots);
                    std::copy_n(part_squares.values, slots, squares + part * slots);
                }
            });
        add_parts(statistics, [&](size_t part) { return std::pair(sums + part * slots, squares + part * slots); });
    }

    const Work &_work;
    const Tiling &_tiling;
    const Source _source;
};
} // namespace

void normalize(const Work &work, const Tiling &tiling, const Workers &workers)
{
    Normalizer(work, tiling).run(workers);
}
} // namespace normkit::cpu
