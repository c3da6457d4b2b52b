#include "src/core/NEON/vector/Neon.h"

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
extern constexpr Kernels neon_kernels = make_kernels();
} // namespace normkit::cpu
