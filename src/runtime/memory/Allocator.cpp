#include "arm_compute/runtime/Allocator.h"

#include "arm_compute/runtime/MemoryRegion.h"
#include "src/runtime/memory/Alignment.h"

#include <algorithm>
#include <cstring>

namespace arm_compute
{
// An aligned `operator delete` must be told the alignment, which free() does not know. So the block is a plain one,
// and its address is kept just before the aligned part.
void *Allocator::allocate(size_t size, size_t alignment)
{
    detail::check_alignment("Allocator", alignment);
    alignment = std::max(alignment, default_alignment);
    void *block = ::operator new(detail::add_sizes(size, alignment + sizeof(void *)));
    const auto address = reinterpret_cast<uintptr_t>(block);
    char *memory = static_cast<char *>(block) + (detail::align_up(address + sizeof(void *), alignment) - address);
    reinterpret_cast<void **>(memory)[-1] = block;
    return std::memset(memory, 0, size);
}

void Allocator::free(void *memory)
{
    if (memory != nullptr)
    {
        ::operator delete(static_cast<void **>(memory)[-1]);
    }
}

std::unique_ptr<IMemoryRegion> Allocator::make_region(size_t size, size_t alignment)
{
    return std::make_unique<MemoryRegion>(size, alignment);
}

MemoryRegion::MemoryRegion(size_t size, size_t alignment)
    : IMemoryRegion(size), _memory(Allocator().allocate(size, alignment)), _is_owner(true)
{
}

MemoryRegion::~MemoryRegion()
{
    if (_is_owner)
    {
        Allocator().free(_memory);
    }
}

std::unique_ptr<IMemoryRegion> MemoryRegion::extract_subregion(size_t offset, size_t size)
{
    if (offset > _size || size > _size - offset)
    {
        return nullptr;
    }
    return std::make_unique<MemoryRegion>(static_cast<char *>(_memory) + offset, size);
}
} // namespace arm_compute
