#include "arm_compute/runtime/BlobLifetimeManager.h"
#include "arm_compute/runtime/OffsetLifetimeManager.h"
#include "src/runtime/memory/Alignment.h"
#include "src/runtime/memory/ManagedTensor.h"

namespace arm_compute
{
using detail::Extent;
using detail::Layout;
using detail::ManagedGroup;
using detail::ManagedTensor;

void ILifetimeManager::enrol(std::shared_ptr<ManagedGroup> &group, IAllocator &allocator)
{
    const std::lock_guard lock(_mutex);
    if (_allocator != nullptr && _allocator != &allocator)
    {
        detail::fail("MemoryGroup: CPU and OpenCL tensors cannot share a memory manager; give each back end its own");
    }
    if (group == nullptr)
    {
        auto created = std::make_shared<ManagedGroup>();
        created->allocator = &allocator;
        detail::append_and_prune(_groups, created);
        group = std::move(created);
    }
    _allocator = &allocator;
}

std::vector<std::shared_ptr<ManagedGroup>> ILifetimeManager::groups() const
{
    const std::lock_guard lock(_mutex);
    std::vector<std::shared_ptr<ManagedGroup>> alive;
    for (const std::weak_ptr<ManagedGroup> &entry : _groups)
    {
        if (std::shared_ptr<ManagedGroup> group = entry.lock())
        {
            alive.push_back(std::move(group));
        }
    }
    return alive;
}

bool ILifetimeManager::are_all_finalized() const
{
    bool all_ended = true;
    for (const std::shared_ptr<ManagedGroup> &group : groups())
    {
        group->for_each([&](const ManagedTensor &tensor) { all_ended = all_ended && tensor.has_ended(); });
    }
    return all_ended;
}

void ILifetimeManager::place(ManagedGroup &group) const
{
    bool is_placed = true;
    group.for_each(
        [&](const ManagedTensor &tensor)
        {
            if (!tensor.has_ended())
            {
                detail::fail("MemoryGroup: a tensor's lifetime has not ended; call its allocate() after manage()");
            }
            is_placed = is_placed && (tensor.placement || tensor.extent.size == 0);
        });
    if (is_placed)
    {
        return;
    }
    Tensors tensors;
    group.for_each(
        [&](ManagedTensor &tensor)
        {
            const auto is_larger = [](const auto *a, const auto *b) { return a->extent.size > b->extent.size; };
            if (tensor.extent.size != 0)
            {
                tensors.insert(std::upper_bound(tensors.begin(), tensors.end(), &tensor, is_larger), &tensor);
            }
        });
    Layout layout = lay_out(tensors);
    group.blobs = std::move(layout.blobs);
    for (size_t i = 0; i < tensors.size(); ++i)
    {
        tensors[i]->placement = layout.placements[i];
    }
}

std::vector<Extent> ILifetimeManager::pool_extents() const
{
    std::vector<Extent> blobs;
    for (const std::shared_ptr<ManagedGroup> &group : groups())
    {
        place(*group);
        blobs.resize(std::max(blobs.size(), group->blobs.size()));
        for (size_t i = 0; i < group->blobs.size(); ++i)
        {
            blobs[i].cover(group->blobs[i]);
        }
    }
    return blobs;
}

// Each tensor takes the first blob that is free for all of its lifetime. Blobs come out largest first, so those of
// different groups match well.
Layout BlobLifetimeManager::lay_out(const Tensors &tensors) const
{
    Layout layout;
    for (const ManagedTensor *tensor : tensors)
    {
        std::vector<char> is_taken(layout.blobs.size() + 1);
        for (size_t other = 0; other < layout.placements.size(); ++other)
        {
            if (tensor->overlaps_in_time(*tensors[other]))
            {
                is_taken[layout.placements[other].blob] = 1;
            }
        }
        const size_t blob = std::find(is_taken.begin(), is_taken.end(), 0) - is_taken.begin();
        layout.blobs.resize(std::max(layout.blobs.size(), blob + 1));
        layout.blobs[blob].cover(tensor->extent);
        layout.placements.push_back({blob, std::nullopt});
    }
    return layout;
}

// Each tensor takes the lowest gap that is free for all of its lifetime.
Layout OffsetLifetimeManager::lay_out(const Tensors &tensors) const
{
    struct Span
    {
        size_t begin;
        size_t end;
        const ManagedTensor *tensor;
    };
    std::vector<Span> spans; // Ordered by `begin`.
    Layout layout{std::vector<Extent>(1), {}};
    for (const ManagedTensor *tensor : tensors)
    {
        const auto [size, alignment] = tensor->extent;
        size_t offset = 0;
        for (const Span &span : spans)
        {
            if (tensor->overlaps_in_time(*span.tensor) && span.begin < detail::add_sizes(offset, size))
            {
                offset = std::max(offset, detail::align_up(span.end, alignment));
            }
        }
        const size_t end = detail::add_sizes(offset, size);
        const auto next = std::find_if(spans.begin(), spans.end(), [&](const Span &s) { return s.begin > offset; });
        spans.insert(next, {offset, end, tensor});
        layout.blobs[0].cover({end, alignment});
        layout.placements.push_back({0, offset});
    }
    return layout;
}
} // namespace arm_compute
