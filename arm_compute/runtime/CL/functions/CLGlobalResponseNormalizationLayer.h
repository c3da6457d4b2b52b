#pragma once

#include "arm_compute/runtime/CL/ClFronts.h"
#include "arm_compute/runtime/layers/GlobalResponseNormalization.h"

namespace arm_compute
{
/// layers::GlobalResponseNormalization as an OpenCL function.
class CLGlobalResponseNormalizationLayer : public layers::GlobalResponseNormalization<detail::ClFunction>
{
public:
    using GlobalResponseNormalization::GlobalResponseNormalization;
};
} // namespace arm_compute
