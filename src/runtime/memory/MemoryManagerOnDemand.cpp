#include "arm_compute/runtime/MemoryManagerOnDemand.h"

#include "arm_compute/core/Error.h"
#include "arm_compute/runtime/OffsetLifetimeManager.h"
#include "arm_compute/runtime/PoolManager.h"
#include "src/runtime/memory/MemoryPool.h"

namespace arm_compute
{
MemoryManagerOnDemand::MemoryManagerOnDemand(std::shared_ptr<ILifetimeManager> lifetime_manager,
                                             std::shared_ptr<IPoolManager> pool_manager)
    : _lifetime_manager(std::move(lifetime_manager)), _pool_manager(std::move(pool_manager))
{
    ARM_COMPUTE_EXIT_ON_MSG(_lifetime_manager == nullptr, "the lifetime manager is null");
    ARM_COMPUTE_EXIT_ON_MSG(_pool_manager == nullptr, "the pool manager is null");
}

std::shared_ptr<MemoryManagerOnDemand> MemoryManagerOnDemand::make_default()
{
    return std::make_shared<MemoryManagerOnDemand>(std::make_shared<OffsetLifetimeManager>(),
                                                   std::make_shared<PoolManager>());
}

void MemoryManagerOnDemand::populate(IAllocator &allocator, size_t num_pools)
{
    const std::vector<detail::Extent> blobs = _lifetime_manager->pool_extents();
    clear();
    for (size_t i = 0; i < num_pools; ++i)
    {
        auto pool = std::make_unique<detail::MemoryPool>();
        pool->reserve(blobs, allocator);
        _pool_manager->register_pool(std::move(pool));
    }
}
} // namespace arm_compute
