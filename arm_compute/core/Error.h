/// @file
/// How the library reports errors: a Status from `validate`, the same error thrown from everything else.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace arm_compute
{
/// The kind of a failure.
enum class ErrorCode
{
    OK,
    RUNTIME_ERROR,
    UNSUPPORTED_EXTENSION_USE
};

/// Success, or an error with its description. Success allocates nothing.
class Status
{
public:
    Status() = default;
    explicit Status(ErrorCode code) : _code(code) {}
    Status(ErrorCode code, std::string description) : _code(code), _description(std::move(description)) {}

    /// True means success.
    explicit operator bool() const noexcept { return _code == ErrorCode::OK; }
    ErrorCode error_code() const { return _code; }
    const std::string &error_description() const { return _description; }

    /// Throws `std::runtime_error` with the description, unless this is a success.
    void throw_if_error() const;

private:
    ErrorCode _code = ErrorCode::OK;
    std::string _description;
};

/// An error of the given kind.
Status create_error(ErrorCode code, std::string description);

/// Throws `std::runtime_error` with the status's description.
[[noreturn]] void throw_error(const Status &status);

inline void Status::throw_if_error() const
{
    if (_code != ErrorCode::OK)
    {
        throw_error(*this);
    }
}

/// Marks its arguments as used.
template <typename... Ts>
void ignore_unused(Ts &&.../*values*/)
{
}

namespace detail
{
/// Code compiled with these headers refers to this, so it cannot be linked with Arm Compute Library instead of normkit,
/// and brings in the check that it is not linked with both.
extern const char normkit_cxx_library;
[[gnu::used]] static const char *const needs_normkit_cxx_library = &normkit_cxx_library;

/// A RUNTIME_ERROR whose description is formatted as by `printf`.
[[gnu::cold, gnu::format(printf, 1, 2)]] Status error(const char *format, ...);

/// Throws `std::runtime_error`, its text formatted as by `printf`.
[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] void fail(const char *format, ...);

/// The RUNTIME_ERROR "function: message" that the macros report.
[[gnu::cold]] Status error_in(const char *function, const std::string &message);
} // namespace detail
} // namespace arm_compute

/// Silences warnings about unused variables.
#define ARM_COMPUTE_UNUSED(...) ::arm_compute::ignore_unused(__VA_ARGS__)

/// Returns @p status from the enclosing function if it is a failure.
#define ARM_COMPUTE_RETURN_ON_ERROR(status)                                                                            \
    do                                                                                                                 \
    {                                                                                                                  \
        if (::arm_compute::Status arm_compute_status = (status); !arm_compute_status)                                  \
        {                                                                                                              \
            return arm_compute_status;                                                                                 \
        }                                                                                                              \
    } while (false)

/// Returns a RUNTIME_ERROR with @p message.
#define ARM_COMPUTE_RETURN_ERROR_MSG(message) return ::arm_compute::detail::error_in(__func__, message)

/// Returns a RUNTIME_ERROR with @p message if @p condition holds.
#define ARM_COMPUTE_RETURN_ERROR_ON_MSG(condition, message)                                                            \
    do                                                                                                                 \
    {                                                                                                                  \
        if (condition)                                                                                                 \
        {                                                                                                              \
            ARM_COMPUTE_RETURN_ERROR_MSG(message);                                                                     \
        }                                                                                                              \
    } while (false)

/// Returns a RUNTIME_ERROR that quotes @p condition if it holds.
#define ARM_COMPUTE_RETURN_ERROR_ON(condition) ARM_COMPUTE_RETURN_ERROR_ON_MSG(condition, #condition)

/// Returns a RUNTIME_ERROR formatted as by `printf` if @p condition holds. The arguments are evaluated only then.
#define ARM_COMPUTE_RETURN_ERROR_ON_MSG_VAR(condition, ...)                                                            \
    do                                                                                                                 \
    {                                                                                                                  \
        if (condition)                                                                                                 \
        {                                                                                                              \
            return ::arm_compute::detail::error(__VA_ARGS__);                                                          \
        }                                                                                                              \
    } while (false)

/// Throws, in every build type.
#define ARM_COMPUTE_ERROR(message) ::arm_compute::throw_error(::arm_compute::detail::error_in(__func__, message))

/// Throws if @p condition holds, in every build type. Despite its name, it never exits.
#define ARM_COMPUTE_EXIT_ON_MSG(condition, message)                                                                    \
    do                                                                                                                 \
    {                                                                                                                  \
        if (condition)                                                                                                 \
        {                                                                                                              \
            ARM_COMPUTE_ERROR(message);                                                                                \
        }                                                                                                              \
    } while (false)

/// Throws if @p status is a failure, in every build type.
#define ARM_COMPUTE_THROW_ON_ERROR(status) (status).throw_if_error()

// Assertions for clients' code: without ARM_COMPUTE_ASSERTS_ENABLED their arguments are not evaluated.
// None of the library's own checks relies on them.
#ifdef ARM_COMPUTE_ASSERTS_ENABLED
#define ARM_COMPUTE_ERROR_ON_MSG(condition, message) ARM_COMPUTE_EXIT_ON_MSG(condition, message)
#define ARM_COMPUTE_ERROR_THROW_ON(status) ARM_COMPUTE_THROW_ON_ERROR(status)
#else
#define ARM_COMPUTE_ERROR_ON_MSG(condition, message) static_cast<void>(0)
#define ARM_COMPUTE_ERROR_THROW_ON(status) static_cast<void>(0)
#endif
#define ARM_COMPUTE_ERROR_ON(condition) ARM_COMPUTE_ERROR_ON_MSG(condition, #condition)
