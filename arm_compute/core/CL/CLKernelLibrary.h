/// @file
/// The process's compile context, and its cache of programs on disk.
#pragma once

#include "arm_compute/core/CL/CLCompileContext.h"

namespace normkit
{
template <typename T>
union Immortal;
} // namespace normkit

namespace arm_compute
{
/// The compile context of every `configure` that is given none. Initialising CLScheduler initialises it too.
class CLKernelLibrary
{
public:
    static CLKernelLibrary &get();

    /// The path is not used: the kernels are part of the library. The built programs stay if the context and the
    /// device are the present ones. No other thread may be configuring.
    void init(const std::string &kernel_path, cl::Context context, const cl::Device &device);

    CLCompileContext &get_compile_context() { return _compile_context; }
    cl::Context &context() { return _compile_context.context(); }
    const cl::Device &get_device() const { return _compile_context.get_device(); }
    void clear_programs_cache() { _compile_context.clear_programs_cache(); }
    static bool fp16_supported() { return CLCompileContext::fp16_supported(); }

    /// Names the folder that keeps built programs between processes; "" keeps none. `NORMKIT_CL_CACHE` overrides it.
    /// The default is `normkit` in the user's cache folder on Linux, and none on Android.
    static void set_cache_folder(const std::string &folder);

private:
    friend normkit::Immortal<CLKernelLibrary>;

    CLKernelLibrary() = default;

    CLCompileContext _compile_context;
};
} // namespace arm_compute
