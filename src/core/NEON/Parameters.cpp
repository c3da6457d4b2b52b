#include "src/core/NEON/Parameters.h"

namespace normkit::cpu
{
ParameterReader::ParameterReader(const Work &work, Operand operand, const Parameter &how)
    : _work(work), _operand(operand), _how(how)
{
    if (work.pass.has(operand) && work.storage(operand) == Storage::F32 && how.scale == 1.f && how.offset == 0.f)
    {
        _direct = reinterpret_cast<const float *>(work.address(operand));
    }
}

void ParameterReader::fill(Range range)
{
    // Reading ahead spares small groups a conversion each.
    constexpr size_t least = 256;
    _held = {range.first, std::max(range.count, std::min(least, _work.pass.num_parameters - range.first))};
    if (_work.pass.has(_operand))
    {
        _work.read(_operand, _held.first, _held.count, _how, _buffer);
    }
    else
    {
        std::fill_n(_buffer, _held.count, _how.offset);
    }
    std::fill_n(_buffer + _held.count, max_width, 0.f);
}
} // namespace normkit::cpu
