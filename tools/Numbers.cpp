#include "tools/Numbers.h"

#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <type_traits>

namespace normkit::cli
{
namespace
{
void require(bool holds, const std::string &rule)
{
    if (!holds)
    {
        throw std::invalid_argument(rule);
    }
}

int32_t parse_integer(const std::string &word)
{
    char *end = nullptr;
    const long long value = std::strtoll(word.c_str(), &end, 10);
    require(!word.empty() && *end == '\0', "a decimal integer");
    require(value >= INT32_MIN && value <= INT32_MAX, "an integer that fits in 32 bits");
    return static_cast<int32_t>(value);
}

template <typename Real>
Real parse_real(const std::string &word)
{
    char *end = nullptr;
    errno = 0;
    const Real value = std::is_same_v<Real, float> ? std::strtof(word.c_str(), &end) : std::strtod(word.c_str(), &end);
    const bool is_lost = errno == ERANGE && (value == 0 || std::isinf(value));
    require(!word.empty() && *end == '\0', "a number, such as 0.5 or 1e-5");
    require(!is_lost, "within the range of float" + std::to_string(8 * sizeof(Real)));
    return value;
}
} // namespace

template <typename Number>
Number parse_number(const std::string &word, std::optional<int> least)
{
    Number value;
    if constexpr (std::is_integral_v<Number>)
    {
        value = parse_integer(word);
    }
    else
    {
        value = parse_real<Number>(word);
    }
    if (least)
    {
        require(value >= *least, "at least " + std::to_string(*least));
    }
    return value;
}

template int32_t parse_number(const std::string &, std::optional<int>);
template float parse_number(const std::string &, std::optional<int>);
template double parse_number(const std::string &, std::optional<int>);
} // namespace normkit::cli
