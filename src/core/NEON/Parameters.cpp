#include "src/core/NEON/Parameters.h"

#include "src/core/plan/Build.h"

#include <cstring>

namespace normkit::cpu
{
const void *ParameterReader::buffered(const Selection &wanted)
{
    const Pass &pass = _invocation.pass;
    if (!pass.has(_operand) && !pass.has(OutputScales))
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
    pass.has(_operand)
        ? decode()
        : void(std::fill_n(reinterpret_cast<float *>(_buffer), _held.lanes * _held.rows, _decoding.shift));
    if (has_integers && pass.has(OutputScales))
    {
        divide_by_scales();
    }
    return _buffer;
}

void ParameterReader::decode() const
{
    if (_held.rows == 1 && _type == Storage::F32 && _decoding.changes_nothing())
    {
        return _invocation.read(_operand, {_held.first, _held.lanes}, reinterpret_cast<float *>(_buffer));
    }
    const Storage storage = _invocation.storage(_operand);
    const Kernels &kernels = _invocation.kernels;
    (_type == Storage::F32 ? kernels.decode : kernels.halves.decode)[at(storage)](
        {{_invocation.address(_operand) + _held.first * size_of(storage), _held.step * size_of(storage)},
         {_buffer, _held.lanes * size_of(_type)},
         _held.lanes,
         _held.rows,
         {&_decoding.scale, &_decoding.shift, 0},
         &_decoding.pivot});
}

void ParameterReader::divide_by_scales() const
{
    const float *scales = reinterpret_cast<const float *>(_invocation.address(OutputScales)) + _held.first;
    auto *values = reinterpret_cast<float *>(_buffer);
    const float zero_point = _decoding.zero_point;
    for (size_t row = 0; row != _held.rows; ++row, scales += _held.step)
    {
        values = std::transform(values, values + _held.lanes, scales, values,
                                [&](float value, float scale) { return value / scale + zero_point; });
    }
}
} // namespace normkit::cpu
