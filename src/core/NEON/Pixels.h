#pragma once

#include "src/core/NEON/Workers.h"

namespace normkit::cpu
{
/// The driver of `Operation::Pixels`.
void normalize_pixels(const Invocation &invocation, const Workers &workers);
} // namespace normkit::cpu
