#pragma once

#include "tests/process/Probe.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

namespace probe
{
/// A stack with one guard page, and below that other data, as a fiber library lays them out.
class Fiber
{
public:
    explicit Fiber(size_t stack_size) : _stack_size(stack_size)
    {
        _memory = static_cast<char *>(
            mmap(nullptr, total_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        CHECK(_memory != MAP_FAILED && mprotect(_memory + neighbour_size, _page_size, PROT_NONE) == 0);
    }
    Fiber(const Fiber &) = delete;
    Fiber &operator=(const Fiber &) = delete;
    ~Fiber() { munmap(_memory, total_size()); }

    void run(const std::function<void()> &body) const
    {
        static const std::function<void()> *current = nullptr;
        ucontext_t caller;
        ucontext_t own;
        getcontext(&own);
        own.uc_stack.ss_sp = _memory + neighbour_size + _page_size;
        own.uc_stack.ss_size = _stack_size;
        own.uc_link = &caller;
        current = &body;
        makecontext(
            &own, [] { (*current)(); }, 0);
        CHECK(swapcontext(&caller, &own) == 0);
    }

    bool has_spared_its_neighbour() const
    {
        return std::string_view(_memory, neighbour_size).find_first_not_of('\0') == std::string_view::npos;
    }

private:
    static constexpr size_t neighbour_size = 256 << 10;

    size_t total_size() const { return neighbour_size + _page_size + _stack_size; }

    size_t _page_size = getpagesize();
    size_t _stack_size;
    char *_memory;
};
} // namespace probe
