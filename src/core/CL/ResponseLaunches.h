#pragma once

#include "src/core/CL/Launch.h"

namespace normkit::opencl
{
inline bool is_response(const Pass &pass)
{
    return pass.operation == Operation::LocalResponse || pass.operation == Operation::LocalResponseBackward;
}

/// The launches for a local response normalization or its gradient that is not empty, in order.
///
/// Forward in place there are two: the first copies the input to scratch memory, without gaps, and the second reads
/// that. response_backward.cl says when it takes two.
std::vector<Launch> plan_response(const Pass &pass, const Target &target, bool is_in_place);
/// The scratch memory that those use.
size_t count_response_bytes(const Pass &pass, bool is_in_place);

/// A window that reaches further is summed from memory rather than from registers. A strip has at most twice as
/// many taps, so it is shorter than such a window.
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
/// to count. A backward pass has a higher power, and leaves room for the gradient.
std::pair<float, float> ordinary_bases(const ResponseWindow &window, bool is_backward = false);
} // namespace normkit::opencl
