#include "Tensor.h"

#include "Ort.h"

namespace normkit::ort
{
namespace
{
std::string text_of(const Shape &shape)
{
    std::string text;
    for (const int64_t size : shape)
    {
        text += (text.empty() ? "" : ", ") + std::to_string(size);
    }
    return "[" + text + "]";
}

/// Calls `visit(first offset, second offset)` for each position in `shape`, in order.
template <typename Visit>
void for_each_position(const Shape &shape, const PerAxis &first, const PerAxis &second, Visit visit, size_t axis = 0,
                       int64_t first_offset = 0, int64_t second_offset = 0)
{
    for (int64_t index = 0; index < shape[axis]; ++index, first_offset += first[axis], second_offset += second[axis])
    {
        if (axis + 1 == shape.rank())
        {
            visit(first_offset, second_offset);
        }
        else
        {
            for_each_position(shape, first, second, visit, axis + 1, first_offset, second_offset);
        }
    }
}

float load(const View &view, int64_t offset)
{
    return view.type == NORMKIT_F32 ? static_cast<const float *>(view.data)[offset]
                                    : static_cast<const Ort::Float16_t *>(view.data)[offset].ToFloat();
}

/// to[row][column] = from[column][row], in bands whose lines stay in the cache.
template <typename Element>
void transpose(const Element *from, int64_t from_stride, Element *to, int64_t to_stride, int64_t rows, int64_t columns)
{
    constexpr int64_t band = 8; // No more streams than a first-level cache has ways.
    int64_t first = 0;
    for (; first + band <= columns; first += band)
    {
        for (int64_t row = 0; row < rows; ++row)
        {
#pragma GCC unroll 8
            for (int64_t column = 0; column < band; ++column)
            {
                to[row * to_stride + first + column] = from[(first + column) * from_stride + row];
            }
        }
    }
    for (int64_t row = 0; row < rows; ++row)
    {
        for (int64_t column = first; column < columns; ++column)
        {
            to[row * to_stride + column] = from[column * from_stride + row];
        }
    }
}

template <typename Element>
void copy_elements(const View &from, const View &to)
{
    // The plane that is transposed: along one axis the source is contiguous, and along the last the destination.
    const size_t last = to.shape.rank() - 1;
    size_t contiguous = last;
    for (size_t axis = 0; axis < last; ++axis)
    {
        contiguous = from.strides[axis] == 1 && from.shape[axis] > 1 ? axis : contiguous;
    }
    Shape planes = to.shape;
    planes[contiguous] = planes[last] = 1;
    const int64_t rows = contiguous == last ? 1 : to.shape[contiguous];
    for_each_position(planes, from.strides, to.strides,
                      [&](int64_t source, int64_t destination)
                      {
                          transpose(static_cast<const Element *>(from.data) + source, from.strides[last],
                                    static_cast<Element *>(to.data) + destination, to.strides[contiguous], rows,
                                    to.shape[last]);
                      });
}
} // namespace

View View::dense(void *data, normkit_type type, const Shape &shape)
{
    View view{data, type, shape, shape};
    int64_t stride = 1;
    for (size_t axis = shape.rank(); axis-- > 0; stride *= shape[axis])
    {
        view.strides[axis] = stride;
    }
    return view;
}

View View::along(const AxisMap &axes) const
{
    View view{data, type, Shape(axes.rank(), 1), PerAxis(axes.rank(), 0)};
    size_t count = 0;
    for (size_t axis = 0; axis < axes.rank(); ++axis)
    {
        if (axes[axis] != no_axis)
        {
            view.shape[axis] = shape[axes[axis]];
            view.strides[axis] = view.shape[axis] == 1 ? 0 : strides[axes[axis]];
            ++count;
        }
    }
    if (count != shape.rank())
    {
        throw std::invalid_argument("a tensor has shape " + text_of(shape) + "; the model says that its rank is " +
                                    std::to_string(count));
    }
    return view;
}

bool View::is_dense() const
{
    int64_t stride = 1;
    for (size_t axis = shape.rank(); axis-- > 0; stride *= shape[axis])
    {
        if (shape[axis] > 1 && strides[axis] != stride)
        {
            return false;
        }
    }
    return true;
}

normkit_tensor View::as(normkit_role role) const
{
    normkit_tensor tensor = normkit_dense(role, type, data, static_cast<int32_t>(shape.rank()), shape.begin());
    tensor.strides = is_dense() ? nullptr : strides.begin();
    return tensor;
}

Shape broadcast(const Shape &first, const Shape &second)
{
    Shape shape = first;
    for (size_t axis = 0; axis < shape.rank(); ++axis)
    {
        shape[axis] = first[axis] == 1 ? second[axis] : first[axis];
        if (second[axis] != 1 && second[axis] != shape[axis])
        {
            throw std::invalid_argument("the shapes " + text_of(first) + " and " + text_of(second) +
                                        " do not broadcast");
        }
    }
    return shape;
}

Shape reshaped(const Shape &shape, Shape target, bool allows_zero)
{
    const Shape asked = target;
    int64_t *inferred = std::find(target.begin(), target.end(), -1);
    int64_t count = 1;
    bool is_valid = true;
    for (size_t axis = 0; axis < target.rank(); ++axis)
    {
        if (target[axis] == 0 && !allows_zero)
        {
            target[axis] = axis < shape.rank() ? shape[axis] : -1;
        }
        is_valid &=
            &target[axis] == inferred || (target[axis] >= 0 && !__builtin_mul_overflow(count, target[axis], &count));
    }
    if (is_valid && inferred != target.end())
    {
        *inferred = count != 0 ? shape.product() / count : 0;
    }
    if (!is_valid || target.product() != shape.product())
    {
        throw std::invalid_argument("a tensor of shape " + text_of(shape) + " cannot be reshaped to " + text_of(asked));
    }
    return target;
}

void copy(const View &from, const View &to)
{
    from.type == NORMKIT_F32 ? copy_elements<float>(from, to) : copy_elements<uint16_t>(from, to);
}

template <typename Function>
Floats Floats::combine(const View &first, const View &second, Function function)
{
    Floats result(broadcast(first.shape, second.shape));
    const AxisMap axes = in_order(first.shape.rank());
    float *next = result._elements.data();
    for_each_position(result._shape, first.along(axes).strides, second.along(axes).strides,
                      [&](int64_t one, int64_t other) { *next++ = function(load(first, one), load(second, other)); });
    return result;
}

Floats::Floats(const View &view) : Floats(combine(view, view, [](float x, float) { return x; })) {}

Floats Floats::sum(const View &first, const View &second)
{
    return combine(first, second, std::plus<>());
}

Floats Floats::product(const View &first, const View &second)
{
    return combine(first, second, std::multiplies<>());
}

void Floats::store(const View &to) const
{
    if (to.type == NORMKIT_F32)
    {
        std::copy(_elements.begin(), _elements.end(), static_cast<float *>(to.data));
        return;
    }
    std::transform(_elements.begin(), _elements.end(), static_cast<Ort::Float16_t *>(to.data),
                   [](float x) { return Ort::Float16_t(x); });
}
} // namespace normkit::ort
