// Defines the entry points under the link names that OpenCL.h gives them. Each passes its call to the driver.

#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include "src/core/CL/Driver.h"

#include <tuple>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wignored-attributes"

namespace
{
using normkit::opencl::EntryPoint;

template <typename Function>
struct Forwarder;

template <typename R, typename... Parameters>
struct Forwarder<R(Parameters...)>
{
    using Result = R;
    template <size_t index>
    using Parameter = std::tuple_element_t<index, std::tuple<Parameters...>>;

    static Result call(EntryPoint entry_point, Parameters... arguments)
    {
        const normkit::opencl::Driver &driver = normkit::opencl::driver();
        if (void *function = driver.functions[static_cast<size_t>(entry_point)])
        {
            return reinterpret_cast<Result (*)(Parameters...)>(function)(arguments...);
        }
        const cl_int code = driver.library.empty() ? CL_PLATFORM_NOT_FOUND_KHR : CL_INVALID_OPERATION;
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
};
} // namespace

// EACH_n(F, name) is F(name, 0), ..., F(name, n - 1).
#define EACH_1(F, name) F(name, 0)
#define EACH_2(F, name) EACH_1(F, name), F(name, 1)
#define EACH_3(F, name) EACH_2(F, name), F(name, 2)
#define EACH_4(F, name) EACH_3(F, name), F(name, 3)
#define EACH_5(F, name) EACH_4(F, name), F(name, 4)
#define EACH_6(F, name) EACH_5(F, name), F(name, 5)
#define EACH_7(F, name) EACH_6(F, name), F(name, 6)
#define EACH_8(F, name) EACH_7(F, name), F(name, 7)
#define EACH_9(F, name) EACH_8(F, name), F(name, 8)
#define EACH_10(F, name) EACH_9(F, name), F(name, 9)
#define EACH_11(F, name) EACH_10(F, name), F(name, 10)
#define EACH_12(F, name) EACH_11(F, name), F(name, 11)
#define EACH_13(F, name) EACH_12(F, name), F(name, 12)
#define EACH_14(F, name) EACH_13(F, name), F(name, 13)

#define PARAMETER(name, index) Forwarder<decltype(name)>::Parameter<index> argument##index
#define ARGUMENT(name, index) argument##index
#define DEFINE(name, arity)                                                                                            \
    Forwarder<decltype(name)>::Result name(EACH_##arity(PARAMETER, name))                                              \
    {                                                                                                                  \
        return Forwarder<decltype(name)>::call(EntryPoint::name, EACH_##arity(ARGUMENT, name));                        \
    }

ARM_COMPUTE_CL_ENTRY_POINTS(DEFINE) // NOLINT(readability-inconsistent-declaration-parameter-name)
