/// @file
/// The rules on alignment that allocators and lifetime managers share.
#pragma once

#include "arm_compute/core/Error.h"

#include <cstddef>
#include <cstdint>

namespace arm_compute::detail
{
/// Throws, in the name of @p caller, unless @p alignment is 0 or a power of two.
inline void check_alignment(const char *caller, size_t alignment)
{
    if ((alignment & (alignment - 1)) != 0)
    {
        fail("%s: the alignment must be 0 or a power of two; got %zu", caller, alignment);
    }
}

/// The first multiple of @p alignment, a power of two, at or after @p offset.
constexpr size_t align_up(size_t offset, size_t alignment)
{
    return (offset + alignment - 1) & ~(alignment - 1);
}

/// The sum of two sizes in bytes. Throws if no buffer can be that large.
inline size_t add_sizes(size_t first, size_t second)
{
    if (first > PTRDIFF_MAX || second > PTRDIFF_MAX - first)
    {
        fail("A buffer of %zu + %zu bytes is beyond the limit of %td", first, second, PTRDIFF_MAX);
    }
    return first + second;
}
} // namespace arm_compute::detail
