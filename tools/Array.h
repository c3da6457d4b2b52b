#pragma once

#include "tools/Errors.h"

#include <map>
#include <memory>
#include <optional>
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
size_t dense_size(const Shape &shape, size_t element_size = 1);

/// Aligned memory that is left untouched until it is used.
using Buffer = std::shared_ptr<void>;
Buffer allocate(size_t size);

struct ElementType
{
    std::string_view name;
    std::string_view npy_code; ///< In a .npy header, after the mark of byte order.
    size_t size;
};

/// Indexed by `normkit_type`. NumPy has no bfloat16 of its own, and saves that of ml_dtypes as two untyped bytes.
inline constexpr ElementType element_types[] = {{"f32", "f4", 4}, {"f16", "f2", 2}, {"bf16", "V2", 2}, {"s8", "i1", 1},
                                                {"u8", "u1", 1},  {"s16", "i2", 2}, {"u16", "u2", 2}};

inline bool is_integer(normkit_type type)
{
    return type >= NORMKIT_S8;
}

/// What integers stand for, as far as the user has said.
struct Quantization
{
    std::optional<float> scale;
    std::optional<int32_t> zero_point;
};

/// A dense array in the host's byte order, with its last axis contiguous. Copies share their elements.
struct Array
{
    normkit_type type;
    Shape shape;
    Quantization quantization = {};
    Buffer buffer = allocate(byte_count());
    /// The float64 values from which an F32 array was rounded, unless the rounding changed none.
    Buffer unrounded = nullptr;

    /// Rounds to F32. Throws if a finite value is beyond its range.
    static Array from_float64(const Shape &shape, const Buffer &doubles);

    size_t element_count() const { return dense_size(shape); }
    size_t byte_count() const { return dense_size(shape, element_types[type].size); }

    /// The elements of an F32 array, and one of them as it was before any rounding.
    float *floats() const { return static_cast<float *>(buffer.get()); }
    double exact(size_t i) const { return unrounded ? static_cast<double *>(unrounded.get())[i] : floats()[i]; }

    /// As the C interface takes it, for as long as the array lasts.
    normkit_tensor view(normkit_role role, const char *name) const;

    /// The same real values in new memory.
    Array converted(normkit_type to, const Quantization &codes = {}) const;
    Array as_f32() const { return type == NORMKIT_F32 ? *this : converted(NORMKIT_F32); }

    /// Such as "f16 (2, 3)".
    std::string describe() const { return std::string(element_types[type].name) + " " + format_shape(shape); }
};

using Arrays = std::map<normkit_role, Array>;
} // namespace normkit::cli
