#include "src/core/CL/Queues.h"

#include "src/core/CL/Devices.h"
#include "src/core/threads/Immortal.h"

namespace normkit::opencl
{
namespace
{
/// Finds objects by two handles, for as long as someone else keeps them.
template <typename Value>
class Registry
{
public:
    template <typename Make>
    std::shared_ptr<Value> find(const void *first, const void *second, const Make &make)
    {
        const std::lock_guard lock(_mutex);
        for (auto entry = _entries.begin(); entry != _entries.end();)
        {
            entry = entry->second.expired() ? _entries.erase(entry) : std::next(entry);
        }
        std::weak_ptr<Value> &entry = _entries[{first, second}];
        std::shared_ptr<Value> value = entry.lock();
        entry = value = value != nullptr ? value : make();
        return value;
    }

private:
    Mutex _mutex;
    std::map<std::pair<const void *, const void *>, std::weak_ptr<Value>> _entries;
};

struct Shared
{
    Registry<Programs> programs;
    Registry<QueueMemory> memories;
    Mutex default_mutex;
    std::shared_ptr<const DefaultQueue> default_queue;
};

Shared &shared()
{
    static Immortal<Shared> instance;
    return instance.value;
}

/// A context holds much of a GPU's memory, and each load of the library would otherwise leave one behind.
[[gnu::destructor(101)]] void release_when_unloaded()
{
    if (is_being_unloaded())
    {
        shared().~Shared();
        new (&shared()) Shared;
    }
}

std::shared_ptr<const DefaultQueue> make_default(cl_command_queue queue)
{
    const QueuePlace place = place_of(queue);
    const std::shared_ptr<Programs> programs = programs_of(place.context, place.device);
    return std::make_shared<DefaultQueue>(DefaultQueue{retained(queue), programs, memory_of(programs, queue)});
}
} // namespace

std::shared_ptr<Programs> programs_of(cl_context context, cl_device_id device)
{
    return shared().programs.find(context, device,
                                  [&]
                                  {
                                      check_usable(device);
                                      return std::make_shared<Programs>(context, device);
                                  });
}

QueuePlace place_of(cl_command_queue queue)
{
    const auto properties = QUERIED(cl_command_queue_properties, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
    if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
    {
        fail("OpenCL: the queue runs out of order; layers need an in-order queue");
    }
    return {QUERIED(cl_context, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT),
            QUERIED(cl_device_id, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE)};
}

std::shared_ptr<QueueMemory> memory_of(const std::shared_ptr<Programs> &programs, cl_command_queue queue)
{
    return shared().memories.find(programs.get(), queue, [&] { return std::make_shared<QueueMemory>(programs); });
}

std::shared_ptr<const DefaultQueue> find_default_queue()
{
    const std::lock_guard lock(shared().default_mutex);
    return shared().default_queue;
}

std::shared_ptr<const DefaultQueue> default_queue()
{
    // From here on a forked child is refused, and so never waits for the lock.
    refuse_forked_child();
    driver();
    const std::lock_guard lock(shared().default_mutex);
    if (shared().default_queue == nullptr)
    {
        cl_device_id device = default_device().id;
        auto *platform = QUERIED(cl_platform_id, clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
        const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                    reinterpret_cast<cl_context_properties>(platform), 0};
        const Owned<cl_context> context(CREATED(clCreateContext, properties, 1, &device, nullptr, nullptr));
        const Owned<cl_command_queue> queue(CREATED(clCreateCommandQueue, context.get(), device, 0));
        shared().default_queue = make_default(queue.get());
    }
    return shared().default_queue;
}

void set_default_queue(cl_command_queue queue)
{
    std::shared_ptr<const DefaultQueue> other = queue != nullptr ? make_default(queue) : nullptr;
    const std::lock_guard lock(shared().default_mutex);
    shared().default_queue.swap(other);
}
} // namespace normkit::opencl
