#include "arm_compute/runtime/CPP/CPPScheduler.h"
#include "src/core/threads/CpuQuota.h"
#include "tests/runtime/Errors.h"
#include "tests/runtime/Threads.h"

#include <cfenv>
#include <csignal>
#include <pthread.h>
#include <sched.h>

namespace arm_compute::test
{
namespace
{
using namespace std::chrono_literals;

/// The CPUs that the calling thread may use.
std::vector<int> allowed_cpus()
{
    cpu_set_t set;
    sched_getaffinity(0, sizeof(set), &set);
    std::vector<int> cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu)
    {
        if (CPU_ISSET(cpu, &set))
        {
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

void allow_cpus(const std::vector<int> &cpus)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const int cpu : cpus)
    {
        CPU_SET(cpu, &set);
    }
    ASSERT_EQ(sched_setaffinity(0, sizeof(set), &set), 0);
}

std::chrono::nanoseconds cpu_time(pthread_t thread)
{
    clockid_t clock{};
    timespec time{};
    EXPECT_EQ(pthread_getcpuclockid(thread, &clock), 0);
    EXPECT_EQ(clock_gettime(clock, &time), 0);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// Whether the thread uses no CPU time while @p action runs.
bool sleeps_during(pthread_t thread, const std::function<void()> &action)
{
    const auto before = cpu_time(thread);
    action();
    std::this_thread::sleep_for(20ms);
    return cpu_time(thread) == before;
}

class ThreadPool : public testing::Test
{
protected:
    /// The pool's threads by id.
    std::vector<pthread_t> start_threads(int count)
    {
        pool.set_num_threads(count);
        std::vector<pthread_t> threads(count);
        EXPECT_TRUE(on_each_thread(pool, count, [&](int id) { threads[id] = pthread_self(); }));
        return threads;
    }

    void expect_to_run(int steps, int runs)
    {
        StepKernel kernel(steps);
        for (int run = 0; run < runs; ++run)
        {
            pool.schedule(&kernel, dynamic_rows);
        }
        EXPECT_TRUE(kernel.ran_each_step(runs));
    }

    CPPScheduler pool;
};

TEST_F(ThreadPool, EachThreadStartsOnItsOwnRange)
{
    pool.set_num_threads(3);
    std::array<int, 3> first_steps = {-1, -1, -1};
    std::atomic<int> started{0};
    StepKernel kernel(30,
                      [&](int step, const ThreadInfo &info)
                      {
                          if (first_steps[info.thread_id] < 0)
                          {
                              first_steps[info.thread_id] = step;
                              ++started;
                              EXPECT_TRUE(eventually([&] { return started == 3; }));
                          }
                      });
    pool.schedule(&kernel, dynamic_rows);
    EXPECT_EQ(first_steps, (std::array{0, 10, 20}));
}

TEST_F(ThreadPool, ASlowThreadHoldsBackOnlyItsPresentStep)
{
    pool.set_num_threads(2);
    for (const int slow_step : {0, 20})
    {
        std::atomic<int> done{0};
        StepKernel kernel(40,
                          [&](int step, const ThreadInfo & /*info*/)
                          {
                              EXPECT_TRUE(step != slow_step || eventually([&] { return done == 39; }));
                              ++done;
                          });
        pool.schedule(&kernel, dynamic_rows);
        EXPECT_EQ(done, 40);
    }
}

TEST_F(ThreadPool, DoesNotWaitForAWorkerThatHasNotWoken)
{
    // A signal handler holds the idle worker.
    static std::atomic<bool> is_held;
    static std::atomic<bool> may_go;
    is_held = may_go = false;
    const pthread_t worker = start_threads(2)[1];
    sigset_t none;
    sigemptyset(&none);
    ASSERT_TRUE(on_each_thread(pool, 2, [&](int /*id*/) { pthread_sigmask(SIG_SETMASK, &none, nullptr); }));
    ASSERT_TRUE(eventually([&] { return sleeps_during(worker, [] {}); }));
    struct sigaction hold = {};
    hold.sa_handler = [](int /*signal*/)
    {
        for (is_held = true; !may_go;)
        {
            std::this_thread::sleep_for(1ms);
        }
    };
    sigaction(SIGUSR1, &hold, nullptr);
    pthread_kill(worker, SIGUSR1);
    ASSERT_TRUE(eventually([] { return is_held.load(); }));

    expect_to_run(100, 10);
    may_go = true;
    EXPECT_TRUE(on_each_thread(pool, 2));
}

TEST_F(ThreadPool, IdleWorkersSleepAndOnlyThoseNeededWake)
{
    const std::vector<pthread_t> threads = start_threads(4);
    for (size_t i = 1; i < threads.size(); ++i)
    {
        ASSERT_TRUE(eventually([&] { return sleeps_during(threads[i], [] {}); }));
    }
    // A worker that had only been pre-empted may still have to fall asleep, hence the retries.
    EXPECT_TRUE(eventually([&] { return sleeps_during(threads[1], [&] { expect_to_run(1, 100); }); }));
    EXPECT_TRUE(eventually([&] { return sleeps_during(threads[3], [&] { EXPECT_TRUE(on_each_thread(pool, 3)); }); }));
}

TEST_F(ThreadPool, ACallerThatFindsItBusyDoesItsOwnWork)
{
    pool.set_num_threads(2);
    const auto intrude = [&](int /*index*/)
    {
        const auto caller = std::this_thread::get_id();
        StepKernel kernel(50, [&](int, const ThreadInfo &) { EXPECT_EQ(std::this_thread::get_id(), caller); });
        pool.schedule(&kernel, dynamic_rows);
        EXPECT_TRUE(kernel.ran_each_step());
        EXPECT_EQ(kernel.calls(), 1);
    };
    EXPECT_TRUE(on_each_thread(pool, 2, [&](int /*id*/) { in_parallel(1, intrude); }));
}

TEST_F(ThreadPool, LosesNoWakeUpWhateverTheGapBetweenCalls)
{
    pool.set_num_threads(2);
    for (auto gap = 0us; gap < 300us; ++gap)
    {
        ASSERT_TRUE(on_each_thread(pool, 2));
        expect_to_run(3, 20);
        std::this_thread::sleep_for(gap);
    }
}

TEST_F(ThreadPool, ResizesAtAnyTimeEvenFromAWorkload)
{
    pool.set_num_threads(2);
    EXPECT_TRUE(on_each_thread(pool, 2, [&](int /*id*/) { pool.set_num_threads(3); }));
    EXPECT_TRUE(on_each_thread(pool, 3));
    in_parallel(3,
                [&](int index)
                {
                    for (int round = 0; round < 10; ++round)
                    {
                        pool.set_num_threads(1 + (index + round) % 4);
                        expect_to_run(20, 10);
                    }
                });
    pool.set_num_threads(70);
    EXPECT_ERROR(pool.set_num_threads(-1), "at most 1024");
    EXPECT_TRUE(on_each_thread(pool, 70));
    expect_to_run(5000, 2);
}

TEST_F(ThreadPool, HasAThreadForEachCpuThatTheProcessMayUse)
{
    const std::vector<int> cpus = allowed_cpus();
    const size_t usable = std::min<size_t>(cpus.size(), normkit::cpu_quota());
    EXPECT_EQ(pool.num_threads(), usable);
    allow_cpus({cpus.back()});
    EXPECT_EQ(pool.num_threads(), 1U);
    pool.set_num_threads(0);
    allow_cpus(cpus);
    EXPECT_EQ(pool.num_threads(), usable);
    EXPECT_TRUE(on_each_thread(pool, static_cast<int>(usable)));
}

TEST_F(ThreadPool, WorkersDoNotInheritThePinningOfTheThreadThatStartsThem)
{
    const std::vector<int> cpus = allowed_cpus();
    in_parallel(1,
                [&](int /*index*/)
                {
                    allow_cpus({cpus.back()});
                    pool.set_num_threads(2);
                });
    EXPECT_TRUE(on_each_thread(pool, 2, [&](int /*id*/) { EXPECT_EQ(allowed_cpus(), cpus); }));
}

TEST_F(ThreadPool, BindsWorkersWhereItIsTold)
{
    const std::vector<int> cpus = allowed_cpus();
    pool.set_num_threads_with_affinity(3, [&](int index, int /*count*/) { return index == 2 ? -1 : cpus.back(); });
    const auto check = [&](int id) { EXPECT_EQ(allowed_cpus(), id == 1 ? std::vector{cpus.back()} : cpus); };
    EXPECT_TRUE(on_each_thread(pool, 3, check));
    EXPECT_ERROR(pool.set_num_threads_with_affinity(2, [](int, int) { return 1 << 20; }), "a CPU's number");
}

TEST_F(ThreadPool, WorkersComputeInTheCallersFloatingPointMode)
{
    pool.set_num_threads(2);
    for (const int mode : {FE_DOWNWARD, FE_TONEAREST})
    {
        std::fesetround(mode);
        EXPECT_TRUE(on_each_thread(pool, 2, [&](int /*id*/) { EXPECT_EQ(std::fegetround(), mode); }));
    }
}
} // namespace
} // namespace arm_compute::test
