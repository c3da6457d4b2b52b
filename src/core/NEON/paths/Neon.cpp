#include "src/core/NEON/vector/Neon.h"

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
// Always built, since AArch64's other paths extend it.
extern constexpr Kernels neon_kernels = make_kernels<true>();
} // namespace normkit::cpu
