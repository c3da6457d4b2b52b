#include "arm_compute/runtime/PoolManager.h"

#include "src/runtime/memory/MemoryPool.h"

namespace arm_compute
{
struct PoolManager::Entry
{
    std::unique_ptr<detail::MemoryPool> pool;
    bool is_locked = false;
    bool is_cleared = false;
};

PoolManager::PoolManager() = default;
PoolManager::~PoolManager() = default;

detail::MemoryPool *PoolManager::lock_pool()
{
    const std::lock_guard lock(_mutex);
    auto idle = std::find_if(_entries.begin(), _entries.end(), [](const Entry &entry) { return !entry.is_locked; });
    if (idle == _entries.end())
    {
        _entries.push_back({std::make_unique<detail::MemoryPool>()});
        idle = _entries.end() - 1;
    }
    idle->is_locked = true;
    return idle->pool.get();
}

void PoolManager::unlock_pool(detail::MemoryPool *pool)
{
    const std::lock_guard lock(_mutex);
    for (Entry &entry : _entries)
    {
        entry.is_locked = entry.is_locked && entry.pool.get() != pool;
    }
    free_cleared_pools();
}

void PoolManager::register_pool(std::unique_ptr<detail::MemoryPool> pool)
{
    const std::lock_guard lock(_mutex);
    _entries.push_back({std::move(pool)});
}

void PoolManager::clear_pools()
{
    const std::lock_guard lock(_mutex);
    for (Entry &entry : _entries)
    {
        entry.is_cleared = true;
    }
    free_cleared_pools();
}

size_t PoolManager::num_pools() const
{
    const std::lock_guard lock(_mutex);
    return _entries.size();
}

void PoolManager::free_cleared_pools()
{
    const auto can_go = [](const Entry &entry) { return entry.is_cleared && !entry.is_locked; };
    _entries.erase(std::remove_if(_entries.begin(), _entries.end(), can_go), _entries.end());
}
} // namespace arm_compute
