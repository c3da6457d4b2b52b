#pragma once

/// @file
/// A workload through the C++ API. With `BENCHMARK_AGAINST_ACL` defined, this builds against Arm Compute Library.

#include "arm_compute/core/TensorInfo.h"
#include "arm_compute/core/Types.h"
#include "arm_compute/function_info/ActivationLayerInfo.h"
#include "benchmark/common/Problem.h"

namespace bench
{
arm_compute::DataType data_type(Type type);
int channel_dimension(const Workload &w);
arm_compute::ActivationLayerInfo activation_info(Activation activation);
arm_compute::NormalizationLayerInfo local_response_info(const Workload &w);
arm_compute::TensorInfo tensor_info(const Problem &problem, Role role);

/// Configures the layer's function object, and returns its `run`.
Call cpp_call(const Problem &problem, const Rehearsal &rehearsal = {});
} // namespace bench
