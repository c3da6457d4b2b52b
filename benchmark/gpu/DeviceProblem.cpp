#include "benchmark/gpu/DeviceProblem.h"

#include "arm_compute/runtime/CL/CLScheduler.h"

namespace bench
{
using arm_compute::CLScheduler;

Configured configure(const Problem &problem)
{
    CDescription description(problem);
    description.options.backend = NORMKIT_BACKEND_OPENCL;
    for (normkit_tensor &tensor : description.tensors)
    {
        tensor.memory = NORMKIT_CL_MEM;
        tensor.data = nullptr;
    }
    normkit_layer *layer = nullptr;
    require(normkit_create(&description.options, description.tensors.data(), description.tensors.size(), &layer));
    return {layer, normkit_destroy};
}

DeviceProblem::DeviceProblem(const Problem &problem, size_t copies)
    : _problem(problem), _description(problem), _copies(copies)
{
    const cl::CommandQueue &queue = CLScheduler::get().queue();
    for (Copy &copy : _copies)
    {
        copy.tensors = _description.tensors;
        for (normkit_tensor &tensor : copy.tensors)
        {
            const auto role = static_cast<Role>(tensor.role);
            const size_t size = problem[role].bytes();
            const cl::Buffer &buffer = copy.buffers[role] = {CLScheduler::get().context(), CL_MEM_READ_WRITE, size};
            tensor.memory = NORMKIT_CL_MEM;
            tensor.data = buffer();
            if (&copy == &_copies.front())
            {
                queue.enqueueWriteBuffer(buffer, CL_TRUE, 0, size, problem[role].data());
            }
            else
            {
                queue.enqueueCopyBuffer(_copies.front().buffers[role], buffer, 0, 0, size);
            }
        }
    }
}

void DeviceProblem::run(const Configured &layer, size_t turn) const
{
    const std::vector<normkit_tensor> &tensors = _copies[turn % _copies.size()].tensors;
    require(normkit_run(layer.get(), tensors.data(), tensors.size()));
}

void DeviceProblem::run_once(const Configured &layer) const
{
    const cl::CommandQueue &queue = CLScheduler::get().queue();
    for (const auto &[role, buffer] : _copies.front().buffers)
    {
        if (is_output(role))
        {
            // What Problem::spoil_outputs writes.
            const cl_uchar spoiled = _problem[role].type() == Type::S8 ? 0x7f : 0xff;
            queue.enqueueFillBuffer(buffer, spoiled, 0, _problem[role].bytes());
        }
    }
    run(layer, 0);
    for (const auto &[role, buffer] : _copies.front().buffers)
    {
        if (is_output(role))
        {
            queue.enqueueReadBuffer(buffer, CL_TRUE, 0, _problem[role].bytes(), _problem[role].data());
        }
    }
}
} // namespace bench
