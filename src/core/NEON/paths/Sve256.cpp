#include "src/core/NEON/vector/Sve256.h"

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
// By llvm-mca's Neoverse V1, these loops take a quarter to a half fewer cycles than NEON's. Those that convert F16 or
// divide gain nothing, and are left out.
void add_sve256_kernels(Kernels &kernels)
{
    // The drivers then give no kernel fewer lanes than these need, which suits NEON's too.
    kernels.width = width;
    add_writing_kernels<float, true>(kernels);
    add_row_sums<float, false>(kernels);
    add_row_sums<float, true>(kernels);
    add_lane_sums<float>(kernels);
}
} // namespace normkit::cpu
