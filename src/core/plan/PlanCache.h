#pragma once

#include "src/core/plan/Plan.h"

#include <atomic>

namespace normkit
{
/// A configured layer: the plan for the shapes that it was configured with, and those for its most recent others. It
/// holds no tensors. Many threads may use it at once, and none waits for another.
///
/// A front passes each call as an object with three methods:
///  - `size_t digest()`, which is cheap, and equal for calls that are alike;
///  - `bool matches(const Description &)`, whether a description that the front made is still true of this call;
///  - `void describe(Description &)`.
class PlanCache
{
public:
    /// Throws if the call is not valid.
    template <typename Call>
    PlanCache(std::unique_ptr<Backend> backend, const Call &call) : _backend(std::move(backend))
    {
        configure([&](Description &description) { call.describe(description); });
        _configured_digest = call.digest();
    }

    const Plan &configured() const { return _configured; }

    /// Calls `use` with the plan for a call, which must have the configured operands and types. An ordinary layer's new
    /// shape allocates nothing, unless other threads are using every plan.
    template <typename Call, typename Use>
    [[gnu::always_inline]] void with_plan(const Call &call, const Use &use) const
    {
        const size_t digest = call.digest();
        Pin pin;
        const Plan *plan = digest == _configured_digest ? &_configured : find_recent(digest, pin);
        if (plan == nullptr || !call.matches(plan->description()))
        {
            pin.release();
            return with_other_plan(call, use);
        }
        use(*plan);
    }

private:
    static constexpr size_t capacity = 4;
    /// Added to a plan's count of users while it is being made.
    static constexpr int busy = -(1 << 30);

    /// Keeps a recent plan from being replaced.
    class Pin
    {
    public:
        Pin() = default;
        Pin(const Pin &) = delete;
        Pin &operator=(const Pin &) = delete;
        [[gnu::always_inline]] ~Pin() { release(); }

        /// Returns whether the plan may be read.
        bool take(std::atomic<int> &users)
        {
            _users = &users;
            return users.fetch_add(1, std::memory_order_acquire) >= 0;
        }
        [[gnu::always_inline]] void release()
        {
            if (_users != nullptr)
            {
                _users->fetch_sub(1, std::memory_order_release);
                _users = nullptr;
            }
        }

    private:
        std::atomic<int> *_users = nullptr;
    };

    /// A plan that is not busy, from the `first` on, that has the digest.
    const Plan *find_recent(size_t digest, Pin &pin, size_t first = 0) const
    {
#pragma GCC unroll 4
        for (size_t index = first; index < capacity; ++index)
        {
            if (_digests[index].load(std::memory_order_relaxed) == digest)
            {
                const Plan &plan = _recent[index];
                return pin.take(_users[index]) && plan.description().given != 0 ? &plan : nullptr;
            }
        }
        return nullptr;
    }

    /// Different calls may have one digest, so the first plan with it need not be the only one.
    template <typename Call, typename Use>
    [[gnu::noinline]] void with_other_plan(const Call call, const Use use) const
    {
        const size_t digest = call.digest();
        for (size_t index = 0; index < capacity; ++index)
        {
            Pin pin;
            const bool is_candidate = _digests[index].load(std::memory_order_relaxed) == digest;
            if (const Plan *plan = is_candidate ? find_recent(digest, pin, index) : nullptr;
                plan != nullptr && call.matches(plan->description()))
            {
                return use(*plan);
            }
        }
        plan_anew(
            digest, [&](Description &description) { call.describe(description); }, use);
    }

    void configure(const Callback<Description &> &describe);
    void plan_anew(size_t digest, const Callback<Description &> &describe, const Callback<const Plan &> &use) const;

    std::unique_ptr<Backend> _backend;
    size_t _configured_digest = 0;
    mutable std::array<std::atomic<size_t>, capacity> _digests{};
    mutable std::array<std::atomic<int>, capacity> _users{};
    mutable std::atomic<size_t> _oldest{0};
    Plan _configured;
    mutable std::array<Plan, capacity> _recent;
};
} // namespace normkit
