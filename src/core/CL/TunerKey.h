#pragma once

#include "src/core/plan/Pass.h"

#include <string>

namespace normkit::opencl
{
/// Names a pass in the tuner's files: its features as 64 bits, and its sizes. Files outlive releases, so no pass's key
/// may change. Passes may share one, since every launch shape is right for every pass.
std::string tuner_key(const Pass &pass);
} // namespace normkit::opencl
