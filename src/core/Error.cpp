#include "arm_compute/core/Error.h"

#include "src/core/plan/Error.h"

namespace arm_compute
{
Status create_error(ErrorCode code, std::string description)
{
    return Status(code, std::move(description));
}

void throw_error(const Status &status)
{
    throw std::runtime_error(status.error_description());
}

Status detail::error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    std::string text = normkit::format_text(format, arguments);
    va_end(arguments);
    return Status(ErrorCode::RUNTIME_ERROR, std::move(text));
}

void detail::fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const std::string text = normkit::format_text(format, arguments);
    va_end(arguments);
    throw std::runtime_error(text);
}

Status detail::error_in(const char *function, const std::string &message)
{
    return error("%s: %s", function, message.c_str());
}
} // namespace arm_compute
