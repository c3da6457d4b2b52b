#pragma once

/// @file
/// What the header of an instruction set starts from, and what it must provide.
///
/// Each path is one source file, compiled with its own flags. All that it includes from `vector/` and `kernels/` is in
/// an unnamed namespace and calls no inline function from elsewhere, or the linker could keep that file's copy for
/// CPUs that cannot run it.
///
/// An instruction set's header defines:
///  - `width`, the floats in a `Vector`, which has `+`, `-` and `*`; and `Bits`, as many `uint32_t`;
///  - `unroll`, the vectors that a short loop body should handle at once;
///  - `splat`, `divide`, `sqrt`, `less` (a mask), and `fma(a, b, c)` = a * b + c, fused or not;
///  - `min` and `max`, which return NaN if their second argument is NaN;
///  - `quotient(a, b)`, within 5e-7 for b from 2^-100 up, and 0 for an infinite b;
///  - `rsqrt_estimate`, good to `estimate_bits`;
///  - `store_totals(a, b, ...)`, which stores the sum of the lanes of each;
///  - `load` for `float`, `int8_t` and `uint8_t`, `store` for `float`, and both for `F16` if the CPU converts it;
///  - `load_high` and `store_high`, between 16-bit elements and the lanes' upper halves, and `store_low_bytes`;
///  - `prefetch` and `end_streaming`, which may do nothing, and if it `can_stream`, `stream`, which copies 16
///    aligned bytes around the caches;
///  - optionally `load_four`, `store_four` and `store_high_pair`, where vectors are cheaper together.

#include <cstddef>
#include <cstdint>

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
} // namespace
} // namespace normkit::cpu
