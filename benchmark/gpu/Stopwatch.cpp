#include "benchmark/gpu/Stopwatch.h"

#include <algorithm>

namespace bench
{
namespace
{
constexpr size_t batches = 5;

constexpr const char *copy_source = R"(
kernel void copy(global const uint4 *from, global uint4 *to, uint count)
{
    if (get_global_id(0) < count)
    {
        to[get_global_id(0)] = from[get_global_id(0)];
    }
})";

constexpr const char *two_reads_source = R"(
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
} // namespace

Stopwatch::Stopwatch(cl::CommandQueue queue, size_t turns_per_batch)
    : _queue(std::move(queue)), _context(_queue.getInfo<CL_QUEUE_CONTEXT>()),
      _copy(cl::Program(_context, copy_source, true), "copy"), _word(_context, CL_MEM_READ_WRITE, sizeof(cl_uint4)),
      _work_group(
          std::min<size_t>(_copy.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(_queue.getInfo<CL_QUEUE_DEVICE>()), 256)),
      _turns_per_batch(turns_per_batch)
{
}

cl::Event Stopwatch::copy(const cl::Buffer &from, const cl::Buffer &to, cl_uint count, bool has_event)
{
    _copy.setArg(0, from);
    _copy.setArg(1, to);
    _copy.setArg(2, count);
    cl::Event event;
    _queue.enqueueNDRangeKernel(_copy, cl::NullRange, (count / _work_group + 1) * _work_group, _work_group, nullptr,
                                has_event ? &event : nullptr);
    return event;
}

double Stopwatch::seconds(const Work &work)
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
        mark = copy(_word, _word, 0, true);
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

std::vector<cl::Buffer> Stopwatch::make_buffers(size_t size, size_t copies)
{
    std::vector<cl::Buffer> buffers;
    for (size_t i = 0; i < 2 * copies; ++i)
    {
        const cl_uint4 pattern{{0x3f9d70a4, 0xbe4c1ccd, 0x40123456, 0x3d8f5c29}};
        _queue.enqueueFillBuffer(buffers.emplace_back(_context, CL_MEM_READ_WRITE, size), pattern, 0, size);
    }
    return buffers;
}

double Stopwatch::two_reads_seconds(size_t traffic, size_t copies)
{
    const size_t words = traffic / 2 / sizeof(cl_uint4) / _work_group * _work_group;
    const std::vector<cl::Buffer> buffers = make_buffers(words * sizeof(cl_uint4), copies);
    cl::Kernel kernel(cl::Program(_context, two_reads_source, true), "sweep");
    return seconds(
        [&](size_t turn)
        {
            kernel.setArg(0, buffers[turn % copies]);
            kernel.setArg(1, buffers[copies + turn % copies]);
            for (const cl_uint is_second : {0, 1})
            {
                kernel.setArg(2, is_second);
                _queue.enqueueNDRangeKernel(kernel, cl::NullRange, words, _work_group);
            }
        });
}

double Stopwatch::copy_seconds(size_t traffic, size_t copies)
{
    const cl_uint words = std::max<size_t>(traffic / 2 / sizeof(cl_uint4), 1);
    const size_t size = words * sizeof(cl_uint4);
    const std::vector<cl::Buffer> buffers = make_buffers(size, copies);
    const auto from = [&](size_t turn) -> const cl::Buffer & { return buffers[turn % copies]; };
    const auto to = [&](size_t turn) -> const cl::Buffer & { return buffers[copies + turn % copies]; };
    return std::min(seconds([&](size_t turn) { copy(from(turn), to(turn), words, false); }),
                    seconds([&](size_t turn) { _queue.enqueueCopyBuffer(from(turn), to(turn), 0, 0, size); }));
}
} // namespace bench
