#include "src/core/threads/Worker.h"

#include "src/core/threads/Allowance.h"
#include "src/core/threads/Guards.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace normkit
{
// A new thread inherits its creator's signal mask, affinity and priority, and the creator may be any of the app's.
Worker::Worker(size_t index, int cpu) : _cpu(cpu)
{
    const SignalsBlocked blocked;
    _thread = std::thread(
        [this, index]
        {
            _id = static_cast<pid_t>(syscall(SYS_gettid));
            bind();
            raise_to_process_priority();
            pthread_setname_np(pthread_self(), "normkit");
            serve(index);
        });
}

Worker::~Worker()
{
    const CancellationDeferred deferred;
    _state = State::Stopping;
    _thread_waiter.notify();
    _thread.join();
}

void Worker::offer(const Callback<size_t> &task, const std::fenv_t &floating_point)
{
    _task = &task;
    _floating_point = &floating_point;
    _state = State::Offered;
    _thread_waiter.notify();
}

bool Worker::withdraw()
{
    State offered = State::Offered;
    return _state.compare_exchange_strong(offered, State::Idle);
}

void Worker::wait_until_idle()
{
    _caller_waiter.wait([this] { return _state == State::Idle; });
}

void Worker::set_spin(std::chrono::microseconds spin)
{
    _thread_waiter.set_spin(spin);
    _caller_waiter.set_spin(spin);
}

void Worker::bind() const
{
    const pid_t id = _id;
    if (id == 0)
    {
        return; // It will do so itself.
    }
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    if (_cpu >= 0)
    {
        CPU_SET(_cpu, &cpus);
    }
    // The system refuses a CPU that is offline or outside the process's CPU set.
    if (_cpu < 0 || sched_setaffinity(id, sizeof(cpus), &cpus) != 0)
    {
        cpus = process_cpus();
        sched_setaffinity(id, sizeof(cpus), &cpus);
    }
}

void Worker::serve(size_t index)
{
    State seen = State::Idle;
    while (seen != State::Stopping)
    {
        _thread_waiter.wait([this] { return _state != State::Idle; });
        seen = State::Offered;
        if (_state.compare_exchange_strong(seen, State::Working))
        {
            std::fesetenv(_floating_point);
            (*_task)(index);
            _state = State::Idle;
            _caller_waiter.notify();
        }
    }
}
} // namespace normkit
