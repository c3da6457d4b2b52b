#include "src/core/NEON/GradientSweeper.h"

namespace normkit::cpu
{
namespace
{
/// Along a row, in bytes. Measured on AMD Zen 5.
constexpr size_t prefetch_distance = 4096;
} // namespace

GradientSweeper::GradientSweeper(const Invocation &invocation, const GradientTiling &tiling, const SharedMemory &shared,
                                 const BlockMemory &memory, size_t slot)
    : _pass(invocation.pass), _kernels(*invocation.kernels.gradients), _tiling(tiling), _shared(shared),
      _memory(memory), _streams(invocation, tiling, memory), _slot(slot),
      _has_ramp_kernels(tiling.is_ramp && !tiling.has_slopes)
{
    _block.group_step = tiling.has_items_as_rows ? 1 : 0;
    _block.is_exact = tiling.needs_exact_mean;
    _block.is_measured = _pass.statistics == Statistics::Measured;
    _block.parameter_step = tiling.down->step.parameter;
    _block.pending_gamma = memory.pending_gamma;
    _block.pending_beta = memory.pending_beta;
    _block.ramp = tiling.ramp;
    _block.watches_outliers = tiling.watches_outliers;
    _hard.has_parameters_by_lane = has_parameters_by_lane(tiling.form);
    _hard.mean_weight = _pass.is_centred ? tiling.weight : 0;
    _hard.bends_by_sign = _pass.norm != Norm::L2;
}

Range GradientSweeper::sums_of(Sweep sweep, const GradientTiling &tiling, const TileMemory &state)
{
    constexpr size_t half = GroupSums::count / 2;
    const size_t unused = tiling.watches_outliers || state.is_hard ? 0 : 1;
    const size_t first = sweep == Reduce ? half : unused;
    return {first, (sweep >= MeasureAndReduce ? GroupSums::count - unused : half) - first};
}

void GradientSweeper::sweep(Sweep sweep, const Area &tile, size_t part, const TileMemory &state)
{
    if (state.is_hard != _is_hard)
    {
        _streams.stage_in_floats(_is_hard = state.is_hard);
    }
    if (sweep != Apply)
    {
        const Range arrays = sums_of(sweep, _tiling, state);
        std::fill_n(state.array(arrays.first, part), arrays.count * state.stride - max_width, 0.0);
    }
    _block.measures = sweep == MeasureAndReduce;
    // A tile's only block is still in place from the sweep before.
    const bool is_in_place = _tiling.num_blocks == 1 && sweep == Apply && _block.is_measured && _pass.has(Output);
    const Range blocks = Share{part, _tiling.num_parts}.of(_tiling.num_blocks);
    for (size_t index = blocks.first; index != blocks.first + blocks.count; ++index)
    {
        const Area block = _tiling.block(tile, index);
        if (!is_in_place)
        {
            // The first part has the totals.
            place(tile, block, sweep == Apply ? 0 : part, state);
            if (sweep >= MeasureAndReduce)
            {
                _block.incoming = _streams.fetch(Incoming, block);
                _block.bypass = _streams.fetch(Bypass, block);
            }
            _block.input = _tiling.reads_input ? _streams.fetch(Input, block) : _block.incoming;
        }
        if (_tiling.prefetches)
        {
            _block.ahead = _tiling.is_by_lane() ? block.rows * _block.input.stride : prefetch_distance;
        }
        if (sweep < MeasureAndReduce)
        {
            measure(sweep);
            continue;
        }
        if (_is_hard ? _tiling.is_activated : _tiling.has_slopes)
        {
            take_slopes(sweep, index);
        }
        sweep == Apply ? apply(block) : reduce();
    }
}

/// Points the kernels to a block's groups and parameters.
void GradientSweeper::place(const Area &tile, const Area &block, size_t part, const TileMemory &state)
{
    _block.lanes = block.lanes.count;
    _block.rows = block.rows;
    const size_t group = _tiling.is_by_lane() ? block.lanes.first - tile.lanes.first : 0;
    const GroupArrays &all = state.groups;
    _block.groups = {all.pivots + group, all.centres + group, all.scales + group,
                     all.shifts + group, all.means + group,   all.bends + group};
    _block.sums = state.sums(part, group);
    if (_is_hard)
    {
        _hard.groups = {state.hard.means + group, state.hard.scales + group, state.hard.bends + group};
    }

    const size_t parameter = block.at.parameter + block.lanes.first * _pass.lanes.step.parameter;
    _block.gamma = _shared.gamma + parameter;
    _block.beta = _shared.beta + parameter;
    _block.gamma_sums = _pass.has(GammaGradient) ? _shared.sums(GammaGradient, _slot) + parameter : nullptr;
    _block.beta_sums = _pass.has(BetaGradient) ? _shared.sums(BetaGradient, _slot) + parameter : nullptr;
}

void GradientSweeper::measure(Sweep sweep)
{
    _hard.terms = sweep == SumMagnitudes ? ExactTerms::Magnitudes
                  : sweep == CountTies   ? ExactTerms::Ties
                                         : ExactTerms::Differences;
    _is_hard ? _kernels.measure_in_double[_tiling.is_by_lane()](_block, _hard)
             : typed_kernels().measure[_tiling.is_by_lane()](_block);
}

void GradientSweeper::take_slopes(Sweep sweep, size_t block)
{
    _block.slopes = _memory.slopes + (_memory.keeps_slopes ? block * Arena::stride(_memory.capacity) : 0);
    if (sweep != Apply || !_memory.keeps_slopes)
    {
        _is_hard ? _kernels.preactivate_in_double[_tiling.is_by_lane()](_block, _hard)
                 : typed_kernels().preactivate[at(_tiling.form)](_block);
        _kernels.take_slopes(_pass.activation, _tiling.is_ramp ? &_tiling.ramp : nullptr, _block.slopes,
                             _block.lanes * _block.rows);
    }
}

void GradientSweeper::reduce()
{
    _is_hard ? _kernels.reduce_in_double[_tiling.is_by_lane()](_block, _hard)
             : typed_kernels().reduce[at(_tiling.form)][_has_ramp_kernels](_block);
}

void GradientSweeper::apply(const Area &block)
{
    _block.addend = _pass.has(Output) ? _streams.fetch(ResidualAfter, block) : Rows{};
    _block.output = _streams.locate(Output, block);
    _block.bypass_gradient = _streams.locate(BypassGradient, block);
    if (_memory.pending_gamma != nullptr)
    {
        make_room_for_sums(_block.gamma - _shared.gamma);
    }
    _is_hard ? _kernels.apply_in_double[_tiling.is_by_lane()](_block, _hard)
             : typed_kernels().apply[at(_tiling.form)][_has_ramp_kernels](_block);
    _streams.deliver(Output, block);
    _streams.deliver(BypassGradient, block);
}

/// Sums by lane wait in F32 while the blocks have the same parameters, which spares each of them a conversion.
void GradientSweeper::make_room_for_sums(size_t parameter)
{
    const bool varies_by_row = _block.parameter_step != 0;
    const Pending wanted = {parameter, _block.lanes, varies_by_row ? _block.rows : 1, varies_by_row ? 1 : _block.rows};
    if (!_has_cleared_pending)
    {
        const size_t count = varies_by_row ? _memory.capacity : _tiling.block_lanes;
        std::fill_n(_memory.pending_gamma, count, 0.f);
        std::fill_n(_memory.pending_beta, count, 0.f);
        _has_cleared_pending = true;
    }
    if (wanted.first == _pending.first && wanted.lanes == _pending.lanes && wanted.rows == _pending.rows &&
        _pending.terms + wanted.terms <= max_chained_terms)
    {
        _pending.terms += wanted.terms;
        return;
    }
    flush();
    _pending = wanted;
    _block.pending_step = varies_by_row ? wanted.lanes : 0;
}

void GradientSweeper::flush()
{
    for (size_t row = 0; row != _pending.rows; ++row)
    {
        const size_t parameter = _pending.first + row * _block.parameter_step;
        const size_t start = row * _pending.lanes;
        if (_pass.has(GammaGradient))
        {
            _kernels.flush(_memory.pending_gamma + start, _shared.sums(GammaGradient, _slot) + parameter,
                           _pending.lanes);
        }
        if (_pass.has(BetaGradient))
        {
            _kernels.flush(_memory.pending_beta + start, _shared.sums(BetaGradient, _slot) + parameter, _pending.lanes);
        }
    }
}
} // namespace normkit::cpu
