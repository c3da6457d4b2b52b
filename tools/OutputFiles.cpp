#include "tools/OutputFiles.h"

#include "tools/Npy.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <list>

#include <fcntl.h>
#include <sys/stat.h>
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

/// Where an output's path leads. A regular file is written beside its place, and takes its name when it is committed.
/// A stream is added to: a device, a pipe, or whatever a descriptor has open, even a regular file.
class Output
{
public:
    /// Changes nothing. Throws if the path plainly cannot be written.
    Output(const std::string &path, const Array *array) : _path(path), _array(array)
    {
        const bool is_dash = path == standard_stream;
        _exists = (is_dash ? fstat(STDOUT_FILENO, &_status) : stat(path.c_str(), &_status)) == 0;
        check(_exists || errno == ENOENT);
        const fs::path target = is_dash ? fs::path() : follow_links(fs::absolute(path));
        if (!is_dash && !is_descriptor_link(target))
        {
            _file = !_exists || S_ISREG(_status.st_mode) ? fs::weakly_canonical(target) : fs::path();
        }
        else if (is_dash || fs::equivalent(target.parent_path(), "/proc/self/fd"))
        {
            _descriptor = is_dash ? STDOUT_FILENO : std::stoi(target.filename());
        }
        check(!S_ISDIR(_status.st_mode), EISDIR);
        check(!_descriptor || (fcntl(*_descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY, EBADF);
        check(_descriptor || !_exists || access(path.c_str(), W_OK) == 0);
    }

    bool is_stream() const { return _file.empty(); }

    /// Whether writing one of the two would lose the other.
    bool clashes_with(const Output &other) const
    {
        return is_stream() != other.is_stream() ? is(other._status) : !is_stream() && _file == other._file;
    }

    bool is_standard_output() const
    {
        struct stat output = {};
        // Nothing that goes to a device such as /dev/null is read back.
        return fstat(STDOUT_FILENO, &output) == 0 && is(output) && (_descriptor || !S_ISCHR(output.st_mode));
    }

    void write()
    {
        // Opening a descriptor's path again would start at another position, and fails for a socket.
        const int descriptor = _descriptor   ? dup(*_descriptor)
                               : is_stream() ? open(_path.c_str(), O_WRONLY | O_APPEND)
                                             : stage();
        check(descriptor >= 0);
        std::unique_ptr<std::FILE, int (*)(std::FILE *)> file(fdopen(descriptor, "wb"), std::fclose);
        const std::string header = npy_header(*_array);
        check(file && std::fwrite(header.data(), header.size(), 1, file.get()) == 1);
        check(std::fwrite(_array->buffer.get(), 1, _array->byte_count(), file.get()) == _array->byte_count());
        // Only a file that replaces another is worth waiting for the disk: a power cut must not lose both.
        check(std::fflush(file.get()) == 0 && (is_stream() || !_exists || fsync(descriptor) == 0));
        check(std::fclose(file.release()) == 0);
    }

    void commit()
    {
        if (_is_staged)
        {
            _backup = _exists && link(_file.c_str(), (_temporary + "-old").c_str()) == 0 ? _temporary + "-old" : "";
            check(std::rename(_temporary.c_str(), _file.c_str()) == 0);
            _is_staged = false;
            _is_committed = true;
        }
    }

    /// Undoes `commit`, if that succeeded. A replaced file comes back only where the file system has hard links.
    void roll_back()
    {
        if (_is_committed)
        {
            _exists ? std::rename(_backup.c_str(), _file.c_str()) : unlink(_file.c_str());
            _backup.clear(); // If it is still there, it is the only copy.
        }
    }

    /// A signal handler may call this.
    void remove_temporaries() const
    {
        if (_is_staged)
        {
            unlink(_temporary.c_str());
        }
        if (!_backup.empty())
        {
            unlink(_backup.c_str());
        }
    }

private:
    bool is(const struct stat &other) const
    {
        return _exists && _status.st_dev == other.st_dev && _status.st_ino == other.st_ino;
    }

    /// Creates the temporary file, and returns its descriptor.
    int stage()
    {
        _temporary = _file.parent_path() / ".normkit-XXXXXX";
        const int descriptor = mkstemp(_temporary.data());
        check(descriptor >= 0);
        _is_staged = true;
        const mode_t mask = umask(0);
        umask(mask);
        // A file system without permissions, such as a phone's shared storage, may refuse the mode.
        fchmod(descriptor, _exists ? _status.st_mode & 0777 : 0666 & ~mask);
        return descriptor;
    }

    /// Throws an error that names the path and the cause, by default `errno`.
    void check(bool succeeded, int cause = 0) const
    {
        if (!succeeded)
        {
            const std::error_code code(cause != 0 ? cause : errno, std::generic_category());
            throw std::system_error(code, "cannot write " + (_path == standard_stream ? "standard output" : _path));
        }
    }

    std::string _path; ///< As it was given.
    const Array *_array;
    fs::path _file;                 ///< Past any symbolic links; empty for a stream.
    std::optional<int> _descriptor; ///< Of this process, for `-`, `/dev/stdout`, `/dev/fd/3` and the like.
    bool _exists;
    struct stat _status = {}; ///< Of what exists.
    std::string _temporary;
    std::string _backup; ///< Another name for the file that is replaced.
    std::atomic<bool> _is_staged = false;
    bool _is_committed = false;
};

/// It is complete before a signal handler can walk it.
std::list<Output> outputs;

template <typename Step>
void for_all_outputs(Step step)
{
    std::for_each(outputs.begin(), outputs.end(), std::mem_fn(step));
}

void remove_temporaries_and_stop(int signal)
{
    for_all_outputs(&Output::remove_temporaries);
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

} // namespace

bool is_standard_output(const std::string &path)
{
    return Output(path, nullptr).is_standard_output();
}

void write_npy_files(const Files &files, const Arrays &arrays)
{
    outputs.clear();
    for (const auto &[role, file] : files)
    {
        const Output &next = outputs.emplace_back(file.path, &arrays.at(role));
        const auto clashes = [&](const Output &other) { return &other != &next && next.clashes_with(other); };
        require(std::none_of(outputs.begin(), outputs.end(), clashes), "cannot write two outputs to " + file.path);
    }
    // What a stream has been given cannot be taken back, so streams wait until the files are complete.
    outputs.sort([](const Output &first, const Output &second) { return !first.is_stream() && second.is_stream(); });

    handle_stop_signals(remove_temporaries_and_stop);
    std::signal(SIGXFSZ, SIG_IGN); // A write past the size limit then fails like any other.
    std::exception_ptr failure;
    try
    {
        for_all_outputs(&Output::write);
        handle_stop_signals([](int) {}); // A request to stop between two renames comes too late.
        for_all_outputs(&Output::commit);
    }
    catch (...)
    {
        failure = std::current_exception();
        for_all_outputs(&Output::roll_back);
    }
    for_all_outputs(&Output::remove_temporaries);
    handle_stop_signals(SIG_DFL);
    if (failure)
    {
        std::rethrow_exception(failure);
    }
}
} // namespace normkit::cli
