#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace normkit::cpu
{
/// Repeats the first `filled` bytes of a buffer until it holds `total`.
inline void fill_by_doubling(void *buffer, size_t filled, size_t total)
{
    for (; filled < total; filled *= 2)
    {
        std::memcpy(static_cast<uint8_t *>(buffer) + filled, buffer, std::min(filled, total - filled));
    }
}
} // namespace normkit::cpu
