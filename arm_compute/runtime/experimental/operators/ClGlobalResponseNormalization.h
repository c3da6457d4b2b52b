#pragma once

#include "arm_compute/runtime/CL/ClFronts.h"
#include "arm_compute/runtime/layers/GlobalResponseNormalization.h"

namespace arm_compute::experimental::op
{
/// layers::GlobalResponseNormalization as a stateless OpenCL operator.
class ClGlobalResponseNormalization : public layers::GlobalResponseNormalization<detail::ClOperator>
{
};
} // namespace arm_compute::experimental::op
