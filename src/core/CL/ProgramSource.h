#pragma once

#include <string>
#include <vector>

namespace normkit::opencl
{
/// A program with one kernel, `compute`.
struct ProgramSource
{
    std::string definitions;             ///< Of the macros that the files need.
    std::vector<std::string_view> files; ///< From kernels/, in order.
    bool flushes_subnormals = false;

    /// Differs for any two texts, and is much shorter.
    std::string key() const;
    std::string text() const;
    std::string options() const;
};
} // namespace normkit::opencl
