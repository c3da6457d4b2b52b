#pragma once

#include "src/core/NEON/ApplyMethod.h"
#include "src/core/NEON/Workspace.h"

namespace normkit::cpu
{
/// Normalizes plain rows one at a time, with two kernel calls for each and seldom a workspace. That suits a few rows,
/// as in a decode step, and long ones, which are then read again from L1 while the last one's writes drain. The bits
/// are those that the general driver gives, to which it leaves the rows from the first that is not ordinary.
class SingleRows
{
public:
    SingleRows(const Kernels &kernels, const Pass &pass, const Tiling &tiling, const ApplyMethod &method);

    bool is_possible() const { return _write != nullptr; }
    /// Whether one thread and the stack will do.
    bool is_few() const { return _count <= max_few_rows; }
    size_t count() const { return _count; }

    /// What is left to do. Nothing of it is written, but some of its first rows have had their residual added.
    struct Rest
    {
        Range rows;
        size_t added;
    };
    Rest normalize(const Locations &locations, Range rows) const;
    /// For many rows, which may also have a bias, several axes, or parameters that vary or are converted.
    Rest walk(const Invocation &invocation, const ApplyMethod &method, const Workspace &workspace, Range rows) const;

    /// Returns false if it leaves the row, with its residual added.
    bool normalize_first(const Locations &locations) const { return write(locations, 0, sum(locations, 0)); }

private:
    /// Where the operands of some rows along one axis are.
    struct Run;

    bool choose_sums(const Kernels &kernels, const Pass &pass);
    size_t normalize_run(const Run &run, size_t count) const;

    /// With more, the general driver's set-up costs less than starting two kernels for each does. Counted on NEON.
    static constexpr size_t max_few_rows = 8;

    void *row_of(const Locations &locations, Operand operand, size_t row) const
    {
        return reinterpret_cast<void *>(locations[operand].address + (row != 0 ? row * _step->bytes[operand] : 0));
    }
    RowSums sum(const Locations &locations, size_t row) const
    {
        return _sum(row_of(locations, Input, row), _constants.lanes, row_of(locations, ResidualBefore, row),
                    row_of(locations, _values, row));
    }
    bool write(const Locations &locations, size_t row, RowSums sums) const
    {
        return _write(row_of(locations, _values, row), _constants, row_of(locations, Gamma, 0),
                      row_of(locations, Output, row), row_of(locations, Beta, 0), sums);
    }

    RowConstants _constants;
    RowSumKernel _sum = nullptr;
    RowWriteKernel _write = nullptr;
    size_t _count;
    const Offsets *_step;
    Operand _values = Input;  ///< Where the input's sum with the residual goes, or the input.
    MapKernel _add = nullptr; ///< Where the kernel that sums cannot add.
};
} // namespace normkit::cpu
