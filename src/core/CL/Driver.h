#pragma once

/// @file
/// The OpenCL library, opened at run time, and how its errors are reported.

#include "arm_compute/core/CL/CLError.h"
#include "arm_compute/core/CL/OpenCL.h"

#include <string>

namespace normkit::opencl
{
using arm_compute::CLError;

enum class EntryPoint
{
#define ENUMERATE(name, arity) name,
    ARM_COMPUTE_CL_ENTRY_POINTS(ENUMERATE)
#undef ENUMERATE
        Count
};

struct Driver
{
    /// What the forwarders call. All are null if no library could be used; one that normkit has no need of may be.
    std::array<void *, static_cast<size_t>(EntryPoint::Count)> functions{};
    std::string library; ///< The one in use, or empty.
    std::string tried;   ///< Each library that was passed over, and why.
};

/// Opens the first of the libraries that has the entry points that normkit calls, and a platform.
Driver open_driver(const std::vector<std::string> &libraries);

/// The process's driver, opened on first use from the system's usual places, and never closed.
Driver &driver();

/// Such as "CL_OUT_OF_RESOURCES".
std::string error_name(cl_int code);

/// Throws a CLError: "call failed with NAME", and then the details.
[[noreturn, gnu::cold]] void fail_call(const char *call, cl_int code, const std::string &details = {});

inline void check(const char *call, cl_int code)
{
    if (code != CL_SUCCESS)
    {
        fail_call(call, code);
    }
}

/// Calls a `clCreate*` or the like, whose last parameter receives the error.
template <typename Function, typename... Arguments>
auto create(const char *call, Function function, Arguments... arguments)
{
    cl_int code = CL_SUCCESS;
    auto result = function(arguments..., &code);
    check(call, code);
    return result;
}

/// Calls a `clGet*Info`. `T` is a string, or has a fixed size.
template <typename T, typename Function, typename... Arguments>
T query(const char *call, Function function, Arguments... arguments)
{
    T value{};
    if constexpr (std::is_same_v<T, std::string>)
    {
        size_t size = 0;
        check(call, function(arguments..., 0, nullptr, &size));
        value.resize(size + 1);
        check(call, function(arguments..., size, value.data(), nullptr));
        return value.c_str();
    }
    else
    {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers.
        check(call, function(arguments..., sizeof(T), &value, nullptr));
        return value;
    }
}
} // namespace normkit::opencl

// OpenCL calls that throw a CLError with their own name.
#define CHECKED(function, ...) ::normkit::opencl::check(#function, function(__VA_ARGS__))
#define CREATED(function, ...) ::normkit::opencl::create(#function, function, __VA_ARGS__)
#define QUERIED(type, function, ...) ::normkit::opencl::query<type>(#function, function, __VA_ARGS__)
