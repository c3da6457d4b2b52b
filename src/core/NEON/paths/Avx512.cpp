#include "src/core/NEON/vector/Avx512.h"

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
extern constexpr Kernels avx512_kernels = make_kernels();
} // namespace normkit::cpu
