#include "src/core/threads/WorkQueue.h"

#include "src/core/threads/FloatingPointMode.h"
#include "src/core/threads/Guards.h"

#include <algorithm>

namespace normkit
{
namespace
{
constexpr uint64_t pack_bounds(uint64_t first, uint64_t last)
{
    return last << 32 | first;
}
} // namespace

WorkQueue::WorkQueue(size_t parts, size_t workers) : _num_backlogs(std::min(workers, _backlogs.size()))
{
    for (size_t index = 0; index < _num_backlogs; ++index)
    {
        const Range range = Share{index, _num_backlogs}.of(parts);
        _backlogs[index].bounds.store(pack_bounds(range.first, range.first + range.count), std::memory_order_relaxed);
    }
}

// Relaxed order is enough: a backlog only decides who runs a part. Starting and joining the threads orders the data.
void WorkQueue::drain(size_t worker, const Callback<size_t> &task)
{
    for (size_t distance = 0; distance < _num_backlogs;)
    {
        std::atomic<uint64_t> &backlog = _backlogs[(worker + distance) % _num_backlogs].bounds;
        uint64_t bounds = backlog.load(std::memory_order_relaxed);
        const auto first = static_cast<uint32_t>(bounds);
        const auto last = static_cast<uint32_t>(bounds >> 32);
        const bool is_own = distance == 0;
        if (first == last)
        {
            ++distance;
        }
        else if (backlog.compare_exchange_weak(bounds,
                                               is_own ? pack_bounds(first + 1, last) : pack_bounds(first, last - 1),
                                               std::memory_order_relaxed))
        {
            task(is_own ? first : last - 1);
        }
    }
}

void share_out(const Threads &threads, size_t workers, size_t parts, const Callback<size_t, size_t> &task)
{
    const CancellationDeferred deferred;
    WorkQueue queue(parts, workers);
    threads.run(workers,
                [&](size_t worker)
                {
                    const DefaultFloatingPointMode mode;
                    queue.drain(worker, [&](size_t part) { task(worker, part); });
                });
}
} // namespace normkit
