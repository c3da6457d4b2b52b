#include "src/runtime/CL/ClExecutor.h"

#include "arm_compute/runtime/CL/CLSubTensor.h"
#include "arm_compute/runtime/CL/CLTensor.h"
#include "src/core/CL/BinaryCache.h"
#include "src/core/CL/Trials.h"

namespace normkit::opencl
{
using namespace detail;

namespace
{
std::shared_ptr<Programs> programs_for(const CLCompileContext &compile_context, const Pass &plan)
{
    check_size(plan);
    CLScheduler::get().initialise_once();
    const std::shared_ptr<Programs> &given = compile_context.programs();
    return given != nullptr ? given : CLScheduler::get().workspace().programs;
}

/// The library's own tensors say when they get a buffer. A client's class may hand out a new one at any time.
bool announces_its_buffers(const ICLTensor *tensor)
{
    while (typeid(*tensor) == typeid(CLSubTensor))
    {
        tensor = static_cast<const CLSubTensor *>(tensor)->parent();
    }
    return typeid(*tensor) == typeid(CLTensor);
}
} // namespace

Executor::Executor(const CLCompileContext &compile_context, const Pass &plan)
    : _programs(programs_for(compile_context, plan)), _kernels(*_programs, plan), _tuned_sizes(sizes_of(plan)),
      _tuned_shape(_kernels.standard_shape())
{
    ICLTuner *tuner = CLScheduler::get().initialise_once();
    if (tuner == nullptr || plan.num_elements() == 0)
    {
        return;
    }
    std::string layer = to_hex(features_of(plan));
    for (const size_t size : _tuned_sizes)
    {
        layer += "-" + std::to_string(size);
    }
    std::optional<Trials> trials; // Made only if the tuner does not know the layer.
    const auto trial = [&](const CLLaunchShape &shape)
    { return (trials ? *trials : trials.emplace(_programs, _kernels, plan)).seconds(shape); };
    _tuned_shape = tuner->choose(_programs->facts().name, layer, _tuned_shape, trial);
}

Executor::Sizes Executor::sizes_of(const Pass &plan)
{
    return {plan.items.count, plan.rows.count, plan.lanes.size, plan.lanes_per_group};
}

const char *Executor::locate(const ITensor &tensor, const TensorLayout &layout, Location &location) const
{
    const auto *cl_tensor = dynamic_cast<const ICLTensor *>(&tensor);
    if (cl_tensor == nullptr)
    {
        return "is not an OpenCL tensor";
    }
    cl_mem buffer = cl_tensor->cl_buffer()();
    if (buffer == nullptr)
    {
        return "has no memory";
    }
    if (tensor.buffer() != nullptr)
    {
        return "is mapped; unmap it first";
    }
    if (QUERIED(cl_context, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) != _programs->context()())
    {
        return "has a buffer from another OpenCL context than the layer was configured in";
    }
    const auto size = QUERIED(size_t, clGetMemObjectInfo, buffer, CL_MEM_SIZE);
    if (layout.offset > size || layout.span > size - layout.offset)
    {
        return "has a buffer that is too small for its shape, strides and offset";
    }
    if (!announces_its_buffers(cl_tensor))
    {
        forget_buffers();
    }
    // A sub-buffer is taken as a part of its parent, so that overlaps show.
    cl_mem parent = QUERIED(cl_mem, clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
    location = parent == nullptr
                   ? Location{buffer, layout.offset}
                   : Location{parent, QUERIED(size_t, clGetMemObjectInfo, buffer, CL_MEM_OFFSET) + layout.offset};
    return nullptr;
}

void Executor::enqueue(const Pass &plan, const Locations &locations, cl_command_queue queue) const
{
    Workspace &workspace = CLScheduler::get().workspace();
    if (workspace.programs->context()() != _programs->context()())
    {
        fail("run: the layer was configured in another OpenCL context than CLScheduler's; configure it again");
    }
    const CLLaunchShape &shape = sizes_of(plan) == _tuned_sizes ? _tuned_shape : _kernels.standard_shape();
    _kernels.enqueue(plan, locations, shape, {queue, workspace});
}

void Executor::run(const Pass &plan, const Locations &locations) const
{
    cl_command_queue queue = CLScheduler::get().queue()();
    enqueue(plan, locations, queue);
    CHECKED(clFlush, queue);
}

std::unique_ptr<IExecutor> make_executor(const Pass &plan)
{
    return std::make_unique<Executor>(CLCompileContext(), plan);
}
} // namespace normkit::opencl
