#pragma once

#include "arm_compute/normkit.h"
#include "src/core/plan/Plan.h"

namespace normkit::c
{
/// The caller's parallel-for, or else normkit's pool, which is not touched until a run has work for threads.
class ContextThreads final : public Threads
{
public:
    constexpr ContextThreads() = default;
    explicit ContextThreads(const normkit_context &context)
        : _parallel_for(context.parallel_for), _pool(context.thread_pool), _count(context.num_threads)
    {
    }

    size_t count() const override;
    void run(size_t tasks, const Callback<size_t> &task) const override;

private:
    normkit_parallel_for _parallel_for = nullptr;
    void *_pool = nullptr;
    size_t _count = 0; ///< 0 for all of the pool's.
};

inline constexpr ContextThreads default_threads;
inline constexpr Context default_context{{&default_threads, 1, {}, nullptr, {}}};

/// A caller's context in the engine's terms, less its workspace, which a back end must locate.
class CallerContext
{
public:
    /// Null is the default.
    explicit CallerContext(const normkit_context *given);
    CallerContext(const CallerContext &) = delete;
    CallerContext &operator=(const CallerContext &) = delete;

    const Context &get() const { return _context; }
    const normkit_context &given() const { return _given; }

    /// What all the shares of a run need between them.
    size_t workspace_size(const Plan &plan) const;
    /// The context with this share's part of the caller's workspace, which starts at `start`. Refuses too little.
    Context with_workspace(const Plan &plan, Location start) const;

private:
    const normkit_context _given;
    const ContextThreads _threads;
    Context _context;
};
} // namespace normkit::c
