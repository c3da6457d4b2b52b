#pragma once

/// @file
/// What the header of an instruction set starts from, and what it must provide.
///
/// Each path is one source file, compiled with its own flags. All that it includes from `vector/` and `kernels/` is in
/// an unnamed namespace and calls no inline function from elsewhere (type traits are none), or the linker could keep
/// that file's copy for CPUs that cannot run it.
///
/// An instruction set's header defines:
///  - `width`, the floats in a `Vector`, which has `+`, `-` and `*`; and `Bits`, as many `uint32_t`;
///  - `unroll`, the vectors that a short loop body should handle at once;
///  - `splat`, `divide`, `sqrt`, `less` (a mask), `any` (of a mask), and `fma(a, b, c)` = a * b + c, fused or not;
///  - `min` and `max`, which return NaN if their second argument is NaN;
///  - `quotient(a, b)`, within 5e-7 for b from 2^-100 up, and 0 for an infinite b;
///  - `rsqrt_estimate`, good to `estimate_bits`;
///  - `store_totals(a, b, ...)`, which stores the sum of the lanes of each;
///  - `permute(x, permutation(indices))`, which picks lanes;
///  - `load_quads(from, stride)`, four floats from each of `width / 4` places, and `zip_low` and `zip_high`, which
///    interleave two vectors within each such quad;
///  - `load_dense_columns`, which transposes `width` rows of 2 to 4 floats, and reads nothing else;
///  - `load` for `float`, `int8_t` and `uint8_t`, `store` for `float`, and both for `F16` if the CPU converts it;
///  - `load_high` and `store_high`, between 16-bit elements and the lanes' upper halves, and `store_low_bytes`;
///  - `prefetch` and `end_streaming`, which may do nothing, and if it `can_stream`, `stream`, which copies 16
///    aligned bytes around the caches;
///  - if it `has_banks`, `read_banked` and `write_banked`, which move several vectors with one instruction;
///  - optionally `store_four` and `store_high_pair` and `round_to_high`, where vectors are cheaper together, `load` for
///  16-bit integers,
///    and `load_bytes` with `pick_bytes`;
///  - what Doubles.h has, unless `width` is 4.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

/// A loop over a pack's vectors, which must be unrolled for the pack to stay in registers.
#define NORMKIT_FOR_EACH(index, count) _Pragma("GCC unroll 8") for (size_t index = 0; (index) != (count); ++(index))

namespace normkit::cpu
{
namespace
{
enum class F16 : uint16_t
{
};

enum class BF16 : uint16_t
{
};

/// A number that a generic lambda or an overload can take as an argument.
template <size_t N>
struct Count
{
    static constexpr size_t value = N;
    constexpr operator size_t() const { return N; }
};

/// Likewise for a type.
template <typename T>
struct As
{
};

/// Four neighbouring registers, numbered from 0 to 5. A kernel gives different banks to values that live at the same
/// time, and the compiler then needs no moves. No result depends on the choice.
template <size_t Index>
struct Bank
{
};

/// Describes a vector type. A path may have others than its `Vector` of floats.
template <typename V>
struct VectorTraits
{
    using Element = float;
    using Literal = float; ///< The same bits, as a type that a constant can be converted to.
};
template <typename V>
using Element = typename VectorTraits<V>::Element;
template <typename V>
constexpr size_t width_of = sizeof(V) / sizeof(Element<V>);

/// A path that can sum a type's elements without widening them first names their vector here, and defines `add_terms`.
template <typename T, typename Default>
struct SummedAs
{
    using Type = Default;
};

/// Reads a value from an address of any alignment and type.
template <typename T>
inline T read(const void *from)
{
    T value;
    __builtin_memcpy(&value, from, sizeof(value));
    return value;
}

template <typename T>
inline void write(void *to, T value)
{
    __builtin_memcpy(to, &value, sizeof(value));
}

template <typename Body, size_t... Index>
__attribute__((always_inline)) constexpr void for_each_of(std::index_sequence<Index...> /*indices*/, const Body &body)
{
    const int in_order[] = {0, (body(Count<Index>{}), 0)...};
    static_cast<void>(in_order);
}

/// Calls `body(Count<I>)` for each I below N. Unlike a loop, it is unrolled before the compiler decides what stays in
/// registers.
template <size_t N, typename Body>
__attribute__((always_inline)) constexpr void for_each_index(const Body &body)
{
    for_each_of(std::make_index_sequence<N>{}, body);
}
} // namespace
} // namespace normkit::cpu
