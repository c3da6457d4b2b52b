#pragma once

/// @file
/// What a layer's options mean for arrays of some shape. Options that do not fit it are left for the library to refuse.

#include "tools/Array.h"

namespace normkit::cli
{
/// The normalized axes, or the channels: bit i stands for axis i. 0 if they are out of range.
uint32_t named_axes(const normkit_options &options, const Shape &shape);

/// The shape of a layer's means. It is a scalar's if the axes are out of range.
Shape statistics_shape(const normkit_options &options, const Shape &input);

/// NumPy's rule, for shapes that do broadcast.
Shape broadcast(Shape first, Shape second);

bool broadcasts_to(const Shape &smaller, const Shape &shape);

/// For each element of an array, the index of the one that goes with it in a smaller array.
class Correspondence
{
public:
    /// `smaller` is lined up with `shape` at its end, and each of its sizes must divide the other's. Its elements then
    /// stand for equal blocks.
    Correspondence(const Shape &shape, const Shape &smaller);

    /// The elements of the smaller array. 0 if the array is empty, or the shapes do not fit.
    size_t count() const { return _count; }

    /// Calls `visit(element, index)` for each element, in order.
    template <typename Visit>
    void for_each(Visit visit) const
    {
        size_t element = 0;
        walk(0, 0, element, visit);
    }

private:
    struct Axis
    {
        size_t blocks;
        size_t width; ///< Of a block.
    };

    template <typename Visit>
    void walk(size_t axis, size_t outer, size_t &element, Visit &visit) const
    {
        const auto [blocks, width] = _axes[axis];
        const bool is_last = axis + 1 == _axes.size();
        for (size_t index = outer * blocks; index < (outer + 1) * blocks; ++index)
        {
            for (size_t i = 0; i < width; ++i)
            {
                is_last ? void(visit(element++, index)) : walk(axis + 1, index, element, visit);
            }
        }
    }

    std::vector<Axis> _axes = {{1, 1}};
    size_t _count = 1;
};

/// Which elements share a mean. Groups are numbered as the statistics are stored.
Correspondence groups_of(const normkit_options &options, const Shape &shape);
} // namespace normkit::cli
