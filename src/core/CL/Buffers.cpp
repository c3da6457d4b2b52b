#include "src/core/CL/Buffers.h"

#include "src/core/CL/Kernel.h"

#include <algorithm>

namespace normkit::opencl
{
Owned<cl_mem> make_buffer(const Programs &programs, size_t size, bool is_mapped)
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
    Owned<cl_mem> buffer(CREATED(clCreateBuffer, programs.context(), flags, size, nullptr));
    forget_buffers();
    return buffer;
}

cl_mem ReusedBuffer::at_least(const Programs &programs, size_t size, bool is_mapped)
{
    if (size > _size)
    {
        // It grows by a quarter at least, so that a sequence that lengthens on each run seldom needs a new one.
        size = std::max<uint64_t>(size, std::min<uint64_t>(_size + _size / 4, programs.facts().max_allocation));
        *this = {};
        _buffer = make_buffer(programs, size, is_mapped);
        _size = size;
    }
    return _buffer.get();
}
} // namespace normkit::opencl
