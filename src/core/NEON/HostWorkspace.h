#pragma once

/// @file
/// The workspace of CPU layers whose caller brings none. All the layers in the process share it.

#include "src/core/plan/Operands.h"
#include "src/core/threads/Callback.h"

namespace normkit::cpu
{
/// A cache line, and the widest vector.
constexpr size_t host_alignment = 64;

/// Calls `use` with a buffer that no other thread is using. There are as many as there have been callers at once, and
/// each has grown to the most that was asked of it. It takes no lock, so it works in the child of a fork.
void lend_host_workspace(size_t size, const Callback<Location> &use);
} // namespace normkit::cpu
