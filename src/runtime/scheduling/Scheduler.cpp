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

/// Keeps `custom` alive.
struct CustomOwner
{
    /// @return The previous scheduler, to be destroyed outside the lock.
    std::shared_ptr<IScheduler> replace(std::shared_ptr<IScheduler> next)
    {
        const std::lock_guard lock(mutex);
        scheduler.swap(next);
        custom = scheduler.get();
        return next;
    }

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
    // It is dropped at exit. Layers in later exit handlers run on their own thread, or set another.
    static normkit::Immortal<CustomOwner> owner;
    static const struct AtExit
    {
        ~AtExit() { owner.value.replace(nullptr); }
    } at_exit;
    owner.value.replace(std::move(scheduler));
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
