#pragma once

#include "src/core/NEON/ApplyMethod.h"
#include "src/core/NEON/SingleRows.h"
#include "src/core/NEON/Workers.h"
#include "src/core/NEON/Workspace.h"

namespace normkit::cpu
{
/// The driver of `Operation::Normalize` and `Operation::Multiply`.
class Normalization
{
public:
    /// The pass is not empty, and outlasts it.
    Normalization(const Kernels &kernels, const Pass &pass);

    /// The scratch memory that it needs, in bytes.
    size_t shared_scratch() const;
    size_t scratch_per_thread() const;

    /// The lean way through plain rows, if the pass has such.
    const SingleRows &single_rows() const { return _single_rows; }
    /// Normalizes the rows that that way left. A few need no scratch memory.
    void finish_rows(const Invocation &invocation, SingleRows::Rest rest, void *scratch) const;

    void run(const Invocation &invocation, const Workers &workers) const;

private:
    void size_workspace(const Pass &pass);
    bool fits_stack() const;
    void run_in_workspace(void *scratch, const Callback<const Workspace &> &task) const;
    void apply_given(const Invocation &invocation, const Workspace &workspace, Range parts) const;
    void normalize_tile(const Invocation &invocation, const Workspace &workspace, const Tile &first, Range more,
                        bool is_sum_stored) const;
    void share_each_tile(const Invocation &invocation, const Workers &workers) const;

    Tiling _tiling;
    ApplyMethod _method;
    SingleRows _single_rows;
    Capacities _capacities{};
};
} // namespace normkit::cpu
