#include "src/core/CL/LayerKernels.h"

#include "src/core/CL/NormalizeLaunches.h"
#include "src/core/CL/ResponseLaunches.h"
#include "src/core/plan/Error.h"

namespace normkit::opencl
{
namespace
{
cl_mem buffer_of(const Location &location)
{
    return static_cast<cl_mem>(location.space);
}

Addresses addresses_of(const Pass &pass, const Locations &locations)
{
    Addresses addresses{{}, true};
    for (const Operand operand : OperandsIn(pass.operands & kernel_operands))
    {
        addresses.offsets[operand] = locations[operand].address;
        if (operand <= Beta)
        {
            void *host = QUERIED(void *, clGetMemObjectInfo, buffer_of(locations[operand]), CL_MEM_HOST_PTR);
            addresses.are_buffers_aligned &= reinterpret_cast<uintptr_t>(host) % sizeof(cl_uint4) == 0;
        }
    }
    return addresses;
}

template <typename Details>
void submit(const Kernel &kernel, const Launch<Details> &launch, const Submission &submission)
{
    Owned<cl_event> *kept = submission.events != nullptr ? &submission.events->emplace_back() : nullptr;
    cl_event event = nullptr;
    kernel.enqueue(submission.queue, launch.work_group, launch.num_work_groups, kept != nullptr ? &event : nullptr);
    if (kept != nullptr)
    {
        kept->reset(event);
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

LayerKernels::LayerKernels(Programs &programs, const Pass &pass)
{
    const DeviceFacts &device = programs.facts();
    const LaunchEntry &entry = launch_entry_for(device.name + " " + device.vendor);
    const ProgramSource source(pass, entry, programs.specializes());
    const Owned<cl_program> program = programs.get(source);
    _standard_shape = entry.shape;
    _operands = source.operands();
    _machine.tilings = source.tilings();
    _machine.max_work_group = device.max_work_group;
    _machine.compute_units = device.compute_units;

    const bool measures = pass.statistics == Statistics::Measured;
    for (size_t variant = 0; variant < source.num_kernels(); ++variant)
    {
        const Kernel &kernel = _kernels[0][variant] = Kernel(program.get(), ProgramSource::kernel_name(variant));
        const size_t local_bytes = measures ? cell_bytes(_machine.tilings[variant]) : 0;
        _machine.max_work_group = std::min<size_t>(
            _machine.max_work_group, kernel.max_work_group(programs.device(), local_bytes, device.local_memory));
        if ((measures && variant != brief_variant) || pass.operation == Operation::LocalResponse)
        {
            _kernels[1][variant] = Kernel(program.get(), ProgramSource::kernel_name(variant));
        }
    }
    // PoCL compiles a kernel again for each size of work-group.
    _machine.work_group_step = device.is_cpu ? _machine.max_work_group : _kernels[0][0].warp_size(programs.device());
    if (measures)
    {
        _merge = Kernel(program.get(), ProgramSource::kernel_name(variant_of(false, false)));
    }
}

template <typename Details>
Kernel &LayerKernels::prepare(const Launches<Details> &launches, size_t index) const
{
    const Launch<Details> &launch = launches.all[index];
    const bool is_last = index + 1 == launches.count;
    Kernel &kernel = is_last ? _kernels[0][launch.variant] : index == 0 ? _kernels[1][launch.variant] : _merge;
    kernel.set_value(0, launch.job);
    kernel.set_value(1, launch.details);
    return kernel;
}

void LayerKernels::enqueue(const Pass &pass, const Locations &locations, const LaunchShape &shape,
                           const Submission &submission) const
{
    check_size(pass);
    const Addresses addresses = addresses_of(pass, locations);
    cl_mem input = buffer_of(locations[Input]);
    cl_mem output = buffer_of(locations[Output]);
    Workspace &workspace = submission.workspace;
    if (pass.operation == Operation::LocalResponse)
    {
        const bool is_in_place = input == output && locations[Input].address == locations[Output].address;
        const Launches<Response> launches = plan_response(pass, addresses, _machine, shape, is_in_place);
        const std::lock_guard lock(_mutex), queue_lock(workspace.mutex);
        const size_t size = pass.num_elements() * size_of(pass.encodings[Input].storage);
        const std::array<cl_mem, 3> chain = {
            input, is_in_place ? workspace.originals.at_least(*workspace.programs, size, false) : output, output};
        for (size_t index = 0; index < launches.count; ++index)
        {
            Kernel &kernel = prepare(launches, index);
            kernel.set_buffer(2, chain[index]);
            kernel.set_buffer(3, chain[index + 1]);
            submit(kernel, launches.all[index], submission);
        }
        return;
    }

    const Launches<Normalization> launches = plan_normalization(pass, addresses, _machine, shape);
    const std::lock_guard lock(_mutex), queue_lock(workspace.mutex);
    for (size_t index = 0; index < launches.count; ++index)
    {
        const Launch<Normalization> &launch = launches.all[index];
        Kernel &kernel = prepare(launches, index);
        const bool measures = pass.statistics == Statistics::Measured;
        kernel.set_local_size(2, measures ? launch.work_group * cell_bytes(_machine.tilings[launch.variant])
                                          : sizeof(Moments));
        kernel.set_buffer(3, workspace.partials.get());
        cl_uint argument = 4;
        for (const Operand operand : OperandsIn(_operands))
        {
            // A tensor that the layer lacks is never touched. Any buffer will do, and not every driver takes null.
            kernel.set_buffer(argument++, pass.has(operand) ? buffer_of(locations[operand]) : workspace.partials.get());
        }
        submit(kernel, launch, submission);
    }
}
} // namespace normkit::opencl
