// Defines the entry points under the link names that OpenCL.h gives them. Each passes its call to the driver.

#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include "arm_compute/core/CL/OpenCL.h"
#include "src/core/CL/Driver.h"

#include <atomic>
#include <tuple>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wignored-attributes"

namespace
{
template <typename Function>
struct Signature;

template <typename R, typename... Parameters>
struct Signature<R(Parameters...)>
{
    using Result = R;
    template <size_t index>
    using Parameter = std::tuple_element_t<index, std::tuple<Parameters...>>;
};

/// An entry point, which is looked up once for each library.
class Lookup
{
public:
    void *find(const char *name)
    {
        const normkit::opencl::Driver &driver = normkit::opencl::driver();
        if (_library != driver.handle)
        {
            _function = driver.find(name);
            _library = driver.handle;
        }
        return _function;
    }

private:
    std::atomic<void *> _library{nullptr};
    std::atomic<void *> _function{nullptr};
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

#define PARAMETER(name, index) Signature<decltype(name)>::Parameter<index> argument##index
#define ARGUMENT(name, index) argument##index
#define DEFINE(name, arity)                                                                                            \
    Signature<decltype(name)>::Result name(EACH_##arity(PARAMETER, name))                                              \
    {                                                                                                                  \
        static Lookup lookup;                                                                                          \
        constexpr normkit::opencl::Caller<decltype(name)> call(#name, [] { return lookup.find(#name); });              \
        return call(EACH_##arity(ARGUMENT, name));                                                                     \
    }

ARM_COMPUTE_CL_ENTRY_POINTS(DEFINE) // NOLINT(readability-inconsistent-declaration-parameter-name)
