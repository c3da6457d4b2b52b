#include "src/core/NEON/Parameters.h"

#include <cstring>

namespace normkit::cpu
{
const void *ParameterReader::buffered(const Selection &wanted)
{
    const Pass &pass = _invocation.pass;
    if (!pass.has(_operand))
    {
        if (const size_t count = round_up(wanted.lanes * wanted.rows, max_width); count > _held.lanes)
        {
            std::fill_n(reinterpret_cast<float *>(_buffer), count, _decoding.shift);
            _held.lanes = count;
        }
        return _buffer;
    }
    const size_t size = size_of(_type);
    if (wanted.rows == 1 && _held.rows == 1 && wanted.first >= _held.first &&
        wanted.first + wanted.lanes <= _held.first + _held.lanes)
    {
        return _buffer + (wanted.first - _held.first) * size;
    }
    if (wanted.first == _held.first && wanted.lanes == _held.lanes && wanted.step == _held.step &&
        wanted.rows <= _held.rows)
    {
        return _buffer;
    }
    _held = wanted;
    if (wanted.rows == 1)
    {
        // Reading ahead spares the blocks that follow a conversion each.
        _held.lanes = std::min(_capacity, pass.num_parameters - wanted.first);
    }
    std::memset(_buffer + _held.lanes * _held.rows * size, 0, max_width * size);
    const Storage storage = _invocation.storage(_operand);
    if (_held.rows == 1 && _type == Storage::F32 && _decoding.changes_nothing())
    {
        _invocation.read(_operand, {_held.first, _held.lanes}, reinterpret_cast<float *>(_buffer));
        return _buffer;
    }
    const Kernels &kernels = _invocation.kernels;
    (_type == Storage::F32 ? kernels.decode : kernels.halves.decode)[at(storage)](
        {{_invocation.address(_operand) + _held.first * size_of(storage), _held.step * size_of(storage)},
         {_buffer, _held.lanes * size},
         _held.lanes,
         _held.rows,
         {&_decoding.scale, &_decoding.shift, 0},
         &_decoding.pivot});
    return _buffer;
}
} // namespace normkit::cpu
