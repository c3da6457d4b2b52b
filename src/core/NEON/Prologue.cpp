#include "src/core/NEON/Prologue.h"

#include <cstring>

namespace normkit::cpu
{
bool Prologue::may_need_buffer(const Pass &pass)
{
    return pass.has(ResidualBefore) && !pass.has(Sum) &&
           (pass.operation == Operation::Multiply || pass.has(ResidualAfter) ||
            pass.encodings[Output].storage != pass.encodings[Input].storage);
}

Prologue::Prologue(const Invocation &invocation) : _invocation(invocation)
{
    const Pass &pass = invocation.pass;
    if (pass.has(ResidualBefore))
    {
        const bool may_use_output =
            pass.operation != Operation::Multiply && invocation.storage(Output) == storage() &&
            !(pass.has(ResidualAfter) && invocation.address(ResidualAfter) == invocation.address(Output));
        _stream = pass.has(Sum) ? Sum : may_use_output ? Output : Input;
        _needs_buffer = _stream == Input;
    }
}

void Prologue::store(const Block &block, const Workspace &workspace) const
{
    const Rows sum = _invocation.place(_stream, block, workspace.staged(Stage::Input));
    add(block, workspace, sum);
    _invocation.scatter(_stream, block, sum);
}

Rows Prologue::read_staged(const Block &block, const Workspace &workspace) const
{
    if (!_needs_buffer)
    {
        return _invocation.gather(_stream, block, workspace.staged(Stage::Input));
    }
    const Rows result = rows_of(workspace.staged(Stage::Input), block.lanes * size_of(storage()));
    if (_invocation.pass.operation != Operation::Multiply)
    {
        add(block, workspace, result);
        return result;
    }
    // At most one of two factors is broadcast along the lanes.
    Map map{factor(Input, block, workspace.staged(Stage::Other)), result, block.lanes, block.rows};
    map.other = factor(Factor, block, workspace.staged(Stage::Other));
    _invocation.kernels.multiply[at(_invocation.storage(Input))](map);
    return result;
}

void Prologue::add(const Block &block, const Workspace &workspace, const Rows &result) const
{
    Map map{_invocation.gather(Input, block, workspace.staged(Stage::Input)), result, block.lanes, block.rows};
    map.other = _invocation.gather(ResidualBefore, block, workspace.staged(Stage::Other));
    _invocation.kernels.add[at(storage())](map);
}

Rows Prologue::factor(Operand stream, const Block &block, float *buffer) const
{
    const Rows rows = _invocation.rows(stream, block);
    if (_invocation.pass.lanes.step.bytes[stream] != 0)
    {
        return rows;
    }
    const size_t size = size_of(_invocation.storage(stream));
    const Rows repeated = rows_of(buffer, block.lanes * size);
    for (size_t row = 0; row < block.rows; ++row)
    {
        uint8_t *const to = repeated.data + row * repeated.stride;
        std::memcpy(to, rows.data + row * rows.stride, size);
        for (size_t filled = size; filled < repeated.stride; filled *= 2)
        {
            std::memcpy(to + filled, to, std::min(filled, repeated.stride - filled));
        }
    }
    return repeated;
}
} // namespace normkit::cpu
