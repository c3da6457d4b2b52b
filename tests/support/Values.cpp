#include "tests/support/Values.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace arm_compute::test
{
namespace
{
using detail::bit_cast;

/// Rounds to a binary format with `digits` significant bits, without passing through `float`, which would round twice.
double round_to_float(double value, int digits, double smallest_normal, double largest)
{
    constexpr uint64_t exponent_bits = 0x7ff0000000000000;
    const double magnitude = std::min(std::fabs(value), 2 * largest);
    const double binade = std::max(bit_cast<double>(bit_cast<uint64_t>(magnitude) & exponent_bits), smallest_normal);
    // Next to this number, float64 keeps exactly the digits that the format has.
    const double shifter = binade * static_cast<double>(uint64_t{1} << (53 - digits));
    const double rounded = (magnitude + shifter) - shifter;
    return std::copysign(rounded > largest ? HUGE_VAL : rounded, value);
}

} // namespace

size_t product(const Sizes &sizes, size_t end)
{
    return std::accumulate(sizes.begin(), sizes.begin() + end, size_t{1}, std::multiplies<>());
}

Sizes broadcast(Sizes first, const Sizes &second)
{
    std::transform(first.begin(), first.end(), second.begin(), first.begin(),
                   [](size_t one, size_t other) { return one == 1 ? other : one; });
    return first;
}

double ElementType::nearest_code(double value) const
{
    const double lowest = is_unsigned() ? 0 : num_codes() / -2.0;
    const double code = std::nearbyint(value / scale) + offset;
    return std::isnan(code) ? offset : std::clamp(code, lowest, lowest + num_codes() - 1);
}

double ElementType::round(double value) const
{
    switch (type)
    {
    case DataType::F32:
        return static_cast<float>(value);
    case DataType::F16:
        return round_to_float(value, 11, 0x1p-14, 65504);
    case DataType::BFLOAT16:
        return round_to_float(value, 8, 0x1p-126, 0x1.fep127);
    default:
        return (nearest_code(value) - offset) * scale;
    }
}

} // namespace arm_compute::test
