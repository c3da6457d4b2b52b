#pragma once

#include "arm_compute/runtime/NEON/CpuFronts.h"
#include "arm_compute/runtime/layers/NormalizationBackward.h"

namespace arm_compute
{
/// layers::NormalizationBackward as a CPU function.
class NENormalizationBackward : public layers::NormalizationBackward<detail::CpuFunction>
{
public:
    using NormalizationBackward::NormalizationBackward;
};
} // namespace arm_compute
