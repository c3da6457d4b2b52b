#pragma once

#include <cstdint>

namespace bench
{
/// The first argument of the system calls between which the plugin records. As a file descriptor it is never open, so
/// such a call does nothing.
constexpr int32_t trace_marker = 0x6e6b6974;
} // namespace bench
