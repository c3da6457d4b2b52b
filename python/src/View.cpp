#include "python/src/View.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <numeric>

namespace normkit::python
{
namespace
{
/// A cache line, and what JAX needs to adopt memory without a copy.
constexpr std::align_val_t alignment{64};
} // namespace

int64_t View::count(int32_t first) const
{
    int64_t result = 1;
    for (int32_t axis = first; axis < rank; ++axis)
    {
        result *= shape[axis];
    }
    return result;
}

bool View::is_regular() const
{
    auto low_bits = reinterpret_cast<uintptr_t>(data);
    bool runs_forwards = true;
    for (int32_t axis = 0; axis < rank; ++axis)
    {
        low_bits |= shape[axis] > 1 ? strides[axis] : 0;
        runs_forwards &= shape[axis] <= 1 || strides[axis] >= 0;
    }
    return runs_forwards && !is_negated && (low_bits & (element_size() - 1)) == 0;
}

bool View::is_dense() const
{
    int64_t dense = element_size();
    for (int32_t axis = rank; axis-- > 0; dense *= shape[axis])
    {
        if (shape[axis] > 1 && strides[axis] != dense)
        {
            return false;
        }
    }
    return true;
}

bool View::has_dense_strides() const
{
    int64_t dense = element_size();
    for (int32_t axis = rank; axis-- > 0; dense *= shape[axis])
    {
        if (strides[axis] != dense)
        {
            return false;
        }
    }
    return true;
}

bool View::has_contiguous_rows() const
{
    for (int32_t axis = rank; axis-- > 0;)
    {
        if (shape[axis] > 1)
        {
            return strides[axis] == element_size();
        }
    }
    return true;
}

int32_t View::contiguous_axis() const
{
    int32_t axis = rank;
    while (axis-- > 0 && (shape[axis] <= 1 || strides[axis] != element_size()))
    {
    }
    return axis < 0 ? 0 : axis - rank;
}

bool View::is_contiguous_along(int32_t axis) const
{
    return axis == 0 || -axis > rank || shape[rank + axis] <= 1 || strides[rank + axis] == element_size();
}

bool View::has_stride(int64_t bytes) const
{
    bool is_found = false;
    for (int32_t axis = 0; axis < rank; ++axis)
    {
        is_found |= shape[axis] > 1 && strides[axis] == bytes;
    }
    return is_found;
}

bool View::is_channels_last() const
{
    if ((rank != 4 && rank != 5) || strides[1] == 0)
    {
        return false;
    }
    // From the channels, through space from its last axis, to the batch, each stride must clear the axes before it.
    int64_t least = strides[1] * shape[1];
    for (int32_t axis = rank - 1; axis >= 2; --axis)
    {
        if (strides[axis] < least)
        {
            return false;
        }
        least = strides[axis] * shape[axis];
    }
    return strides[0] >= least;
}

bool View::may_overlap_itself() const
{
    for (int32_t outer = 0; outer < rank; ++outer)
    {
        int64_t reach = element_size();
        for (int32_t inner = 0; inner < rank; ++inner)
        {
            const bool is_faster = inner != outer && std::abs(strides[inner]) <= std::abs(strides[outer]);
            reach += is_faster ? std::abs(strides[inner]) * (shape[inner] - 1) : 0;
        }
        if (shape[outer] > 1 && std::abs(strides[outer]) < reach)
        {
            return count() != 0;
        }
    }
    return false;
}

std::pair<uintptr_t, uintptr_t> View::span() const
{
    auto first = reinterpret_cast<uintptr_t>(data);
    uintptr_t end = first + element_size();
    for (int32_t axis = 0; axis < rank; ++axis)
    {
        (strides[axis] < 0 ? first : end) += strides[axis] * (shape[axis] - 1);
    }
    return {first, count() != 0 ? end : first};
}

void View::set_dense_strides(const View *order)
{
    const auto place = [&](int32_t axis)
    {
        const int32_t other = order != nullptr ? order->rank - rank + axis : -1;
        return std::pair(other >= 0 ? order->strides[other] : INT64_MAX, -axis);
    };
    std::array<int32_t, NORMKIT_MAX_RANK> axes;
    std::iota(axes.begin(), axes.end(), 0);
    std::sort(axes.begin(), axes.begin() + rank, [&](int32_t a, int32_t b) { return place(a) < place(b); });
    int64_t dense = element_size();
    for (int32_t index = 0; index < rank; dense *= shape[axes[index++]])
    {
        strides[axes[index]] = dense;
    }
}

void FreeAligned::operator()(void *memory) const noexcept
{
    ::operator delete(memory, alignment);
}

Memory allocate(View &view, const View *order)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(view.count(), view.element_size(), &bytes))
    {
        throw std::bad_alloc();
    }
    Memory memory(static_cast<std::byte *>(::operator new(bytes, alignment)));
    view.data = memory.get();
    view.is_negated = false;
    view.set_dense_strides(order);
    return memory;
}
} // namespace normkit::python
