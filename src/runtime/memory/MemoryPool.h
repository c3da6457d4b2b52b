/// @file
/// The memory that one group at a time borrows.
#pragma once

#include "src/runtime/memory/ManagedTensor.h"

#include <map>

namespace arm_compute::detail
{
/// A list of blobs, which grow to suit the groups that use them.
class MemoryPool
{
public:
    /// Replaces each blob that falls short of its entry in @p needs by one from @p allocator.
    void reserve(const std::vector<Extent> &needs, IAllocator &allocator);
    /// The memory at a tensor's placement, which has been reserved. Null for an empty tensor.
    IMemoryRegion *region_of(const ManagedTensor &tensor);

private:
    struct Blob
    {
        Extent extent;
        std::unique_ptr<IMemoryRegion> memory;
        /// By offset and size. They are kept so that only a group's first run allocates.
        std::map<std::pair<size_t, size_t>, std::unique_ptr<IMemoryRegion>> parts;
    };

    std::vector<Blob> _blobs;
};
} // namespace arm_compute::detail
