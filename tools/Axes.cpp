#include "tools/Axes.h"

#include <algorithm>

namespace normkit::cli
{
namespace
{
bool is_over_axes(normkit_kind kind)
{
    return kind == NORMKIT_LAYER || kind == NORMKIT_RMS || kind == NORMKIT_L2;
}

bool is_by_sample(normkit_kind kind)
{
    return kind == NORMKIT_INSTANCE || kind == NORMKIT_GROUP;
}

bool contains(uint32_t axes, size_t axis)
{
    return (axes >> axis & 1U) != 0;
}
} // namespace

uint32_t named_axes(const normkit_options &options, const Shape &shape)
{
    const auto rank = static_cast<int64_t>(shape.size());
    if (options.axes != 0)
    {
        return options.axes >> rank == 0 ? options.axes : 0;
    }
    const int64_t axis = options.axis < 0 ? options.axis + rank : options.axis;
    return axis >= 0 && axis + options.num_axes <= rank ? ((1U << options.num_axes) - 1) << axis : 0;
}

Shape statistics_shape(const normkit_options &options, const Shape &input)
{
    const uint32_t axes = named_axes(options, input);
    Shape shape;
    for (size_t axis = 0; axis < input.size() && axes != 0; ++axis)
    {
        if (contains(axes, axis) != is_over_axes(options.kind))
        {
            shape.push_back(options.kind == NORMKIT_GROUP ? std::min<int64_t>(options.groups, input[axis])
                                                          : input[axis]);
        }
    }
    if (is_by_sample(options.kind) && axes != 0)
    {
        shape.insert(shape.begin(), contains(axes, 0) ? 1 : input[0]);
    }
    return shape;
}

Shape broadcast(Shape first, Shape second)
{
    if (first.size() < second.size())
    {
        first.swap(second);
    }
    std::transform(second.rbegin(), second.rend(), first.rbegin(), first.rbegin(),
                   [](int64_t other, int64_t length) { return length == 1 ? other : length; });
    return first;
}

bool broadcasts_to(const Shape &smaller, const Shape &shape)
{
    return smaller.size() <= shape.size() &&
           std::equal(smaller.rbegin(), smaller.rend(), shape.rbegin(),
                      [](int64_t own, int64_t other) { return own == 1 || own == other; });
}

Correspondence::Correspondence(const Shape &shape, const Shape &smaller)
{
    const size_t missing = shape.size() - smaller.size();
    _count = smaller.size() <= shape.size() ? 1 : 0;
    for (size_t axis = 0; axis < shape.size() && _count != 0; ++axis)
    {
        const auto size = static_cast<size_t>(shape[axis]);
        const size_t blocks = axis < missing ? 1 : smaller[axis - missing];
        const bool fits = size != 0 && blocks != 0 && size % blocks == 0;
        _count *= fits ? blocks : 0;
        _axes.push_back({blocks, fits ? size / blocks : 0});
    }
}

Correspondence groups_of(const normkit_options &options, const Shape &shape)
{
    const uint32_t axes = named_axes(options, shape);
    Shape groups = shape;
    for (size_t axis = 0; axis < shape.size(); ++axis)
    {
        const bool is_named = contains(axes, axis);
        const bool is_kept = is_named != is_over_axes(options.kind) || (axis == 0 && is_by_sample(options.kind));
        groups[axis] = axes == 0                                   ? 0
                       : is_named && options.kind == NORMKIT_GROUP ? options.groups
                       : is_kept                                   ? shape[axis]
                                                                   : 1;
    }
    return {shape, groups};
}
} // namespace normkit::cli
