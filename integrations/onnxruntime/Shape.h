#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <stdexcept>

namespace normkit::ort
{
/// Tensors with more axes are left to the runtime.
constexpr size_t max_rank = 8;

/// A number for each axis of a tensor, slowest first. It never allocates, since each run makes several.
class PerAxis
{
public:
    PerAxis() = default;

    PerAxis(size_t rank, int64_t value) : _rank(rank)
    {
        if (rank > max_rank)
        {
            throw std::length_error("a tensor has more axes than the model says");
        }
        _values.fill(value);
    }

    static PerAxis copy_of(const int64_t *values, size_t rank)
    {
        PerAxis result(rank, 0);
        std::copy_n(values, rank, result.begin());
        return result;
    }

    size_t rank() const { return _rank; }
    int64_t *begin() { return _values.data(); }
    int64_t *end() { return begin() + _rank; }
    const int64_t *begin() const { return _values.data(); }
    const int64_t *end() const { return begin() + _rank; }
    int64_t &operator[](size_t axis) { return _values[axis]; }
    int64_t operator[](size_t axis) const { return _values[axis]; }
    int64_t product() const { return std::accumulate(begin(), end(), int64_t{1}, std::multiplies<>()); }
    bool operator==(const PerAxis &other) const { return std::equal(begin(), end(), other.begin(), other.end()); }
    bool operator!=(const PerAxis &other) const { return !(*this == other); }

private:
    std::array<int64_t, max_rank> _values{};
    size_t _rank = 0;
};

/// Before a run, a size may be `unknown`.
using Shape = PerAxis;
constexpr int64_t unknown = -1;

/// For each axis of a layer, which axis of some tensor lies along it, or `no_axis` where that tensor is broadcast.
using AxisMap = PerAxis;
constexpr int64_t no_axis = -1;

inline AxisMap in_order(size_t rank)
{
    AxisMap axes(rank, 0);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

/// Bit i stands for axis i, as in `normkit_options::axes`.
using AxisSet = uint32_t;

constexpr AxisSet only(size_t axis)
{
    return AxisSet{1} << axis;
}

constexpr bool is_one_axis(AxisSet axes)
{
    return axes != 0 && (axes & (axes - 1)) == 0;
}

/// The axes from `first` on.
constexpr AxisSet axes_from(size_t first, size_t rank)
{
    return first < rank ? only(rank) - only(first) : 0;
}
} // namespace normkit::ort
