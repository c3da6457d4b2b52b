#pragma once

#include "tools/Job.h"

namespace normkit::cli
{
/// Whether an output with this path would be mixed with what the program prints.
bool is_standard_output(const std::string &path);

/// Writes each file whole or not at all, and replaces none until all are written. A signal that ends the process
/// meanwhile removes the unfinished files first.
///
/// A file that is replaced keeps its permissions, and a symbolic link is written through. A device, a pipe or an open
/// descriptor cannot be replaced, so it is written directly, once the files are complete.
/// @throws std::runtime_error naming the path and the cause.
void write_npy_files(const Files &files, const Arrays &arrays);
} // namespace normkit::cli
