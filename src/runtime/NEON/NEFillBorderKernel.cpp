#include "arm_compute/core/NEON/kernels/NEFillBorderKernel.h"

#include "arm_compute/core/Utils.h"

#include <climits>
#include <cmath>
#include <cstring>
#include <limits>

namespace arm_compute
{
namespace
{
/// Border elements in a step of the window. A guess at some tens of microseconds, which is worth a thread.
constexpr uint64_t elements_per_step = 32768;

using Bytes = std::array<uint8_t, sizeof(double)>;

template <typename T>
Bytes bytes_of(T value)
{
    Bytes bytes{};
    std::memcpy(bytes.data(), &value, sizeof(value));
    return bytes;
}

template <typename Integer>
Bytes saturated(double value)
{
    using Limits = std::numeric_limits<Integer>;
    if (value >= static_cast<double>(Limits::max()))
    {
        return bytes_of(Limits::max());
    }
    return __builtin_isnan(value) ? Bytes{} : bytes_of(static_cast<Integer>(std::max<double>(value, Limits::min())));
}

Bytes encode(double value, DataType type)
{
    switch (type)
    {
    case DataType::F64:
        return bytes_of(value);
    case DataType::F32:
        return bytes_of(static_cast<float>(value));
    case DataType::F16:
        return bytes_of(half(static_cast<float>(value)));
    case DataType::BFLOAT16:
        return bytes_of(bfloat16(static_cast<float>(value)));
    case DataType::U8:
    case DataType::QASYMM8:
        return saturated<uint8_t>(value);
    case DataType::U16:
    case DataType::QASYMM16:
        return saturated<uint16_t>(value);
    case DataType::U32:
        return saturated<uint32_t>(value);
    case DataType::U64:
        return saturated<uint64_t>(value);
    case DataType::SIZET:
        return saturated<size_t>(value);
    case DataType::S16:
    case DataType::QSYMM16:
        return saturated<int16_t>(value);
    case DataType::S32:
        return saturated<int32_t>(value);
    case DataType::S64:
        return saturated<int64_t>(value);
    default: // The signed 8-bit types.
        return saturated<int8_t>(value);
    }
}

template <size_t Size>
void repeat_fixed(uint8_t *to, size_t bytes, const uint8_t *pattern)
{
    std::array<uint8_t, Size> value;
    std::memcpy(value.data(), pattern, Size);
    for (size_t i = 0; i < bytes; i += Size)
    {
        std::memcpy(to + i, value.data(), Size);
    }
}

/// Fills @p bytes with copies of a pattern of @p size bytes. The floats' sizes get loops without calls.
void repeat(uint8_t *to, size_t bytes, const uint8_t *pattern, size_t size)
{
    if (size == sizeof(float))
    {
        return repeat_fixed<sizeof(float)>(to, bytes, pattern);
    }
    if (size == sizeof(half))
    {
        return repeat_fixed<sizeof(half)>(to, bytes, pattern);
    }
    for (size_t i = 0; i < bytes; i += size)
    {
        std::memcpy(to + i, pattern, size);
    }
}

/// Writes the border of one plane after another. A tensor with padding has contiguous rows.
class PlaneFiller
{
public:
    PlaneFiller(const ITensorInfo &info, const BorderSize &border, BorderMode mode, const PixelValue &constant)
        : _border(border), _replicates(mode == BorderMode::REPLICATE), _element_size(info.element_size()),
          _width(info.dimension(0) * _element_size), _height(info.dimension(1)), _stride(info.strides_in_bytes().y()),
          _constant(encode(constant.get<double>(), info.data_type())),
          _constant_size(data_size_from_type(info.data_type()))
    {
    }

    void fill(uint8_t *plane) const
    {
        const size_t left = _border.left * _element_size;
        const size_t right = _border.right * _element_size;
        for (size_t y = 0; y < _height && left + right != 0; ++y)
        {
            uint8_t *row = plane + y * _stride;
            extend(row - left, left, row, _element_size);
            extend(row + _width, right, row + _width - _element_size, _element_size);
        }
        const size_t full_width = left + _width + right;
        uint8_t *first_row = plane - left;
        uint8_t *last_row = first_row + (_height - 1) * _stride;
        for (size_t y = 1; y <= _border.top; ++y)
        {
            extend(first_row - y * _stride, full_width, first_row, full_width);
        }
        for (size_t y = 1; y <= _border.bottom; ++y)
        {
            extend(last_row + y * _stride, full_width, last_row, full_width);
        }
    }

private:
    /// Fills @p bytes with the constant, or with copies of @p edge, which is an element or a row.
    void extend(uint8_t *to, size_t bytes, const uint8_t *edge, size_t edge_size) const
    {
        repeat(to, bytes, _replicates ? edge : _constant.data(), _replicates ? edge_size : _constant_size);
    }

    BorderSize _border;
    bool _replicates;
    size_t _element_size;
    size_t _width; ///< In bytes.
    size_t _height;
    size_t _stride;
    Bytes _constant;
    size_t _constant_size;
};

size_t offset_of_plane(const ITensorInfo &info, size_t plane)
{
    size_t offset = info.offset_first_element_in_bytes();
    for (size_t i = Window::DimZ; plane != 0; plane /= info.dimension(i++))
    {
        offset += plane % info.dimension(i) * info.strides_in_bytes()[i];
    }
    return offset;
}
} // namespace

void NEFillBorderKernel::configure(ITensor *tensor, BorderSize border_size, BorderMode border_mode,
                                   const PixelValue &constant_border_value)
{
    if (tensor == nullptr || !tensor->info()->is_initialised())
    {
        detail::fail("FillBorder: the tensor is %s", tensor == nullptr ? "null" : "not initialised");
    }
    _tensor = tensor;
    _border = border_mode == BorderMode::UNDEFINED ? BorderSize() : border_size;
    _mode = border_mode;
    _constant = constant_border_value;

    const TensorShape &shape = tensor->info()->tensor_shape();
    const uint64_t per_plane =
        (uint64_t{_border.left} + _border.right) * shape.y() + (uint64_t{_border.top} + _border.bottom) * shape.x();
    const uint64_t planes_per_step = elements_per_step / std::max<uint64_t>(per_plane, 1) + 1;
    const uint64_t steps = std::clamp<uint64_t>(shape.total_size_upper(Window::DimZ) / planes_per_step, 1, INT_MAX);
    Window window;
    window.set(Window::DimY, Window::Dimension(0, static_cast<int>(steps)));
    IKernel::configure(window);
}

void NEFillBorderKernel::run(const Window &window, const ThreadInfo & /*info*/)
{
    if (_tensor == nullptr)
    {
        detail::fail("FillBorder: run before configure");
    }
    const ITensorInfo &info = *_tensor->info();
    if (info.tensor_shape().total_size() == 0 || window.num_iterations_total() == 0)
    {
        return;
    }
    uint8_t *buffer = _tensor->buffer();
    if (buffer == nullptr)
    {
        detail::fail("FillBorder: the tensor has no memory");
    }
    BorderSize border = _border;
    border.limit(info.padding());
    if (border.empty())
    {
        return;
    }
    const size_t planes = info.tensor_shape().total_size_upper(Window::DimZ);
    const size_t planes_per_step = (planes - 1) / IKernel::window().num_iterations(Window::DimY) + 1;
    const size_t end = std::min(planes, window.y().end() * planes_per_step);
    const PlaneFiller filler(info, border, _mode, _constant);
    for (size_t plane = window.y().start() * planes_per_step; plane < end; ++plane)
    {
        filler.fill(buffer + offset_of_plane(info, plane));
    }
}
} // namespace arm_compute
