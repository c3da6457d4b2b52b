#pragma once

#include <cstdarg>
#include <stdexcept>
#include <string>

namespace normkit
{
/// What the engine throws. The fronts pass its text on.
class Error : public std::runtime_error
{
public:
    enum class Cause
    {
        Argument, ///< Nothing was written.
        Strides,  ///< Nothing was written, and dense copies of the same tensors would do.
        Backend   ///< Such as no OpenCL device.
    };

    Error(Cause cause, const std::string &message) : std::runtime_error(message), _cause(cause) {}

    Cause cause() const { return _cause; }

private:
    Cause _cause;
};

/// Formats as `vprintf` does.
[[gnu::cold, gnu::format(printf, 1, 0)]] std::string format_text(const char *format, va_list arguments);

/// Throws an `Error` for a bad argument.
[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] void fail(const char *format, ...);
} // namespace normkit
