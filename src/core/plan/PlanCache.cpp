#include "src/core/plan/PlanCache.h"

namespace normkit
{
namespace
{
/// The back end has chosen its kernels for the configured operands and types.
void check_like_configured(const Description &layer, const Description &configured)
{
    if (const OperandSet missing = configured.given & ~layer.present())
    {
        layer.refuse("%s was configured, but is missing from this run", layer.name_of(first_of(missing)));
    }
    for (const View &view : layer.views())
    {
        if (!configured.has(view.operand))
        {
            layer.refuse("%s is given to this run, but was not configured", layer.name_of(view.operand));
        }
        if (view.is_open)
        {
            layer.refuse("%s is not initialised; it needs a shape and a type", layer.name_of(view.operand));
        }
        if (const char *type = configured[view.operand].type_name; view.type_name != type)
        {
            layer.refuse("%s has type %s; it was configured with %s", layer.name_of(view.operand), view.type_name,
                         type);
        }
    }
}
} // namespace

void PlanCache::configure(const Callback<Description &> &describe)
{
    _configured.make(*_backend, describe);
    _backend->end_configuration();
    for (Plan &plan : _recent)
    {
        plan.reserve_like(_configured);
    }
}

void PlanCache::remake(Plan &plan, const Callback<Description &> &describe) const
{
    plan.make(*_backend,
              [&](Description &description)
              {
                  describe(description);
                  check_like_configured(description, _configured.description());
              });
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
            remake(_recent[index], describe);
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
    remake(own, describe);
    use(own);
}
} // namespace normkit
