#pragma once

#include "arm_compute/runtime/CL/ClFronts.h"
#include "arm_compute/runtime/layers/NormalizationBackward.h"

namespace arm_compute
{
/// layers::NormalizationBackward as an OpenCL function.
class CLNormalizationBackward : public layers::NormalizationBackward<detail::ClFunction>
{
public:
    using NormalizationBackward::NormalizationBackward;
};
} // namespace arm_compute
