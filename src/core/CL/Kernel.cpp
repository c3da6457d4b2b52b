#include "src/core/CL/Kernel.h"

#include <algorithm>
#include <atomic>

namespace normkit::opencl
{
namespace
{
std::atomic<uintptr_t> buffer_generation{0};
}

Kernel::Kernel(cl_program program, const std::string &name)
    : _kernel(CREATED(clCreateKernel, program, name.c_str())),
      _identities(QUERIED(cl_uint, clGetKernelInfo, _kernel.get(), CL_KERNEL_NUM_ARGS))
{
}

size_t Kernel::max_work_group(cl_device_id device, size_t local_bytes, uint64_t local_memory) const
{
    const auto most = QUERIED(size_t, clGetKernelWorkGroupInfo, _kernel.get(), device, CL_KERNEL_WORK_GROUP_SIZE);
    const auto used = QUERIED(cl_ulong, clGetKernelWorkGroupInfo, _kernel.get(), device, CL_KERNEL_LOCAL_MEM_SIZE);
    const uint64_t left = local_memory - std::min<uint64_t>(used, local_memory);
    return local_bytes != 0 ? std::clamp<uint64_t>(left / local_bytes, 1, most) : most;
}

size_t Kernel::warp_size(cl_device_id device) const
{
    const auto size =
        QUERIED(size_t, clGetKernelWorkGroupInfo, _kernel.get(), device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
    return std::max<size_t>(size, 1);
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

void Kernel::enqueue(cl_command_queue queue, size_t work_group, size_t num_work_groups, cl_event *event) const
{
    const size_t work_items = work_group * num_work_groups;
    CHECKED(clEnqueueNDRangeKernel, queue, _kernel.get(), 1, nullptr, &work_items, &work_group, 0, nullptr, event);
}

void forget_buffers()
{
    ++buffer_generation;
}
} // namespace normkit::opencl
