#include "src/core/CL/Files.h"

#include "src/core/threads/Guards.h"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace normkit::opencl
{
namespace
{
struct Closer
{
    void operator()(std::FILE *file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

/// Null on failure, with `errno` set.
File open_file(const std::string &path, int flags, mode_t permissions, const char *mode)
{
    const int descriptor = open(path.c_str(), flags | O_CLOEXEC, permissions);
    File file(descriptor >= 0 ? fdopen(descriptor, mode) : nullptr);
    if (descriptor >= 0 && file == nullptr)
    {
        close(descriptor);
    }
    return file;
}

[[noreturn]] void fail_on(const char *action, const std::string &path, int error)
{
    throw std::system_error(error, std::generic_category(), std::string("cannot ") + action + " " + path);
}
} // namespace

std::string read_file(const std::string &path, size_t max_size, Access access)
{
    const CancellationDeferred deferred;
    const File file = open_file(path, O_RDONLY | O_NONBLOCK, 0, "rb"); // Opening a pipe must not wait.
    struct stat status = {};
    if (file == nullptr || fstat(fileno(file.get()), &status) != 0)
    {
        fail_on("read", path, errno);
    }
    if (!S_ISREG(status.st_mode))
    {
        fail_on("read", path, S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
    }
    if (static_cast<uint64_t>(status.st_size) > max_size)
    {
        fail_on("read", path, EFBIG);
    }
    if (access == Access::Private && (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0))
    {
        fail_on("trust", path, EPERM);
    }
    std::string contents(status.st_size, '\0');
    if (std::fread(contents.data(), 1, contents.size(), file.get()) != contents.size())
    {
        fail_on("read", path, EIO);
    }
    return contents;
}

void replace_file(const std::string &name, std::string_view contents, Access access)
{
    const CancellationDeferred deferred;
    // A file that the user named may be a link, or have permissions of its own, and may be the only copy.
    const bool is_users = access == Access::Shared;
    const std::unique_ptr<char, decltype(&std::free)> target(is_users ? realpath(name.c_str(), nullptr) : nullptr,
                                                             std::free);
    const std::string path = target != nullptr ? target.get() : name;
    struct stat earlier = {};
    const bool exists = is_users && stat(path.c_str(), &earlier) == 0;
    if (exists && !S_ISREG(earlier.st_mode))
    {
        fail_on("write", name, S_ISDIR(earlier.st_mode) ? EISDIR : EINVAL);
    }

    // mkstemp would fix the permissions at 0600, whatever the user's umask says.
    static std::atomic<unsigned int> serial{0};
    const std::string temporary = path + "." + std::to_string(getpid()) + "." + std::to_string(++serial) + "." +
                                  std::to_string(std::chrono::steady_clock::now().time_since_epoch().count());
    File file = open_file(temporary, O_WRONLY | O_CREAT | O_EXCL, is_users ? 0666 : 0600, "wb");
    if (file == nullptr)
    {
        fail_on("write", name, errno);
    }
    if (exists)
    {
        fchmod(fileno(file.get()), earlier.st_mode & 0777); // Some file systems have none.
    }
    if (std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
        std::fflush(file.get()) != 0 || (is_users && fsync(fileno(file.get())) != 0) ||
        std::fclose(file.release()) != 0 || std::rename(temporary.c_str(), path.c_str()) != 0)
    {
        const int error = errno;
        unlink(temporary.c_str());
        fail_on("write", name, error);
    }
}
} // namespace normkit::opencl
