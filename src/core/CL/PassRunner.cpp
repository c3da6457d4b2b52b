#include "src/core/CL/ClBackend.h"
#include "src/core/CL/Trials.h"
#include "src/core/CL/TunerKey.h"
#include "src/core/plan/Counting.h"

namespace normkit::opencl
{
namespace
{
class PassRunner final : public Runner
{
public:
    explicit PassRunner(const ClBackend &backend) : _backend(backend) {}

    Demand prepare(const Pass &pass) override
    {
        check_size(pass);
        LaunchEntry entry = _backend.entry();
        std::optional<Trials> trials; // Made only if the tuner does not know the layer.
        const auto trial = [&](const LaunchShape &shape)
        { return (trials ? *trials : trials.emplace(_backend.programs(), pass, entry)).seconds(shape); };
        entry.shape = _backend.tuned_shape(tuner_key(pass), entry.shape, trial);
        _kernels.emplace(_backend.programs(), pass, entry);
        return {round_up(_kernels->scratch_bytes(), _backend.alignment())};
    }

    void run(const Locations &locations, const Resources &resources) const override
    {
        cl_command_queue queue = _backend.queue_for(resources.queue);
        // Only a run can tell that it is in place, so that copy is no part of the workspace that callers are asked for.
        const size_t copy_bytes = _kernels->copy_bytes(locations);
        if (copy_bytes == 0)
        {
            return _kernels->enqueue(locations, {queue, resources.scratch});
        }
        const std::shared_ptr<QueueMemory> memory = _backend.memory_for(queue);
        const std::lock_guard lock(memory->in_place_mutex);
        const Location copy{memory->in_place_copy.at_least(_backend.programs(), copy_bytes, false), 0};
        _kernels->enqueue(locations, {queue, copy});
    }

private:
    const ClBackend &_backend;
    std::optional<PassKernels> _kernels;
};
} // namespace

std::unique_ptr<Runner> ClBackend::make_runner() const
{
    return std::make_unique<PassRunner>(*this);
}
} // namespace normkit::opencl
