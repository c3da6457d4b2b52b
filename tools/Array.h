#pragma once

#include "arm_compute/normkit.h"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace normkit::cli
{
/// Outermost axis first, as in NumPy.
using Shape = std::vector<int64_t>;

/// A shape as Python writes it: "(2, 3)", "(2,)" or "()".
std::string format_shape(const Shape &shape);

/// NumPy's rule, for shapes that do broadcast.
Shape broadcast(Shape first, Shape second);

/// The size in bytes of a dense array. Throws if it cannot be addressed.
size_t dense_size(const Shape &shape, size_t element_size);

struct ElementType
{
    normkit_type type;
    const char *name;          ///< On the command line.
    std::string_view npy_code; ///< In a .npy header, after the mark of byte order.
    size_t size;
};

/// Indexed by `normkit_type`. NumPy has no bfloat16 of its own, and saves that of ml_dtypes as two untyped bytes.
inline constexpr ElementType element_types[] = {{NORMKIT_F32, "f32", "f4", 4},   {NORMKIT_F16, "f16", "f2", 2},
                                                {NORMKIT_BF16, "bf16", "V2", 2}, {NORMKIT_S8, "s8", "i1", 1},
                                                {NORMKIT_U8, "u8", "u1", 1},     {NORMKIT_S16, "s16", "i2", 2},
                                                {NORMKIT_U16, "u16", "u2", 2}};

inline bool is_quantized(normkit_type type)
{
    return type >= NORMKIT_S8;
}

/// Aligned memory that is left untouched until it is used.
class Buffer
{
public:
    explicit Buffer(size_t size);

    size_t size() const { return _size; }

    template <typename T = char>
    T *data() const
    {
        return static_cast<T *>(_memory.get());
    }

private:
    std::unique_ptr<void, void (*)(void *)> _memory{nullptr, std::free};
    size_t _size;
};

/// A dense array in the host's byte order, with its last axis contiguous.
struct Array
{
    normkit_type type;
    Shape shape;
    Buffer buffer;
    /// The float64 values from which an F32 array was rounded, unless the rounding changed none.
    std::optional<Buffer> unrounded = std::nullopt;

    static Array uninitialised(normkit_type type, const Shape &shape);

    /// Rounds to F32. Throws if a finite value is beyond its range.
    static Array from_float64(const Shape &shape, Buffer doubles);

    size_t element_count() const { return buffer.size() / element_types[type].size; }

    /// The element at a flat index, without any scale or zero point.
    float operator[](size_t index) const;

    /// The same before any rounding to F32.
    double exact(size_t index) const { return unrounded ? unrounded->data<double>()[index] : (*this)[index]; }

    /// A copy of the elements in F32, which holds those of every other type exactly.
    Array to_f32() const;
};

using Arrays = std::map<normkit_role, Array>;
} // namespace normkit::cli
