#pragma once

#include "arm_compute/normkit.h"

#include <stdexcept>
#include <string>

namespace normkit::cli
{
/// Every failure is a `std::runtime_error` whose message is for the user.
inline void require(bool holds, const std::string &otherwise)
{
    if (!holds)
    {
        throw std::runtime_error(otherwise);
    }
}

/// Throws the library's message if a call failed.
inline void check(normkit_status status)
{
    require(status == NORMKIT_OK, normkit_last_error());
}
} // namespace normkit::cli
