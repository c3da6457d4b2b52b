#pragma once

/// @file
/// The text in which CLTuner keeps its choices:
///
///     normkit-tuner 1
///     device Mali-G78 r0p1 [14 units]
///     01000c0000090012-128-1-768-768 128 64 32
///     end
///
/// After a device's line come its layers, each with the three numbers of a CLLaunchShape. Blank lines, lines that start
/// with '#', a byte-order mark and Windows line ends are allowed.

#include "arm_compute/core/CL/CLTypes.h"

#include <map>
#include <string>
#include <string_view>

namespace normkit::opencl
{
using arm_compute::CLLaunchShape;

/// By device, then by layer.
using Tunings = std::map<std::string, std::map<std::string, CLLaunchShape>>;

/// Throws `std::runtime_error`, starting with "line N: ", for text that is damaged or cut short.
Tunings parse_tunings(std::string_view text);

std::string format_tunings(const Tunings &tunings);

/// A device's name as the file has it: without control characters or outer spaces, and never empty.
std::string device_key(std::string_view name);
} // namespace normkit::opencl
