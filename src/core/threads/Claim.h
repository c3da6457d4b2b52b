/// @file
/// Exclusive use of something without waiting for it, in a process that may fork.
#pragma once

#include <atomic>

namespace normkit
{
/// A number, never 0, that differs between a process and the children that it forks from the first call on.
unsigned int process_generation();

/// An attempt to lock a word that is 0 when free. Unlike a mutex, it may be tried again by the thread that holds it,
/// which fails, and it is free in the child of a fork whatever the parent's threads were doing.
class Claim
{
public:
    explicit Claim(std::atomic<unsigned int> &holder) : _holder(holder)
    {
        const unsigned int generation = process_generation();
        _is_held = holder.exchange(generation, std::memory_order_acquire) != generation;
    }
    Claim(const Claim &) = delete;
    Claim &operator=(const Claim &) = delete;
    ~Claim()
    {
        if (_is_held)
        {
            _holder.store(0, std::memory_order_release);
        }
    }

    explicit operator bool() const { return _is_held; }

private:
    std::atomic<unsigned int> &_holder;
    bool _is_held;
};
} // namespace normkit
