#pragma once

#include "arm_compute/runtime/CL/ClFronts.h"
#include "arm_compute/runtime/layers/NormalizePixels.h"

namespace arm_compute
{
/// layers::NormalizePixels as an OpenCL function.
class CLNormalizePixelsLayer : public layers::NormalizePixels<detail::ClFunction>
{
public:
    using NormalizePixels::NormalizePixels;
};
} // namespace arm_compute
