#include "src/runtime/CL/ClBackend.h"

#include "arm_compute/runtime/CL/CLScheduler.h"
#include "src/core/CL/BinaryCache.h"
#include "src/core/CL/Trials.h"
#include "src/core/plan/Error.h"

namespace normkit::opencl
{
using arm_compute::CLScheduler;

class ClBackend::PassRunner final : public Runner
{
public:
    explicit PassRunner(const ClBackend &backend) : _backend(backend) {}

    Demand prepare(const Pass &pass) override
    {
        check_size(pass);
        _pass = &pass;
        std::tie(_kernels, _shape) = _backend.kernels_for(pass);
        return {};
    }

    void run(const Locations &locations, const Resources &resources) const override
    {
        auto *queue = static_cast<cl_command_queue>(resources.queue);
        Workspace &workspace = _backend.queue_workspace();
        _kernels->enqueue(*_pass, locations, _shape,
                          {queue != nullptr ? queue : CLScheduler::get().queue()(), workspace});
    }

private:
    const ClBackend &_backend;
    const Pass *_pass = nullptr;
    const LayerKernels *_kernels = nullptr;
    CLLaunchShape _shape{};
};

ClBackend::ClBackend(const arm_compute::CLCompileContext &compile_context)
{
    CLScheduler::get().initialise_once();
    const std::shared_ptr<Programs> &given = compile_context.programs();
    _programs = given != nullptr ? given : CLScheduler::get().workspace().programs;
}

std::unique_ptr<Runner> ClBackend::make_runner() const
{
    return std::make_unique<PassRunner>(*this);
}

Workspace &ClBackend::queue_workspace() const
{
    Workspace &workspace = CLScheduler::get().workspace();
    if (workspace.programs->context()() != _programs->context()())
    {
        fail("run: the layer was configured in another OpenCL context than CLScheduler's; configure it again");
    }
    return workspace;
}

void ClBackend::lend_workspace(size_t size, void * /*queue*/, const Callback<Location> &use) const
{
    Workspace &workspace = queue_workspace();
    const std::lock_guard lock(workspace.lending_mutex);
    if (size > workspace.lent_size)
    {
        workspace.lent = make_buffer(*_programs, size, false);
        workspace.lent_size = size;
    }
    use({workspace.lent(), 0});
}

std::pair<const LayerKernels *, CLLaunchShape> ClBackend::kernels_for(const Pass &pass) const
{
    const std::lock_guard lock(_mutex);
    const uint64_t features = features_of(pass);
    auto &[kernels, tuned_shapes] =
        _kernels.try_emplace({pass.operation, pass.statistics, features}, *_programs, pass).first->second;
    const Sizes sizes = {pass.items.count, pass.rows.count, pass.lanes.size, pass.lanes_per_group};
    if (arm_compute::ICLTuner *tuner = _is_tuning ? CLScheduler::get().initialise_once() : nullptr)
    {
        std::string layer = to_hex(features);
        for (const size_t size : sizes)
        {
            layer += "-" + std::to_string(size);
        }
        std::optional<Trials> trials; // Made only if the tuner does not know the layer.
        const auto trial = [&, &kernels = kernels](const CLLaunchShape &shape)
        { return (trials ? *trials : trials.emplace(_programs, kernels, pass)).seconds(shape); };
        tuned_shapes[sizes] = tuner->choose(_programs->facts().name, layer, kernels.standard_shape(), trial);
    }
    const auto tuned = tuned_shapes.find(sizes);
    return {&kernels, tuned != tuned_shapes.end() ? tuned->second : kernels.standard_shape()};
}

const char *ClBackend::locate(cl_mem buffer, size_t offset, size_t size, Location &location) const
{
    if (buffer == nullptr)
    {
        return "has no memory";
    }
    if (QUERIED(cl_context, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) != _programs->context()())
    {
        return "has a buffer from another OpenCL context than the layer was configured in";
    }
    const auto capacity = QUERIED(size_t, clGetMemObjectInfo, buffer, CL_MEM_SIZE);
    if (offset > capacity || size > capacity - offset)
    {
        return "has a buffer that is too small for its shape, strides and offset";
    }
    // A sub-buffer is taken as a part of its parent, so that overlaps show.
    cl_mem parent = QUERIED(cl_mem, clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
    location = parent == nullptr
                   ? Location{buffer, offset}
                   : Location{parent, QUERIED(size_t, clGetMemObjectInfo, buffer, CL_MEM_OFFSET) + offset};
    return nullptr;
}
} // namespace normkit::opencl
