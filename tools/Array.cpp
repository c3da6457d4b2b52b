#include "tools/Array.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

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

Buffer allocate(size_t size)
{
    constexpr size_t cache_line = 64;
    constexpr size_t huge_page = 2U << 20U;
    void *memory = nullptr;
    if (posix_memalign(&memory, size >= huge_page ? huge_page : cache_line, std::max<size_t>(size, 1)) != 0)
    {
        throw std::bad_alloc();
    }
    if (size >= huge_page)
    {
        // Faulting small pages in would cost several times what the layer does. The advice may be refused.
        madvise(memory, size, MADV_HUGEPAGE);
    }
    return {memory, std::free};
}

Array Array::from_float64(const Shape &shape, const Buffer &doubles)
{
    Array result{NORMKIT_F32, shape};
    bool is_changed = false;
    for (size_t i = 0, count = result.element_count(); i < count; ++i)
    {
        const double wide = static_cast<double *>(doubles.get())[i];
        const float narrow = result.floats()[i] = static_cast<float>(wide);
        if (std::isinf(narrow) && !std::isinf(wide))
        {
            throw std::runtime_error("float64 is computed in float32, and element " + std::to_string(i) +
                                     " is too large for that");
        }
        is_changed |= std::islessgreater(narrow, wide);
    }
    result.unrounded = is_changed ? doubles : nullptr;
    return result;
}

normkit_tensor Array::view(normkit_role role, const char *name) const
{
    normkit_tensor view = normkit_dense(role, type, buffer.get(), static_cast<int32_t>(shape.size()), shape.data());
    view.scale = quantization.scale.value_or(1.f);
    view.zero_point = quantization.zero_point.value_or(0);
    view.name = name;
    return view;
}

Array Array::converted(normkit_type to, const Quantization &codes) const
{
    // The library computes (x - 0) / 1 on one channel, by a layer that takes every type.
    const Shape row = {1, 1, static_cast<int64_t>(element_count())};
    const Array source{type, row, quantization, buffer};
    const Array result{to, row, codes};
    const float zero = 0;
    const float one = 1;
    const normkit_tensor tensors[] = {source.view(NORMKIT_INPUT, nullptr), result.view(NORMKIT_OUTPUT, nullptr),
                                      normkit_dense(NORMKIT_MEAN, NORMKIT_F32, &zero, 1, row.data()),
                                      normkit_dense(NORMKIT_VARIANCE, NORMKIT_F32, &one, 1, row.data())};
    normkit_options options;
    check(normkit_options_init(&options, sizeof(options), NORMKIT_PLANAR_YUV));
    check(normkit_compute(&options, tensors, std::size(tensors)));
    return {to, shape, codes, result.buffer};
}
} // namespace normkit::cli
