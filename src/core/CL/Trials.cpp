#include "src/core/CL/Trials.h"

#include "src/core/CL/Buffers.h"
#include "src/core/plan/Counting.h"

#include <algorithm>

namespace normkit::opencl
{
namespace
{
constexpr size_t runs_per_trial = 5;

size_t bytes_of(const Pass &pass, Operand operand)
{
    if (operand == Scales)
    {
        return pass.num_elements() / pass.block_size * sizeof(float);
    }
    const size_t size = element_size(pass, operand);
    if (operand >= num_streams)
    {
        const bool is_parameter = operand == OutputScales || (parameter_operands & set_of(operand)) != 0;
        return size * (is_parameter ? pass.num_parameters : pass.num_elements() / pass.group_size);
    }
    Offsets last{};
    last.advance(pass.lanes.step, pass.lanes.size - 1);
    last.advance(pass.packs.step, pass.packs.size - 1);
    pass.rows.advance(last, pass.rows.count - 1);
    pass.items.advance(last, pass.items.count - 1);
    return last.bytes[operand] + size;
}

cl_ulong time_of(const Owned<cl_event> &event, cl_profiling_info moment)
{
    return QUERIED(cl_ulong, clGetEventProfilingInfo, event.get(), moment);
}
} // namespace

Trials::Trials(Programs &programs, const Pass &pass, LaunchEntry entry)
    : _programs(programs), _pass(pass), _entry(std::move(entry)),
      _queue(CREATED(clCreateCommandQueue, programs.context(), programs.device(), CL_QUEUE_PROFILING_ENABLE))
{
    // Ordinary positive numbers in every type, so that no kernel takes a slow path.
    constexpr std::array<uint8_t, 8> pattern = {0x11, 0x3d, 0x52, 0x3e, 0x93, 0x3c, 0xd4, 0x3f};
    for (const Operand operand : OperandsIn(pass.operands & (kernel_operands | scale_operands | parameter_gradients)))
    {
        const size_t size = round_up(bytes_of(pass, operand), pattern.size());
        for (Locations &locations : _locations)
        {
            cl_mem buffer = _buffers.emplace_back(make_buffer(programs, size, true)).get();
            CHECKED(clEnqueueFillBuffer, _queue.get(), buffer, pattern.data(), pattern.size(), 0, size, 0, nullptr,
                    nullptr);
            locations[operand] = {buffer, 0};
        }
    }
}

double Trials::seconds(const LaunchShape &shape)
{
    _entry.shape = shape;
    const PassKernels kernels(_programs, _pass, _entry);
    const Owned<cl_mem> scratch = make_buffer(_programs, std::max<size_t>(kernels.scratch_bytes(), 1), false);
    // One more run goes first, to wake the device and to let the host get ahead.
    std::array<std::vector<Owned<cl_event>>, runs_per_trial + 1> runs;
    for (size_t run = 0; run < runs.size(); ++run)
    {
        kernels.enqueue(_locations[run % _locations.size()], {_queue.get(), {scratch.get(), 0}, &runs[run]});
    }
    CHECKED(clFinish, _queue.get());
    std::array<cl_ulong, runs_per_trial> nanoseconds{};
    std::transform(runs.begin() + 1, runs.end(), nanoseconds.begin(),
                   [](const std::vector<Owned<cl_event>> &events) {
                       return time_of(events.back(), CL_PROFILING_COMMAND_END) -
                              time_of(events.front(), CL_PROFILING_COMMAND_START);
                   });
    std::sort(nanoseconds.begin(), nanoseconds.end());
    return 1e-9 * static_cast<double>(nanoseconds[runs_per_trial / 2]);
}
} // namespace normkit::opencl
