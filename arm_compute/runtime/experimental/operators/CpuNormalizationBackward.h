#pragma once

#include "arm_compute/runtime/NEON/CpuFronts.h"
#include "arm_compute/runtime/layers/NormalizationBackward.h"

namespace arm_compute::experimental::op
{
/// layers::NormalizationBackward as a stateless CPU operator.
class CpuNormalizationBackward : public layers::NormalizationBackward<detail::CpuOperator>
{
};
} // namespace arm_compute::experimental::op
