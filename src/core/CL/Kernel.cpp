#include "src/core/CL/Kernel.h"

#include <algorithm>
#include <atomic>

namespace normkit::opencl
{
namespace
{
std::atomic<uintptr_t> buffer_generation{0};
}

Kernel::Kernel(cl_program program, size_t num_arguments)
    : _kernel(CREATED(clCreateKernel, program, "compute")), _identities(num_arguments)
{
}

Kernel::Limits Kernel::work_group_limits(cl_device_id device, size_t device_limit) const
{
    const auto own = QUERIED(size_t, clGetKernelWorkGroupInfo, _kernel.get(), device, CL_KERNEL_WORK_GROUP_SIZE);
    const auto preferred =
        QUERIED(size_t, clGetKernelWorkGroupInfo, _kernel.get(), device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
    const size_t most = std::max<size_t>(std::min(own, device_limit), 1);
    const size_t multiple = std::clamp<size_t>(preferred, 1, most);
    return {most / multiple * multiple, multiple};
}

void Kernel::set_buffer(cl_uint index, cl_mem buffer)
{
    const std::array<uintptr_t, 2> identity = {reinterpret_cast<uintptr_t>(buffer), buffer_generation.load()};
    set(index, sizeof(void *), &buffer, identity.data(), sizeof(identity));
}

void Kernel::set(cl_uint index, size_t size, const void *value, const void *identity, size_t identity_size)
{
    const std::string_view bytes(static_cast<const char *>(identity), identity_size);
    std::string &last = _identities[index];
    if (last != bytes)
    {
        last.clear();
        CHECKED(clSetKernelArg, _kernel.get(), index, size, value);
        last = bytes;
    }
}

void Kernel::enqueue(cl_command_queue queue, size_t work_group, const std::array<size_t, 2> &work_groups,
                     Owned<cl_event> *event) const
{
    const std::array<size_t, 2> local = {work_group, 1};
    const std::array<size_t, 2> global = {work_group * work_groups[0], work_groups[1]};
    cl_event made = nullptr;
    CHECKED(clEnqueueNDRangeKernel, queue, _kernel.get(), 2, nullptr, global.data(), local.data(), 0, nullptr,
            event != nullptr ? &made : nullptr);
    if (event != nullptr)
    {
        event->reset(made);
    }
}

void forget_buffers()
{
    ++buffer_generation;
}
} // namespace normkit::opencl
