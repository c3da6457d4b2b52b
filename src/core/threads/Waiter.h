/// @file
/// How one thread waits for another: quickly if the wait is short, and at no cost if it is long.
#pragma once

#include <atomic>
#include <chrono>
#include <semaphore.h>
#include <thread>

namespace normkit
{
/// Lets one thread at a time wait for a condition on sequentially consistent atomics.
///
/// It sleeps on a semaphore because posting one never blocks, whereas signalling a condition variable can wait for a
/// sleeper that the system has not run yet.
class Waiter
{
public:
    /// What polling does when another thread could use the CPU.
    enum class Polling
    {
        KeepsCpu,
        YieldsCpu
    };

    explicit Waiter(Polling polling) : _polling(polling) { sem_init(&_semaphore, 0, 0); }
    Waiter(const Waiter &) = delete;
    Waiter &operator=(const Waiter &) = delete;
    ~Waiter() { sem_destroy(&_semaphore); }

    /// From now on a wait polls for up to @p spin before it sleeps. Any thread may call it.
    void set_spin(std::chrono::microseconds spin) { _spin.store(spin, std::memory_order_relaxed); }

    /// Returns once `is_ready()`. It polls again after each wake-up, so that a thread that woke too late for one job is
    /// in time for the next.
    template <typename Condition>
    void wait(Condition is_ready)
    {
        while (!poll(is_ready))
        {
            _is_asleep = true;
            if (is_ready() && _is_asleep.exchange(false))
            {
                return;
            }
            while (sem_wait(&_semaphore) != 0) // A signal handler ran.
            {
            }
        }
    }

    /// Call it after making the condition true. It makes a system call only if the waiter sleeps.
    void notify()
    {
        if (_is_asleep && _is_asleep.exchange(false))
        {
            sem_post(&_semaphore);
        }
    }

private:
    template <typename Condition>
    bool poll(Condition is_ready) const
    {
        if (is_ready())
        {
            return true;
        }
        const auto deadline = std::chrono::steady_clock::now() + _spin.load(std::memory_order_relaxed);
        while (std::chrono::steady_clock::now() < deadline)
        {
            for (int polls_per_clock_read = 16; polls_per_clock_read > 0; --polls_per_clock_read)
            {
                pause();
                if (is_ready())
                {
                    return true;
                }
            }
            if (_polling == Polling::YieldsCpu)
            {
                std::this_thread::yield();
            }
        }
        return is_ready();
    }

    static void pause()
    {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__) || defined(__arm__)
        __asm__ volatile("yield");
#endif
    }

    std::atomic<std::chrono::microseconds> _spin{std::chrono::microseconds(0)};
    Polling _polling;
    std::atomic<bool> _is_asleep{false};
    sem_t _semaphore;
};
} // namespace normkit
