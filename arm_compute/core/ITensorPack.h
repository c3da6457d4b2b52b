/// @file
/// The tensors of one run of a stateless operator.
#pragma once

#include "arm_compute/core/Error.h"
#include "arm_compute/core/experimental/Types.h"

#include <array>
#include <initializer_list>

namespace arm_compute
{
class ITensor;

/// Borrowed tensors by id (see TensorType). It stores them inline and never allocates.
class ITensorPack
{
public:
    /// The most tensors that a pack holds; adding another throws.
    static constexpr size_t capacity = 20;

    /// An id with its tensor, which is writable unless it was given as const.
    struct PackElement
    {
        PackElement() = default;
        PackElement(int role, ITensor *value) : id(role), is_writable(true), tensor(value) {}
        PackElement(int role, const ITensor *value) : id(role), is_writable(false), tensor(value) {}

        int id;
        bool is_writable;
        const ITensor *tensor;
    };

    ITensorPack() = default;
    ITensorPack(std::initializer_list<PackElement> elements)
    {
        for (const PackElement &element : elements)
        {
            add(element);
        }
    }

    /// Adds a tensor, in place of any that has the same id.
    void add_tensor(int id, ITensor *tensor) { add({id, tensor}); }
    void add_tensor(int id, const ITensor *tensor) { add({id, tensor}); }
    void add_const_tensor(int id, const ITensor *tensor) { add({id, tensor}); }

    void remove_tensor(int id)
    {
        if (const size_t index = find(id); index < _size)
        {
            _elements[index] = _elements[--_size];
        }
    }

    /// The tensor with this id; null if there is none or it was added as const.
    ITensor *get_tensor(int id) const
    {
        const size_t index = find(id);
        return index < _size && _elements[index].is_writable ? const_cast<ITensor *>(_elements[index].tensor) : nullptr;
    }

    /// The tensor with this id, however it was added; null if there is none.
    const ITensor *get_const_tensor(int id) const
    {
        const size_t index = find(id);
        return index < _size ? _elements[index].tensor : nullptr;
    }

    size_t size() const { return _size; }
    bool empty() const { return _size == 0; }

private:
    size_t find(int id) const
    {
        size_t index = 0;
        while (index < _size && _elements[index].id != id)
        {
            ++index;
        }
        return index;
    }

    void add(const PackElement &element)
    {
        const size_t index = find(element.id);
        if (index == capacity)
        {
            detail::fail("ITensorPack: a pack holds at most %zu tensors", capacity);
        }
        _elements[index] = element;
        _size += index == _size ? 1 : 0;
    }

    size_t _size = 0;
    std::array<PackElement, capacity> _elements; // Not cleared: clients build a pack for every call.
};
} // namespace arm_compute
