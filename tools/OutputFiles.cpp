#include "tools/OutputFiles.h"

#include "tools/Destination.h"
#include "tools/Npy.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <list>
#include <memory>
#include <stdexcept>
#include <utility>

#include <sys/stat.h>
#include <unistd.h>

namespace normkit::cli
{
namespace
{
using File = std::unique_ptr<std::FILE, int (*)(std::FILE *)>;

mode_t new_file_mode()
{
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

void check(bool succeeded, const Destination &destination)
{
    if (!succeeded)
    {
        destination.fail(errno);
    }
}

File write_array(std::FILE *opened, const Array &array, const Destination &destination)
{
    File file(opened, std::fclose);
    check(file != nullptr, destination);
    const std::string header = npy_header(array);
    check(std::fwrite(header.data(), header.size(), 1, file.get()) == 1, destination);
    check(std::fwrite(array.buffer.data(), 1, array.buffer.size(), file.get()) == array.buffer.size(), destination);
    check(std::fflush(file.get()) == 0, destination);
    return file;
}

void write_stream(const Array &array, const Destination &destination)
{
    // Opening a descriptor's path again would start at another position, and fails for a socket.
    std::FILE *opened = destination.descriptor ? fdopen(dup(*destination.descriptor), "wb")
                                               : std::fopen(destination.path.c_str(), "ab");
    check(std::fclose(write_array(opened, array, destination).release()) == 0, destination);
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
        check(descriptor >= 0, _destination);
        _temporary = std::move(temporary);
        unfinished = new Unfinished{_temporary, unfinished};

        File file = write_array(fdopen(descriptor, "wb"), array, _destination);
        // A file system without permissions, such as a phone's shared storage, may refuse the mode.
        fchmod(descriptor, replaces() ? _destination.existing->st_mode & 0777 : new_file_mode());
        // Only a file that replaces another is worth waiting for the disk: a power cut must not lose both.
        check(!replaces() || fsync(descriptor) == 0, _destination);
        check(std::fclose(file.release()) == 0, _destination);
    }

    void commit()
    {
        if (replaces() && link(_destination.file.c_str(), (_temporary + "-old").c_str()) == 0)
        {
            _backup = _temporary + "-old";
        }
        check(std::rename(_temporary.c_str(), _destination.file.c_str()) == 0, _destination);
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

std::vector<Destination> find_destinations(const std::vector<OutputFile> &files)
{
    std::vector<Destination> destinations;
    for (const OutputFile &file : files)
    {
        Destination next(file.path);
        for (const Destination &earlier : destinations)
        {
            if (next.clashes_with(earlier))
            {
                throw std::runtime_error("cannot write two outputs to " + file.path);
            }
        }
        destinations.push_back(std::move(next));
    }
    return destinations;
}
} // namespace

void write_npy_files(const std::vector<OutputFile> &files)
{
    const std::vector<Destination> destinations = find_destinations(files);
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
