#pragma once

/// @file
/// Loads and stores of every storage type, and loops over several vectors at a time.

#include "src/core/NEON/vector/Math.h"

/// A loop over a pack's vectors, which must be unrolled for the pack to stay in registers.
#define NORMKIT_FOR_EACH(index, count) _Pragma("GCC unroll 8") for (size_t index = 0; (index) != (count); ++(index))

namespace normkit::cpu
{
namespace
{
inline Vector load(const BF16 *from)
{
    return from_bits(load_high(from));
}

/// Rounds to nearest even, into the upper half. A NaN must be quiet, as any result of arithmetic is.
inline Bits round_to_high(Vector x)
{
    // Rounding would carry a full payload into the sign. One of these two limits holds it back, whichever the sign.
    using Signed = int32_t __attribute__((vector_size(sizeof(Bits))));
    const auto smaller = [](auto a, auto b) { return a < b ? a : b; };
    const Bits bits = smaller(Bits(smaller(Signed(bits_of(x)), Signed{} + 0x7fff0000)), Bits{} + 0xffff0000);
    return bits + 0x7fff + ((bits >> 16) & 1);
}

inline void store(BF16 *to, Vector x)
{
    store_high(to, round_to_high(x));
}

inline void store(uint8_t *to, Vector x)
{
    store_low_bytes(to, bits_of(clamp(x, splat(0.f), splat(255.f)) + splat(rounder)));
}
inline void store(int8_t *to, Vector x)
{
    store_low_bytes(to, bits_of(clamp(x, splat(-128.f), splat(127.f)) + splat(rounder)));
}

// The templates from here to `Pack` give way to an instruction set's own functions.

constexpr uint32_t f16_rebias = (127 - 15) << 23;

template <typename = void>
inline Vector load(const F16 *from)
{
    const Bits half = load_high(from);
    const Bits magnitude = (half & ~sign_bit) >> 3;
    const Bits normal = magnitude + f16_rebias + (Bits(magnitude >= 31U << 23) & f16_rebias);
    const Bits subnormal = bits_of(from_bits(normal + (1 << 23)) - splat(0x1p-14f));
    return from_bits(select(Bits(magnitude < 1U << 23), subnormal, normal) | (half & sign_bit));
}

template <typename = void>
inline void store(F16 *to, Vector x)
{
    const Vector magnitude = min(splat(65536.f), abs(x));
    const Bits bits = bits_of(magnitude);
    const Bits normal = (bits - f16_rebias + 0xfff + ((bits >> 13) & 1)) >> 13;
    // Floats just above 0.5 are as far apart as subnormal halves.
    const Bits subnormal = bits_of(magnitude + splat(0.5f)) - bits_of(splat(0.5f));
    const Bits number = select(less(magnitude, splat(0x1p-14f)), subnormal, normal);
    const Bits half = select(less(magnitude, splat(65537.f)), number, Bits{} + 0x7e00);
    store_high(to, half << 16 | (bits_of(x) & sign_bit));
}

template <typename T>
inline void load_four(const T *from, Vector *to)
{
    NORMKIT_FOR_EACH(i, 4)
    {
        to[i] = load(from + i * width);
    }
}

template <typename T>
inline void store_four(T *to, const Vector *x)
{
    NORMKIT_FOR_EACH(i, 4)
    {
        store(to + i * width, x[i]);
    }
}

template <typename = void>
inline void store_high_pair(void *to, Bits first, Bits second)
{
    store_high(to, first);
    store_high(static_cast<BF16 *>(to) + width, second);
}

inline void store_four(BF16 *to, const Vector *x)
{
    store_high_pair(to, round_to_high(x[0]), round_to_high(x[1]));
    store_high_pair(to + 2 * width, round_to_high(x[2]), round_to_high(x[3]));
}

/// Neighbouring vectors: one, or a multiple of four.
template <size_t N>
struct Pack
{
    Vector &operator[](size_t index) { return vectors[index]; }
    const Vector &operator[](size_t index) const { return vectors[index]; }

    Vector vectors[N];
};

template <size_t N, typename T>
inline Pack<N> load_pack(const T *from)
{
    Pack<N> pack;
    if constexpr (N == 1)
    {
        pack[0] = load(from);
    }
    else
    {
        NORMKIT_FOR_EACH(i, N / 4)
        {
            load_four(from + 4 * i * width, &pack[4 * i]);
        }
    }
    return pack;
}

template <size_t N, typename T>
inline void store_pack(T *to, const Pack<N> &pack)
{
    if constexpr (N == 1)
    {
        store(to, pack[0]);
    }
    else
    {
        NORMKIT_FOR_EACH(i, N / 4)
        {
            store_four(to + 4 * i * width, &pack[4 * i]);
        }
    }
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

/// Tells a generic lambda the size of its pack.
template <size_t N>
struct Vectors
{
    static constexpr size_t count = N;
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
    void advance(size_t elements) { move(elements * sizeof(T)); }

    T *at;
    size_t gap;
};

template <typename... Cursors>
inline void next_row(Cursors &...cursors)
{
    (cursors.move(cursors.gap), ...);
}

/// Calls `body(Vectors<N>)` for packs that cover the whole vectors in `count` elements.
template <size_t Largest, typename Body>
inline void for_each_pack(size_t count, const Body &body)
{
    if constexpr (Largest > 4)
    {
        if (__builtin_expect((count & 4 * width) != 0, 1))
        {
            body(Vectors<4>{});
        }
    }
    for (size_t left = count / (Largest * width); left != 0; --left)
    {
        body(Vectors<Largest>{});
    }
    for (size_t left = count / width % 4; left != 0; --left)
    {
        body(Vectors<1>{});
    }
}

/// Covers `count` elements, which fill at least a vector, with calls of `put(offset, get(Vectors<N>, offset))`. Both
/// work at that offset from the cursors, which are moved past the whole vectors.
///
/// The tail is a whole vector that overlaps the one before. It is read first and written last, so `put` may overwrite
/// what `get` reads.
template <size_t Largest, typename Get, typename Put, typename... Cursors>
inline void transform(size_t count, const Get &get, const Put &put, Cursors &...cursors)
{
    const auto rest = static_cast<ptrdiff_t>(count % width);
    const auto body = [&](auto size)
    {
        put(0, get(size, 0));
        (cursors.advance(decltype(size)::count * width), ...);
    };
    decltype(get(Vectors<1>{}, 0)) tail{};
    if (rest != 0)
    {
        tail = get(Vectors<1>{}, static_cast<ptrdiff_t>(count - width));
    }
    for_each_pack<Largest>(count, body);
    if (rest != 0)
    {
        put(rest - static_cast<ptrdiff_t>(width), tail);
    }
}
} // namespace
} // namespace normkit::cpu
