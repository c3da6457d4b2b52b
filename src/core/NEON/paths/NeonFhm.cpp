#include "src/core/NEON/vector/NeonHalves.h"

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
void add_fhm_kernels(Kernels &kernels)
{
    add_row_sums<F16, false>(kernels);
    add_row_sums<F16, true>(kernels);
    add_lane_sums<F16>(kernels);
}
} // namespace normkit::cpu
