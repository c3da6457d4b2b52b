#include "src/core/NEON/Gradients.h"

#include "src/core/NEON/GradientSweeper.h"
#include "src/core/NEON/HostWorkspace.h"

#include <numeric>

namespace normkit::cpu
{
namespace
{
using Sweep = GradientSweeper::Sweep;

/// Takes a tile through its sweeps, and works out what each needs from the one before.
class TileDriver
{
public:
    /// `sweep_all` sweeps all of the tile's parts.
    TileDriver(const Invocation &invocation, const GradientTiling &tiling, const Area &tile, TileMemory &state,
               const Callback<Sweep> &sweep_all)
        : _invocation(invocation), _pass(invocation.pass), _kernels(*invocation.kernels.gradients), _tiling(tiling),
          _tile(tile), _state(state), _groups(state.groups),
          _sweep_all(sweep_all), _job{tiling.groups_in(tile),
                                      state.groups,
                                      state.hard,
                                      state.sums(),
                                      static_cast<double>(_pass.group_size),
                                      tiling.weight,
                                      _pass.is_centred,
                                      tiling.needs_exact_mean,
                                      false,
                                      &_pass.deviation}
    {
    }

    void run()
    {
        _state.is_hard = false;
        fill(_groups.pivots, 0.f);
        if (_pass.statistics == Statistics::None)
        {
            fill(_groups.centres, 0.f);
            fill(_groups.scales, 1.f);
            fill(_groups.shifts, -0.f);
        }
        else if (_pass.statistics == Statistics::Given)
        {
            read_statistics();
        }
        else
        {
            measure_and_reduce();
        }
        _sweep_all(Sweep::Apply);
    }

private:
    /// With the padding.
    template <typename T>
    void fill(T *array, T value) const
    {
        for (size_t index = 0; index < _job.count; index += max_width)
        {
            std::fill_n(array + index, max_width, value);
        }
    }

    void become_hard()
    {
        _state.is_hard = _job.are_doubles = true;
        _job.is_exact = false;
        fill(_groups.pivots, 0.f);
    }

    void read_statistics()
    {
        const size_t lanes_per_group = _tiling.is_by_lane() ? _pass.lanes_per_group : 1;
        const size_t first = _tile.at.statistic + (_tiling.is_by_lane() ? _tile.lanes.first / lanes_per_group : 0);
        const size_t copies = _tiling.repetition.group_copies;
        const size_t step = _tiling.has_items_as_rows ? _tiling.down->step.statistic : 1;
        const size_t groups = _job.count / lanes_per_group / copies;
        const auto read = [&](Operand operand, double *to)
        {
            float *const values = _groups.means;
            for (size_t group = 0; group < groups; group += step == 1 ? groups : 1)
            {
                _invocation.read(operand, {first + group * step, step == 1 ? groups : 1}, values + group);
            }
            std::copy_n(_invocation.spread(values, groups, lanes_per_group, copies, _groups.bends), _job.count, to);
        };
        _pass.has(Mean) ? read(Mean, _job.sums.first) : fill(_job.sums.first, 0.0);
        read(Variance, _job.sums.squares);
        if (_kernels.derive(_job).is_hard)
        {
            become_hard();
            _kernels.derive(_job);
        }
    }

    /// Leaves each group's sums in the first part's arrays, and by lane, in each of its lanes.
    void sum(Sweep sweep) const
    {
        _sweep_all(sweep);
        if (_tiling.num_parts == 1 && !_tiling.is_by_lane())
        {
            return;
        }
        const Range arrays = GradientSweeper::sums_of(sweep, _tiling, _state);
        for (size_t array = arrays.first; array != arrays.first + arrays.count; ++array)
        {
            _state.array(array) == _job.sums.peaks
                ? combine_parts(array, [](double a, double b) { return std::max(a, b); })
                : combine_parts(array, std::plus());
        }
    }

    template <typename Combine>
    void combine_parts(size_t array, const Combine &combine) const
    {
        double *const values = _state.array(array);
        for (size_t part = 1; part != _tiling.num_parts; ++part)
        {
            std::transform(values, values + _job.count, _state.array(array, part), values, combine);
        }
        const size_t lanes = _tiling.is_by_lane() ? _pass.lanes_per_group : 1;
        const size_t period = _job.count / _tiling.repetition.group_copies;
        for (size_t lane = _job.count; lane-- > period;)
        {
            values[lane - period] = combine(values[lane - period], values[lane]);
        }
        for (double *group = values; lanes != 1 && group != values + period; group += lanes)
        {
            std::fill_n(group, lanes, std::accumulate(group, group + lanes, 0.0, combine));
        }
        for (size_t lane = period; lane != _job.count; ++lane)
        {
            values[lane] = values[lane - period];
        }
    }

    /// Returns false if the tile turns out to be hard.
    bool measure(Sweep sweep) const
    {
        // A second pivot is as near as F32 sums can bring it, and a third is the float next to the mean.
        for (size_t attempt = 0; attempt != 3; ++attempt)
        {
            sum(sweep);
            const GradientFindings findings = _kernels.derive(_job);
            if (!findings.cancels || (_state.is_hard && attempt == 2))
            {
                return !findings.is_hard;
            }
            std::copy_n(_groups.means, _job.count, _groups.pivots);
        }
        return false;
    }

    void measure_and_reduce()
    {
        if (_pass.norm == Norm::L2 && reduce_in_floats())
        {
            return;
        }
        become_hard();
        _pass.norm == Norm::L2 ? void(measure(Sweep::Measure)) : measure_norm();
        if (_pass.has(Output))
        {
            sum(Sweep::Reduce);
        }
    }

    /// Returns false if the tile turns out to be hard. An activation's slopes need the statistics first. Without one, a
    /// sweep does both.
    bool reduce_in_floats() const
    {
        const bool is_one_sweep = !_tiling.is_activated && _pass.has(Output);
        if (!measure(is_one_sweep ? Sweep::MeasureAndReduce : Sweep::Measure))
        {
            return false;
        }
        if (!_pass.has(Output))
        {
            return true;
        }
        if (!is_one_sweep)
        {
            std::copy_n(_groups.centres, _job.count, _groups.pivots);
            sum(Sweep::Reduce);
        }
        _kernels.conclude(_job);
        return !_tiling.watches_outliers || !may_have_outlier();
    }

    /// Whether bend * xh may exceed `outlier_distance` times the root mean square of h anywhere. That is at least the
    /// mean of |h|, and at least the bend times the gain. Models often have a far element, but then mostly a slight
    /// bend.
    bool may_have_outlier() const
    {
        const double gain = _pass.deviation.gain;
        const size_t step = _tiling.is_by_lane() ? _pass.lanes_per_group : 1;
        for (size_t group = 0; group < _job.count; group += step)
        {
            const double scale = _groups.scales[group];
            const double reach = _job.sums.peaks[group] * scale * scale / (outlier_distance * outlier_distance);
            const double bend = _groups.bends[group];
            const double mean_magnitude = _job.sums.magnitudes[group] * _job.weight;
            if (reach > gain * gain && reach * bend * bend > mean_magnitude * mean_magnitude)
            {
                return true;
            }
        }
        return false;
    }

    /// The norm is squared, and derived from like a root mean square. Its derivative is a sign over a count.
    void measure_norm() const
    {
        const bool is_max = _pass.norm == Norm::Max;
        sum(Sweep::SumMagnitudes);
        if (is_max)
        {
            std::copy_n(_job.sums.peaks, _job.count, _groups.pivots);
            sum(Sweep::CountTies);
        }
        for (size_t group = 0; group != _job.count; ++group)
        {
            const double norm = is_max ? _groups.pivots[group] : _job.sums.first[group] / _job.size;
            _job.sums.squares[group] = norm * norm * _job.size;
        }
        _kernels.derive(_job);
        for (size_t group = 0; group != _job.count; ++group)
        {
            double &bend = _state.hard.bends[group];
            bend = bend == 0 ? 0 : -1 / ((is_max ? _job.sums.first[group] : _job.size) * _pass.deviation.gain);
        }
    }

    const Invocation &_invocation;
    const Pass &_pass;
    const GradientKernels &_kernels;
    const GradientTiling &_tiling;
    const Area &_tile;
    TileMemory &_state;
    const GroupArrays &_groups;
    const Callback<Sweep> &_sweep_all;
    GradientDerivation _job;
};

void read_parameter(const Invocation &invocation, const Repetition &repetition, Operand operand, float *to)
{
    const Pass &pass = invocation.pass;
    const Parameter parameter = operand == Gamma ? pass.gamma : pass.beta;
    if (!pass.has(operand))
    {
        std::fill_n(to, pass.num_parameters, parameter.offset * parameter.scale);
        return;
    }
    const size_t count = pass.num_parameters / repetition.copies;
    invocation.read(operand, {0, count}, to);
    if (parameter.offset != 0.f || parameter.scale != 1.f)
    {
        std::transform(to, to + count, to, [=](float value) { return (value + parameter.offset) * parameter.scale; });
    }
    // From the end, so that nothing is overwritten before it is read.
    for (size_t index = count; repetition.copies != 1 && index-- > 0;)
    {
        float *const first = to + repetition.first_copy_of(index);
        for (size_t copy = repetition.copies; copy-- > 0;)
        {
            first[copy * repetition.run] = to[index];
        }
    }
}

void clear_slots(const SharedMemory &shared, Range slots)
{
    std::fill_n(shared.sums(GammaGradient, slots.first) - max_width, 2 * slots.count * shared.stride, 0.0);
}

void run_whole_tiles(const Invocation &invocation, const GradientTiling &tiling, const SharedMemory &shared,
                     const Workers &workers)
{
    const bool has_own_slots = tiling.num_slots > 1;
    clear_slots(shared, {0, has_own_slots ? 0 : tiling.num_slots});
    const auto run_one = [&](size_t run, void *scratch)
    {
        Arena arena(scratch);
        const BlockMemory memory(tiling, arena);
        TileMemory state(tiling, arena);
        clear_slots(shared, {has_own_slots ? run : 0, has_own_slots ? 1U : 0U});
        GradientSweeper sweeper(invocation, tiling, shared, memory, has_own_slots ? run : 0);
        const Range tiles = Share{run, tiling.num_runs}.of(tiling.num_tiles);
        for (size_t index = tiles.first; index != tiles.first + tiles.count; ++index)
        {
            const Area tile = tiling.tile(index);
            const auto sweep_all = [&](Sweep sweep) { sweeper.sweep(sweep, tile, 0, state); };
            TileDriver(invocation, tiling, tile, state, sweep_all).run();
        }
    };
    workers.run(tiling.num_runs, tiling.pass.num_elements(),
                [&](Range runs, void *scratch)
                {
                    for (size_t run = runs.first; run != runs.first + runs.count; ++run)
                    {
                        run_one(run, scratch);
                    }
                });
}

void run_in_parts(const Invocation &invocation, const GradientTiling &tiling, const SharedMemory &shared,
                  TileMemory state, const Workers &workers)
{
    clear_slots(shared, {0, tiling.num_slots});
    for (size_t index = 0; index != tiling.num_tiles; ++index)
    {
        const Area tile = tiling.tile(index);
        const auto sweep_all = [&](Sweep sweep)
        {
            const auto sweep_parts = [&](Range parts, void *scratch)
            {
                Arena arena(scratch);
                const BlockMemory memory(tiling, arena);
                for (size_t part = parts.first; part != parts.first + parts.count; ++part)
                {
                    GradientSweeper(invocation, tiling, shared, memory, part).sweep(sweep, tile, part, state);
                }
            };
            workers.run(tiling.num_parts, tiling.pass.num_elements() / tiling.num_tiles, sweep_parts);
        };
        TileDriver(invocation, tiling, tile, state, sweep_all).run();
    }
}

void write_sums(const Invocation &invocation, const Repetition &repetition, Operand gradient,
                const SharedMemory &shared, size_t num_slots)
{
    const Pass &pass = invocation.pass;
    const size_t count = pass.num_parameters / repetition.copies;
    for (size_t slot = 0; repetition.copies != 1 && slot != num_slots; ++slot)
    {
        double *const sums = shared.sums(gradient, slot);
        for (size_t index = 0; index != count; ++index)
        {
            const double *const first = sums + repetition.first_copy_of(index);
            double total = 0;
            for (size_t copy = 0; copy != repetition.copies; ++copy)
            {
                total += first[copy * repetition.run];
            }
            sums[index] = total;
        }
    }
    const float scale = (gradient == GammaGradient ? pass.gamma : pass.beta).scale;
    invocation.kernels.gradients->total(shared.sums(gradient, 0), num_slots, 2 * shared.stride, count, scale,
                                        shared.gamma);
    invocation.write(gradient, {0, count}, shared.gamma);
}
} // namespace

Demand gradients_demand(const GradientTiling &tiling)
{
    Arena shared;
    Arena own;
    const SharedMemory unused_shared(tiling, shared);
    const BlockMemory unused_block(tiling, own);
    const TileMemory unused_tile(tiling, tiling.num_parts > 1 ? shared : own);
    // Padded reads reach a vector past the last array.
    const auto size = [](const Arena &arena)
    { return round_up(arena.size() + max_width * sizeof(double), host_alignment); };
    const size_t tasks = std::max(tiling.num_parts, tiling.num_runs);
    return {size(shared), size(own), tasks >= 3 || tiling.pass.num_elements() >= 2 * task_elements ? tasks : 1};
}

void compute_gradients(const Invocation &planned, const GradientTiling &tiling, const Workers &workers)
{
    const Pass &pass = tiling.pass;
    const Invocation invocation{planned.kernels, pass, planned.locations};
    Arena arena(workers.shared_scratch());
    const SharedMemory shared(tiling, arena);
    if (pass.has(Incoming))
    {
        read_parameter(invocation, tiling.repetition, Gamma, shared.gamma);
        if (tiling.is_activated)
        {
            read_parameter(invocation, tiling.repetition, Beta, shared.beta);
        }
        tiling.num_parts > 1 ? run_in_parts(invocation, tiling, shared, TileMemory(tiling, arena), workers)
                             : run_whole_tiles(invocation, tiling, shared, workers);
    }
    for (const Operand gradient : OperandsIn(pass.operands & parameter_gradients))
    {
        write_sums(invocation, tiling.repetition, gradient, shared, pass.has(Incoming) ? tiling.num_slots : 0);
    }
}
} // namespace normkit::cpu
