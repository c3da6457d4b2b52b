#pragma once

#include "src/c/Call.h"
#include "src/core/CL/Driver.h"
#include "src/core/plan/PlanCache.h"

namespace normkit::c
{
/// Runs an OpenCL plan with some of its tensors in host memory, and waits until that memory is no longer needed. The
/// locations have passed the plan's checks. `plans` are its layer's, or null.
void run_with_host_tensors(const Plan &plan, const PlanCache *plans, const Call &call, const Locations &locations,
                           const Context &context, cl_command_queue queue);
} // namespace normkit::c
