#pragma once

#include "src/core/threads/Threads.h"

#include <array>
#include <atomic>
#include <cstdint>

namespace normkit
{
/// Data that different threads write is kept this far apart.
constexpr size_t cache_line_size = 64;

/// Numbered parts, each to be taken once. It lives on the caller's stack and allocates nothing.
///
/// Each worker has a contiguous range of the parts, the same on every call, so it finds its data in its own cache. It
/// takes them from the front, and then takes others' from the back. Any one worker therefore empties the queue, however
/// late the others are.
class WorkQueue
{
public:
    /// There is at least one worker, and there are fewer than 2^32 parts.
    WorkQueue(size_t parts, size_t workers);

    /// Calls `task(part)` until no part is left to start.
    void drain(size_t worker, const Callback<size_t> &task);

private:
    /// The parts [first, last) that nobody has started: `first` in the low half, `last` in the high half.
    struct alignas(cache_line_size) Backlog
    {
        std::atomic<uint64_t> bounds;
    };

    std::array<Backlog, 32> _backlogs; ///< Further workers share these.
    size_t _num_backlogs;
};
} // namespace normkit
