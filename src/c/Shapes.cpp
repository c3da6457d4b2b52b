#include "src/c/Shapes.h"

#include "src/c/Options.h"
#include "src/core/plan/Refusal.h"
#include "src/core/plan/Roles.h"

#include <algorithm>

namespace arm_compute::c
{
using namespace detail;

namespace
{
constexpr AxisSet axes_from(size_t first, size_t count)
{
    return ((1U << count) - 1) << first;
}

/// NumPy's broadcast of the two factors.
Sizes product_shape(const LayerDescriptor &layer, const normkit_tensor &first, const normkit_tensor &second)
{
    Sizes shape;
    for (int32_t from_end = std::max(first.rank, second.rank); from_end > 0; --from_end)
    {
        const int64_t a = from_end <= first.rank ? first.shape[first.rank - from_end] : 1;
        const int64_t b = from_end <= second.rank ? second.shape[second.rank - from_end] : 1;
        if (a != b && a != 1 && b != 1)
        {
            refuse(layer, "%s has shape %s, which does not broadcast with %s's %s", name_of(layer, second),
                   shape_of(second).text().c_str(), name_of(layer, first), shape_of(first).text().c_str())
                .throw_if_error();
        }
        shape.append(a == 1 ? b : a);
    }
    return shape;
}

void mark_axes(const normkit_options &options, const LayerDescriptor &layer, LayerAxes &axes)
{
    const auto rank = static_cast<int32_t>(axes.shape.rank());
    axes.marks_channels = false;
    if (options.kind == NORMKIT_ACTIVATION || options.kind == NORMKIT_MULTIPLY)
    {
        axes.marked = axes_from(0, rank);
        return;
    }
    if (options.axis < -rank || options.axis >= rank)
    {
        refuse(layer, "axis is %d; for shape %s it must be from %d to %d", options.axis, axes.shape.text().c_str(),
               -rank, rank - 1)
            .throw_if_error();
    }
    const int32_t axis = options.axis < 0 ? options.axis + rank : options.axis;
    if (normalizes_axes(options.kind))
    {
        if (options.num_axes < 1 || options.num_axes > rank - axis)
        {
            refuse(layer, "num_axes is %d; from axis %d of shape %s it must be from 1 to %d", options.num_axes,
                   options.axis, axes.shape.text().c_str(), rank - axis)
                .throw_if_error();
        }
        axes.marked = axes_from(axis, options.num_axes);
        return;
    }
    if (options.kind == NORMKIT_LOCAL_RESPONSE && options.window != NORMKIT_ACROSS_CHANNELS)
    {
        axes.marked = axes_from(1, rank - 1) & ~axes_from(axis, 1);
        while (__builtin_popcount(axes.marked) > (options.window == NORMKIT_OVER_PLANE ? 2 : 1))
        {
            axes.marked &= axes.marked - 1;
        }
        return;
    }
    axes.marked = axes_from(axis, 1);
    axes.marks_channels = true;
}

Sizes select(const LayerAxes &axes, bool marked)
{
    Sizes sizes;
    for (size_t axis = 0; axis < axes.shape.rank(); ++axis)
    {
        if (axes.is_marked(axis) == marked)
        {
            sizes.append(axes.shape[axis]);
        }
    }
    return sizes;
}

Sizes vector_shape(const normkit_options &options, const LayerAxes &axes, Operand operand)
{
    const bool is_parameter = operand == Gamma || operand == Beta;
    if (is_parameter || (options.kind != NORMKIT_INSTANCE && options.kind != NORMKIT_GROUP))
    {
        return select(axes, is_parameter || axes.marks_channels);
    }
    Sizes sizes(axes.shape.begin(), axes.is_marked(0) ? 0 : 1);
    sizes.append(options.kind == NORMKIT_GROUP ? options.groups : select(axes, true)[0]);
    return sizes;
}

void refuse_shape(const LayerDescriptor &layer, const normkit_tensor &tensor, const Sizes &wanted)
{
    refuse(layer, "%s has shape %s; it must have shape %s", name_of(layer, tensor), shape_of(tensor).text().c_str(),
           wanted.text().c_str())
        .throw_if_error();
}

/// A vector may be flat, and may have further axes of size 1.
bool vector_fits(const Sizes &given, const Sizes &wanted)
{
    const Sizes sizes = given.without_ones();
    int64_t count = 1;
    for (const int64_t size : wanted)
    {
        if (__builtin_mul_overflow(count, size, &count))
        {
            return false;
        }
    }
    return sizes.rank() <= 1 ? sizes.product() == count : sizes == wanted.without_ones();
}
} // namespace

LayerAxes check_shapes(const normkit_options &options, const LayerDescriptor &layer, const Arguments &tensors)
{
    const bool broadcasts = options.kind == NORMKIT_MULTIPLY;
    if (const uint32_t missing =
            (broadcasts ? set_of(Input, ResidualBefore, Output) : set_of(Input)) & ~tensors.present())
    {
        refuse(layer, "no tensor has the role %s; this layer needs it", operand_name(layer, first_of(missing)))
            .throw_if_error();
    }
    if (options.kind == NORMKIT_LOCAL_RESPONSE && tensors.has(ResidualBefore))
    {
        // The plan would take it for the squares of the composed form.
        refuse(layer, "residual_before is given, but this layer has no use for it").throw_if_error();
    }
    for (const Operand operand : OperandsIn(tensors.present()))
    {
        check_tensor(layer, tensors[operand]);
    }

    LayerAxes axes;
    axes.shape = broadcasts ? product_shape(layer, tensors[Input], tensors[ResidualBefore]) : shape_of(tensors[Input]);
    const uint32_t streams = tensors.present() & stream_operands;
    for (const Operand operand : OperandsIn(streams & ~(broadcasts ? set_of(Input, ResidualBefore) : set_of(Input))))
    {
        if (!(shape_of(tensors[operand]) == axes.shape))
        {
            refuse_shape(layer, tensors[operand], axes.shape);
        }
    }
    if (axes.shape.rank() == 0)
    {
        axes.shape.append(1);
    }
    mark_axes(options, layer, axes);

    // The plan refuses the vectors that the layer has no use for.
    const Rules rules = rules_of(layer.kind);
    for (const Operand operand : OperandsIn(tensors.present() & (rules.required | rules.optional) & ~stream_operands))
    {
        const Sizes wanted = vector_shape(options, axes, operand);
        if (!vector_fits(shape_of(tensors[operand]), wanted))
        {
            refuse_shape(layer, tensors[operand], wanted);
        }
    }
    return axes;
}
} // namespace arm_compute::c
