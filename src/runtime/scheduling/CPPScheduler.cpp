#include "arm_compute/runtime/CPP/CPPScheduler.h"

#include "src/core/threads/Immortal.h"
#include "src/core/threads/Pool.h"

#include <sched.h>

namespace arm_compute
{
CPPScheduler::CPPScheduler() : _own_pool(std::make_unique<normkit::Pool>()), _pool(*_own_pool) {}

CPPScheduler::CPPScheduler(normkit::Pool &pool) : _pool(pool) {}

CPPScheduler::~CPPScheduler() = default;

CPPScheduler &CPPScheduler::get()
{
    static normkit::Immortal<CPPScheduler> scheduler(normkit::Pool::get());
    return scheduler.value;
}

void CPPScheduler::set_num_threads(unsigned int num_threads)
{
    _pool.set_count(num_threads);
}

void CPPScheduler::set_num_threads_with_affinity(unsigned int num_threads, BindFunc func)
{
    normkit::Pool::check_count(num_threads);
    const unsigned int count = num_threads != 0 ? num_threads : num_threads_hint();
    std::vector<int> cpus;
    for (unsigned int index = 1; func && index < count; ++index)
    {
        cpus.push_back(func(static_cast<int>(index), static_cast<int>(cpu_info().get_cpu_num())));
        if (cpus.back() >= CPU_SETSIZE)
        {
            detail::fail("Scheduler: a CPU's number must be below %d; got %d", CPU_SETSIZE, cpus.back());
        }
    }
    _pool.set_count(num_threads, std::move(cpus));
}

unsigned int CPPScheduler::num_threads() const
{
    return _pool.current_count();
}

void CPPScheduler::start_threads()
{
    _pool.start();
}

bool CPPScheduler::run_on_threads(unsigned int count, const ThreadTask &task)
{
    return _pool.try_run(count,
                         [&](size_t index) {
                             task(index, {static_cast<int>(index), static_cast<int>(count), &cpu_info()});
                         });
}
} // namespace arm_compute
