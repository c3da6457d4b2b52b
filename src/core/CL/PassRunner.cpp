#include "src/core/CL/BinaryCache.h"
#include "src/core/CL/ClBackend.h"
#include "src/core/CL/Trials.h"

namespace normkit::opencl
{
struct ClBackend::Kernels
{
    Mutex mutex;
    std::map<std::tuple<Operation, Statistics, uint64_t>, LayerKernels> by_features;
};

namespace
{
class PassRunner final : public Runner
{
public:
    explicit PassRunner(const ClBackend &backend) : _backend(backend) {}

    Demand prepare(const Pass &pass) override
    {
        check_size(pass);
        _pass = &pass;
        const uint64_t features = features_of(pass);
        const std::lock_guard lock(_backend.kernels->mutex);
        _kernels = &_backend.kernels->by_features
                        .try_emplace({pass.operation, pass.statistics, features}, _backend.programs(), pass)
                        .first->second;
        std::string key = to_hex(features);
        for (const size_t size : {pass.items.count, pass.rows.count, pass.lanes.size, pass.lanes_per_group})
        {
            key += "-" + std::to_string(size);
        }
        std::optional<Trials> trials; // Made only if the tuner does not know the layer.
        const auto trial = [&](const LaunchShape &shape)
        {
            const Programs &programs = _backend.programs();
            return (trials ? *trials
                           : trials.emplace(programs_of(programs.context(), programs.device()), *_kernels, pass))
                .seconds(shape);
        };
        _shape = _backend.tuned_shape(key, _kernels->standard_shape(), trial);
        return {};
    }

    void run(const Locations &locations, const Resources &resources) const override
    {
        cl_command_queue queue = _backend.queue_for(resources.queue);
        _kernels->enqueue(*_pass, locations, _shape, {queue, _backend.memory_for(queue)->partials});
    }

private:
    const ClBackend &_backend;
    const Pass *_pass = nullptr;
    const LayerKernels *_kernels = nullptr;
    LaunchShape _shape{};
};
} // namespace

std::unique_ptr<Runner> ClBackend::make_runner() const
{
    if (kernels == nullptr)
    {
        kernels = std::make_shared<Kernels>();
    }
    return std::make_unique<PassRunner>(*this);
}
} // namespace normkit::opencl
