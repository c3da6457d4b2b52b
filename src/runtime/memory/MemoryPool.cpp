#include "src/runtime/memory/MemoryPool.h"

#include "arm_compute/core/Error.h"

namespace arm_compute::detail
{
void MemoryPool::reserve(const std::vector<Extent> &needs, IAllocator &allocator)
{
    _blobs.resize(std::max(_blobs.size(), needs.size()));
    for (size_t i = 0; i < needs.size(); ++i)
    {
        Blob &blob = _blobs[i];
        Extent grown = blob.extent;
        if (!grown.cover(needs[i]))
        {
            continue;
        }
        // The old memory goes first, so that the two are never held together.
        blob.parts.clear();
        blob = {};
        blob.memory = allocator.make_region(grown.size, grown.alignment);
        if (blob.memory == nullptr)
        {
            fail("MemoryManager: the allocator gave no region of %zu bytes", grown.size);
        }
        blob.extent = grown;
    }
}

IMemoryRegion *MemoryPool::region_of(const ManagedTensor &tensor)
{
    if (!tensor.placement)
    {
        return nullptr;
    }
    const auto &[index, offset] = *tensor.placement;
    Blob &blob = _blobs[index];
    if (!offset)
    {
        return blob.memory.get();
    }
    std::unique_ptr<IMemoryRegion> &part = blob.parts[{*offset, tensor.extent.size}];
    if (part == nullptr)
    {
        part = blob.memory->extract_subregion(*offset, tensor.extent.size);
    }
    if (part == nullptr)
    {
        fail("OffsetLifetimeManager: the allocator's regions have no sub-regions; use BlobLifetimeManager");
    }
    return part.get();
}
} // namespace arm_compute::detail
