#include "src/core/NEON/vector/Avx2.h"

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
extern constexpr Kernels avx2_kernels = make_kernels<is_path_built("avx2")>();
} // namespace normkit::cpu
