#include "arm_compute/runtime/Scheduler.h"

#include "arm_compute/runtime/CPP/CPPScheduler.h"
#include "arm_compute/runtime/OMP/OMPScheduler.h"
#include "arm_compute/runtime/SingleThreadScheduler.h"
#include "src/core/threads/Immortal.h"

#include <mutex>

namespace arm_compute
{
namespace
{
using Type = Scheduler::Type;

std::atomic<Type> active_type{Type::CPP};
std::atomic<IScheduler *> custom{nullptr};

/// Keeps `custom` alive. Layers that run in later static destructors do so on their own thread.
struct CustomOwner
{
    ~CustomOwner() { custom = nullptr; }

    std::mutex mutex;
    std::shared_ptr<IScheduler> scheduler;
};

template <typename BuiltIn>
IScheduler *instance_of()
{
    static normkit::Immortal<BuiltIn> scheduler;
    return &scheduler.value;
}

/// Null if it is not available.
IScheduler *find(Type type)
{
    switch (type)
    {
    case Type::ST:
        return instance_of<SingleThreadScheduler>();
    case Type::CPP:
        return &CPPScheduler::get();
#ifdef _OPENMP
    case Type::OMP:
        return instance_of<OMPScheduler>();
#endif
    case Type::CUSTOM:
        return custom;
    default:
        return nullptr;
    }
}
} // namespace

IScheduler &Scheduler::get()
{
    IScheduler *scheduler = find(active_type);
    return *(scheduler != nullptr ? scheduler : find(Type::ST));
}

Type Scheduler::get_type()
{
    return active_type;
}

bool Scheduler::is_available(Type type)
{
    return find(type) != nullptr;
}

void Scheduler::set(std::shared_ptr<IScheduler> scheduler)
{
    if (scheduler == nullptr)
    {
        detail::fail("Scheduler: the custom scheduler is null");
    }
    static CustomOwner owner;
    const std::lock_guard lock(owner.mutex);
    owner.scheduler.swap(scheduler);
    custom = owner.scheduler.get();
    active_type = Type::CUSTOM;
}

void Scheduler::set(Type type)
{
    if (!is_available(type))
    {
        detail::fail("Scheduler: %s", type == Type::CUSTOM ? "no custom scheduler has been set"
                                                           : "this library was built without OpenMP");
    }
    active_type = type;
}
} // namespace arm_compute
