#include "src/core/NEON/GradientStreams.h"

#include <cstring>

namespace normkit::cpu
{
namespace
{
struct Strided
{
    uint8_t *data;
    size_t lane_step;
    size_t row_step;
};

template <typename Element>
void copy_elements(Strided from, Strided to, size_t lanes, size_t rows)
{
    if (from.lane_step == to.lane_step)
    {
        return copy_rows({from.data, from.row_step}, {to.data, to.row_step}, lanes * sizeof(Element), rows);
    }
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

GradientStreams::GradientStreams(const Invocation &invocation, const GradientTiling &tiling, const BlockMemory &memory)
    : _invocation(invocation), _pass(invocation.pass), _tiling(tiling), _memory(memory)
{
    for (const Operand stream : OperandsIn(_pass.operands & stream_operands))
    {
        const bool is_contiguous =
            _pass.packs.size == 1 && _pass.lanes.step.bytes[stream] == size_of(invocation.storage(stream));
        _scattered |= is_contiguous && tiling.lanes >= max_width ? 0 : set_of(stream);
    }
    stage_in_floats(false);
}

void GradientStreams::stage_in_floats(bool is_wanted)
{
    const OperandSet streams = _pass.operands & stream_operands & ~(_tiling.reads_input ? 0 : set_of(Input));
    _type = _invocation.storage(Incoming);
    bool is_shared = !is_wanted && _invocation.kernels.gradients->of[at(_type)].measure[0] != nullptr;
    OperandSet halves = 0;
    for (const Operand stream : OperandsIn(streams))
    {
        is_shared &= _invocation.storage(stream) == _type;
        halves |= _invocation.storage(stream) != Storage::F32 ? set_of(stream) : 0;
    }
    _type = is_shared ? _type : Storage::F32;
    _staged = _scattered | (is_shared ? 0 : halves);
}

void GradientStreams::transfer(Operand stream, const Area &block, bool is_inwards) const
{
    const Storage storage = _invocation.storage(stream);
    const Rows buffer = locate(stream, block);
    const size_t lanes = block.lanes.count;
    const size_t rows = buffer.stride != 0 ? block.rows : 1;
    if (storage == _type)
    {
        return gather(stream, block, buffer, rows, is_inwards);
    }
    // A scattered stream is converted as one row, in the spare buffer.
    const bool is_scattered = (_scattered & set_of(stream)) != 0;
    const Rows own =
        is_scattered ? rows_of(_memory.spare, lanes * size_of(storage))
                     : Rows{_invocation.address(stream) + block.at.bytes[stream] + block.lanes.first * size_of(storage),
                            _tiling.down->step.bytes[stream]};
    Map map{is_inwards ? own : buffer, is_inwards ? buffer : own, is_scattered ? lanes * rows : lanes,
            is_scattered ? 1 : rows, identity};
    map.b = __builtin_inff();
    map.a = -map.b;
    is_scattered &&is_inwards ? gather(stream, block, own, rows, true) : void();
    (is_inwards ? _invocation.kernels.convert : _invocation.kernels.narrow)[at(storage)](map);
    is_scattered && !is_inwards ? gather(stream, block, own, rows, false) : void();
}

/// Copies elements as they are between a stream and a buffer.
void GradientStreams::gather(Operand stream, const Area &block, const Rows &buffer, size_t rows, bool is_inwards) const
{
    const size_t size = size_of(_invocation.storage(stream));
    const size_t lane_step = _pass.lanes.step.bytes[stream];
    const size_t per_pack = _pass.lanes.size;
    for (size_t done = 0, lanes = 0; done != block.lanes.count; done += lanes)
    {
        const size_t lane = block.lanes.first + done;
        lanes = std::min(block.lanes.count - done, per_pack - lane % per_pack);
        const size_t start = lane / per_pack * _pass.packs.step.bytes[stream] + lane % per_pack * lane_step;
        Strided from = {_invocation.address(stream) + block.at.bytes[stream] + start, lane_step,
                        _tiling.down->step.bytes[stream]};
        Strided to = {buffer.data + done * size, size, buffer.stride};
        if (!is_inwards)
        {
            std::swap(from, to);
        }
        (size == sizeof(float) ? copy_elements<uint32_t> : copy_elements<uint16_t>)(from, to, lanes, rows);
    }
}
} // namespace normkit::cpu
