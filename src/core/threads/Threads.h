#pragma once

/// @file
/// The parallel-for that the CPU back end runs on, whoever owns the threads.

#include "src/core/threads/Callback.h"

#include <cstddef>

namespace normkit
{
/// Indices from `first` up to `first + count`.
struct Range
{
    size_t first;
    size_t count;
};

/// `count` neighbours among `total` nearly equal parts of something.
struct Share
{
    size_t index = 0;
    size_t total = 1;
    size_t count = 1;

    /// Its part of `things`. Parts start at multiples of `grain`, and the last takes what is left over.
    Range of(size_t things, size_t grain = 1) const
    {
        if (total == 1)
        {
            return {0, things};
        }
        const size_t grains = things / grain;
        const auto start = [&](size_t part) { return (grains / total * part + grains % total * part / total) * grain; };
        return {start(index), (index + count == total ? things : start(index + count)) - start(index)};
    }
};

/// A source of threads: normkit's pool, an ACL scheduler, or a C caller's parallel-for.
class Threads
{
public:
    /// How many tasks can run at once, the caller's included. At least 1.
    virtual size_t count() const = 0;
    /// Calls `task` once for each index below `tasks`, in any order and on any threads, and returns when all are done.
    /// The task does not throw.
    virtual void run(size_t tasks, const Callback<size_t> &task) const = 0;

protected:
    ~Threads() = default;
};

/// Calls `task(worker, part)` once for each of fewer than 2^32 parts, under the default floating-point mode. Calls with
/// the same `worker`, which is below `workers`, never overlap. The task does not throw.
void share_out(const Threads &threads, size_t workers, size_t parts, const Callback<size_t, size_t> &task);
} // namespace normkit
