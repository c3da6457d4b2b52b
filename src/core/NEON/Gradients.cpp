#include "src/core/NEON/Gradients.h"

#include "src/core/NEON/GradientSweeper.h"
#include "src/core/NEON/HostWorkspace.h"

#include <numeric>

namespace normkit::cpu
{
namespace
{
using Sweep = GradientSweeper::Sweep;
/// Sweeps all the parts of the tile at hand.
using SweepAll = Callback<Sweep, GradientTerms>;

/// With these, neither r nor a difference from the mean overflows.
constexpr float tiny_prescale = 0x1p40f;
constexpr float huge_prescale = 0.5f;

/// Takes a tile through its sweeps, and works out what each needs from the one before.
class TileDriver
{
public:
    TileDriver(const Invocation &invocation, const GradientTiling &tiling, const Area &tile, TileMemory &state,
               const SweepAll &sweep_all)
        : _invocation(invocation), _pass(invocation.pass), _tiling(tiling), _tile(tile), _state(state),
          _groups(state.groups), _first(state.first_sums()), _second(state.second_sums()),
          _count(tiling.groups_in(tile)), _sweep_all(sweep_all)
    {
    }

    void run()
    {
        if (_pass.statistics != Statistics::Measured)
        {
            _pass.statistics == Statistics::Given ? read_statistics() : leave_unchanged();
            return _sweep_all(Sweep::Reduce, {});
        }
        _pass.norm == Norm::L2 ? measure_moments() : measure_norm();
        if (!_pass.has(Output))
        {
            return _sweep_all(Sweep::Reduce, {});
        }
        sum(Sweep::Reduce, {});
        const double weight = _pass.is_centred ? -1 / static_cast<double>(_pass.group_size) : 0;
        for (size_t group = 0; group != _count; ++group)
        {
            _groups.means[group] = _pass.is_centred ? static_cast<float>(_first[group] * weight) : 0.f;
            _groups.bends[group] = static_cast<float>(_second[group] * _groups.bends[group]);
        }
        _sweep_all(Sweep::Apply, {});
    }

private:
    void leave_unchanged() const
    {
        std::fill_n(_groups.centres, _count, 0.f);
        std::fill_n(_groups.scales, _count, 1.f);
        std::fill_n(_groups.shifts, _count, -0.f);
    }

    void read_statistics() const
    {
        const size_t lanes_per_group = _tiling.is_by_lane() ? _pass.lanes_per_group : 1;
        const size_t first = _tile.at.statistic + (_tiling.is_by_lane() ? _tile.lanes.first / lanes_per_group : 0);
        const size_t step = _tiling.has_items_as_rows ? _tiling.down->step.statistic : 1;
        const auto read = [&](Operand operand, double *to, double padding)
        {
            std::fill_n(to, round_up(_count, max_width), padding);
            if (!_pass.has(operand))
            {
                return;
            }
            float *const values = _groups.means;
            const size_t groups = _count / lanes_per_group;
            for (size_t group = 0; group < groups; group += step == 1 ? groups : 1)
            {
                _invocation.read(operand, {first + group * step, step == 1 ? groups : 1}, values + group);
            }
            std::copy_n(_invocation.spread(values, groups, lanes_per_group, 1, _groups.bends), _count, to);
        };
        read(Mean, _first, 0);
        read(Variance, _second, 1);
        rescale_if_needed(derive(false), false);
    }

    /// Leaves each group's sums in the first part's arrays, and by lane, in each of its lanes.
    void sum(Sweep sweep, GradientTerms terms) const
    {
        _sweep_all(sweep, terms);
        const size_t lanes = _tiling.is_by_lane() ? _pass.lanes_per_group : 1;
        for (double *const sums : {_first, _second})
        {
            for (size_t part = 1; part != _tiling.num_parts; ++part)
            {
                std::transform(sums, sums + _count, sums + 2 * part * _state.stride, sums, std::plus());
            }
            for (double *group = sums; lanes != 1 && group != sums + _count; group += lanes)
            {
                std::fill_n(group, lanes, std::accumulate(group, group + lanes, 0.0));
            }
        }
    }

    GradientFindings derive(bool has_pivots, float prescale = 1.f) const
    {
        _state.prescale = prescale;
        const double weight = _pass.statistics == Statistics::Measured ? 1 / static_cast<double>(_pass.group_size) : 0;
        return _invocation.kernels.gradients->derive(
            {_count, _first, _second, weight, has_pivots, prescale, &_pass.deviation, _groups});
    }

    void rescale_if_needed(GradientFindings findings, bool has_pivots) const
    {
        if (findings.is_huge || findings.is_tiny)
        {
            derive(has_pivots, findings.is_huge ? huge_prescale : tiny_prescale);
        }
    }

    void measure_moments() const
    {
        sum(Sweep::Measure, _pass.is_centred ? GradientTerms::Raw : GradientTerms::Squares);
        GradientFindings findings = derive(false);
        const bool has_pivots = findings.cancels;
        if (has_pivots)
        {
            std::copy_n(_groups.means, round_up(_count, max_width), _groups.pivots);
            sum(Sweep::Measure, GradientTerms::Shifted);
            findings = derive(true);
        }
        rescale_if_needed(findings, has_pivots);
    }

    /// The norm is squared, and derived from like a root mean square. Its derivative is a sign over a count.
    void measure_norm() const
    {
        const bool is_max = _pass.norm == Norm::Max;
        const auto size = static_cast<double>(_pass.group_size);
        std::fill_n(_groups.pivots, round_up(_count, max_width), 0.f);
        if (is_max)
        {
            _sweep_all(Sweep::FindLargest, {});
        }
        sum(Sweep::Measure, is_max ? GradientTerms::Ties : GradientTerms::Magnitudes);
        for (size_t group = 0; group != _count; ++group)
        {
            const double norm = is_max ? _groups.pivots[group] : _first[group] / size;
            _second[group] = norm * norm * size;
            _state.counts[group] = static_cast<float>(is_max ? _first[group] : size);
            _first[group] = 0;
        }
        rescale_if_needed(derive(false), false);
        for (size_t group = 0; group != _count; ++group)
        {
            _groups.bends[group] =
                _groups.bends[group] == 0.f ? 0.f : -1 / (_state.counts[group] * _pass.deviation.gain);
        }
    }

    const Invocation &_invocation;
    const Pass &_pass;
    const GradientTiling &_tiling;
    const Area &_tile;
    TileMemory &_state;
    const GroupCoefficients &_groups;
    double *_first;
    double *_second;
    size_t _count;
    const SweepAll &_sweep_all;
};

void read_parameter(const Invocation &invocation, Operand operand, const Parameter &parameter, float *to)
{
    const size_t count = invocation.pass.num_parameters;
    if (!invocation.pass.has(operand))
    {
        std::fill_n(to, count, parameter.offset * parameter.scale);
        return;
    }
    invocation.read(operand, {0, count}, to);
    if (parameter.offset != 0.f || parameter.scale != 1.f)
    {
        std::transform(to, to + count, to, [=](float value) { return (value + parameter.offset) * parameter.scale; });
    }
}

void clear_slots(const SharedMemory &shared, Range slots)
{
    std::fill_n(shared.gamma_sums(slots.first) - max_width, 2 * slots.count * shared.stride, 0.0);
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
            const auto sweep_all = [&](Sweep sweep, GradientTerms terms)
            { sweeper.sweep(sweep, terms, tile, 0, state); };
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
        const auto sweep_all = [&](Sweep sweep, GradientTerms terms)
        {
            const auto sweep_parts = [&](Range parts, void *scratch)
            {
                Arena arena(scratch);
                const BlockMemory memory(tiling, arena);
                for (size_t part = parts.first; part != parts.first + parts.count; ++part)
                {
                    GradientSweeper(invocation, tiling, shared, memory, part).sweep(sweep, terms, tile, part, state);
                }
            };
            // The largest magnitudes have one array, which one thread fills.
            sweep == Sweep::FindLargest
                ? sweep_parts({0, tiling.num_parts}, workers.scratch_of(0))
                : workers.run(tiling.num_parts, tiling.pass.num_elements() / tiling.num_tiles, sweep_parts);
        };
        TileDriver(invocation, tiling, tile, state, sweep_all).run();
    }
}

void write_sums(const Invocation &invocation, Operand gradient, const SharedMemory &shared, size_t num_slots)
{
    const Pass &pass = invocation.pass;
    const bool is_gamma = gradient == GammaGradient;
    invocation.kernels.gradients->total(is_gamma ? shared.gamma_sums(0) : shared.beta_sums(0), num_slots,
                                        2 * shared.stride, pass.num_parameters,
                                        (is_gamma ? pass.gamma : pass.beta).scale, shared.gamma);
    invocation.write(gradient, {0, pass.num_parameters}, shared.gamma);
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

void compute_gradients(const Invocation &invocation, const GradientTiling &tiling, const Workers &workers)
{
    const Pass &pass = invocation.pass;
    Arena arena(workers.shared_scratch());
    const SharedMemory shared(tiling, arena);
    if (pass.has(Incoming))
    {
        read_parameter(invocation, Gamma, pass.gamma, shared.gamma);
        if (pass.activation.function != Activation::Function::Identity)
        {
            read_parameter(invocation, Beta, pass.beta, shared.beta);
        }
        tiling.num_parts > 1 ? run_in_parts(invocation, tiling, shared, TileMemory(tiling, arena), workers)
                             : run_whole_tiles(invocation, tiling, shared, workers);
    }
    for (const Operand gradient : OperandsIn(pass.operands & parameter_gradients))
    {
        write_sums(invocation, gradient, shared, pass.has(Incoming) ? tiling.num_slots : 0);
    }
}
} // namespace normkit::cpu
