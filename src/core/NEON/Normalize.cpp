#include "src/core/NEON/Normalize.h"

#include "src/core/NEON/Applier.h"
#include "src/core/plan/Build.h"

namespace normkit::cpu
{
namespace
{
static_assert(gathered_elements <= usual_staged_elements);

/// Longer rows' parameters are converted again for each tile.
constexpr size_t max_held_parameters = 4096;
/// Enough for the rare row that `SingleRows` leaves, and little enough to keep its workspace on the stack.
constexpr size_t parameters_for_single_rows = 256;

/// Adds the parts' sums in order. `sums_of(part)` returns an array of sums and one of squares.
template <typename SumsOf>
void add_parts(const Pass &pass, const Workspace &workspace, size_t parts, size_t groups, const SumsOf &sums_of,
               float *sums, float *squares)
{
    const Totals totals(workspace.part_totals(), groups, pass.norm);
    for (size_t part = 0; part < parts; ++part)
    {
        const auto [part_sums, part_squares] = sums_of(part);
        totals.add(0, groups, part_sums, part_squares);
    }
    totals.round_to(sums, squares);
}

void save(const Pass &pass, const TileStatistics &statistics, const Workspace &workspace)
{
    if ((pass.operands & (saved_statistics | running_statistics)) != 0)
    {
        statistics.save(workspace);
    }
}
} // namespace

Normalization::Normalization(const Kernels &kernels, const Pass &pass)
    : _tiling(pass), _method(kernels, pass, _tiling), _single_rows(kernels, pass, _tiling, _method)
{
    size_workspace(pass);
}

void Normalization::size_workspace(const Pass &pass)
{
    Capacities &c = _capacities;
    const size_t tile_slots = _tiling.slots_per_tile();
    const size_t elements = round_up(pass.num_elements(), max_width);
    const size_t rows = std::min(pass.rows.count * _tiling.period(), max_slots);
    const bool is_along = !_tiling.is_across();
    c.groups = round_up(tile_slots / _tiling.slots_per_group(), max_width);
    c.slots = _tiling.merged_rows() != 0 ? tile_slots * _tiling.merged_rows() * _tiling.period()
              : is_along                 ? std::max(tile_slots * _tiling.period(), rows)
                                         : tile_slots * _tiling.fold();
    c.slots =
        round_up(_method.flattens ? std::max(c.slots, std::min(elements, usual_staged_elements)) : c.slots, max_width);

    // A piece that starts within a sample reads from that sample's first parameter to the end of its last.
    const size_t spare = is_along && _tiling.slots_per_sample() != 0 ? 2 * pass.num_parameters : 0;
    size_t parameters = _method.has_parameters ? c.slots + spare : 0;
    if (_method.form == Form::LaneThenRow)
    {
        parameters = rows;
    }
    else if (_method.kernel_form == Form::RowThenLane)
    {
        const bool is_seldom_read = (_single_rows.is_possible() && _single_rows.is_few()) ||
                                    (_method.reads_parameters_directly && pass.num_parameters == _tiling.lanes());
        parameters = std::min(pass.num_parameters, is_seldom_read ? parameters_for_single_rows : max_held_parameters);
    }
    c.parameters = round_up(parameters, max_width);

    // A narrow block is summed from a copy.
    const bool is_measured = pass.statistics == Statistics::Measured;
    const bool is_narrow = is_along ? _method.flattens || (is_measured && _tiling.measured_lanes() < max_width)
                                    : _tiling.folds_gaps() || (is_measured && _tiling.may_have_narrow_columns());
    const bool may_need_buffer = Prologue::may_need_buffer(pass);
    const bool stores_while_applying = Prologue::is_present(pass) && !is_measured;
    c.stages_streams = is_narrow || may_need_buffer;
    const size_t most = may_need_buffer && is_measured ? max_summed_lanes
                        : c.stages_streams || stores_while_applying || _method.fused[0] == nullptr
                            ? usual_staged_elements
                            : 0;
    c.staged = std::max(std::min(most, elements), min_staged_elements);
    c.has_parts = is_measured && _tiling.num_parts() > 1;
}

bool Normalization::fits_stack() const
{
    return _capacities.floats() <= stack_floats && !_capacities.has_parts;
}

size_t Normalization::shared_scratch() const
{
    const size_t partial_sums = 2 * _tiling.num_parts() * (_capacities.groups + max_width);
    return _capacities.has_parts ? (_capacities.floats_for_statistics() + partial_sums) * sizeof(float) : 0;
}

size_t Normalization::scratch_per_thread() const
{
    return fits_stack() ? 0 : _capacities.floats() * sizeof(float);
}

void Normalization::run_in_workspace(void *scratch, const Callback<const Workspace &> &task) const
{
    alignas(64) float memory[stack_floats];
    task(Workspace(_capacities, fits_stack() ? memory : scratch));
}

void Normalization::run(const Invocation &invocation, const Workers &workers) const
{
    if (_single_rows.is_possible())
    {
        return workers.run(_single_rows.count(), invocation.pass.num_elements(),
                           [&](Range rows, void *scratch)
                           {
                               SingleRows::Rest rest{};
                               if (has_image_layers && !_single_rows.is_few())
                               {
                                   run_in_workspace(scratch,
                                                    [&](const Workspace &workspace) {
                                                        rest = _single_rows.walk(invocation, _method, workspace, rows);
                                                    });
                               }
                               else
                               {
                                   rest = _single_rows.normalize(invocation.locations, rows);
                               }
                               if (rest.rows.count != 0)
                               {
                                   finish_rows(invocation, rest, scratch);
                               }
                           });
    }
    const size_t tiles = _tiling.num_tiles();
    const bool is_measured = invocation.pass.statistics == Statistics::Measured;
    // Whole tiles stay in one core's cache and need no waiting, but a few cannot be shared out evenly.
    if (_capacities.has_parts && workers.count() > 1 && tiles < 4 * workers.count())
    {
        return share_each_tile(invocation, workers);
    }
    workers.run(is_measured ? tiles : tiles * _tiling.num_parts(), invocation.pass.num_elements(),
                [&](Range range, void *scratch)
                {
                    run_in_workspace(scratch,
                                     [&](const Workspace &workspace)
                                     {
                                         is_measured ? normalize_tile(invocation, workspace, _tiling.tile(range.first),
                                                                      {range.first + 1, range.count - 1}, false)
                                                     : apply_given(invocation, workspace, range);
                                     });
                });
}

void Normalization::finish_rows(const Invocation &invocation, SingleRows::Rest rest, void *scratch) const
{
    run_in_workspace(
        scratch,
        [&](const Workspace &workspace)
        {
            while (rest.rows.count != 0)
            {
                const size_t count = std::min(rest.added != 0 ? rest.added : rest.rows.count, _tiling.slots_per_tile());
                normalize_tile(invocation, workspace, _tiling.tile_of({rest.rows.first, count}), {0, 0},
                               rest.added != 0);
                rest = {{rest.rows.first + count, rest.rows.count - count}, rest.added - std::min(rest.added, count)};
            }
        });
}

/// The parts of all the tiles are numbered through.
void Normalization::apply_given(const Invocation &invocation, const Workspace &workspace, Range parts) const
{
    const Prologue prologue(invocation);
    TileStatistics statistics(invocation, _tiling, _capacities, workspace.statistics());
    Applier applier(invocation, _tiling, _method, prologue, workspace);
    const size_t per_tile = _tiling.num_parts();
    for (size_t index = parts.first; index < parts.first + parts.count; ++index)
    {
        const Tile tile = _tiling.tile(index / per_tile);
        // The parts of a tile share their statistics, and so may the samples of a batch.
        if (index == parts.first || !statistics.move_to(tile))
        {
            statistics.take_given(tile);
            applier.prepare(statistics);
        }
        applier.apply({index % per_tile, per_tile});
    }
}

/// And then the tiles that have the numbers in `more`.
void Normalization::normalize_tile(const Invocation &invocation, const Workspace &workspace, const Tile &first,
                                   Range more, bool is_sum_stored) const
{
    const Prologue prologue(invocation);
    TileStatistics statistics(invocation, _tiling, _capacities, workspace.statistics());
    Measurer measurer(invocation, _tiling, prologue, workspace);
    Applier applier(invocation, _tiling, _method, prologue, workspace);
    const size_t parts = _tiling.num_parts();
    const auto run_sweep = [&](const Sweep &sweep, float *sums, float *squares)
    {
        const auto measure_part = [&](size_t part)
        {
            measurer.measure(sweep, {part, parts}, sums, squares);
            return std::pair(sums, squares);
        };
        parts == 1 ? static_cast<void>(measure_part(0))
                   : add_parts(invocation.pass, workspace, parts, sweep.tile.slots / _tiling.slots_per_group(),
                               measure_part, sums, squares);
    };
    for (Tile tile = first;; tile = _tiling.tile(more.first++), --more.count)
    {
        statistics.measure(tile, measurer, run_sweep, is_sum_stored);
        save(invocation.pass, statistics, workspace);
        if (invocation.pass.has(Output))
        {
            applier.prepare(statistics);
            // What was measured last is the likeliest to be in the cache.
            for (size_t part = parts; part-- > 0;)
            {
                applier.apply({part, parts});
            }
        }
        if (more.count == 0)
        {
            return;
        }
    }
}

void Normalization::share_each_tile(const Invocation &invocation, const Workers &workers) const
{
    const Prologue prologue(invocation);
    const size_t parts = _tiling.num_parts();
    const size_t elements = invocation.pass.num_elements() / _tiling.num_tiles();
    TileStatistics statistics(invocation, _tiling, _capacities, workers.shared_scratch());
    const auto partial_sums = [&](size_t part)
    {
        const size_t pitch = _capacities.groups + max_width;
        float *const sums = workers.shared_scratch() + _capacities.floats_for_statistics() + 2 * part * pitch;
        return std::pair(sums, sums + pitch);
    };
    // This thread uses the first worker's memory, while no worker runs.
    const Workspace own(_capacities, workers.scratch_of(0));
    Measurer sampler(invocation, _tiling, prologue, own);
    const auto run_sweep = [&](const Sweep &sweep, float *sums, float *squares)
    {
        workers.run(parts, elements,
                    [&](Range range, void *scratch)
                    {
                        const Workspace workspace(_capacities, scratch);
                        Measurer measurer(invocation, _tiling, prologue, workspace);
                        for (size_t part = range.first; part < range.first + range.count; ++part)
                        {
                            measurer.measure(sweep, {part, parts}, partial_sums(part).first, partial_sums(part).second);
                        }
                    });
        add_parts(invocation.pass, own, parts, sweep.tile.slots / _tiling.slots_per_group(), partial_sums, sums,
                  squares);
    };
    for (size_t tile = 0; tile < _tiling.num_tiles(); ++tile)
    {
        statistics.measure(_tiling.tile(tile), sampler, run_sweep, false);
        save(invocation.pass, statistics, own);
        if (!invocation.pass.has(Output))
        {
            continue;
        }
        workers.run(parts, elements,
                    [&](Range range, void *scratch)
                    {
                        const Workspace workspace(_capacities, scratch);
                        Applier applier(invocation, _tiling, _method, prologue, workspace);
                        applier.prepare(statistics);
                        for (size_t part = range.first; part < range.first + range.count; ++part)
                        {
                            applier.apply({part, parts});
                        }
                    });
    }
}
} // namespace normkit::cpu
