#pragma once

#include "src/runtime/layers/Operator.h"

namespace arm_compute::detail
{
/// Operators on host memory, whose threads are those of `Scheduler::get()`. The factory borrows the layer.
OperatorFactory cpu_operators(const LayerDescriptor &layer);
} // namespace arm_compute::detail
