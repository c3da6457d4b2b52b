#include "src/core/threads/Allowance.h"

#include "src/core/threads/CpuQuota.h"

#include <algorithm>
#include <atomic>
#include <sys/resource.h>
#include <unistd.h>

namespace normkit
{
namespace
{
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A positive number that is slow to get. Threads that race only read it twice.
class Remembered
{
public:
    unsigned int get(unsigned int (*read)(), Clock::time_point now, Clock::duration max_age)
    {
        if (_value == 0 || now - Clock::time_point(Clock::duration(_read_at)) > max_age)
        {
            _value = read();
            _read_at = now.time_since_epoch().count();
        }
        return _value;
    }

private:
    std::atomic<unsigned int> _value{0};
    std::atomic<Clock::rep> _read_at{0};
};

Remembered cpus_in_mask;
Remembered cpus_in_quota;

unsigned int usable_cpus(Clock::duration mask_age, Clock::duration quota_age)
{
    const Clock::time_point now = Clock::now();
    return std::min(cpus_in_mask.get(count_process_cpus, now, mask_age), cpus_in_quota.get(cpu_quota, now, quota_age));
}
} // namespace

cpu_set_t process_cpus()
{
    cpu_set_t cpus;
    if (sched_getaffinity(getpid(), sizeof(cpus), &cpus) != 0)
    {
        CPU_ZERO(&cpus);
    }
    return cpus;
}

unsigned int count_process_cpus()
{
    const cpu_set_t cpus = process_cpus();
    const long count = CPU_COUNT(&cpus);
    return count != 0 ? count : std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
}

unsigned int usable_cpus()
{
    // The quota takes several files to read, and clients' kernels ask for the thread count in every run.
    return usable_cpus(Clock::duration::min(), 10ms);
}

unsigned int recently_usable_cpus()
{
    return usable_cpus(allowance_max_age, 1s);
}

int niceness_of(pid_t thread)
{
    const int policy = sched_getscheduler(thread) & ~SCHED_RESET_ON_FORK;
    const int least = policy == SCHED_IDLE ? 20 : policy == SCHED_BATCH ? 1 : 0;
    return std::max(getpriority(PRIO_PROCESS, thread), least); // On Linux each thread has a nice value of its own.
}

void raise_to_process_priority()
{
    if (const int wanted = niceness_of(getpid()); niceness_of(0) > wanted)
    {
        const sched_param none{};
        setpriority(PRIO_PROCESS, 0, wanted);
        sched_setscheduler(0, SCHED_OTHER, &none);
    }
}
} // namespace normkit
