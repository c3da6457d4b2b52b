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
    : _invocation(invocation), _pass(invocation.pass), _kernels(*invocation.kernels.gradients), _tiling(tiling),
      _shared(shared), _memory(memory), _streams(invocation, tiling, memory), _slot(slot)
{
    _block.group_step = tiling.has_items_as_rows ? 1 : 0;
    _block.is_exact = tiling.needs_exact_mean;
    _block.is_measured = _pass.statistics == Statistics::Measured;
    _block.parameter_step = tiling.down->step.parameter;
    _block.pending_gamma = memory.pending_gamma;
    _block.pending_beta = memory.pending_beta;
    _block.ramp = tiling.ramp;
}

void GradientSweeper::sweep(Sweep sweep, const Area &tile, size_t part, const TileMemory &state)
{
    if (state.is_hard != _is_hard)
    {
        _streams.stage_in_floats(_is_hard = state.is_hard);
    }
    if (sweep != Apply)
    {
        std::fill_n(state.sums(part).first, GroupSums::count * state.stride - max_width, 0.0);
    }
    _block.measures = sweep == MeasureAndReduce;
    // A tile's only block is still in place from the sweep before.
    const bool is_in_place =
        _tiling.num_blocks == 1 && sweep == Apply && _block.is_measured && _pass.has(Output) && !_is_hard;
    const Range blocks = Share{part, _tiling.num_parts}.of(_tiling.num_blocks);
    for (size_t index = blocks.first; index != blocks.first + blocks.count; ++index)
    {
        const Area block = _tiling.block(tile, index);
        if (!is_in_place)
        {
            place(tile, block, part, state);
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
        const GroupArrays own = _block.groups;
        if (_is_hard)
        {
            normalize_in_place(state);
        }
        const TypedGradientKernels &kernels = _kernels.of[at(_streams.type())];
        if (_tiling.has_slopes)
        {
            _block.slopes = _memory.slopes + (_memory.keeps_slopes ? index * Arena::stride(_memory.capacity) : 0);
            if (sweep != Apply || !_memory.keeps_slopes)
            {
                kernels.preactivate[at(_tiling.form)](_block);
                _kernels.take_slopes(_pass.activation, _tiling.is_ramp ? &_tiling.ramp : nullptr, _block.slopes,
                                     _block.lanes * _block.rows);
            }
        }
        const bool is_ramp = _tiling.is_ramp && !_tiling.has_slopes;
        if (sweep == Apply)
        {
            apply(kernels.apply[at(_tiling.form)][is_ramp], block, own);
        }
        else
        {
            kernels.reduce[at(_tiling.form)][is_ramp](_block);
        }
    }
}

/// Points the kernels to a block's groups and parameters.
void GradientSweeper::place(const Area &tile, const Area &block, size_t part, const TileMemory &state)
{
    _block.lanes = block.lanes.count;
    _block.rows = block.rows;
    const size_t group = _tiling.is_by_lane() ? block.lanes.first - tile.lanes.first : 0;
    const GroupArrays &all = state.groups;
    _block.groups = {all.pivots + group, all.prescales + group, all.centres + group, all.scales + group,
                     all.shifts + group, all.means + group,     all.bends + group};
    const GroupSums sums = state.sums(part);
    _block.sums = {sums.first + group, sums.squares + group, sums.h + group, sums.products + group};

    const size_t parameter = block.at.parameter + block.lanes.first * _pass.lanes.step.parameter;
    _block.gamma = _shared.gamma + parameter;
    _block.beta = _shared.beta + parameter;
    _block.gamma_sums = _pass.has(GammaGradient) ? _shared.sums(GammaGradient, _slot) + parameter : nullptr;
    _block.beta_sums = _pass.has(BetaGradient) ? _shared.sums(BetaGradient, _slot) + parameter : nullptr;
}

void GradientSweeper::measure(Sweep sweep)
{
    const bool is_by_lane = _tiling.is_by_lane();
    _block.terms = sweep == SumMagnitudes ? ExactTerms::Magnitudes
                   : sweep == CountTies   ? ExactTerms::Ties
                                          : ExactTerms::Differences;
    (sweep == FindLargest ? _kernels.find_largest
     : _is_hard           ? _kernels.measure_in_double
                          : _kernels.of[at(_streams.type())].measure)[is_by_lane](_block);
}

/// Replaces the staged input with xh, which the kernels then take as it is.
void GradientSweeper::normalize_in_place(const TileMemory &state)
{
    if (_tiling.reads_input)
    {
        _block.output = _block.input;
        _kernels.rescale[_tiling.is_by_lane()](_block);
    }
    GroupArrays &groups = _block.groups;
    groups.pivots = groups.centres = groups.shifts = state.zeros;
    groups.scales = state.ones;
    groups.bends = _pass.norm == Norm::L2 ? groups.bends : state.zeros;
}

/// `own` has the groups' coefficients, which in a hard tile the kernel is not given.
void GradientSweeper::apply(GradientKernel kernel, const Area &block, const GroupArrays &own)
{
    const Rows addend = _pass.has(Output) ? _streams.fetch(ResidualAfter, block) : Rows{};
    _block.addend = _is_hard ? Rows{} : addend;
    _block.output = _streams.locate(Output, block);
    _block.bypass_gradient = _streams.locate(BypassGradient, block);
    if (_memory.pending_gamma != nullptr)
    {
        make_room_for_sums(_block.gamma - _shared.gamma);
    }
    kernel(_block);
    if (_is_hard && _pass.has(Output))
    {
        finish_hard_output(block, own, addend);
    }
    _streams.deliver(Output, block);
    _streams.deliver(BypassGradient, block);
}

void GradientSweeper::finish_hard_output(const Area &block, const GroupArrays &own, const Rows &addend)
{
    const bool is_by_lane = _tiling.is_by_lane();
    float *const zeros = _block.groups.shifts;
    _block.groups = own;
    if (_pass.norm != Norm::L2)
    {
        _block.input = _streams.fetch(Input, block);
        _kernels.add_signs[is_by_lane](_block);
    }
    _block.input = _block.output;
    _block.groups.centres = _block.groups.shifts = zeros;
    _kernels.rescale[is_by_lane](_block);
    if (addend.data != nullptr)
    {
        Map sum{_block.output, _block.output, _block.lanes, _block.rows};
        sum.other = addend;
        _invocation.kernels.add[at(Storage::F32)](sum);
    }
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
