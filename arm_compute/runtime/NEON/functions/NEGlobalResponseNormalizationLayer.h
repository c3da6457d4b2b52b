#pragma once

#include "arm_compute/runtime/NEON/CpuFronts.h"
#include "arm_compute/runtime/layers/GlobalResponseNormalization.h"

namespace arm_compute
{
/// layers::GlobalResponseNormalization as a CPU function.
class NEGlobalResponseNormalizationLayer : public layers::GlobalResponseNormalization<detail::CpuFunction>
{
public:
    using GlobalResponseNormalization::GlobalResponseNormalization;
};
} // namespace arm_compute
