#pragma once

#include "src/core/CL/Job.h"
#include "src/core/CL/LaunchTable.h"

namespace normkit::opencl
{
/// Divides a local response normalization that is not empty among the work-groups of response.cl.
///
/// In place there are two launches: the first copies the input to the start of a scratch buffer, without gaps, and the
/// second takes that as its input.
Launches<Response> plan_response(const Pass &pass, const Addresses &addresses, const Machine &machine,
                                 const LaunchShape &shape, bool is_in_place);
} // namespace normkit::opencl
