/// @file
/// A device, a context, and the programs that have been built for them.
#pragma once

#include "arm_compute/core/CL/CLError.h"
#include "arm_compute/core/CL/OpenCL.h"

#include <memory>

namespace normkit::opencl
{
class Programs;
}

namespace arm_compute
{
/// Where `configure` finds or builds its programs. All those of one context and device share them, and many
/// threads may use one at once. A default-constructed one stands for CLKernelLibrary's.
class CLCompileContext
{
public:
    CLCompileContext() = default;
    /// With a null context or device it is as if default-constructed.
    CLCompileContext(cl::Context context, const cl::Device &device);

    cl::Context &context() { return _context; }
    const cl::Context &context() const { return _context; }
    const cl::Device &get_device() const { return _device; }

    /// Forgets the built programs. Configured functions keep theirs, and the cache on disk stays.
    void clear_programs_cache();
    /// True on any device: F16 is only a storage type, and needs no extension.
    static bool fp16_supported() { return true; }

    /// For the library's use. Null if default-constructed.
    const std::shared_ptr<normkit::opencl::Programs> &programs() const { return _programs; }

private:
    cl::Context _context;
    cl::Device _device;
    std::shared_ptr<normkit::opencl::Programs> _programs;
};
} // namespace arm_compute
