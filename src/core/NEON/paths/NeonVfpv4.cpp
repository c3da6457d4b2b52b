#include "src/core/NEON/vector/Neon.h"

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
extern constexpr Kernels neon_vfpv4_kernels = make_kernels<is_path_built("neon-vfpv4")>();
} // namespace normkit::cpu
