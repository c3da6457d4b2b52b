#pragma once

#include <cstddef>

namespace normkit
{
constexpr size_t divide_up(size_t count, size_t divisor)
{
    return (count + divisor - 1) / divisor;
}

constexpr size_t round_up(size_t count, size_t multiple)
{
    return divide_up(count, multiple) * multiple;
}
} // namespace normkit
