#include "src/core/NEON/vector/Avx512.h"

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
extern constexpr Kernels avx512_kernels = make_kernels<is_path_built("avx512")>();
} // namespace normkit::cpu
