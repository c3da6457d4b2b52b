#include "src/core/CL/PassKernels.h"

#include "src/core/CL/BackwardLaunches.h"
#include "src/core/CL/NormalizeLaunches.h"
#include "src/core/CL/Partition.h"
#include "src/core/CL/ResponseLaunches.h"
#include "src/core/plan/Build.h"
#include "src/core/plan/Counting.h"
#include "src/core/plan/Error.h"

#include <algorithm>
#include <numeric>

namespace normkit::opencl
{
namespace
{
constexpr size_t widest = 16;
/// A backward pass has scratch memory for kernels that turn out to allow this many times fewer work-items.
constexpr size_t max_shortfall = 4;

bool is_backward(const Pass &pass)
{
    return has_backward && pass.operation == Operation::NormalizeBackward;
}

cl_mem buffer_of(const Location &location)
{
    return static_cast<cl_mem>(location.space);
}

Target target_of(const Programs &programs, const LaunchEntry &entry)
{
    const DeviceFacts &device = programs.facts();
    if (!device.has_ieee_floats)
    {
        throw Error(Error::Cause::Backend, "OpenCL: " + device.name +
                                               " has the embedded profile without rounding to nearest or without "
                                               "infinities; the layers' accuracy needs both");
    }
    // A CPU's compiler is slow, and whoever wants speed there uses the CPU back end.
    return {entry,
            !device.is_cpu,
            device.is_mesa,
            device.may_flush_f16,
            device.has_64_bits,
            device.has_64_bits && device.max_allocation > max_small_buffer,
            device.compute_units,
            static_cast<size_t>(std::min<uint64_t>(device.local_memory, SIZE_MAX)),
            device.max_work_group};
}

void check_arguments(const Launch &launch, const DeviceFacts &device)
{
    size_t bytes = 0;
    for (const Argument &argument : launch.arguments)
    {
        const bool is_pointer = argument.kind == Argument::Kind::Buffer || argument.kind == Argument::Kind::LocalMemory;
        bytes += is_pointer ? device.address_bytes : argument.size;
    }
    if (bytes > device.max_argument_bytes)
    {
        throw Error(Error::Cause::Backend, "OpenCL: the layer's kernel has " + std::to_string(bytes) +
                                               " bytes of arguments; " + device.name + " takes " +
                                               std::to_string(device.max_argument_bytes));
    }
}

size_t local_bytes_of(const Launch &launch)
{
    size_t bytes = spare_local_bytes;
    for (const Argument &argument : launch.arguments)
    {
        bytes += argument.kind == Argument::Kind::LocalMemory ? argument.size : 0;
    }
    return bytes;
}

void set_argument(Kernel &kernel, cl_uint index, const Argument &argument, const Location &location)
{
    switch (argument.kind)
    {
    case Argument::Kind::Value:
        return kernel.set_bytes(index, argument.value);
    case Argument::Kind::LocalMemory:
        return kernel.set_local_size(index, argument.size);
    case Argument::Kind::Buffer:
        return kernel.set_buffer(index, buffer_of(location));
    case Argument::Kind::Offset:
        if (argument.size == sizeof(cl_ulong))
        {
            return kernel.set_value(index, cl_ulong{location.address});
        }
        // Only imported memory can be larger than the device's largest allocation.
        if (location.address >= max_small_buffer)
        {
            fail("OpenCL: a tensor starts %zu bytes into its buffer; on this device that must be less than 2 GiB",
                 size_t{location.address});
        }
        return kernel.set_value(index, static_cast<cl_uint>(location.address));
    }
}
} // namespace

void check_size(const Pass &pass)
{
    if (pass.num_elements() > max_elements)
    {
        fail("OpenCL: the tensor has %zu elements; the most is %zu", pass.num_elements(), max_elements);
    }
}

size_t element_size(const Pass &pass, Operand operand)
{
    return (scale_operands & set_of(operand)) != 0 ? sizeof(float) : size_of(pass.encodings[operand].storage);
}

PassKernels::PassKernels(Programs &programs, const Pass &pass, const LaunchEntry &entry)
    : _programs(programs), _pass(pass), _target(target_of(programs, entry))
{
    _launches[{widest, false}] = build(_target, false);
    if (is_backward(pass))
    {
        // Only a run can tell that it needs narrower vectors, and they divide the work differently.
        for (Target other = _target; other.max_width != 0; other.max_width /= 2)
        {
            for (size_t shortfall = 1; shortfall <= max_shortfall; shortfall *= 2)
            {
                other.max_work_group =
                    divide_up(std::min<size_t>(_target.max_work_group, entry.shape.work_group), shortfall);
                _scratch_bytes = std::max(_scratch_bytes, count_backward_bytes(pass, other));
            }
        }
    }
    else if (pass.operation == Operation::LocalResponseBackward)
    {
        _scratch_bytes = count_response_bytes(pass, false);
    }
    else if (pass.statistics == Statistics::Measured)
    {
        // Narrower vectors divide the work differently, and only a run can tell that it needs them.
        size_t most = 0;
        for (Target narrow = _target; narrow.max_width != 0; narrow.max_width /= 2)
        {
            most = std::max(most, count_partials(pass, narrow));
        }
        _target.max_partials = most;
        _scratch_bytes = most * partial_bytes;
    }
}

std::vector<Launch> PassKernels::plan(const Target &target, bool is_in_place) const
{
    if (is_backward(_pass))
    {
        return plan_backward(_pass, target, is_in_place);
    }
    return is_response(_pass) ? plan_response(_pass, target, is_in_place) : plan_normalization(_pass, target);
}

PassKernels::BuiltLaunches PassKernels::build(Target &target, bool is_in_place) const
{
    BuiltLaunches built;
    for (Launch &launch : plan(target, is_in_place))
    {
        check_arguments(launch, _programs.facts());
        // `work_group_for` leaves room for a reduction, but not for all that some launches keep beside it.
        if (const size_t bytes = local_bytes_of(launch); bytes > target.local_memory)
        {
            if (target.max_work_group == 1)
            {
                throw Error(Error::Cause::Backend, "OpenCL: the layer's kernel needs " + std::to_string(bytes) +
                                                       " bytes of local memory; " + _programs.facts().name + " has " +
                                                       std::to_string(target.local_memory));
            }
            const size_t tried = std::min<size_t>(target.max_work_group, target.entry.shape.work_group);
            target.max_work_group = divide_up(tried, 2);
            return build(target, is_in_place);
        }
        Kernel kernel(_programs.get(launch.source).get(), launch.arguments.size());
        const auto [most, multiple] = kernel.work_group_limits(_programs.device(), _programs.facts().max_work_group);
        if (launch.work_items > most)
        {
            // Only a built kernel has a limit, which falls as its registers rise.
            target.max_work_group = std::min(most, target.max_work_group - 1);
            return build(target, is_in_place);
        }
        // PoCL compiles a kernel again for each size of work-group, so there they all have one.
        const size_t least = _programs.facts().is_cpu ? std::min<size_t>(target.entry.shape.work_group, most) : 1;
        const size_t work_group = round_up(std::max(launch.work_items, least), multiple);
        built.push_back({std::move(launch), std::move(kernel), work_group});
    }
    return built;
}

bool PassKernels::is_in_place(const Locations &locations) const
{
    const auto replaces = [&](Operand operand)
    {
        return locations[operand].space == locations[Output].space &&
               locations[operand].address == locations[Output].address;
    };
    if (is_backward(_pass))
    {
        return _pass.has(Output) && (_pass.operands & parameter_gradients) != 0 &&
               (replaces(Input) || replaces(Incoming));
    }
    return is_response(_pass) && replaces(_pass.operation == Operation::LocalResponse ? Input : Incoming);
}

size_t PassKernels::copy_bytes(const Locations &locations) const
{
    const size_t bytes = is_response(_pass) && is_in_place(locations) ? count_response_bytes(_pass, true) : 0;
    return bytes > _scratch_bytes ? bytes : 0;
}

size_t PassKernels::max_width(const Locations &locations) const
{
    const OperandSet like_statistics = _pass.statistics == Statistics::Given ? set_of(Mean, Variance, InputScales) : 0;
    const OperandSet in_vectors = stream_operands |
                                  (_pass.lanes.step.parameter != 0 ? set_of(Gamma, Beta, OutputScales) : 0) |
                                  (_pass.lanes.step.statistic != 0 ? like_statistics : 0);
    size_t width = widest;
    for (const Operand operand : OperandsIn(_pass.operands & in_vectors))
    {
        // A buffer may wrap a client's unaligned host memory.
        void *host = QUERIED(void *, clGetMemObjectInfo, buffer_of(locations[operand]), CL_MEM_HOST_PTR);
        const size_t excess = (reinterpret_cast<uintptr_t>(host) | locations[operand].address) % sizeof(cl_uint4);
        width = std::gcd(width, excess / element_size(_pass, operand));
    }
    return width;
}

void PassKernels::enqueue(const Locations &locations, const Submission &submission) const
{
    const std::pair kind(max_width(locations), is_in_place(locations));
    const std::lock_guard lock(_mutex);
    BuiltLaunches &launches = _launches[kind];
    if (launches.empty())
    {
        Target target = _target;
        target.max_width = kind.first;
        BuiltLaunches built = build(target, kind.second);
        if (is_backward(_pass) && count_backward_bytes(_pass, target) > _scratch_bytes)
        {
            fail("OpenCL: for tensors that are not aligned to 16 bytes, the device allows work-groups of only %zu, and "
                 "the workspace is too small for those",
                 target.max_work_group);
        }
        launches = std::move(built);
    }
    for (auto &[launch, kernel, work_group] : launches)
    {
        for (cl_uint index = 0; index < launch.arguments.size(); ++index)
        {
            const Argument &argument = launch.arguments[index];
            set_argument(kernel, index, argument,
                         argument.buffer == scratch_buffer ? submission.scratch : locations[argument.buffer]);
        }
        Owned<cl_event> *event = submission.events != nullptr ? &submission.events->emplace_back() : nullptr;
        kernel.enqueue(submission.queue, work_group, launch.work_groups, event);
    }
}
} // namespace normkit::opencl
