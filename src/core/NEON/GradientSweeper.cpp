#include "src/core/NEON/GradientSweeper.h"

#include <cstring>

namespace normkit::cpu
{
namespace
{
/// The longest chain of F32 additions for a parameter. Its error is then a fifth of the bound, even if all round one
/// way.
constexpr size_t max_pending_terms = 256;

struct Strided
{
    uint8_t *data;
    size_t lane_step;
    size_t row_step;
};

template <typename Element>
void copy_elements(Strided from, Strided to, size_t lanes, size_t rows)
{
    // The inner loop is the longer one, unless that would take each element from another cache line.
    if (from.lane_step + to.lane_step > 64 ? from.row_step + to.row_step < from.lane_step + to.lane_step && rows >= 8
                                           : lanes < 8 && rows > lanes)
    {
        std::swap(from.lane_step, from.row_step);
        std::swap(to.lane_step, to.row_step);
        std::swap(lanes, rows);
    }
    for (; rows != 0; --rows, from.data += from.row_step, to.data += to.row_step)
    {
        if (from.lane_step == 0 && to.lane_step == sizeof(Element))
        {
            Element value;
            std::memcpy(&value, from.data, sizeof(value));
            std::fill_n(reinterpret_cast<Element *>(to.data), lanes, value);
            continue;
        }
#pragma GCC unroll 4
        for (size_t lane = 0; lane != lanes; ++lane)
        {
            std::memcpy(to.data + lane * to.lane_step, from.data + lane * from.lane_step, sizeof(Element));
        }
    }
}
} // namespace

GradientSweeper::GradientSweeper(const Invocation &invocation, const GradientTiling &tiling, const SharedMemory &shared,
                                 const BlockMemory &memory, size_t slot)
    : _invocation(invocation), _pass(invocation.pass), _kernels(*invocation.kernels.gradients), _tiling(tiling),
      _shared(shared), _memory(memory), _slot(slot)
{
    _block.group_step = tiling.has_items_as_rows ? 1 : 0;
    _block.takes_signs = _pass.norm != Norm::L2;
    _block.parameter_step = tiling.down->step.parameter;
    _block.pending_gamma = memory.pending_gamma;
    _block.pending_beta = memory.pending_beta;
    _block.ramp = is_ramp(_pass.activation, _ramp) ? &_ramp : nullptr;
}

void GradientSweeper::sweep(Sweep sweep, GradientTerms terms, const Area &tile, size_t part, const TileMemory &state)
{
    const bool is_measured = _pass.statistics == Statistics::Measured;
    const bool writes = _pass.has(Output) && (sweep == Apply || !is_measured);
    // Without statistics, an activation or gamma's gradient, nothing depends on the input.
    const bool reads_input = _pass.statistics == Statistics::Measured || _pass.has(GammaGradient) ||
                             _pass.activation.function != Activation::Function::Identity;
    const size_t form = at(_tiling.form);
    if (is_measured && sweep != Apply)
    {
        const size_t count = round_up(_tiling.groups_in(tile), max_width);
        std::fill_n(state.first_sums(part), count, 0.0);
        std::fill_n(state.second_sums(part), count, 0.0);
    }
    _block.terms = terms;
    _block.prescale = state.prescale;

    // A tile's only block is still staged from the sweep before.
    const bool is_fetched = _tiling.num_blocks == 1 && sweep == Apply;
    const Range blocks = Share{part, _tiling.num_parts}.of(_tiling.num_blocks);
    for (size_t index = blocks.first; index != blocks.first + blocks.count; ++index)
    {
        const Area block = _tiling.block(tile, index);
        if (!is_fetched)
        {
            place(tile, block, part, state);
            _block.incoming = sweep >= Reduce ? fetch(Incoming, block) : locate(Incoming, block);
            _block.input = reads_input ? fetch(Input, block) : _block.incoming;
        }
        if (sweep < Reduce)
        {
            _block.upcoming = _block.incoming;
            (sweep == Measure ? _kernels.measure : _kernels.find_largest)[_tiling.is_by_lane()](_block);
            continue;
        }
        if (_memory.slopes != nullptr)
        {
            take_slopes(index, sweep == Reduce || !_memory.keeps_slopes);
        }
        _block.output = writes ? locate(Output, block) : TypedRows{};
        _block.addend = writes && _pass.has(ResidualAfter) ? fetch(ResidualAfter, block) : TypedRows{};
        _block.upcoming = _block.input;
        _block.upcoming.data += block.rows * _block.input.stride;
        if (sweep == Reduce)
        {
            _block.upcoming = is_measured && _pass.has(Output) ? locate(Output, block) : _block.upcoming;
            _memory.pending_gamma != nullptr ? make_room_for_sums(_block.gamma - _shared.gamma) : void();
        }
        (sweep == Reduce ? _kernels.reduce : _kernels.apply)[form](_block);
        if (writes && _memory.staged[Output] != nullptr)
        {
            copy_staged(Output, block, false);
        }
    }
}

/// Points the kernels to a block's groups and parameters.
void GradientSweeper::place(const Area &tile, const Area &block, size_t part, const TileMemory &state)
{
    _block.lanes = block.lanes.count;
    _block.rows = block.rows;
    const size_t group = _tiling.is_by_lane() ? block.lanes.first - tile.lanes.first : 0;
    const GroupCoefficients &all = state.groups;
    _block.groups = {all.centres + group, all.scales + group, all.shifts + group,
                     all.means + group,   all.bends + group,  all.pivots + group};
    const bool is_measured = _pass.statistics == Statistics::Measured;
    _block.first_sums = is_measured ? state.first_sums(part) + group : nullptr;
    _block.second_sums = is_measured ? state.second_sums(part) + group : nullptr;

    const size_t parameter = block.at.parameter + block.lanes.first * _pass.lanes.step.parameter;
    _block.gamma = _shared.gamma + parameter;
    _block.beta = _shared.beta + parameter;
    _block.gamma_sums = _pass.has(GammaGradient) ? _shared.gamma_sums(_slot) + parameter : nullptr;
    _block.beta_sums = _pass.has(BetaGradient) ? _shared.beta_sums(_slot) + parameter : nullptr;
}

/// Where the kernels find a block: in the stream, or in its buffer.
TypedRows GradientSweeper::locate(Operand stream, const Area &block) const
{
    const Storage storage = _invocation.storage(stream);
    const size_t row_step = _tiling.down->step.bytes[stream];
    if (_memory.staged[stream] != nullptr)
    {
        return {reinterpret_cast<uint8_t *>(_memory.staged[stream]),
                row_step != 0 ? block.lanes.count * size_of(storage) : 0, storage};
    }
    return {_invocation.address(stream) + block.at.bytes[stream] + block.lanes.first * size_of(storage), row_step,
            storage};
}

TypedRows GradientSweeper::fetch(Operand stream, const Area &block) const
{
    if (_memory.staged[stream] != nullptr)
    {
        copy_staged(stream, block, true);
    }
    return locate(stream, block);
}

void GradientSweeper::copy_staged(Operand stream, const Area &block, bool is_inwards) const
{
    const TypedRows buffer = locate(stream, block);
    const size_t size = size_of(buffer.storage);
    const size_t rows = buffer.stride != 0 ? block.rows : 1;
    const size_t per_pack = _pass.lanes.size;
    for (size_t done = 0, lanes = 0; done != block.lanes.count; done += lanes)
    {
        const size_t lane = block.lanes.first + done;
        lanes = std::min(block.lanes.count - done, per_pack - lane % per_pack);
        Strided from = {_invocation.address(stream) + block.at.bytes[stream] +
                            lane / per_pack * _pass.packs.step.bytes[stream] +
                            lane % per_pack * _pass.lanes.step.bytes[stream],
                        _pass.lanes.step.bytes[stream], _tiling.down->step.bytes[stream]};
        Strided to = {buffer.data + done * size, size, buffer.stride};
        if (!is_inwards)
        {
            std::swap(from, to);
        }
        if (from.lane_step == to.lane_step && from.row_step == lanes * size && to.row_step == from.row_step)
        {
            std::memcpy(to.data, from.data, rows * lanes * size);
        }
        else
        {
            (size == sizeof(float) ? copy_elements<uint32_t> : copy_elements<uint16_t>)(from, to, lanes, rows);
        }
    }
}

void GradientSweeper::take_slopes(size_t index, bool are_new)
{
    _block.slopes = _memory.slopes + (_memory.keeps_slopes ? index * Arena::stride(_memory.capacity) : 0);
    if (are_new)
    {
        _kernels.preactivate[at(_tiling.form)](_block);
        _kernels.take_slopes(_pass.activation, _block.slopes, _block.lanes * _block.rows);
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
        _pending.terms + wanted.terms <= max_pending_terms)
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
            _kernels.flush(_memory.pending_gamma + start, _shared.gamma_sums(_slot) + parameter, _pending.lanes);
        }
        if (_pass.has(BetaGradient))
        {
            _kernels.flush(_memory.pending_beta + start, _shared.beta_sums(_slot) + parameter, _pending.lanes);
        }
    }
}
} // namespace normkit::cpu
