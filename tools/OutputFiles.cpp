#include "tools/OutputFiles.h"

#include "tools/Npy.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <list>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace normkit::cli
{
namespace
{
using File = std::unique_ptr<std::FILE, int (*)(std::FILE *)>;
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

bool is_same_file(const std::optional<struct stat> &first, const std::optional<struct stat> &second)
{
    return first && second && first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

/// Where an output's path leads: to a regular file, which is replaced, or to a stream, which is added to.
struct Destination
{
    /// Changes nothing. Throws if the path plainly cannot be written.
    explicit Destination(std::string output_path) : path(std::move(output_path))
    {
        const bool is_dash = path == standard_stream;
        struct stat status = {};
        const bool exists = (is_dash ? fstat(STDOUT_FILENO, &status) : stat(path.c_str(), &status)) == 0;
        check(exists || errno == ENOENT);
        existing = exists ? std::optional(status) : std::nullopt;
        const fs::path target = is_dash ? fs::path() : follow_links(fs::absolute(path));
        if (!is_dash && !is_descriptor_link(target))
        {
            file = !exists || S_ISREG(status.st_mode) ? fs::weakly_canonical(target) : fs::path();
        }
        else if (is_dash || fs::equivalent(target.parent_path(), "/proc/self/fd"))
        {
            descriptor = is_dash ? STDOUT_FILENO : std::stoi(target.filename());
        }
        check(!S_ISDIR(status.st_mode), EISDIR);
        check(!descriptor || (fcntl(*descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY, EBADF);
        check(descriptor || !exists || access(path.c_str(), W_OK) == 0);
    }

    /// A device, a pipe, or whatever a descriptor has open, even a regular file.
    bool is_stream() const { return file.empty(); }

    /// Whether writing one of the two would lose the other.
    bool clashes_with(const Destination &other) const
    {
        return is_stream() != other.is_stream() ? is_same_file(existing, other.existing)
                                                : !is_stream() && file == other.file;
    }

    /// Throws an error that names the path and the cause, by default `errno`.
    void check(bool succeeded, int cause = 0) const
    {
        if (!succeeded)
        {
            const std::error_code code(cause != 0 ? cause : errno, std::generic_category());
            throw std::system_error(code, "cannot write " + (path == standard_stream ? "standard output" : path));
        }
    }

    std::string path;                    ///< As it was given.
    fs::path file;                       ///< Past any symbolic links; empty for a stream.
    std::optional<int> descriptor;       ///< Of this process, for `-`, `/dev/stdout`, `/dev/fd/3` and the like.
    std::optional<struct stat> existing; ///< What is there now.
};

mode_t new_file_mode()
{
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

File write_array(std::FILE *opened, const Array &array, const Destination &destination)
{
    File file(opened, std::fclose);
    destination.check(file != nullptr);
    const std::string header = npy_header(array);
    destination.check(std::fwrite(header.data(), header.size(), 1, file.get()) == 1);
    destination.check(std::fwrite(array.buffer.data(), 1, array.buffer.size(), file.get()) == array.buffer.size());
    destination.check(std::fflush(file.get()) == 0);
    return file;
}

void write_stream(const Array &array, const Destination &destination)
{
    // Opening a descriptor's path again would start at another position, and fails for a socket.
    std::FILE *opened = destination.descriptor ? fdopen(dup(*destination.descriptor), "wb")
                                               : std::fopen(destination.path.c_str(), "ab");
    destination.check(std::fclose(write_array(opened, array, destination).release()) == 0);
}

/// The files that are being written, as a list that a signal handler may walk. Its nodes are never freed.
struct Unfinished
{
    std::string path;
    const Unfinished *next;
};
std::atomic<const Unfinished *> unfinished{nullptr};

void remove_unfinished_and_stop(int signal)
{
    for (const Unfinished *file = unfinished; file != nullptr; file = file->next)
    {
        unlink(file->path.c_str());
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

/// Leaves alone a signal that is ignored, as under nohup.
void handle_stop_signals(void (*handler)(int))
{
    for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM})
    {
        if (std::signal(signal, handler) == SIG_IGN)
        {
            std::signal(signal, SIG_IGN);
        }
    }
}

/// A file that is written beside its destination, and takes that name only when it is committed.
class StagedFile
{
public:
    explicit StagedFile(Destination destination) : _destination(std::move(destination)) {}
    StagedFile(const StagedFile &) = delete;
    StagedFile &operator=(const StagedFile &) = delete;

    ~StagedFile()
    {
        for (const std::string *path : {&_temporary, &_backup})
        {
            if (!path->empty())
            {
                unlink(path->c_str());
            }
        }
    }

    void write(const Array &array)
    {
        std::string temporary = _destination.file.parent_path() / ".normkit-XXXXXX";
        const int descriptor = mkstemp(temporary.data());
        _destination.check(descriptor >= 0);
        _temporary = std::move(temporary);
        unfinished = new Unfinished{_temporary, unfinished};

        File file = write_array(fdopen(descriptor, "wb"), array, _destination);
        // A file system without permissions, such as a phone's shared storage, may refuse the mode.
        fchmod(descriptor, replaces() ? _destination.existing->st_mode & 0777 : new_file_mode());
        // Only a file that replaces another is worth waiting for the disk: a power cut must not lose both.
        _destination.check(!replaces() || fsync(descriptor) == 0);
        _destination.check(std::fclose(file.release()) == 0);
    }

    void commit()
    {
        if (replaces() && link(_destination.file.c_str(), (_temporary + "-old").c_str()) == 0)
        {
            _backup = _temporary + "-old";
        }
        _destination.check(std::rename(_temporary.c_str(), _destination.file.c_str()) == 0);
        _temporary.clear();
    }

    /// Undoes `commit`, if that succeeded. A replaced file comes back only where the file system has hard links.
    void roll_back()
    {
        if (_temporary.empty() && !replaces())
        {
            unlink(_destination.file.c_str());
        }
        else if (_temporary.empty() && !_backup.empty())
        {
            std::rename(std::exchange(_backup, {}).c_str(), _destination.file.c_str());
        }
    }

private:
    bool replaces() const { return _destination.existing.has_value(); }

    Destination _destination;
    std::string _temporary;
    std::string _backup; ///< Another name for the file that was replaced.
};

void commit_all_or_none(std::list<StagedFile> staged)
{
    try
    {
        for (StagedFile &file : staged)
        {
            file.commit();
        }
    }
    catch (...)
    {
        for (StagedFile &file : staged)
        {
            file.roll_back();
        }
        throw;
    }
}
} // namespace

bool is_standard_output(const std::string &path)
{
    const Destination destination(path);
    struct stat output = {};
    // Nothing that goes to a device such as /dev/null is read back.
    return fstat(STDOUT_FILENO, &output) == 0 && is_same_file(destination.existing, output) &&
           (destination.descriptor || !S_ISCHR(output.st_mode));
}

void write_npy_files(const std::vector<OutputFile> &files)
{
    std::vector<Destination> destinations;
    for (const OutputFile &file : files)
    {
        const Destination next(file.path);
        if (std::any_of(destinations.begin(), destinations.end(),
                        [&](const auto &other) { return next.clashes_with(other); }))
        {
            throw std::runtime_error("cannot write two outputs to " + file.path);
        }
        destinations.push_back(next);
    }
    handle_stop_signals(remove_unfinished_and_stop);
    std::signal(SIGXFSZ, SIG_IGN); // A write past the size limit then fails like any other.

    std::list<StagedFile> staged;
    for (size_t index = 0; index < files.size(); ++index)
    {
        if (!destinations[index].is_stream())
        {
            staged.emplace_back(destinations[index]).write(*files[index].array);
        }
    }
    // What a stream has been given cannot be taken back, so these wait until the files are complete.
    for (size_t index = 0; index < files.size(); ++index)
    {
        if (destinations[index].is_stream())
        {
            write_stream(*files[index].array, destinations[index]);
        }
    }

    // A request to stop between two renames comes too late.
    handle_stop_signals([](int) {});
    commit_all_or_none(std::move(staged));
    handle_stop_signals(SIG_DFL);
}
} // namespace normkit::cli
