#pragma once

#include <cstddef>
#include <memory>
#include <stdexcept>

namespace normkit::python
{
/// A list that allocates nothing, never moves an element, and spends no time on the room that it does not use.
template <typename T, size_t capacity>
class InlineList
{
public:
    InlineList() {} // NOLINT(modernize-use-equals-default): the union makes that a deleted one.
    InlineList(const InlineList &) = delete;
    InlineList &operator=(const InlineList &) = delete;
    ~InlineList() { clear(); }

    template <typename... Arguments>
    T &emplace_back(Arguments &&...arguments)
    {
        if (_size == capacity)
        {
            throw std::length_error("a call has more arrays than there is room for");
        }
        T *element = new (end()) T{std::forward<Arguments>(arguments)...};
        ++_size;
        return *element;
    }

    void clear()
    {
        std::destroy(begin(), end());
        _size = 0;
    }

    size_t size() const { return _size; }
    T *begin() { return _elements; }
    T *end() { return _elements + _size; }
    T &operator[](size_t index) { return _elements[index]; }

private:
    union
    {
        T _elements[capacity];
    };
    size_t _size = 0;
};
} // namespace normkit::python
