#include "tools/Array.h"

#include "arm_compute/core/Half.h"

#include <algorithm>
#include <cmath>
#include <new>
#include <stdexcept>

#include <sys/mman.h>

namespace normkit::cli
{
std::string format_shape(const Shape &shape)
{
    std::string text;
    for (const int64_t length : shape)
    {
        text += (text.empty() ? "" : ", ") + std::to_string(length);
    }
    return "(" + text + (shape.size() == 1 ? ",)" : ")");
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

size_t dense_size(const Shape &shape, size_t element_size)
{
    // An empty array is held to the same limit, as in NumPy: its other lengths are still multiplied into strides.
    auto size = static_cast<ptrdiff_t>(element_size);
    for (const int64_t length : shape)
    {
        if (__builtin_mul_overflow(size, std::max<int64_t>(length, 1), &size))
        {
            throw std::runtime_error("the shape " + format_shape(shape) + " is too large to address");
        }
    }
    return std::count(shape.begin(), shape.end(), 0) == 0 ? size : 0;
}

Buffer::Buffer(size_t size) : _size(size)
{
    constexpr size_t cache_line = 64;
    constexpr size_t huge_page = 2U << 20U;
    const bool is_large = size >= huge_page;
    void *memory = nullptr;
    if (posix_memalign(&memory, is_large ? huge_page : cache_line, std::max<size_t>(size, 1)) != 0)
    {
        throw std::bad_alloc();
    }
    _memory.reset(memory);
    if (is_large)
    {
        // Faulting small pages in would cost several times what the layer does. The advice may be refused.
        madvise(memory, size, MADV_HUGEPAGE);
    }
}

Array Array::uninitialised(normkit_type type, const Shape &shape)
{
    return {type, shape, Buffer(dense_size(shape, element_types[type].size))};
}

Array Array::from_float64(const Shape &shape, Buffer doubles)
{
    Array result = uninitialised(NORMKIT_F32, shape);
    bool is_changed = false;
    for (size_t i = 0, count = result.element_count(); i < count; ++i)
    {
        const double wide = doubles.data<double>()[i];
        const auto narrow = static_cast<float>(wide);
        if (std::isinf(narrow) && !std::isinf(wide))
        {
            throw std::runtime_error("float64 is computed in float32, and element " + std::to_string(i) +
                                     " is too large for that");
        }
        result.buffer.data<float>()[i] = narrow;
        is_changed |= std::islessgreater(narrow, wide);
    }
    if (is_changed)
    {
        result.unrounded = std::move(doubles);
    }
    return result;
}

float Array::operator[](size_t index) const
{
    switch (type)
    {
    case NORMKIT_F16:
        return buffer.data<arm_compute::half>()[index];
    case NORMKIT_BF16:
        return buffer.data<arm_compute::bfloat16>()[index];
    case NORMKIT_S8:
        return buffer.data<int8_t>()[index];
    case NORMKIT_U8:
        return buffer.data<uint8_t>()[index];
    case NORMKIT_S16:
        return buffer.data<int16_t>()[index];
    case NORMKIT_U16:
        return buffer.data<uint16_t>()[index];
    default:
        return buffer.data<float>()[index];
    }
}

Array Array::to_f32() const
{
    Array result = uninitialised(NORMKIT_F32, shape);
    for (size_t i = 0, count = element_count(); i < count; ++i)
    {
        result.buffer.data<float>()[i] = (*this)[i];
    }
    return result;
}
} // namespace normkit::cli
