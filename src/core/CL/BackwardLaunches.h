#pragma once

#include "src/core/CL/Launch.h"

namespace normkit::opencl
{
/// The launches of backward.cl and records.cl for an `Operation::NormalizeBackward` that is not empty, in order.
///
/// @param is_in_place Whether the output is the input or the incoming gradient.
std::vector<Launch> plan_backward(const Pass &pass, const Target &target, bool is_in_place);

/// The scratch memory that those use.
size_t count_backward_bytes(const Pass &pass, const Target &target);
} // namespace normkit::opencl
