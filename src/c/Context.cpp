#include "src/c/Context.h"

#include "src/c/Failure.h"
#include "src/c/Structs.h"
#include "src/core/threads/Pool.h"

#include <algorithm>

namespace normkit::c
{
namespace
{
normkit_context checked(const normkit_context *given)
{
    const normkit_context context = given == nullptr                                ? normkit_default_context()
                                    : given->struct_size == sizeof(normkit_context) ? *given
                                                                                    : current_version(*given);
    if (context.num_threads < (context.parallel_for != nullptr ? 1 : 0))
    {
        fail("normkit_context: num_threads is %d; it must be positive, or 0 for normkit's own threads",
             context.num_threads);
    }
    if (context.num_shares < 0 || context.share < 0 || context.share >= std::max(context.num_shares, 1))
    {
        fail("normkit_context: share is %d and num_shares is %d; the share must be from 0 to below their number",
             context.share, context.num_shares);
    }
    if (context.workspace == nullptr && context.workspace_size != 0)
    {
        fail("normkit_context: workspace_size is %zu, but the workspace is null", context.workspace_size);
    }
    return context;
}
} // namespace

size_t ContextThreads::count() const
{
    if (_parallel_for != nullptr || _count == 1)
    {
        return _count;
    }
    return std::min(Pool::get().count(), _count != 0 ? _count : SIZE_MAX);
}

void ContextThreads::run(size_t tasks, const Callback<size_t> &task) const
{
    if (_parallel_for == nullptr)
    {
        return Pool::get().run(tasks, task);
    }
    _parallel_for(
        _pool, [](void *argument, size_t index) { (*static_cast<const Callback<size_t> *>(argument))(index); },
        const_cast<Callback<size_t> *>(&task), tasks);
}

CallerContext::CallerContext(const normkit_context *given) : _given(checked(given)), _threads(_given)
{
    // A share is one thread's work.
    const bool is_share = _given.num_shares != 0;
    _context.resources.threads = is_share ? nullptr : &_threads;
    _context.resources.share = {static_cast<size_t>(_given.share), static_cast<size_t>(std::max(_given.num_shares, 1))};
    _context.resources.queue = _given.opencl_queue;
    _context.trace = _given.trace;
    _context.tracer = _given.tracer;
}

size_t CallerContext::workspace_size(const Plan &plan) const
{
    return plan.workspace_size(plan.count_threads(_context)) * _context.resources.share.total;
}

Context CallerContext::with_workspace(const Plan &plan, Location start) const
{
    Context context = _context;
    const Share &share = context.resources.share;
    context.workspace_size = _given.workspace_size / share.total;
    context.resources.scratch = {start.space, start.address + share.index * context.workspace_size};
    if (context.workspace_size < plan.workspace_size(1))
    {
        plan.description().refuse("the workspace has %zu bytes; these tensors need %zu", _given.workspace_size,
                                  workspace_size(plan));
    }
    return context;
}
} // namespace normkit::c

using namespace normkit;

normkit_status normkit_set_num_threads(int32_t count)
{
    return c::guarded(
        [&]
        {
            if (count < 0)
            {
                fail("set_num_threads: the count is %d; it must be positive, or 0 for every CPU", count);
            }
            Pool::get().set_count(count);
        });
}

normkit_status normkit_get_num_threads(int32_t *count)
{
    return c::guarded(
        [&] {
            c::required(count, "normkit_get_num_threads", "count") = static_cast<int32_t>(Pool::get().current_count());
        });
}
