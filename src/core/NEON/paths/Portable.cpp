#include "src/core/NEON/vector/Portable.h"

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
extern constexpr Kernels portable_kernels = make_kernels<is_path_built("portable")>();
} // namespace normkit::cpu
