#pragma once

#include "tools/Array.h"

#include <iosfwd>

namespace normkit::cli
{
/// The path that stands for standard input, or standard output.
inline constexpr std::string_view standard_stream = "-";

/// Reads a .npy file of version 1, 2 or 3, in either order and byte order. float64 is rounded to F32.
///
/// If the stream can seek, nothing is allocated for data that it does not hold.
/// @throws std::runtime_error saying what is wrong with the file.
Array read_npy(std::istream &stream);

/// As above, with the path at the start of any error's message.
Array read_npy(const std::string &path);

/// The bytes that come before the array's own in a .npy file of version 1.
std::string npy_header(const Array &array);
} // namespace normkit::cli
