#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <sys/stat.h>

namespace normkit::cli
{
/// Where an output's path leads: to a regular file, which is replaced, or to a stream, which is added to.
struct Destination
{
    /// Changes nothing. Throws if the path plainly cannot be written.
    explicit Destination(std::string output_path);

    /// A device, a pipe, or whatever a descriptor has open, even a regular file.
    bool is_stream() const { return file.empty(); }

    /// Whether writing one of the two would lose the other.
    bool clashes_with(const Destination &other) const;

    /// Throws a `std::system_error` that names the path and the `errno` value.
    [[noreturn]] void fail(int cause) const;

    std::string path;                    ///< As it was given.
    std::filesystem::path file;          ///< Past any symbolic links; empty for a stream.
    std::optional<int> descriptor;       ///< Of this process, for `-`, `/dev/stdout`, `/dev/fd/3` and the like.
    std::optional<struct stat> existing; ///< What is there now.
};

/// Whether an output with this path would be mixed with what the program prints.
bool is_standard_output(const std::string &path);
} // namespace normkit::cli
