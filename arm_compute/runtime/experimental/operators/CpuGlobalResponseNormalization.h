#pragma once

#include "arm_compute/runtime/NEON/CpuFronts.h"
#include "arm_compute/runtime/layers/GlobalResponseNormalization.h"

namespace arm_compute::experimental::op
{
/// layers::GlobalResponseNormalization as a stateless CPU operator.
class CpuGlobalResponseNormalization : public layers::GlobalResponseNormalization<detail::CpuOperator>
{
};
} // namespace arm_compute::experimental::op
