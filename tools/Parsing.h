#pragma once

/// @file
/// The kinds of value that options take.

#include "tools/Errors.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <functional>
#include <optional>

namespace normkit::cli
{
/// What follows an option.
struct Value
{
    std::string form; ///< As the help shows it. A flag has none, and is given "0" or "1".
    std::function<void(const std::string &option, const std::string &word)> store;
};

/// A word's index in a list such as "l2, l1, max", or -1.
inline int find_word(const std::string &list, const std::string &word)
{
    const size_t start = (", " + list + ",").find(", " + word + ",");
    const bool is_listed = start != std::string::npos && word.find(',') == std::string::npos;
    return is_listed ? std::count(list.begin(), list.begin() + start, ',') : -1;
}

/// `store` is given the index of the chosen word.
inline Value choice(const std::string &list, const std::function<void(int32_t)> &store)
{
    return {"{" + list + "}", [=](const std::string &option, const std::string &word)
            {
                require(find_word(list, word) >= 0, option + " is '" + word + "'; it must be one of " + list);
                store(find_word(list, word));
            }};
}

/// For words in the order of a C enumeration that starts at 0.
template <typename Target>
Value enumerator(Target &target, const std::string &list)
{
    return choice(list, [&target](int32_t index) { target = index; });
}

/// CLI11's own conversions take 010 for octal, an empty word for zero, and 1e-50 for zero too.
template <typename Number>
Number parse_number(const std::string &option, const std::string &word, std::optional<int> least = {})
{
    constexpr bool is_integer = std::is_integral_v<Number>;
    char *end = nullptr;
    errno = 0;
    const double value = is_integer                      ? static_cast<double>(std::strtoll(word.c_str(), &end, 10))
                         : std::is_same_v<Number, float> ? std::strtof(word.c_str(), &end)
                                                         : std::strtod(word.c_str(), &end);
    const bool is_lost = errno == ERANGE && (value == 0 || std::isinf(value));
    const std::string must_be = option + " is '" + word + "'; it must be ";
    require(!word.empty() && *end == '\0', must_be + (is_integer ? "a decimal integer" : "a number, such as 1e-5"));
    require(!is_integer || (value >= INT32_MIN && value <= INT32_MAX), must_be + "an integer that fits in 32 bits");
    require(!is_lost, must_be + "within the range of float" + std::to_string(8 * sizeof(Number)));
    require(!least || value >= *least, must_be + "at least " + std::to_string(least.value_or(0)));
    return static_cast<Number>(value);
}

/// The target is a number, or an optional one.
template <typename Target>
Value number(Target &target, std::optional<int> least = {})
{
    using Number = typename decltype(std::optional(target))::value_type;
    return {std::is_integral_v<Number> ? "INT" : "FLOAT", [&target, least](const auto &option, const auto &word)
            { target = parse_number<Number>(option, word, least); }};
}

inline Value integers(std::vector<int32_t> &target)
{
    return {"INT,...", [&target](const std::string &option, const std::string &list)
            {
                for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1)
                {
                    end = list.find(',', start);
                    target.push_back(parse_number<int32_t>("an entry of " + option, list.substr(start, end - start)));
                }
            }};
}

inline Value flag(int32_t &target)
{
    return {"", number(target).store};
}
} // namespace normkit::cli
