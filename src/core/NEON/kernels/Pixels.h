#pragma once

/// @file
/// From interleaved 8-bit pixels to normalized channels, in planes or interleaved.

#include "src/core/NEON/Kernels.h"
#include "src/core/NEON/vector/Pack.h"

namespace normkit::cpu
{
namespace
{
template <typename Out, bool HasPlanes>
__attribute__((flatten)) void normalize_pixels(const PixelMap &arguments)
{
    PixelMap m = arguments;
    auto bytes = pack_of<3>([&](size_t i) { return read<Bits>(m.recipe->bytes[i]); });
    auto pivots = pack_of<3>([&](size_t i) { return load(m.recipe->pivots[i]); });
    auto scales = pack_of<3>([&](size_t i) { return load(m.recipe->scales[i]); });
    auto shifts = pack_of<3>([&](size_t i) { return load(m.recipe->shifts[i]); });
    const size_t step = width * m.pixel_bytes;
    Cursor<Out> first(m.output);
    Cursor<Out> second(m.output + m.plane_bytes);
    Cursor<Out> third(m.output + 2 * m.plane_bytes);
    for (; m.batches != 0; --m.batches, m.input += 4 * step)
    {
        auto pixels = pack_of<4>([&](size_t i) { return load_bytes(m.input + i * step); });
        for_each_index<3>(
            [&](auto pack)
            {
                auto y = pack_of<4>(
                    [&](size_t i)
                    {
                        const size_t source = HasPlanes ? i : (4 * pack + i) / 3;
                        const size_t part = HasPlanes ? pack : (4 * pack + i) % 3;
                        return fma(pick_bytes(pixels[source], bytes[part]) - pivots[part], scales[part], shifts[part]);
                    });
                if constexpr (!HasPlanes || pack.value == 0)
                {
                    put<5>(first, Next{}, y);
                }
                else if constexpr (pack.value == 1)
                {
                    put<5>(second, Next{}, y);
                }
                else
                {
                    put<5>(third, Next{}, y);
                }
            });
    }
}
} // namespace
} // namespace normkit::cpu
