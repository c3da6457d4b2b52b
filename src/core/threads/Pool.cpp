#include "src/core/threads/Pool.h"

#include "src/core/threads/Allowance.h"
#include "src/core/threads/Claim.h"
#include "src/core/threads/Guards.h"
#include "src/core/threads/Immortal.h"
#include "src/core/threads/Worker.h"

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <utility>

namespace normkit
{
namespace
{
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A guess: a few times what a sleep and a wake-up cost. It bridges the gap between back-to-back calls, and is short
/// enough to leave the CPUs to the app's other pools.
constexpr auto spin_time = 100us;
/// How long the pool makes do after a thread failed to start. A guess.
constexpr auto retry_delay = 100ms;
constexpr int any_cpu = -1;

unsigned int or_default(unsigned int chosen, unsigned int (*usable)())
{
    return chosen != 0 ? chosen : std::min(usable(), Pool::max_count);
}
} // namespace

/// The workers for one setting of the thread count and the affinity.
class Pool::Crew
{
public:
    /// Starts nothing.
    explicit Crew(std::vector<int> cpus = {}) : _cpus(std::move(cpus)) {}
    ~Crew() { forget_workers_of_parent(); }

    /// Brings the workers in line with the process, and starts those that are missing, as far as the system allows.
    void prepare(size_t threads) noexcept
    {
        forget_workers_of_parent();
        const Clock::time_point now = Clock::now();
        const bool is_due = now - _followed_at > allowance_max_age;
        if (is_due || pthread_equal(_latest_caller, pthread_self()) == 0)
        {
            follow_callers_priority();
        }
        const bool needs_workers = _workers.size() + 1 < threads && now >= _next_attempt;
        if (needs_workers && !start_workers(threads - 1))
        {
            _next_attempt = now + retry_delay;
        }
        if (is_due || needs_workers)
        {
            _followed_at = now;
            follow_process_cpus(threads);
        }
    }

    void run(size_t tasks, const Callback<size_t> &task)
    {
        const CancellationDeferred deferred;
        std::fenv_t floating_point;
        std::fegetenv(&floating_point);
        const size_t helpers = std::min(tasks - 1, _workers.size());
        for (size_t i = 0; i < helpers; ++i)
        {
            _workers[i]->offer(task, floating_point);
        }
        task(0);
        for (size_t index = tasks - 1; index > 0; --index)
        {
            if (index > helpers || _workers[index - 1]->withdraw())
            {
                task(index);
            }
        }
        for (size_t i = 0; i < helpers; ++i)
        {
            _workers[i]->wait_until_idle();
        }
    }

private:
    using Workers = std::vector<std::unique_ptr<Worker>>;

    bool start_workers(size_t count) noexcept
    {
        _niceness = std::max(_workers.empty() ? 0 : _niceness, niceness_of(0));
        try
        {
            _workers.reserve(count);
            for (size_t i = _workers.size(); i < count; ++i)
            {
                _workers.push_back(std::make_unique<Worker>(i + 1, i < _cpus.size() ? _cpus[i] : any_cpu));
            }
            return true;
        }
        catch (const std::exception &)
        {
            return false;
        }
    }

    void follow_process_cpus(size_t threads)
    {
        const cpu_set_t cpus = process_cpus();
        const bool have_changed = !CPU_EQUAL(&cpus, &_process_cpus);
        _process_cpus = cpus;
        // With more threads than CPUs, one that polls would keep one that works from running.
        const auto spin = threads <= recently_usable_cpus() ? spin_time : 0us;
        for (const auto &worker : _workers)
        {
            worker->set_spin(spin);
            if (have_changed)
            {
                worker->bind();
            }
        }
    }

    /// Raising a thread's priority takes a privilege, whereas a new thread inherits the caller's.
    void follow_callers_priority()
    {
        _latest_caller = pthread_self();
        if (_niceness > 0 && niceness_of(0) < _niceness)
        {
            _workers.clear();
            _niceness = 0;
        }
    }

    /// The threads do not exist in the child of a fork, so they cannot be joined, and one of the parent's may have been
    /// changing the list. It is overwritten unread.
    void forget_workers_of_parent()
    {
        if (const unsigned int now = process_generation(); std::exchange(_generation, now) != now)
        {
            new (&_workers) Workers();
        }
    }

    std::vector<int> _cpus;
    Workers _workers;
    unsigned int _generation = process_generation();
    Clock::time_point _next_attempt;

    Clock::time_point _followed_at;
    cpu_set_t _process_cpus{};
    int _niceness = 0; ///< The highest among the threads that started the workers.
    pthread_t _latest_caller = pthread_self();
};

Pool::Pool() : _crew(std::make_unique<Crew>()) {}

Pool::~Pool()
{
    shut_down();
}

Pool &Pool::get()
{
    static Immortal<Pool> pool;
    static const struct AtExit
    {
        ~AtExit() { pool.value.shut_down(); }
    } at_exit;
    return pool.value;
}

void Pool::check_count(unsigned int count)
{
    if (count > max_count)
    {
        char text[96];
        std::snprintf(text, sizeof(text), "set_num_threads: the number of threads must be at most %u; got %u",
                      max_count, count);
        throw std::runtime_error(text);
    }
}

void Pool::set_count(unsigned int count, std::vector<int> cpus)
{
    check_count(count);
    delete _next_crew.exchange(new Crew(std::move(cpus)));
    _chosen_count = count;
    _has_started = false;
    start();
}

void Pool::start()
{
    // Only once, since a caller that found the pool claimed would lose its help.
    if (!_has_started && !_has_started.exchange(true))
    {
        if (const Claim claim(_holder); claim && adopt_settings())
        {
            _crew->prepare(current_count());
        }
    }
}

size_t Pool::count() const
{
    return or_default(_chosen_count, recently_usable_cpus);
}

unsigned int Pool::current_count() const
{
    return or_default(_chosen_count, usable_cpus);
}

void Pool::run(size_t tasks, const Callback<size_t> &task) const
{
    if (tasks <= 1 || !try_run(tasks, task))
    {
        for (size_t index = 0; index < tasks; ++index)
        {
            task(index);
        }
    }
}

bool Pool::try_run(size_t tasks, const Callback<size_t> &task) const
{
    const Claim claim(_holder);
    if (tasks == 0 || !claim || !adopt_settings())
    {
        return tasks == 0;
    }
    _crew->prepare(count());
    _crew->run(tasks, task);
    return true;
}

/// The caller has claimed the pool. @return Whether there is a crew.
bool Pool::adopt_settings() const
{
    if (_crew != nullptr && _next_crew.load(std::memory_order_relaxed) != nullptr)
    {
        _crew.reset(_next_crew.exchange(nullptr));
    }
    return _crew != nullptr;
}

void Pool::shut_down()
{
    // If it is busy, one thread runs a layer while another exits; the workers then end with the process.
    if (const Claim claim(_holder); claim)
    {
        _crew = nullptr;
        delete _next_crew.exchange(nullptr);
    }
}
} // namespace normkit
