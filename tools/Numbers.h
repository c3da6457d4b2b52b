#pragma once

#include <optional>
#include <string>

namespace normkit::cli
{
/// Reads a whole word as an `int32_t`, a `float` or a `double`. Integers are decimal, with or without leading zeros.
/// @throws std::invalid_argument with words that complete "it must be ...".
template <typename Number>
Number parse_number(const std::string &word, std::optional<int> least);
} // namespace normkit::cli
