#pragma once

/// @file
/// Loops over several vectors at a time.

#include "src/core/NEON/vector/Conversions.h"

namespace normkit::cpu
{
namespace
{
/// Neighbouring vectors, which stay in registers. No local one is const, or GCC 12 would keep it in memory.
template <size_t N, typename V = Vector>
struct Pack
{
    V &operator[](size_t index) { return vectors[index]; }
    const V &operator[](size_t index) const { return vectors[index]; }

    V vectors[N];
};

template <typename Make, size_t... Index>
inline auto pack_of(std::index_sequence<Index...> /*indices*/, const Make &make)
{
    return Pack<sizeof...(Index), decltype(make(0))>{{make(Index)...}};
}

/// The pack of `make(i)` for each i.
template <size_t N, typename Make>
inline auto pack_of(const Make &make)
{
    return pack_of(std::make_index_sequence<N>{}, make);
}

/// Makes the compiler finish these vectors here, so that the banks that they were made from are free again.
template <size_t N, typename V>
inline void finish(const Pack<N, V> &pack)
{
    if constexpr (has_banks)
    {
        for_each_index<N / 4>([&](size_t quad) { finish_four(pack.vectors + 4 * quad); });
    }
}

/// Tells a cursor to work where it is, and to move on. An offset in its place leaves the cursor where it is.
struct Next
{
};

/// A pointer that walks along rows. With indices instead, compilers derive new pointers for each loop, which costs a
/// short row more than its arithmetic does. One that is not used costs nothing.
template <typename T, bool IsUsed = true>
struct Cursor
{
    /// The rows are `stride` bytes apart, and the cursor is moved past `walked` elements of each.
    Cursor(const void *first, size_t stride = 0, size_t walked = 0)
        : at(static_cast<T *>(const_cast<void *>(first))), gap(stride - walked * sizeof(T))
    {
    }

    void move(size_t bytes)
    {
        if constexpr (IsUsed)
        {
            at = reinterpret_cast<T *>(reinterpret_cast<uintptr_t>(at) + bytes);
        }
    }

    T *at;
    size_t gap;
};

template <typename... Cursors>
inline void next_row(Cursors &...cursors)
{
    (cursors.move(cursors.gap), ...);
}

/// Reads N vectors, through the banks from B on.
template <size_t N, size_t B, typename V = Vector, typename T>
inline Pack<N, V> take(Cursor<const T> &from, Next /*where*/)
{
    Pack<N, V> pack;
    if constexpr (has_banks && N > 1)
    {
        read_banked(from.at, pack.vectors, Count<N>{}, Bank<B>{});
    }
    else
    {
        NORMKIT_FOR_EACH(i, N)
        {
            pack[i] = load(from.at + i * width_of<V>, As<V>{});
        }
        from.at += N * width_of<V>;
    }
    return pack;
}

template <size_t N, size_t B, typename V = Vector, typename T>
inline Pack<N, V> take(const Cursor<const T> &from, ptrdiff_t offset)
{
    Cursor<const T> copy(from.at + offset);
    return take<N, B, V>(copy, Next{});
}

template <size_t B, size_t N, typename V, typename T>
inline void put(Cursor<T> &to, Next /*where*/, const Pack<N, V> &pack)
{
    if constexpr (N == 1)
    {
        store(to.at, pack[0]);
        to.at += width_of<V>;
    }
    else if constexpr (has_banks)
    {
        write_banked(to.at, pack.vectors, Count<N>{}, Bank<B>{});
    }
    else
    {
        NORMKIT_FOR_EACH(i, N / 4)
        {
            store_four(to.at + 4 * i * width, &pack[4 * i]);
        }
        to.at += N * width;
    }
}

template <size_t B, size_t N, typename V, typename T>
inline void put(const Cursor<T> &to, ptrdiff_t offset, const Pack<N, V> &pack)
{
    Cursor<T> copy(to.at + offset);
    put<B>(copy, Next{}, pack);
}

/// N copies of a value, for multiply-adds to overwrite, as NEON's do. One load from `four_copies` makes as many as four
/// moves do, and leaves the arithmetic units free.
template <size_t N, size_t B, typename V>
inline Pack<N, V> copies_of(V value, [[maybe_unused]] const void *four_copies)
{
    auto copies = pack_of<N>([&](size_t) { return value; });
    if constexpr (has_banks && N == 4)
    {
        reload_four(four_copies, copies.vectors, Bank<B>{});
    }
    return copies;
}

/// Reads a value for each lane, and moves on to the next row.
template <typename V, typename T>
inline V splat_row(Cursor<const T> &from)
{
    if constexpr (has_banks)
    {
        return splat_and_move(from.at, from.gap, As<V>{});
    }
    V value = splat(*from.at);
    next_row(from);
    return value;
}

/// The address that `where` stands for. A cursor moves past `count` elements if it says so.
template <typename T>
inline T *visit(Cursor<T> &cursor, Next /*where*/, size_t count)
{
    T *const at = cursor.at;
    cursor.at += count;
    return at;
}
template <typename T>
inline T *visit(Cursor<T> &cursor, ptrdiff_t offset, size_t /*count*/)
{
    return cursor.at + offset;
}

/// Stores around the caches. It needs the alignment of `malloc` only, so that any large array will do.
template <size_t N, typename T>
inline void stream_pack(T *to, const Pack<N> &pack)
{
    constexpr size_t step = 16 / sizeof(T);
    NORMKIT_FOR_EACH(i, N)
    {
        T elements[width];
        store(elements, pack[i]);
        NORMKIT_FOR_EACH(part, width / step)
        {
            stream(to + i * width + part * step, elements + part * step);
        }
    }
}

/// Prefetches as many bytes as a pack of `T` has, `ahead` bytes on. They need not exist.
template <size_t N, typename T>
inline void prefetch_pack(const T *from, size_t ahead)
{
    constexpr size_t line = 64;
    constexpr size_t lines = N == 1 ? 0 : (N * width * sizeof(T) + line - 1) / line;
    if (ahead != 0)
    {
        NORMKIT_FOR_EACH(index, lines)
        {
            prefetch(reinterpret_cast<uintptr_t>(from) + ahead + index * line);
        }
    }
}

/// Vector 0 or 1 of a row in which 4 or 8 floats repeat. They are padded.
inline Vector load_periodic(const float *from, size_t period, size_t vector)
{
    if constexpr (width == 4)
    {
        return load(from + vector * (period - 4));
    }
    return permute(load(from), permutation(lane_indices() & static_cast<uint32_t>(period - 1)));
}

/// With four vectors to a load, a loop's own two instructions are a tenth of the shortest bodies, unless those are
/// doubled.
constexpr size_t long_unroll = has_banks ? 2 * unroll : unroll;

/// Calls `body(Count<N>, arguments...)` for packs that cover the whole vectors in `count` elements. The main loop takes
/// `Largest` vectors a turn: 4, 8, or 16 in two packs.
template <size_t Largest, size_t Width = width, typename Body, typename... Arguments>
inline void for_each_pack(size_t count, const Body &body, const Arguments &...arguments)
{
    if constexpr (Largest > 4)
    {
        if (__builtin_expect((count & 4 * Width) != 0, 1))
        {
            body(Count<4>{}, arguments...);
        }
    }
    if constexpr (Largest > 8)
    {
        if ((count & 8 * Width) != 0)
        {
            body(Count<8>{}, arguments...);
        }
    }
    for (size_t left = count / (Largest * Width); left != 0; --left)
    {
        body(Count<(Largest < 8 ? Largest : 8)>{}, arguments...);
        if constexpr (Largest > 8)
        {
            body(Count<8>{}, arguments...);
        }
    }
    // Compilers give a loop here indices of its own, which cost more than the common one or two turns do.
    if constexpr (Largest > 8)
    {
        if ((count & 2 * Width) != 0)
        {
            body(Count<1>{}, arguments...);
            body(Count<1>{}, arguments...);
        }
        if ((count & Width) != 0)
        {
            body(Count<1>{}, arguments...);
        }
    }
    else
    {
        for (size_t left = count / Width % 4; left != 0; --left)
        {
            body(Count<1>{}, arguments...);
        }
    }
}

/// Covers `count` elements, which fill at least a vector, with calls of `set(where, get(Count<N>, where))`. Both work
/// with cursors, which end up past the whole vectors.
///
/// The tail is a whole vector that overlaps the one before. It is read first and written last, so `set` may overwrite
/// what `get` reads.
template <size_t Largest, size_t Width = width, typename Get, typename Set>
inline void transform(size_t count, const Get &get, const Set &set)
{
    const auto rest = static_cast<ptrdiff_t>(count % Width);
    decltype(get(Count<1>{}, Next{})) tail{};
    if (__builtin_expect(rest != 0, 1))
    {
        tail = get(Count<1>{}, static_cast<ptrdiff_t>(count - Width));
    }
    // GCC sees through one closure that refers to a kernel's variables, but with two it keeps them in memory.
    for_each_pack<Largest, Width>(
        count, [](auto size, const Get &getter, const Set &setter) { setter(Next{}, getter(size, Next{})); }, get, set);
    if (rest != 0)
    {
        set(rest - static_cast<ptrdiff_t>(Width), tail);
    }
}
} // namespace
} // namespace normkit::cpu
