#pragma once

/// @file
/// The fronts of OpenCL's classes. Their `run` enqueues on CLScheduler's queue, flushes it, and does not wait.

#include "arm_compute/core/CL/CLKernelLibrary.h"
#include "arm_compute/core/CL/ICLTensor.h"
#include "arm_compute/runtime/layers/Fronts.h"

namespace arm_compute
{
class CLRuntimeContext;

namespace detail
{
struct ClBackend
{
    using FunctionArgument = ICLTensor;
    using OperatorInterface = experimental::IOperator;
    using RuntimeContext = CLRuntimeContext;
    using Context = CLCompileContext;
    static Context default_context() { return {}; }
    static constexpr float default_l2_epsilon = 1e-12f;
};

using ClFunction = FunctionFront<ClBackend>;
using ClOperator = OperatorFront<ClBackend>;
} // namespace detail
} // namespace arm_compute
