#pragma once

/// @file
/// The OpenCL library, opened at run time: how it is called, and how its errors are reported.

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif

#include "src/core/plan/Error.h"
#include "src/core/threads/FloatingPointMode.h"
#include "src/core/threads/Guards.h"

#include <CL/cl.h>

#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

/// All that the back end can call, since nothing else is linked. A library must have all but the last.
// clang-format off
#define NORMKIT_CL_ENTRY_POINTS(X) \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clRetainDevice) X(clReleaseDevice) \
    X(clCreateContext) X(clRetainContext) X(clReleaseContext) \
    X(clCreateCommandQueue) X(clGetCommandQueueInfo) X(clRetainCommandQueue) X(clReleaseCommandQueue) \
    X(clFlush) X(clFinish) \
    X(clCreateBuffer) X(clCreateSubBuffer) X(clGetMemObjectInfo) X(clRetainMemObject) X(clReleaseMemObject) \
    X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) \
    X(clEnqueueFillBuffer) \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram) X(clGetProgramInfo) \
    X(clGetProgramBuildInfo) X(clRetainProgram) X(clReleaseProgram) \
    X(clCreateKernel) X(clGetKernelWorkGroupInfo) X(clSetKernelArg) X(clEnqueueNDRangeKernel) \
    X(clReleaseKernel) X(clGetEventProfilingInfo) X(clReleaseEvent) \
    X(clGetExtensionFunctionAddressForPlatform)
// clang-format on

namespace normkit::opencl
{
enum class EntryPoint
{
#define ENUMERATE(name) name,
    NORMKIT_CL_ENTRY_POINTS(ENUMERATE)
#undef ENUMERATE
        Count
};

struct Driver
{
    /// Any entry point of the library in use, or null.
    void *find(const char *name) const;

    std::array<void *, static_cast<size_t>(EntryPoint::Count)> functions{}; ///< All null if no library could be used.
    void *handle = nullptr;                                                 ///< Likewise.
    std::string library;                                                    ///< Its name.
    std::string tried; ///< Each library that was passed over, and why.
};

/// Stands in a list of libraries for whatever the process has already loaded.
constexpr const char *own_process = "(this process)";

/// Opens the first of the libraries that has the entry points above, and a platform. One that `dlopen` cannot reach is
/// sought in Android's namespace for vendors' libraries, through `vendor_support`, unless that is null.
Driver open_driver(const std::vector<std::string> &libraries, const char *vendor_support = nullptr);

/// The process's driver, opened on first use from the system's usual places, and never closed.
Driver &driver();

/// Whether the driver was opened in a process from which this one was forked. Its threads are then gone and its locks
/// may be held, so it is never called again.
bool is_forked_child();

/// Throws a `DriverError` that says why, in such a child.
void refuse_forked_child();

/// A mutex that cannot hang a forked child: there, locking it throws. So no destructor may lock one.
class Mutex
{
public:
    void lock()
    {
        refuse_forked_child();
        _mutex.lock();
    }
    void unlock() { _mutex.unlock(); }

private:
    std::mutex _mutex;
};

/// For a `gnu::destructor(101)`: whether `dlclose` is unloading normkit after it opened a driver. At exit nothing is
/// to be released, since the driver may have been torn down.
bool is_being_unloaded();

/// Encloses a build from source. Compilers make static objects as they go, and these are destroyed before the exit
/// handlers that the app set up earlier: PoCL crashes if one of those builds. So from then on this throws.
struct CompilerUse
{
    CompilerUse();
    CompilerUse(const CompilerUse &) = delete;
    CompilerUse &operator=(const CompilerUse &) = delete;
    ~CompilerUse();
};

/// No library or device, or an error from the driver.
class DriverError : public Error
{
public:
    DriverError(cl_int code, const std::string &message) : Error(Cause::Backend, "OpenCL: " + message), _code(code) {}

    cl_int code() const { return _code; }

private:
    cl_int _code;
};

/// Such as "CL_OUT_OF_RESOURCES".
std::string error_name(cl_int code);

/// Throws a `DriverError`: "call failed with NAME", and then the details.
[[noreturn, gnu::cold]] void fail_call(const char *call, cl_int code, const std::string &details = {});

/// While it exists, the threads that a driver starts take none of the app's signals, nor its floating-point mode.
struct ThreadsMayStart
{
    const SignalsBlocked signals;
    const DefaultFloatingPointMode mode;
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"

template <typename Function>
class Caller;

/// Calls one entry point, which is no cancellation point. If there is none to call, it fails as that would.
template <typename Result, typename... Parameters>
class Caller<Result(Parameters...)>
{
public:
    constexpr Caller(std::string_view name, void *(*find)())
        : _find(find), _counts_references(name.rfind("clRetain", 0) == 0 || name.rfind("clRelease", 0) == 0),
          _may_start_threads(name == "clGetPlatformIDs" || name == "clGetDeviceIDs" || name == "clCreateContext" ||
                             name == "clCreateCommandQueue")
    {
    }

    Result operator()(Parameters... arguments) const
    {
        if (is_forked_child())
        {
            return answer(_counts_references ? CL_SUCCESS : CL_INVALID_OPERATION, arguments...);
        }
        void *const function = _find();
        if (function == nullptr)
        {
            constexpr cl_int platform_not_found = -1001; // CL_PLATFORM_NOT_FOUND_KHR
            return answer(driver().handle == nullptr ? platform_not_found : CL_INVALID_OPERATION, arguments...);
        }
        const CancellationDeferred deferred;
        std::optional<ThreadsMayStart> guard;
        if (_may_start_threads)
        {
            guard.emplace();
        }
        return reinterpret_cast<Result (*)(Parameters...)>(function)(arguments...);
    }

private:
    static Result answer(cl_int code, [[maybe_unused]] Parameters... arguments)
    {
        if constexpr (std::is_pointer_v<Result>)
        {
            (report(code, arguments), ...);
            return nullptr;
        }
        else
        {
            return code;
        }
    }

    /// A function that returns a handle reports through its `cl_int *`.
    template <typename Argument>
    static void report([[maybe_unused]] cl_int code, [[maybe_unused]] Argument argument)
    {
        if constexpr (std::is_same_v<Argument, cl_int *>)
        {
            if (argument != nullptr)
            {
                *argument = code;
            }
        }
    }

    void *(*_find)();
    bool _counts_references;
    bool _may_start_threads;
};

/// The entry points, which return their errors.
namespace api
{
template <EntryPoint entry_point>
void *find()
{
    return driver().functions[static_cast<size_t>(entry_point)];
}

#define DEFINE(name) inline constexpr Caller<decltype(::name)> name(#name, find<EntryPoint::name>);
NORMKIT_CL_ENTRY_POINTS(DEFINE)
#undef DEFINE
} // namespace api

#pragma GCC diagnostic pop

inline void check(const char *call, cl_int code)
{
    if (code != CL_SUCCESS)
    {
        fail_call(call, code);
    }
}

/// Calls a `clCreate*` or the like, whose last parameter receives the error.
template <typename Function, typename... Arguments>
auto create(const char *call, const Function &function, Arguments... arguments)
{
    cl_int code = CL_SUCCESS;
    auto result = function(arguments..., &code);
    check(call, code);
    return result;
}

/// Calls a `clGet*Info`. `T` is a string, or has a fixed size.
template <typename T, typename Function, typename... Arguments>
T query(const char *call, const Function &function, Arguments... arguments)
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

// OpenCL calls that throw a DriverError with their own name.
#define CHECKED(function, ...) ::normkit::opencl::check(#function, ::normkit::opencl::api::function(__VA_ARGS__))
#define CREATED(function, ...) ::normkit::opencl::create(#function, ::normkit::opencl::api::function, __VA_ARGS__)
#define QUERIED(type, function, ...)                                                                                   \
    ::normkit::opencl::query<type>(#function, ::normkit::opencl::api::function, __VA_ARGS__)

struct Release
{
    void operator()(cl_device_id device) const { api::clReleaseDevice(device); }
    void operator()(cl_context context) const { api::clReleaseContext(context); }
    void operator()(cl_command_queue queue) const { api::clReleaseCommandQueue(queue); }
    void operator()(cl_mem buffer) const { api::clReleaseMemObject(buffer); }
    void operator()(cl_program program) const { api::clReleaseProgram(program); }
    void operator()(cl_kernel kernel) const { api::clReleaseKernel(kernel); }
    void operator()(cl_event event) const { api::clReleaseEvent(event); }
};

/// One reference to an OpenCL object. The Khronos bindings would do, but an app that links the static library may have
/// its own, compiled with other settings, and the linker would keep one copy of their inline functions.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// A further reference.
Owned<cl_device_id> retained(cl_device_id device);
Owned<cl_context> retained(cl_context context);
Owned<cl_command_queue> retained(cl_command_queue queue);
Owned<cl_program> retained(cl_program program);
} // namespace normkit::opencl
