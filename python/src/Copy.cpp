#include "python/src/Copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace normkit::python
{
namespace
{
constexpr int64_t line_bytes = 64;
// These were measured on AMD Zen 5.
/// Copies of this size come from beyond L2, where prefetching halves their time. Smaller ones lose a third by it.
constexpr int64_t large_bytes = 2 << 20;
/// Rows this far apart share their sets in L1.
constexpr int64_t aliasing_bytes = 4096;
/// Rows of the destination that a transposition fills side by side.
constexpr int64_t band_rows = 32;
constexpr int64_t large_band_rows = 256;
/// What is worth handing to a thread, as for the library's own passes.
constexpr int64_t task_elements = 32 << 10;

/// An axis of two views, with their strides.
struct Axis
{
    int64_t size = 1;
    int64_t from = 0;
    int64_t to = 0;
};

/// Negates an element by flipping some of its bits and adding a carry, or with zeros leaves it as it is.
struct Negation
{
    uint32_t flipped = 0;
    uint32_t carry = 0;
};

/// The destination's fastest axis, and then the others in the source's order.
struct Walk
{
    std::array<Axis, NORMKIT_MAX_RANK> axes;
    int32_t count = 0;
    const std::byte *source;
    std::byte *destination;
    int64_t element_size;
    Negation negation;
    bool is_large;
};

/// A square of elements whose rows are vectors of 16 bytes, which every architecture has.
template <typename Bits>
struct Square
{
    // NOLINTNEXTLINE(modernize-use-using): GCC ignores the attribute on a dependent alias.
    typedef Bits Row __attribute__((vector_size(16)));
    static constexpr size_t side = sizeof(Row) / sizeof(Bits);

    template <size_t first, size_t... lanes>
    static Row interleave(Row a, Row b, std::index_sequence<lanes...>)
    {
#ifdef __clang__
        return __builtin_shufflevector(a, b, (first + lanes / 2 + lanes % 2 * side)...);
#else
        return __builtin_shuffle(a, b, Row{Bits{first + lanes / 2 + lanes % 2 * side}...});
#endif
    }

    /// Each round of interleaving rotates the bits of an element's index by one.
    static void transpose(const std::byte *source, int64_t from, std::byte *destination, int64_t to)
    {
        Row rows[2][side];
        size_t now = 0;
#pragma GCC unroll 16
        for (size_t row = 0; row < side; ++row)
        {
            std::memcpy(&rows[now][row], source + int64_t(row) * from, sizeof(Row));
        }
#pragma GCC unroll 4
        for (size_t round = 1; round < side; round *= 2, now ^= 1)
        {
#pragma GCC unroll 8
            for (size_t row = 0; row < side / 2; ++row)
            {
                const Row a = rows[now][row];
                const Row b = rows[now][row + side / 2];
                rows[now ^ 1][2 * row] = interleave<0>(a, b, std::make_index_sequence<side>());
                rows[now ^ 1][2 * row + 1] = interleave<side / 2>(a, b, std::make_index_sequence<side>());
            }
        }
#pragma GCC unroll 16
        for (size_t row = 0; row < side; ++row)
        {
            std::memcpy(destination + int64_t(row) * to, &rows[now][row], sizeof(Row));
        }
    }
};

/// For a plane of at least one square, whose `inner` axis is contiguous in the destination and `outer` in the source.
/// The last square along each overlaps the one before.
template <typename Bits>
void transpose_plane(Axis inner, Axis outer, const std::byte *source, std::byte *destination)
{
    constexpr int64_t side = Square<Bits>::side;
    constexpr int64_t line = line_bytes / sizeof(Bits);
    for (int64_t band = 0; band < outer.size; band += band_rows)
    {
        const int64_t band_end = std::min(band + band_rows, outer.size);
        for (int64_t strip = 0; strip < inner.size; strip += line)
        {
            const int64_t strip_end = std::min(strip + line, inner.size);
            for (int64_t next_row = band; next_row < band_end; next_row += side)
            {
                const int64_t row = std::min(next_row, outer.size - side);
                for (int64_t next_index = strip; next_index < strip_end; next_index += side)
                {
                    const int64_t index = std::min(next_index, inner.size - side);
                    Square<Bits>::transpose(source + row * outer.from + index * inner.from, inner.from,
                                            destination + row * outer.to + index * inner.to, outer.to);
                }
            }
        }
    }
}

/// The same for a plane of at least a cache line each way, in blocks of that size. It reads each line at once, and
/// prefetches the next block.
template <typename Bits>
void transpose_large_plane(Axis inner, Axis outer, const std::byte *source, std::byte *destination)
{
    constexpr int64_t size = sizeof(Bits);
    constexpr int64_t line = line_bytes / size;
    const int64_t rows = outer.to % aliasing_bytes == 0 ? line : large_band_rows;
    for (int64_t band = 0; band < outer.size; band += rows)
    {
        for (int64_t strip = 0; strip < inner.size; strip += line)
        {
            for (int64_t next_row = band; next_row < std::min(band + rows, outer.size); next_row += line)
            {
                const int64_t index = std::min(strip, inner.size - line);
                const int64_t row = std::min(next_row, outer.size - line);
                const std::byte *from = source + row * size + index * inner.from;
                std::byte *to = destination + row * outer.to + index * size;
                alignas(line_bytes) std::byte block[line * line_bytes];
                for (int64_t each = 0; each < line; ++each)
                {
                    // As integers, since the addresses may lie outside the arrays.
                    __builtin_prefetch(reinterpret_cast<void *>(uintptr_t(from) + (line + each) * inner.from), 0, 2);
                    __builtin_prefetch(reinterpret_cast<void *>(uintptr_t(to) + each * outer.to + line_bytes), 1, 2);
                    std::memcpy(block + each * line_bytes, from + each * inner.from, line_bytes);
                }
                transpose_plane<Bits>({line, line_bytes, size}, {line, size, outer.to}, block, to);
            }
        }
    }
}

/// Copies `axes[0]` and `axes[1]` in strips, so that a transposition uses all of each cache line that it touches.
template <typename Bits>
void copy_plane(const Walk &walk, const std::byte *source, std::byte *destination)
{
    const Axis inner = walk.axes[0];
    const Axis outer = walk.axes[1];
    const Negation negation = walk.negation;
    constexpr int64_t size = sizeof(Bits);
    if (inner.to == size && outer.from == size && negation.flipped == 0 &&
        std::min(inner.size, outer.size) >= int64_t{Square<Bits>::side})
    {
        const bool takes_blocks =
            (walk.is_large || outer.to % aliasing_bytes == 0) && std::min(inner.size, outer.size) * size >= line_bytes;
        return (takes_blocks ? transpose_large_plane<Bits> : transpose_plane<Bits>)(inner, outer, source, destination);
    }
    const int64_t strip = std::abs(outer.from) < std::abs(inner.from) ? line_bytes / size : inner.size;
    for (int64_t first = 0; first < inner.size; first += strip)
    {
        const int64_t last = std::min(first + strip, inner.size);
        for (int64_t row = 0; row < outer.size; ++row)
        {
            for (int64_t index = first; index < last; ++index)
            {
                Bits bits;
                std::memcpy(&bits, source + row * outer.from + index * inner.from, size);
                bits = (bits ^ negation.flipped) + negation.carry;
                std::memcpy(destination + row * outer.to + index * inner.to, &bits, size);
            }
        }
    }
}

template <typename Bits>
void copy_axes(const Walk &walk, int32_t count, const std::byte *source, std::byte *destination)
{
    if (count <= 2)
    {
        copy_plane<Bits>(walk, source, destination);
        return;
    }
    const Axis &slowest = walk.axes[count - 1];
    for (int64_t index = 0; index < slowest.size; ++index)
    {
        copy_axes<Bits>(walk, count - 1, source + index * slowest.from, destination + index * slowest.to);
    }
}

void copy_along(const Walk &walk)
{
    const int64_t size = walk.element_size;
    const auto copy = size == 4 ? copy_axes<uint32_t> : size == 2 ? copy_axes<uint16_t> : copy_axes<uint8_t>;
    copy(walk, walk.count, walk.source, walk.destination);
}

Walk walk_between(const View &from, const View &to)
{
    const int64_t size = from.element_size();
    const Negation negation = is_integer(from.type) ? Negation{~0U, 1} : Negation{1U << (8 * size - 1), 0};
    Walk walk{{},
              0,
              from.data,
              to.data,
              size,
              from.is_negated != to.is_negated ? negation : Negation{},
              from.count() * size >= large_bytes};
    Axis *const axes = walk.axes.data();
    for (int32_t index = 0; index < from.rank; ++index)
    {
        const Axis axis{from.shape[index], from.strides[index], to.strides[index]};
        Axis *const last = walk.count != 0 ? axes + walk.count - 1 : nullptr;
        if (last != nullptr && last->from == axis.from * axis.size && last->to == axis.to * axis.size)
        {
            *last = {last->size * axis.size, axis.from, axis.to};
        }
        else if (axis.size > 1)
        {
            axes[walk.count++] = axis;
        }
    }
    const auto by = [](int64_t Axis::*stride)
    { return [stride](const Axis &a, const Axis &b) { return std::abs(a.*stride) < std::abs(b.*stride); }; };
    if (walk.count > 1)
    {
        std::iter_swap(axes, std::min_element(axes, axes + walk.count, by(&Axis::to)));
        std::sort(axes + 1, axes + walk.count, by(&Axis::from));
    }
    return walk;
}

/// A walk whose tasks each take a range of one axis.
struct SplitWalk
{
    static void copy_part(void *argument, size_t task)
    {
        const auto &[whole, index, tasks] = *static_cast<const SplitWalk *>(argument);
        Walk part = whole;
        Axis &axis = part.axes[index];
        const int64_t first = axis.size * int64_t(task) / tasks;
        axis.size = axis.size * int64_t(task + 1) / tasks - first;
        part.source += first * axis.from;
        part.destination += first * axis.to;
        copy_along(part);
    }

    const Walk &walk;
    int32_t axis;
    int64_t tasks;
};
} // namespace

void copy_elements(const View &from, const View &to, const normkit_context &context)
{
    if (from.count() == 0)
    {
        return;
    }
    const Walk walk = walk_between(from, to);
    const int64_t tasks = std::min<int64_t>(context.num_threads, from.count() / task_elements);
    if (context.parallel_for == nullptr || tasks <= 1)
    {
        return copy_along(walk);
    }
    // The slowest axis that divides about evenly.
    int32_t axis = walk.count - 1;
    while (axis > 0 && walk.axes[axis].size % tasks != 0 && walk.axes[axis].size < 8 * tasks)
    {
        --axis;
    }
    SplitWalk split{walk, axis, std::min(tasks, walk.axes[axis].size)};
    context.parallel_for(context.thread_pool, SplitWalk::copy_part, &split, split.tasks);
}
} // namespace normkit::python
