#pragma once

#include "arm_compute/runtime/CL/ClFronts.h"
#include "arm_compute/runtime/layers/NormalizationBackward.h"

namespace arm_compute::experimental::op
{
/// layers::NormalizationBackward as a stateless OpenCL operator.
class ClNormalizationBackward : public layers::NormalizationBackward<detail::ClOperator>
{
};
} // namespace arm_compute::experimental::op
