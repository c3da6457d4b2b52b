#pragma once

#include "src/core/plan/Backend.h"

namespace normkit::cpu
{
/// Runs passes on the CPU path that is active now.
std::unique_ptr<Backend> make_backend();
} // namespace normkit::cpu
