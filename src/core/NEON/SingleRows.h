#pragma once

#include "src/core/NEON/ApplyMethod.h"

namespace normkit::cpu
{
/// Normalizes a few plain rows, as in a decode step, with two kernel calls for each and no workspace. The bits are
/// those that the general driver gives, to which it leaves any row that is not ordinary.
class SingleRows
{
public:
    SingleRows(const Kernels &kernels, const Pass &pass, const ApplyMethod &method);

    bool is_possible() const { return _write != nullptr; }
    size_t count() const { return _count; }

    /// Returns false if the row is not ordinary. Its residual has then been added, but nothing else is written.
    bool normalize(const Locations &locations, size_t row) const
    {
        const auto row_of = [&](Operand stream)
        { return reinterpret_cast<void *>(locations[stream].address + (row != 0 ? row * _step->bytes[stream] : 0)); };
        const auto start_of = [&](Operand operand)
        { return reinterpret_cast<const void *>(locations[operand].address); };
        const RowSums sums = _sum(row_of(Input), _constants.lanes, row_of(ResidualBefore), row_of(_values));
        return _write(row_of(_values), _constants, start_of(Gamma), row_of(Output), start_of(Beta), sums);
    }

private:
    RowConstants _constants;
    RowSumKernel _sum = nullptr;
    RowWriteKernel _write = nullptr;
    size_t _count;
    const Offsets *_step;
    Operand _values = Input; ///< Where the input's sum with the residual goes, or the input.
};
} // namespace normkit::cpu
