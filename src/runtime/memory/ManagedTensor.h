/// @file
/// What a tensor, its memory group and the group's manager know of each other.
#pragma once

#include "arm_compute/runtime/IAllocator.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

namespace arm_compute::detail
{
/// What a piece of memory has to be.
struct Extent
{
    /// Grows to suit @p other too. @return Whether that changed it.
    bool cover(const Extent &other)
    {
        const bool grows = other.size > size || other.alignment > alignment;
        size = std::max(size, other.size);
        alignment = std::max(alignment, other.alignment);
        return grows;
    }

    size_t size = 0;
    size_t alignment = 1;
};

/// Where a tensor lies in a pool, which is a list of blobs.
struct Placement
{
    size_t blob = 0;
    std::optional<size_t> offset; ///< None if the tensor has the whole blob while it lives.
};

/// A lifetime manager's answer for a list of tensors.
struct Layout
{
    std::vector<Extent> blobs;
    std::vector<Placement> placements;
};

/// A tensor's record in its group. The tensor owns it and nothing points back, so tensors and groups can be moved and
/// destroyed in any order.
struct ManagedTensor
{
    /// Orders the starts and ends of lifetimes.
    static uint64_t now()
    {
        static std::atomic<uint64_t> clock{0};
        return ++clock;
    }

    void end_lifetime(const Extent &needed)
    {
        extent = needed;
        end = now();
        placement.reset();
    }

    bool has_ended() const { return end != UINT64_MAX; }
    bool overlaps_in_time(const ManagedTensor &other) const { return start < other.end && other.start < end; }

    uint64_t start = now();
    uint64_t end = UINT64_MAX;
    Extent extent;
    std::optional<Placement> placement; ///< None until it is placed. An empty tensor never is.
    IMemoryRegion *region = nullptr;    ///< Set while the group is acquired.
};

/// The tensors of one group.
struct ManagedGroup
{
    /// Calls `visit(ManagedTensor &)` for those that still exist.
    template <typename Visit>
    void for_each(Visit visit) const
    {
        for (const std::weak_ptr<ManagedTensor> &entry : tensors)
        {
            if (const std::shared_ptr<ManagedTensor> tensor = entry.lock())
            {
                visit(*tensor);
            }
        }
    }

    std::vector<std::weak_ptr<ManagedTensor>> tensors;
    IAllocator *allocator = nullptr; ///< The default one of the tensors' back end.
    std::vector<Extent> blobs;       ///< What the placements need of a pool.
};

/// Appends @p entry. Dead entries go whenever the list is full, so that configuring again and again cannot grow it.
template <typename T>
void append_and_prune(std::vector<std::weak_ptr<T>> &list, const std::shared_ptr<T> &entry)
{
    if (list.size() == list.capacity())
    {
        list.erase(std::remove_if(list.begin(), list.end(), [](const auto &old) { return old.expired(); }), list.end());
    }
    list.push_back(entry);
}
} // namespace arm_compute::detail
