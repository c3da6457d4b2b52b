#pragma once

#include "src/core/NEON/Slicing.h"
#include "src/core/NEON/Workers.h"

namespace normkit::cpu
{
/// The driver of `Operation::LocalResponse`. Each thread's scratch has the slicing's `floats`, unless they fit the
/// stack.
void normalize_local_response(const Invocation &invocation, const Slicing &slicing, const Workers &workers);
/// Likewise, of `Operation::LocalResponseBackward`.
void differentiate_local_response(const Invocation &invocation, const Slicing &slicing, const Workers &workers);
} // namespace normkit::cpu
