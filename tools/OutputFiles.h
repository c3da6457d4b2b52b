#pragma once

#include "tools/Array.h"

#include <string>
#include <vector>

namespace normkit::cli
{
/// An array, and the path of the .npy file that it goes to.
struct OutputFile
{
    std::string path;
    const Array *array;
};

/// Writes each file whole or not at all, and replaces none until all are written. A signal that ends the process
/// meanwhile removes the unfinished files first.
///
/// A file that is replaced keeps its permissions, and a symbolic link is written through. A device, a pipe or an open
/// descriptor cannot be replaced, so it is written directly, once the files are complete.
/// @throws std::runtime_error naming the path and the cause.
void write_npy_files(const std::vector<OutputFile> &files);
} // namespace normkit::cli
