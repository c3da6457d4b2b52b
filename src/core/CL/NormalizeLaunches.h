#pragma once

#include "src/core/CL/Launch.h"

namespace normkit::opencl
{
/// The launches of normalize.cl for a pass that is not empty, in order.
std::vector<Launch> plan_normalization(const Pass &pass, const Target &target);

/// The partial moments that they keep in scratch memory.
size_t count_partials(const Pass &pass, const Target &target);
} // namespace normkit::opencl
