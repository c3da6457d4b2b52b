#include "python/src/ResultMemory.h"

#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace normkit::python
{
namespace
{
/// glibc's first threshold for mapping a block by itself, and for trimming the heap.
constexpr size_t min_bytes = 128 << 10;
/// Within a model, asking the kernel takes 4 microseconds on AMD Zen 5, as long as a layer on 128 KB does. So after
/// this many answers in a row that pages are mapped, it is asked only once in so many bytes.
constexpr size_t trusted_streak = 16;
constexpr size_t trusted_bytes = 4 << 20;
/// Guessed: enough for the results of a convolutional network at a batch of 8, which come in about a dozen sizes.
constexpr size_t max_kept_bytes = 256 << 20;
constexpr size_t max_entries = 32;
/// NumPy's threshold for the same advice: a block of this size holds a whole huge page, wherever it starts.
constexpr size_t min_huge_bytes = 4 << 20;

/// The whole pages within a block.
std::pair<std::byte *, size_t> pages_of(std::byte *data, size_t bytes, size_t page)
{
    const size_t skipped = -reinterpret_cast<uintptr_t>(data) % page;
    return {data + skipped, (bytes - skipped) / page * page};
}

/// The heap grows and shrinks at its top, so a block's last page is the first to go.
bool is_mapped(std::byte *data, size_t bytes)
{
    static const size_t page = sysconf(_SC_PAGESIZE);
    const auto [first, length] = pages_of(data, bytes, page);
    unsigned char state = 0;
    return mincore(first + length - page, page, &state) != 0 || (state & 1) != 0;
}

void advise_huge_pages(std::byte *data, size_t bytes)
{
    if (bytes >= min_huge_bytes)
    {
        const auto [first, length] = pages_of(data, bytes, sysconf(_SC_PAGESIZE));
        madvise(first, length, MADV_HUGEPAGE); // It is only advice, which a kernel may refuse.
    }
}
} // namespace

ResultMemory::ResultMemory(nb::handle torch)
    : _count_uses(nb::getattr(torch.attr("_C"), "_storage_Use_Count", nb::none()))
{
}

bool ResultMemory::is_unused(const Entry &entry) const
{
    // A storage has one Python object, which `untyped_storage()` hands to anyone who asks.
    return Py_REFCNT(entry.storage.ptr()) == 1 && nb::cast<int64_t>(_count_uses(entry.storage.attr("_cdata"))) == 1;
}

/// A storage may have been resized, moved to shared memory, or pinned down by `numpy()`.
bool ResultMemory::is_intact(const Entry &entry)
{
    const nb::handle storage = entry.storage;
    return storage.attr("resizable")().is(Py_True) && nb::cast<size_t>(storage.attr("nbytes")()) == entry.bytes &&
           nb::cast<uintptr_t>(storage.attr("data_ptr")()) == reinterpret_cast<uintptr_t>(entry.data) &&
           storage.attr("is_shared")().is(Py_False);
}

// Any call to Python may let another thread in, so the entries are out of its reach meanwhile.
nb::object ResultMemory::take(size_t bytes)
{
    std::vector<Entry> entries = std::exchange(_entries, {});
    nb::object storage;
    for (size_t index = entries.size(); !storage && index-- > 0;)
    {
        if (entries[index].bytes == bytes && is_unused(entries[index]))
        {
            Entry entry = std::move(entries[index]);
            entries.erase(entries.begin() + index);
            if (is_intact(entry))
            {
                storage = entries.emplace_back(std::move(entry)).storage;
            }
        }
    }
    _entries.swap(entries);
    return storage;
}

void ResultMemory::keep(Entry entry)
{
    std::vector<Entry> entries = std::exchange(_entries, {});
    entries.push_back(std::move(entry));
    size_t count = 0;
    for (size_t bytes = 0; count < std::min(entries.size(), max_entries); ++count)
    {
        bytes += entries.rbegin()[count].bytes;
        if (bytes > max_kept_bytes)
        {
            break;
        }
    }
    entries.erase(entries.begin(), entries.end() - count);
    _entries.swap(entries);
}

bool ResultMemory::seems_mapped(std::byte *data, size_t bytes)
{
    _unchecked_bytes += bytes;
    if (_streak >= trusted_streak && _unchecked_bytes < trusted_bytes)
    {
        return true;
    }
    _unchecked_bytes = 0;
    _streak = is_mapped(data, bytes) ? _streak + 1 : 0;
    return _streak != 0;
}

bool ResultMemory::settle(nb::handle tensor, const View &view)
{
    const size_t bytes = view.count() * view.element_size();
    if (bytes < min_bytes || seems_mapped(view.data, bytes))
    {
        return false;
    }
    if (const nb::object storage = take(bytes))
    {
        tensor.attr("set_")(storage, 0, tensor.attr("size")(), tensor.attr("stride")());
        return true;
    }
    advise_huge_pages(view.data, bytes);
    if (bytes <= max_kept_bytes && !_count_uses.is_none())
    {
        keep({tensor.attr("untyped_storage")(), view.data, bytes});
    }
    return false;
}

void ResultMemory::release()
{
    const std::vector<Entry> entries = std::exchange(_entries, {});
}
} // namespace normkit::python
