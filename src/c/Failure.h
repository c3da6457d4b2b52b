#pragma once

/// @file
/// How exceptions become status codes.

#include "arm_compute/normkit.h"

namespace normkit::c
{
/// Keeps the message of the exception that is being handled for `normkit_last_error`, and returns its status.
normkit_status report_current_exception() noexcept;

/// Runs the body of a function of the C interface.
template <typename Body>
normkit_status guarded(const Body &body) noexcept
{
    try
    {
        body();
        return NORMKIT_OK;
    }
    catch (...)
    {
        return report_current_exception();
    }
}

[[noreturn]] void refuse_null(const char *function, const char *argument);

/// What a pointer argument points to, or a refusal if it is null.
template <typename T>
T &required(T *pointer, const char *function, const char *argument)
{
    if (pointer == nullptr)
    {
        refuse_null(function, argument);
    }
    return *pointer;
}
} // namespace normkit::c
