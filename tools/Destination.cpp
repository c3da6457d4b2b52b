#include "tools/Destination.h"

#include "tools/Npy.h"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

namespace normkit::cli
{
namespace
{
namespace fs = std::filesystem;

/// Whether the path is one of the links by which Linux shows a process's descriptors.
bool is_descriptor_link(const fs::path &path)
{
    const fs::path folder = fs::weakly_canonical(path.parent_path());
    return folder.filename() == "fd" && folder.string().rfind("/proc/", 0) == 0 && fs::is_symlink(path);
}

/// Follows symbolic links as far as a file, a name that is free, or a descriptor. The caller has ruled out a loop.
fs::path follow_links(fs::path path)
{
    while (fs::is_symlink(path) && !is_descriptor_link(path))
    {
        path = path.parent_path() / fs::read_symlink(path);
    }
    return path;
}

bool is_same_file(const struct stat &first, const struct stat &second)
{
    return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
} // namespace

Destination::Destination(std::string output_path) : path(std::move(output_path))
{
    const bool is_dash = path == standard_stream;
    struct stat status = {};
    if ((is_dash ? fstat(STDOUT_FILENO, &status) : stat(path.c_str(), &status)) == 0)
    {
        existing = status;
    }
    else if (errno != ENOENT)
    {
        fail(errno);
    }

    const fs::path target = is_dash ? fs::path() : follow_links(fs::absolute(path));
    if (is_dash)
    {
        descriptor = STDOUT_FILENO;
    }
    else if (!is_descriptor_link(target))
    {
        file = !existing || S_ISREG(status.st_mode) ? fs::weakly_canonical(target) : fs::path();
    }
    else if (fs::equivalent(target.parent_path(), "/proc/self/fd"))
    {
        descriptor = std::stoi(target.filename());
    }

    if (S_ISDIR(status.st_mode))
    {
        fail(EISDIR);
    }
    if (descriptor && (fcntl(*descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY)
    {
        fail(EBADF);
    }
    if (!descriptor && existing && access(path.c_str(), W_OK) != 0)
    {
        fail(errno);
    }
}

bool Destination::clashes_with(const Destination &other) const
{
    if (is_stream() != other.is_stream())
    {
        return existing && other.existing && is_same_file(*existing, *other.existing);
    }
    return !is_stream() && file == other.file;
}

void Destination::fail(int cause) const
{
    throw std::system_error(cause, std::generic_category(),
                            "cannot write " + (path == standard_stream ? "standard output" : path));
}

bool is_standard_output(const std::string &path)
{
    const Destination destination(path);
    struct stat output = {};
    // Nothing that goes to a device such as /dev/null is read back.
    return destination.existing && fstat(STDOUT_FILENO, &output) == 0 && is_same_file(*destination.existing, output) &&
           (destination.descriptor || !S_ISCHR(output.st_mode));
}
} // namespace normkit::cli
