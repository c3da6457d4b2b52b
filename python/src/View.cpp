#include "python/src/View.h"

#include "arm_compute/core/Half.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <numeric>

namespace normkit::python
{
namespace
{
/// A cache line, and what JAX needs to adopt memory without a copy.
constexpr std::align_val_t alignment{64};

template <typename T>
T read(const std::byte *address)
{
    T value;
    std::memcpy(&value, address, sizeof(T));
    return value;
}

template <typename T>
void write(std::byte *address, T value)
{
    std::memcpy(address, &value, sizeof(T));
}

/// An axis of two views, with their strides.
struct Axis
{
    int64_t size = 1;
    int64_t from = 0;
    int64_t to = 0;
};

/// Negates an element by flipping some of its bits and adding a carry, or with zeros leaves it as it is.
struct Negation
{
    uint32_t flipped = 0;
    uint32_t carry = 0;
};

/// Copies `axes[0]` and `axes[1]` in strips, so that a transposition uses all of each cache line that it touches.
template <typename Bits>
void copy_plane(const Axis *axes, const std::byte *source, std::byte *destination, Negation negation)
{
    const Axis inner = axes[0];
    const Axis outer = axes[1];
    constexpr int64_t line = 64 / sizeof(Bits);
    const int64_t strip = std::abs(outer.from) < std::abs(inner.from) ? line : inner.size;
    for (int64_t first = 0; first < inner.size; first += strip)
    {
        const int64_t last = std::min(first + strip, inner.size);
        for (int64_t row = 0; row < outer.size; ++row)
        {
            for (int64_t index = first; index < last; ++index)
            {
                write<Bits>(destination + row * outer.to + index * inner.to,
                            (read<Bits>(source + row * outer.from + index * inner.from) ^ negation.flipped) +
                                negation.carry);
            }
        }
    }
}

template <typename Bits>
void copy_axes(const Axis *axes, int32_t count, const std::byte *source, std::byte *destination, Negation negation)
{
    if (count <= 2)
    {
        copy_plane<Bits>(axes, source, destination, negation);
        return;
    }
    const Axis &slowest = axes[count - 1];
    for (int64_t index = 0; index < slowest.size; ++index)
    {
        copy_axes<Bits>(axes, count - 1, source + index * slowest.from, destination + index * slowest.to, negation);
    }
}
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

float View::load(int64_t index) const
{
    const std::byte *address = data + index * strides[0];
    const float stored = type == NORMKIT_F32   ? read<float>(address)
                         : type == NORMKIT_F16 ? float{read<arm_compute::half>(address)}
                                               : float{read<arm_compute::bfloat16>(address)};
    return is_negated ? -stored : stored;
}

void View::store(int64_t index, float value) const
{
    std::byte *address = data + index * strides[0];
    value = is_negated ? -value : value;
    if (type == NORMKIT_F32)
    {
        write(address, value);
    }
    else
    {
        write(address, type == NORMKIT_F16 ? arm_compute::half(value).bits() : arm_compute::bfloat16(value).bits());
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

void copy_elements(const View &from, const View &to)
{
    if (from.count() == 0)
    {
        return;
    }
    std::array<Axis, NORMKIT_MAX_RANK> axes;
    int32_t count = 0;
    for (int32_t axis = 0; axis < from.rank; ++axis)
    {
        if (from.shape[axis] > 1)
        {
            axes[count++] = {from.shape[axis], from.strides[axis], to.strides[axis]};
        }
    }
    // The destination's fastest axis, and then the others in the source's order.
    const auto by = [](int64_t Axis::*stride)
    { return [stride](const Axis &a, const Axis &b) { return std::abs(a.*stride) < std::abs(b.*stride); }; };
    if (count > 1)
    {
        std::iter_swap(axes.begin(), std::min_element(axes.begin(), axes.begin() + count, by(&Axis::to)));
        std::sort(axes.begin() + 1, axes.begin() + count, by(&Axis::from));
    }
    const int64_t size = from.element_size();
    const auto copy = size == 4 ? copy_axes<uint32_t> : size == 2 ? copy_axes<uint16_t> : copy_axes<uint8_t>;
    const Negation negation = is_integer(from.type) ? Negation{~0U, 1} : Negation{1U << (8 * size - 1), 0};
    copy(axes.data(), count, from.data, to.data, from.is_negated != to.is_negated ? negation : Negation{});
}
} // namespace normkit::python
