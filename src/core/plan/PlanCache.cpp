#include "src/core/plan/PlanCache.h"

namespace normkit
{
void PlanCache::configure(const Callback<Description &> &describe)
{
    _configured.make(*_backend, describe);
    _backend->end_configuration();
    for (Plan &plan : _recent)
    {
        plan.reserve_like(_configured);
    }
}

void PlanCache::plan_anew(size_t digest, const Callback<Description &> &describe,
                          const Callback<const Plan &> &use) const
{
    for (size_t attempt = 0; attempt < capacity; ++attempt)
    {
        const size_t index = _oldest.fetch_add(1, std::memory_order_relaxed) % capacity;
        std::atomic<int> &users = _users[index];
        if (int none = 0; !users.compare_exchange_strong(none, busy, std::memory_order_acquire))
        {
            continue;
        }
        Pin pin;
        pin.take(users);
        try
        {
            _recent[index].make(*_backend, describe, &_configured.description());
        }
        catch (...)
        {
            users.fetch_sub(busy, std::memory_order_release);
            throw;
        }
        _digests[index].store(digest, std::memory_order_relaxed);
        users.fetch_sub(busy, std::memory_order_release);
        return use(_recent[index]);
    }
    Plan own;
    own.make(*_backend, describe, &_configured.description());
    use(own);
}
} // namespace normkit
