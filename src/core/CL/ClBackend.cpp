#include "src/core/CL/ClBackend.h"

#include "src/core/CL/Devices.h"

#include <algorithm>
#include <atomic>

namespace normkit::opencl
{
namespace
{
std::atomic<Tuner> current_tuner{nullptr};
}

void set_tuner(Tuner tuner)
{
    current_tuner = tuner;
}

ClBackend::ClBackend(std::shared_ptr<Programs> programs)
    : _programs(std::move(programs)),
      _entry(launch_entry_for(_programs->facts().name + " " + _programs->facts().vendor))
{
}

LaunchShape ClBackend::tuned_shape(const std::string &key, const LaunchShape &standard, const Trial &trial) const
{
    if (const Tuner tuner = _is_tuning ? current_tuner.load() : nullptr)
    {
        const LaunchShape shape = tuner(model_of(_programs->device()), key, standard, trial);
        return _tuned_shapes[key] = shape;
    }
    const auto tuned = _tuned_shapes.find(key);
    return tuned != _tuned_shapes.end() ? tuned->second : standard;
}

cl_command_queue ClBackend::queue_for(void *given) const
{
    auto *queue = static_cast<cl_command_queue>(given);
    const std::shared_ptr<const DefaultQueue> usual = queue == nullptr ? find_default_queue() : nullptr;
    if (queue == nullptr && usual == nullptr)
    {
        fail("run: no OpenCL queue is given, and the default one is not initialised");
    }
    const QueuePlace place =
        queue != nullptr ? place_of(queue) : QueuePlace{usual->programs->context(), usual->programs->device()};
    if (place.context != _programs->context() || place.device != _programs->device())
    {
        fail("run: the layer was configured %s than that of %s; configure it again for that queue",
             place.context != _programs->context() ? "in another OpenCL context" : "on another OpenCL device",
             queue != nullptr ? "the queue that is given" : "the default queue");
    }
    return queue != nullptr ? queue : usual->queue.get();
}

std::shared_ptr<QueueMemory> ClBackend::memory_for(cl_command_queue queue) const
{
    const std::lock_guard lock(_mutex);
    const auto found = std::find_if(_recent_queues.begin(), _recent_queues.end() - 1,
                                    [&](const RecentQueue &recent) { return recent.queue == queue; });
    if (found->queue != queue)
    {
        *found = {queue, memory_of(_programs, queue)};
    }
    std::rotate(_recent_queues.begin(), found, found + 1);
    return _recent_queues.front().memory;
}

void ClBackend::lend_workspace(size_t size, void *queue, const Callback<Location> &use) const
{
    // A layer may be configured before the default queue is moved to its context, so that is not checked here.
    const std::shared_ptr<QueueMemory> memory =
        memory_for(queue != nullptr ? static_cast<cl_command_queue>(queue) : default_queue()->queue.get());
    const std::lock_guard lock(memory->workspace_mutex);
    use({memory->workspace.at_least(*_programs, size, false), 0});
}
} // namespace normkit::opencl
