#pragma once

#include "arm_compute/runtime/CL/ClFronts.h"
#include "arm_compute/runtime/layers/NormalizePixels.h"

namespace arm_compute::experimental::op
{
/// layers::NormalizePixels as a stateless OpenCL operator.
class ClNormalizePixels : public layers::NormalizePixels<detail::ClOperator>
{
};
} // namespace arm_compute::experimental::op
