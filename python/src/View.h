#pragma once

/// @file
/// Strided memory, apart from Python: nothing here needs the GIL.

#include "arm_compute/normkit.h"

#include <array>
#include <cstddef>
#include <memory>
#include <utility>

namespace normkit::python
{
struct ElementType
{
    const char *name; ///< In NumPy and in PyTorch.
    int64_t size;
};

/// In the order of `normkit_type`.
inline constexpr ElementType element_types[] = {{"float32", 4}, {"float16", 2}, {"bfloat16", 2}, {"int8", 1},
                                                {"uint8", 1},   {"int16", 2},   {"uint16", 2}};

inline bool is_integer(normkit_type type)
{
    return type >= NORMKIT_S8;
}

struct View
{
    normkit_type type;
    int32_t rank;
    std::array<int64_t, NORMKIT_MAX_RANK> shape;
    std::array<int64_t, NORMKIT_MAX_RANK> strides; ///< In bytes.
    std::byte *data;
    bool is_negated = false; ///< Whether it stands for the negatives of what is in memory, as `z.conj().imag` does.

    int64_t element_size() const { return element_types[type].size; }
    /// The number of elements in the axes from `first` on.
    int64_t count(int32_t first = 0) const;

    /// Whether the C interface can be told of it: its elements are aligned, and neither they nor any stride is negated.
    bool is_regular() const;
    /// Whether it has no gaps, and the last axis is the fastest.
    bool is_dense() const;
    /// Whether even its axes of size 1 have the strides of a dense array.
    bool has_dense_strides() const;
    /// Whether it has stride 1 along the last axis that has more than one element.
    bool has_contiguous_rows() const;
    /// An axis of more than one element that has stride 1, counted from the end as -1, -2 and so on. 0 if none has.
    int32_t contiguous_axis() const;
    /// Whether it has stride 1 along such an axis, or at most one element there.
    bool is_contiguous_along(int32_t axis) const;
    /// Whether an axis of more than one element has this stride.
    bool has_stride(int64_t bytes) const;
    /// Whether PyTorch takes it for a batch of images or volumes whose channels are the fastest axis.
    bool is_channels_last() const;
    /// Whether some axis steps into the elements of the faster ones. Slicing and transposing never lead to that.
    bool may_overlap_itself() const;
    /// The addresses of its lowest byte, and of the one after its highest.
    std::pair<uintptr_t, uintptr_t> span() const;

    /// Leaves no gaps. The axes lie in the order that they have in another view, which is lined up at its end as for
    /// broadcasting, or else with the last one fastest.
    void set_dense_strides(const View *order = nullptr);
};

struct FreeAligned
{
    void operator()(void *memory) const noexcept;
};
using Memory = std::unique_ptr<std::byte, FreeAligned>;

/// Puts the view over new memory that is not initialised, without negation, and with `set_dense_strides(order)`.
Memory allocate(View &view, const View *order = nullptr);
} // namespace normkit::python
