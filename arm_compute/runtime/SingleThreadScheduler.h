/// @file
/// The scheduler that uses no other thread.
#pragma once

#include "arm_compute/runtime/IScheduler.h"

namespace arm_compute
{
/// Runs each call whole, on the thread that makes it.
class SingleThreadScheduler final : public detail::BuiltInScheduler
{
public:
    /// Has no effect.
    void set_num_threads(unsigned int /*num_threads*/) override {}
    unsigned int num_threads() const override { return 1; }
};
} // namespace arm_compute
