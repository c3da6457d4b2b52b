#pragma once

#include "arm_compute/runtime/NEON/CpuFronts.h"
#include "arm_compute/runtime/layers/NormalizePixels.h"

namespace arm_compute
{
/// layers::NormalizePixels as a CPU function.
class NENormalizePixelsLayer : public layers::NormalizePixels<detail::CpuFunction>
{
public:
    using NormalizePixels::NormalizePixels;
};
} // namespace arm_compute
