#pragma once

#include "arm_compute/runtime/NEON/CpuFronts.h"
#include "arm_compute/runtime/layers/NormalizePixels.h"

namespace arm_compute::experimental::op
{
/// layers::NormalizePixels as a stateless CPU operator.
class CpuNormalizePixels : public layers::NormalizePixels<detail::CpuOperator>
{
};
} // namespace arm_compute::experimental::op
