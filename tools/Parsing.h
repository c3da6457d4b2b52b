#pragma once

/// @file
/// Options whose values are chosen words, or numbers.

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <functional>
#include <optional>

namespace normkit::cli
{
/// The words that an option accepts, with what each stands for.
using Choices = std::vector<std::pair<std::string, int32_t>>;

inline std::string join(const std::vector<std::string> &words, const std::string &separator)
{
    std::string text;
    for (const std::string &word : words)
    {
        text += (text.empty() ? "" : separator) + word;
    }
    return text;
}

inline CLI::Option *add_choice(CLI::App &command, const std::string &name, const Choices &choices,
                               const std::function<void(int32_t)> &set, const std::string &help)
{
    std::vector<std::string> words;
    for (const auto &choice : choices)
    {
        words.push_back(choice.first);
    }
    const auto choose = [=](const std::string &word)
    {
        const size_t index = std::find(words.begin(), words.end(), word) - words.begin();
        if (index == words.size())
        {
            throw CLI::ValidationError(name + " is '" + word + "'; it must be one of " + join(words, ", "));
        }
        set(choices[index].second);
    };
    return command.add_option_function<std::string>(name, choose, help)->type_name(join(words, "|"));
}

/// CLI11's own conversions take 010 for octal, an empty word for zero, and 1e-50 for zero too.
template <typename Number>
Number parse_option(const std::string &name, const std::string &word, std::optional<int> least = {})
{
    const auto require = [&](bool holds, const std::string &rule)
    { holds ? void() : throw CLI::ValidationError(name + " is '" + word + "'; it must be " + rule); };
    constexpr bool is_integer = std::is_integral_v<Number>;
    char *end = nullptr;
    errno = 0;
    const double value = is_integer                      ? static_cast<double>(std::strtoll(word.c_str(), &end, 10))
                         : std::is_same_v<Number, float> ? std::strtof(word.c_str(), &end)
                                                         : std::strtod(word.c_str(), &end);
    const bool is_lost = errno == ERANGE && (value == 0 || std::isinf(value));
    require(!word.empty() && *end == '\0', is_integer ? "a decimal integer" : "a number, such as 0.5 or 1e-5");
    require(!is_integer || (value >= INT32_MIN && value <= INT32_MAX), "an integer that fits in 32 bits");
    require(!is_lost, "within the range of float" + std::to_string(8 * sizeof(Number)));
    require(!least || value >= *least, "at least " + std::to_string(least.value_or(0)));
    return static_cast<Number>(value);
}

template <typename Number>
CLI::Option *add_number(CLI::App &command, const std::string &name, const std::function<void(Number)> &set,
                        const std::string &help, std::optional<int> least = {})
{
    const auto parse = [=](const std::string &word) { set(parse_option<Number>(name, word, least)); };
    return command.add_option_function<std::string>(name, parse, help)
        ->type_name(std::is_integral_v<Number> ? "INT" : "FLOAT");
}
} // namespace normkit::cli
