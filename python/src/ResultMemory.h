#pragma once

#include "python/src/Errors.h"
#include "python/src/View.h"

#include <vector>

namespace normkit::python
{
/// Spares new PyTorch tensors their page faults.
///
/// glibc gives large blocks back to the kernel when they are freed, so a model's results often lie on pages that are
/// not mapped yet, and faulting those in takes about three times as long as the layer. Such a result instead gets the
/// storage of an earlier one that nothing refers to any more. A result on mapped pages keeps them, since what was freed
/// last is the likeliest to be in the cache.
///
/// The storages are PyTorch's own, and of the exact size, so a result can be resized, shared and saved like any other.
/// The GIL guards all of this.
class ResultMemory
{
public:
    explicit ResultMemory(nb::handle torch);

    /// For a dense tensor that was just made, and its view. Returns whether it has moved to another storage.
    bool settle(nb::handle tensor, const View &view);

    /// Lets go of all storages.
    void release();

private:
    struct Entry
    {
        nb::object storage;
        const std::byte *data;
        size_t bytes;
    };

    bool seems_mapped(std::byte *data, size_t bytes);
    bool is_unused(const Entry &entry) const;
    static bool is_intact(const Entry &entry);
    nb::object take(size_t bytes);
    void keep(Entry entry);

    size_t _streak = 0; ///< Of results that were found to be mapped.
    size_t _unchecked_bytes = 0;
    nb::object _count_uses;      ///< None if this version of PyTorch cannot tell.
    std::vector<Entry> _entries; ///< The one that was used last comes last.
};
} // namespace normkit::python
