#include "arm_compute/runtime/CPP/CPPScheduler.h"

#include "src/core/threads/Immortal.h"
#include "src/runtime/Claim.h"
#include "src/runtime/Worker.h"

#include <sched.h>

namespace arm_compute
{
namespace
{
using namespace std::chrono_literals;

/// A guess: a few times what a sleep and a wake-up cost. It bridges the gap between back-to-back calls, and is short
/// enough to leave the CPUs to the app's other pools.
constexpr auto spin_time = 100us;
/// How long the pool makes do after a thread failed to start. A guess.
constexpr auto retry_delay = 100ms;
constexpr int any_cpu = -1;
} // namespace

/// The workers for one setting of the thread count and the affinity.
class CPPScheduler::Crew
{
public:
    /// Starts nothing. @p cpus has an entry for each worker.
    explicit Crew(std::vector<int> cpus) : _cpus(std::move(cpus)) {}
    ~Crew() { forget_workers_of_parent(); }

    /// Starts the workers that are missing, as far as the system allows.
    void start() noexcept
    {
        forget_workers_of_parent();
        if (_workers.size() == _cpus.size() || std::chrono::steady_clock::now() < _next_attempt)
        {
            return;
        }
        // With more threads than CPUs, one that polls would keep one that works from running.
        const auto spin = _cpus.size() < CPUInfo::get().get_cpu_num() ? spin_time : 0us;
        try
        {
            _workers.reserve(_cpus.size());
            for (size_t i = _workers.size(); i < _cpus.size(); ++i)
            {
                _workers.push_back(std::make_unique<detail::Worker>(static_cast<unsigned int>(i + 1), _cpus[i], spin));
            }
        }
        catch (const std::exception &)
        {
            _next_attempt = std::chrono::steady_clock::now() + retry_delay;
        }
    }

    void run(detail::Job &job)
    {
        std::fenv_t floating_point;
        std::fegetenv(&floating_point);
        const size_t helpers = std::min<size_t>(job.num_threads() - 1, _workers.size());
        for (size_t i = 0; i < helpers; ++i)
        {
            _workers[i]->offer(job, floating_point);
        }
        job.work(0);
        for (size_t i = 0; i < helpers; ++i)
        {
            _workers[i]->withdraw();
        }
        for (size_t i = 0; i < helpers; ++i)
        {
            _workers[i]->wait_until_idle();
        }
    }

private:
    using Workers = std::vector<std::unique_ptr<detail::Worker>>;

    /// The threads do not exist in the child of a fork, so they cannot be joined, and one of the parent's may have been
    /// changing the list. It is overwritten unread.
    void forget_workers_of_parent()
    {
        if (const unsigned int now = detail::process_generation(); std::exchange(_generation, now) != now)
        {
            new (&_workers) Workers();
        }
    }

    std::vector<int> _cpus;
    Workers _workers;
    unsigned int _generation = detail::process_generation();
    std::chrono::steady_clock::time_point _next_attempt;
};

CPPScheduler::CPPScheduler()
    : _num_threads(num_threads_hint()), _crew(std::make_unique<Crew>(std::vector<int>(_num_threads - 1, any_cpu)))
{
}

CPPScheduler::~CPPScheduler()
{
    shut_down();
}

CPPScheduler &CPPScheduler::get()
{
    // The workers stop at exit, or before the library is unloaded. The scheduler stays usable, without them.
    static normkit::Immortal<CPPScheduler> scheduler;
    static const struct AtExit
    {
        ~AtExit() { scheduler.value.shut_down(); }
    } at_exit;
    return scheduler.value;
}

void CPPScheduler::set_num_threads(unsigned int num_threads)
{
    set_num_threads_with_affinity(num_threads, nullptr);
}

void CPPScheduler::set_num_threads_with_affinity(unsigned int num_threads, BindFunc func)
{
    num_threads = resolve_num_threads(num_threads);
    std::vector<int> cpus(num_threads - 1, any_cpu);
    for (size_t i = 0; func && i < cpus.size(); ++i)
    {
        cpus[i] = func(static_cast<int>(i + 1), static_cast<int>(num_threads_hint()));
        if (cpus[i] >= CPU_SETSIZE)
        {
            detail::fail("Scheduler: a CPU's number must be below %d; got %d", CPU_SETSIZE, cpus[i]);
        }
    }
    delete _next_crew.exchange(new Crew(std::move(cpus)));
    _num_threads = num_threads;
    _has_started = false;
    start_threads();
}

void CPPScheduler::start_threads()
{
    // Only once, since a caller that found the pool claimed would lose its help.
    if (!_has_started && !_has_started.exchange(true))
    {
        if (const detail::Claim claim(_holder); claim)
        {
            ready_crew();
        }
    }
}

void CPPScheduler::run_job(detail::Job &job)
{
    if (const detail::Claim claim(_holder); claim && ready_crew())
    {
        _crew->run(job);
    }
    else
    {
        job.run_alone();
    }
}

/// Adopts any new settings, and starts their workers. The caller has claimed the pool. @return Whether there is a crew.
bool CPPScheduler::ready_crew() noexcept
{
    if (_next_crew.load(std::memory_order_relaxed) != nullptr)
    {
        _crew.reset(_next_crew.exchange(nullptr));
    }
    if (_crew != nullptr)
    {
        _crew->start();
    }
    return _crew != nullptr;
}

void CPPScheduler::shut_down()
{
    // If it is busy, one thread runs a layer while another exits; the workers then end with the process.
    if (const detail::Claim claim(_holder); claim)
    {
        _crew = nullptr;
        delete _next_crew.exchange(nullptr);
    }
}
} // namespace arm_compute
