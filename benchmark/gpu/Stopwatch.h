#pragma once

#include "arm_compute/core/CL/OpenCL.h"

#include <algorithm>

namespace bench
{
/// Times work on a profiling queue, by the device's events.
class Stopwatch
{
public:
    explicit Stopwatch(cl::CommandQueue queue, size_t turns_per_batch = 20)
        : _queue(std::move(queue)), _turns_per_batch(turns_per_batch)
    {
    }

    /// The seconds for one turn, with the gaps between launches: the median of several batches of back-to-back turns.
    /// `work` enqueues once, and is told how many turns came before.
    double seconds(const std::function<void(size_t)> &work)
    {
        // Empty launches mark the batches: not every driver gives a marker's event a time. The first batch warms up.
        std::array<cl::Event, batches + 1> marks;
        size_t turn = 0;
        // The device starts when all is enqueued, as in the replay of a graph, so the host's speed does not count.
        cl::UserEvent gate(_context);
        const std::vector<cl::Event> gates = {gate};
        _queue.enqueueBarrierWithWaitList(&gates);
        for (cl::Event &mark : marks)
        {
            for (size_t i = 0; i < _turns_per_batch; ++i)
            {
                work(turn++);
            }
            launch(_copy, _word, _word, 0, _work_group, &mark);
        }
        gate.setStatus(CL_COMPLETE);
        _queue.finish();
        std::array<cl_ulong, batches> nanoseconds{};
        for (size_t batch = 0; batch < batches; ++batch)
        {
            nanoseconds[batch] = marks[batch + 1].getProfilingInfo<CL_PROFILING_COMMAND_START>() -
                                 marks[batch].getProfilingInfo<CL_PROFILING_COMMAND_END>();
        }
        std::sort(nanoseconds.begin(), nanoseconds.end());
        return 1e-9 * static_cast<double>(nanoseconds[batches / 2]) / static_cast<double>(_turns_per_batch);
    }

    /// The same for the faster of the driver's copy and a copying kernel, which together read and write `traffic`
    /// bytes, on `copies` pairs of buffers in turn.
    double copy_seconds(size_t traffic, size_t copies)
    {
        const cl_uint words = std::max<size_t>(traffic / 2 / sizeof(cl_uint4), 1);
        const size_t items = (words / _work_group + 1) * _work_group;
        return std::min(
            seconds_on_pairs(words, copies, [&](auto &from, auto &to) { launch(_copy, from, to, words, items); }),
            seconds_on_pairs(words, copies,
                             [&](auto &from, auto &to)
                             { _queue.enqueueCopyBuffer(from, to, 0, 0, words * sizeof(cl_uint4)); }));
    }

    /// The same for plain kernels that first read all that is to be copied, and then copy it, from the end that the
    /// cache still has.
    double two_reads_seconds(size_t traffic, size_t copies)
    {
        const size_t words = traffic / 2 / sizeof(cl_uint4) / _work_group * _work_group;
        cl::Kernel sweep(_program, "sweep");
        const auto read_and_copy = [&](const cl::Buffer &from, const cl::Buffer &to)
        {
            launch(sweep, from, to, 0, words);
            launch(sweep, from, to, 1, words);
        };
        return seconds_on_pairs(words, copies, read_and_copy);
    }

private:
    static constexpr size_t batches = 5;
    static constexpr const char *source = R"(
kernel void copy(global const uint4 *from, global uint4 *to, uint count)
{
    if (get_global_id(0) < count)
    {
        to[get_global_id(0)] = from[get_global_id(0)];
    }
}

kernel void sweep(global const uint4 *from, global uint4 *to, uint copies)
{
    const size_t group = copies != 0 ? get_num_groups(0) - 1 - get_group_id(0) : get_group_id(0);
    const size_t index = group * get_local_size(0) + get_local_id(0);
    const uint4 words = from[index];
    if (copies != 0 || (words.x | words.y | words.z | words.w) == 0)
    {
        to[index] = words;
    }
})";

    void launch(cl::Kernel &kernel, const cl::Buffer &from, const cl::Buffer &to, cl_uint argument, size_t items,
                cl::Event *event = nullptr)
    {
        kernel.setArg(0, from);
        kernel.setArg(1, to);
        kernel.setArg(2, argument);
        _queue.enqueueNDRangeKernel(kernel, cl::NullRange, items, _work_group, nullptr, event);
    }

    double seconds_on_pairs(size_t words, size_t copies, const std::function<void(cl::Buffer &, cl::Buffer &)> &work)
    {
        const size_t size = words * sizeof(cl_uint4);
        const cl_uint4 pattern{{0x3f9d70a4, 0xbe4c1ccd, 0x40123456, 0x3d8f5c29}};
        std::vector<cl::Buffer> buffers;
        while (buffers.size() < 2 * copies)
        {
            _queue.enqueueFillBuffer(buffers.emplace_back(_context, CL_MEM_READ_WRITE, size), pattern, 0, size);
        }
        return seconds([&](size_t turn) { work(buffers[turn % copies], buffers[copies + turn % copies]); });
    }

    cl::CommandQueue _queue;
    size_t _turns_per_batch;
    cl::Context _context = _queue.getInfo<CL_QUEUE_CONTEXT>();
    cl::Program _program{_context, source, true};
    cl::Kernel _copy{_program, "copy"};
    cl::Buffer _word{_context, CL_MEM_READ_WRITE, sizeof(cl_uint4)};
    size_t _work_group =
        std::min<size_t>(_copy.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(_queue.getInfo<CL_QUEUE_DEVICE>()), 256);
};
} // namespace bench
