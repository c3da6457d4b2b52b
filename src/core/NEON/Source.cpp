#include "src/core/NEON/Source.h"

#include <cstring>

namespace normkit::cpu
{
Source::Source(const Work &work) : _work(work), _storage(work.storage(Input))
{
    const Pass &pass = work.pass;
    if (!pass.has(ResidualBefore))
    {
        return;
    }
    const bool is_output_needed = pass.has(ResidualAfter) && work.address(ResidualAfter) == work.address(Output);
    if (pass.operation == Operation::Multiply)
    {
        _storage = Storage::F32;
        _needs_buffer = true;
    }
    else if (pass.has(Sum))
    {
        _stream = Sum;
    }
    else if (work.storage(Output) == _storage && !is_output_needed)
    {
        _stream = Output;
    }
    else
    {
        _needs_buffer = true;
    }
}

Rows Source::read(const Block &block, float *buffer) const
{
    if (!_needs_buffer)
    {
        return rows(block);
    }
    const Rows result = {rows_of(buffer, 0).data, block.lanes * size_of(_storage)};
    _work.pass.operation == Operation::Multiply ? multiply(block, result) : add(block, result);
    return result;
}

void Source::add(const Block &block, const Rows &result) const
{
    _work.kernels.add[at(_storage)]({_work.rows(Input, block), _work.rows(ResidualBefore, block), result, block.lanes,
                                     block.rows, identity, identity, 0.f, 0.f, 0, false});
}

// Not inlined, so that a layer that adds does not carry this buffer on its stack.
__attribute__((noinline)) void Source::multiply(const Block &block, const Rows &result) const
{
    float repeated[staged_elements];
    _work.kernels.multiply[at(_work.storage(Input))]({factor(Input, block, repeated),
                                                      factor(ResidualBefore, block, repeated), result, block.lanes,
                                                      block.rows, identity, identity, 0.f, 0.f, 0, false});
}

// At most one of two factors is broadcast along the lanes.
Rows Source::factor(Operand stream, const Block &block, float *buffer) const
{
    const Rows rows = _work.rows(stream, block);
    if (_work.pass.lanes.step.bytes[stream] != 0)
    {
        return rows;
    }
    const size_t size = size_of(_work.storage(stream));
    const Rows repeated = {rows_of(buffer, 0).data, block.lanes * size};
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
