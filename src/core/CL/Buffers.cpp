#include "src/core/CL/Buffers.h"

#include "src/core/CL/Kernel.h"
#include "src/core/CL/NormalizeLaunches.h"

namespace normkit::opencl
{
cl::Buffer make_buffer(const Programs &programs, size_t size, bool is_mapped)
{
    const DeviceFacts &device = programs.facts();
    if (size > device.max_allocation)
    {
        // Some drivers would accept it, and fail at its first use.
        fail_call("clCreateBuffer", CL_INVALID_BUFFER_SIZE,
                  ": " + std::to_string(size) + " bytes are past the allocation limit of " + device.name + ", " +
                      std::to_string(device.max_allocation) + " bytes");
    }
    // On a device with memory of its own, that flag would leave the buffer across the bus.
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (is_mapped && device.shares_host_memory ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl::Buffer buffer(CREATED(clCreateBuffer, programs.context()(), flags, size, nullptr));
    forget_buffers();
    return buffer;
}

Workspace::Workspace(std::shared_ptr<Programs> owner)
    : programs(std::move(owner)), partials(make_buffer(*programs, max_partials * sizeof(Moments), false))
{
}

cl_mem Workspace::originals(size_t size)
{
    if (size > _originals_size)
    {
        _originals = make_buffer(*programs, size, false);
        _originals_size = size;
    }
    return _originals();
}
} // namespace normkit::opencl
