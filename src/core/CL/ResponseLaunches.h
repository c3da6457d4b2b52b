#pragma once

#include "src/core/CL/Launch.h"

namespace normkit::opencl
{
/// The launches of response.cl for a local response normalization that is not empty, in order.
///
/// In place there are two: the first copies the input to scratch memory, without gaps, and the second reads that.
std::vector<Launch> plan_response(const Pass &pass, const Target &target, bool is_in_place);

/// A window that reaches further is summed from memory rather than from registers.
constexpr size_t max_reach = 8;

/// The exponents that have a short cut.
enum class Power
{
    Any,
    Half,
    ThreeQuarters
};
Power power_of(const ResponseWindow &window);

/// The least and the greatest base whose power stays within 2^100, and for which squares that underflow are too small
/// to count.
std::pair<float, float> ordinary_bases(const ResponseWindow &window);
} // namespace normkit::opencl
