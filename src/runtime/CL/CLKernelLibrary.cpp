#include "arm_compute/core/CL/CLKernelLibrary.h"

#include "src/core/CL/BinaryCache.h"
#include "src/core/CL/Queues.h"
#include "src/core/threads/Immortal.h"
#include "src/runtime/CL/Errors.h"

namespace arm_compute
{
CLCompileContext::CLCompileContext(cl::Context context, const cl::Device &device)
{
    if (context() != nullptr && device() != nullptr)
    {
        detail::with_cl_errors(
            [&]
            {
                _programs = normkit::opencl::programs_of(context(), device());
                _context = std::move(context);
                _device = device;
            });
    }
}

void CLCompileContext::clear_programs_cache()
{
    if (_programs != nullptr)
    {
        detail::with_cl_errors([&] { _programs->clear(); });
    }
}

CLKernelLibrary &CLKernelLibrary::get()
{
    // Never destroyed: OpenCL calls from static destructors may find the driver gone.
    static normkit::Immortal<CLKernelLibrary> library;
    return library.value;
}

void CLKernelLibrary::init(const std::string & /*kernel_path*/, cl::Context context, const cl::Device &device)
{
    if (context() != _compile_context.context()() || device() != _compile_context.get_device()())
    {
        _compile_context = CLCompileContext(std::move(context), device);
    }
}

void CLKernelLibrary::set_cache_folder(const std::string &folder)
{
    detail::with_cl_errors([&] { normkit::opencl::set_cache_folder(folder); });
}
} // namespace arm_compute
