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

    /// The same call with as many other tensors.
    Call with(const normkit_tensor *tensors) const { return {_options, tensors, _count}; }

    /// Of the sizes that usually vary, in the first tensor, which is nearly always the input.
    size_t digest() const
    {
        if (_count == 0 || _tensors->shape == nullptr || _tensors->rank < 2 || _tensors->rank > NORMKIT_MAX_RANK)
        {
            return 0;
        }
        const int64_t *shape = _tensors->shape;
        return shape[0] + (static_cast<size_t>(shape[1]) << 10) +
               (static_cast<size_t>(shape[_tensors->rank - 2]) << 20);
    }

    [[gnu::always_inline]] bool matches(const Description &layer) const
    {
        if (layer.num_given != _count)
        {
            return false;
        }
        const View *view = layer.views().data();
        const normkit_tensor *tensor = _tensors;
        for (size_t left = _count; left != 0; --left)
        {
            if (!matches(*view++, *tensor++))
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
    [[gnu::always_inline]] static bool matches(const View &view, const normkit_tensor &tensor)
    {
        // A view's signature is all the members before the pointers.
        static_assert(sizeof(view.signature) == offsetof(normkit_tensor, shape));
        // Copies, since neither side is aligned to a vector, and Clang ignores a lower alignment on an alias.
        using Pair = uint64_t __attribute__((vector_size(16)));
        Pair own[2];
        Pair given[2];
        static_assert(sizeof(own) == sizeof(view.signature));
        __builtin_memcpy(own, view.signature.data(), sizeof(own));
        __builtin_memcpy(given, &tensor, sizeof(given));
        const Pair difference = (own[0] ^ given[0]) | (own[1] ^ given[1]);
        if ((difference[0] | difference[1]) != 0)
        {
            return false;
        }
        const size_t rank = view.shape.rank;
        if (rank == 0 || tensor.shape == nullptr)
        {
            return rank == 0;
        }
        return are_reversed(tensor.shape, 1, view.shape.sizes, rank) &&
               (tensor.strides == nullptr ? view.is_dense
                                          : are_reversed(tensor.strides, view.element_size, view.strides, rank));
    }

    static bool are_reversed(const int64_t *given, size_t unit, const std::array<size_t, max_rank> &own, size_t rank)
    {
        const size_t *next = own.data() + rank;
        do
        {
            if (static_cast<uint64_t>(*given++) * unit != *--next)
            {
                return false;
            }
        } while (next != own.data());
        return true;
    }

    const normkit_options &_options;
    const normkit_tensor *_tensors;
    size_t _count;
};

[[noreturn]] void refuse_memory(const Description &layer, const View &view, const normkit_tensor &tensor);

/// Where a tensor has its first element, if it has any.
[[gnu::always_inline]] inline uintptr_t host_address(const Description &layer, const View &view,
                                                     const normkit_tensor &tensor)
{
    if ((tensor.data == nullptr && view.count != 0) || tensor.offset > PTRDIFF_MAX)
    {
        refuse_memory(layer, view, tensor);
    }
    return reinterpret_cast<uintptr_t>(tensor.data) + tensor.offset;
}
} // namespace normkit::c
