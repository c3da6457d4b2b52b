#include "src/c/Structs.h"

#include "src/core/plan/Error.h"

#include <algorithm>
#include <cstring>

namespace normkit::c
{
void StructVersions::check_size(size_t size) const
{
    // Far more than these structs will grow to: a size past it comes from one that was never initialised.
    constexpr size_t max_size = 1024;
    if (size < first_size || size > max_size || size % alignment != 0)
    {
        fail("%s: its size is given as %zu; it must be sizeof(%s), %zu", name, size, name, current_size);
    }
}

void StructVersions::convert(const void *given, size_t size, void *current) const
{
    check_size(size);
    const auto *bytes = static_cast<const char *>(given);
    const size_t common = std::min(size, current_size);
    if (std::any_of(bytes + common, bytes + size, [](char byte) { return byte != 0; }))
    {
        fail("%s: it sets members that normkit " NORMKIT_VERSION " does not have", name);
    }
    std::memcpy(current, bytes, common);
    std::memset(static_cast<char *>(current) + common, 0, current_size - common);
}
} // namespace normkit::c
