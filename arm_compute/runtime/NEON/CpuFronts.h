#pragma once

/// @file
/// The fronts of the CPU's classes.

#include "arm_compute/core/ITensor.h"
#include "arm_compute/runtime/NEON/INEOperator.h"
#include "arm_compute/runtime/Tensor.h"
#include "arm_compute/runtime/layers/Fronts.h"

namespace arm_compute::detail
{
struct CpuBackend
{
    using FunctionArgument = ITensor;
    using OperatorInterface = experimental::INEOperator;
    using RuntimeContext = IRuntimeContext;
    struct Context
    {
    };
    static Context default_context() { return {}; }
    static constexpr float default_l2_epsilon = 1e-6f;
};

using CpuFunction = FunctionFront<CpuBackend>;
using CpuOperator = OperatorFront<CpuBackend>;
} // namespace arm_compute::detail
