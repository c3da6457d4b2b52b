#pragma once

#include "src/core/CL/Driver.h"

namespace normkit::opencl
{
/// A kernel object that remembers its arguments, and sets only those that change. It is for one thread at a time.
class Kernel
{
public:
    Kernel() = default;
    Kernel(cl_program program, const std::string &name);

    /// The most work-items in a work-group, when each needs `local_bytes` of the device's `local_memory`.
    size_t max_work_group(cl_device_id device, size_t local_bytes, uint64_t local_memory) const;
    /// The work-items that the device runs in step.
    size_t warp_size(cl_device_id device) const;

    template <typename Value>
    void set_value(cl_uint index, const Value &value)
    {
        set(index, sizeof(value), &value, &value, sizeof(value));
    }
    void set_local_size(cl_uint index, size_t size) { set(index, size, nullptr, &size, sizeof(size)); }
    void set_buffer(cl_uint index, cl_mem buffer);

    /// `event` may be null.
    void enqueue(cl_command_queue queue, size_t work_group, size_t num_work_groups, cl_event *event) const;

private:
    /// The argument is unchanged if the bytes at `identity` are as last time.
    void set(cl_uint index, size_t size, const void *value, const void *identity, size_t identity_size);

    Owned<cl_kernel> _kernel;
    std::vector<std::string> _identities;
};

/// Makes every kernel set its buffers again. A new buffer may have the handle of one that was released, so this is
/// called whenever a buffer may be new. Keeping a reference to each argument instead would keep its memory.
void forget_buffers();
} // namespace normkit::opencl
