#include "benchmark/gpu/DeviceProblem.h"

#include "benchmark/common/CppCall.h"
#include "benchmark/common/Described.h"
#include "src/runtime/CL/ClExecutor.h"

namespace bench
{
using namespace arm_compute;

Configured configure(const Problem &problem)
{
    const Described described(problem);
    return std::make_unique<detail::Operator>(described.layer, detail::infos_of(described.tensors),
                                              normkit::opencl::make_executor);
}

DeviceProblem::DeviceProblem(const Problem &problem, size_t copies) : _problem(problem), _copies(copies)
{
    const cl::CommandQueue &queue = CLScheduler::get().queue();
    for (const auto &[role, buffer] : problem.buffers)
    {
        for (auto &copy : _copies)
        {
            CLTensor &tensor = copy[role];
            tensor.allocator()->init(tensor_info(problem, role));
            tensor.allocator()->allocate();
            const size_t size = std::min(buffer.bytes(), tensor.info()->total_size());
            if (&copy == &_copies.front())
            {
                queue.enqueueWriteBuffer(tensor.cl_buffer(), CL_TRUE, 0, size, buffer.data());
            }
            else
            {
                queue.enqueueCopyBuffer(_copies.front()[role].cl_buffer(), tensor.cl_buffer(), 0, 0, size);
            }
        }
    }
}

detail::Operands<ITensor> DeviceProblem::tensors(size_t turn) const
{
    detail::Operands<ITensor> all{};
    for (const auto &[role, tensor] : _copies[turn % _copies.size()])
    {
        all[operand_of(role)] = &tensor;
    }
    return all;
}

void DeviceProblem::run_once(const detail::Operator &layer) const
{
    const cl::CommandQueue &queue = CLScheduler::get().queue();
    for (const auto &[role, tensor] : _copies.front())
    {
        if (is_output(role))
        {
            // What Problem::spoil_outputs writes.
            const cl_uchar spoiled = _problem[role].type() == Type::S8 ? 0x7f : 0xff;
            queue.enqueueFillBuffer(tensor.cl_buffer(), spoiled, 0, _problem[role].bytes());
        }
    }
    layer.run(tensors(0));
    for (const auto &[role, tensor] : _copies.front())
    {
        if (is_output(role))
        {
            queue.enqueueReadBuffer(tensor.cl_buffer(), CL_TRUE, 0, _problem[role].bytes(), _problem[role].data());
        }
    }
}
} // namespace bench
