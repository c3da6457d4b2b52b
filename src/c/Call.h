#pragma once

#include "arm_compute/normkit.h"
#include "src/core/plan/Description.h"

#include <cstring>

namespace normkit::c
{
/// Options and tensors of this library's version, as `PlanCache` takes them. It borrows both. Only `describe` checks
/// the tensors, so the other methods follow no pointer that they have not looked at.
class Call
{
public:
    Call(const normkit_options &options, const normkit_tensor *tensors, size_t count)
        : _options(options), _tensors(tensors), _count(count)
    {
    }

    /// Of the first tensor, which is nearly always the input.
    size_t digest() const
    {
        size_t digest = 0;
        if (_count != 0 && _tensors->shape != nullptr && static_cast<uint32_t>(_tensors->rank) <= NORMKIT_MAX_RANK)
        {
            for (int32_t axis = 0; axis < _tensors->rank; ++axis)
            {
                digest = digest * 257 + _tensors->shape[axis];
            }
        }
        return digest;
    }

    bool matches(const Description &layer) const
    {
        if (layer.num_given != _count)
        {
            return false;
        }
        const View *view = layer.views().data();
        for (const normkit_tensor *tensor = _tensors, *end = tensor + _count; tensor != end; ++tensor, ++view)
        {
            if (!matches(*view, *tensor))
            {
                return false;
            }
        }
        return true;
    }

    void describe(Description &layer) const;

    /// In the order of the description's views.
    const normkit_tensor *begin() const { return _tensors; }
    const normkit_tensor *end() const { return _tensors + _count; }

private:
    static bool matches(const View &view, const normkit_tensor &tensor)
    {
        // A view's signature is all the members before the pointers.
        static_assert(sizeof(view.signature) == offsetof(normkit_tensor, shape));
        decltype(view.signature) members;
        std::memcpy(&members, &tensor, sizeof(members));
        uint64_t differences = (members[0] ^ view.signature[0]) | (members[1] ^ view.signature[1]) |
                               (members[2] ^ view.signature[2]) | (members[3] ^ view.signature[3]);
        const size_t rank = view.shape.rank;
        if (differences != 0 || rank == 0 || tensor.shape == nullptr)
        {
            return differences == 0 && rank == 0;
        }
        const int64_t *size = tensor.shape;
        for (size_t axis = rank; axis != 0; ++size)
        {
            differences |= *size ^ uint64_t { view.shape.sizes[--axis] };
        }
        if (tensor.strides == nullptr)
        {
            return differences == 0 && view.is_dense;
        }
        const int64_t *stride = tensor.strides;
        for (size_t axis = rank; axis != 0; ++stride)
        {
            differences |= uint64_t{view.strides[--axis]} ^ static_cast<uint64_t>(*stride) * view.element_size;
        }
        return differences == 0;
    }

    const normkit_options &_options;
    const normkit_tensor *_tensors;
    size_t _count;
};

[[noreturn]] void refuse_memory(const Description &layer, const View &view, const normkit_tensor &tensor);

/// Where a tensor that is not empty has its first element.
inline uintptr_t host_address(const Description &layer, const View &view, const normkit_tensor &tensor)
{
    if (tensor.data == nullptr || tensor.offset > PTRDIFF_MAX - view.span)
    {
        refuse_memory(layer, view, tensor);
    }
    return reinterpret_cast<uintptr_t>(tensor.data) + tensor.offset;
}
} // namespace normkit::c
