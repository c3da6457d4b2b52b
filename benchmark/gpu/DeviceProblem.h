#pragma once

#include "arm_compute/runtime/CL/CLScheduler.h"
#include "benchmark/common/Calls.h"
#include "benchmark/common/Check.h"

namespace bench
{
/// A problem's tensors on the device, several times over, so that runs need not find their data in the cache.
class DeviceProblem
{
public:
    DeviceProblem(const CheckedProblem &problem, size_t copies) : _problem(problem), _copies(copies, problem.tensors)
    {
        problem.spoil_outputs();
        for (Layer::Tensors &tensors : _copies)
        {
            auto tensor = tensors.begin();
            for (const auto &[role, host] : problem.buffers)
            {
                const cl::Buffer buffer(_queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_WRITE, host.bytes());
                _buffers[role].push_back(buffer);
                tensor->memory = NORMKIT_CL_MEM;
                (tensor++)->data = buffer();
                &tensors == &_copies.front() ? _queue.enqueueWriteBuffer(buffer, CL_TRUE, 0, host.bytes(), host.data())
                                             : _queue.enqueueCopyBuffer(_buffers[role][0], buffer, 0, 0, host.bytes());
            }
        }
    }

    /// The copies take turns.
    void run(const Layer &layer, size_t turn) const { layer.run(_copies[turn % _copies.size()]); }

    /// Brings the first copy's outputs back, and checks them.
    void check() const
    {
        for (const auto &[role, host] : _problem.buffers)
        {
            if (is_output(role))
            {
                _queue.enqueueReadBuffer(_buffers.at(role)[0], CL_TRUE, 0, host.bytes(), host.data());
            }
        }
        _problem.check();
    }

private:
    const CheckedProblem &_problem;
    cl::CommandQueue _queue = arm_compute::CLScheduler::get().queue();
    std::map<Role, std::vector<cl::Buffer>> _buffers;
    std::vector<Layer::Tensors> _copies;
};
} // namespace bench
