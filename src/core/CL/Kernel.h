#pragma once

#include "src/core/CL/Driver.h"

namespace normkit::opencl
{
/// A kernel object that remembers its arguments, and sets only those that change. It is for one thread at a time.
class Kernel
{
public:
    Kernel(cl_program program, size_t num_arguments);

    struct Limits
    {
        size_t most;     ///< The work-items that it allows in a work-group, as a multiple of the next.
        size_t multiple; ///< Those that the device runs in step.
    };
    Limits work_group_limits(cl_device_id device, size_t device_limit) const;

    void set_bytes(cl_uint index, std::string_view bytes)
    {
        set(index, bytes.size(), bytes.data(), bytes.data(), bytes.size());
    }
    template <typename Value>
    void set_value(cl_uint index, const Value &value)
    {
        set(index, sizeof(value), &value, &value, sizeof(value));
    }
    void set_local_size(cl_uint index, size_t size) { set(index, size, nullptr, &size, sizeof(size)); }
    void set_buffer(cl_uint index, cl_mem buffer);

    /// `event` may be null.
    void enqueue(cl_command_queue queue, size_t work_group, const std::array<size_t, 2> &work_groups,
                 Owned<cl_event> *event) const;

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
