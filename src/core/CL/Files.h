#pragma once

/// @file
/// Whole-file reading and writing, for the program cache and the tuner. Failures throw `std::system_error`.

#include <string>
#include <string_view>

namespace normkit::opencl
{
enum class Access
{
    Shared,
    Private ///< Only the user may write the file, and what is written only the user may read.
};

/// Refuses anything but a regular file of at most `max_size` bytes.
std::string read_file(const std::string &path, size_t max_size, Access access);

/// Readers see the old file or the new one, never a part. A shared file keeps its permissions and the links to it.
void replace_file(const std::string &name, std::string_view contents, Access access);
} // namespace normkit::opencl
