#pragma once

#include <cstddef>
#include <cstdint>

namespace normkit
{
/// How elements are stored: all that a kernel needs of a data type.
enum class Storage : uint8_t
{
    F32,
    F16,
    BF16,
    S8,
    U8,
    S16,
    U16
};
constexpr size_t num_storages = 7;

constexpr bool is_float(Storage storage)
{
    return storage < Storage::S8;
}

constexpr size_t size_of(Storage storage)
{
    return storage == Storage::F32 ? 4 : storage == Storage::S8 || storage == Storage::U8 ? 1 : 2;
}

/// A stored element stands for the real value scale * (element - offset). Floats have scale 1 and offset 0.
struct Encoding
{
    Storage storage = Storage::F32;
    float scale = 1.f;
    float offset = 0.f;
};
} // namespace normkit
