#include "arm_compute/runtime/MemoryGroup.h"

#include "arm_compute/runtime/ITensorAllocator.h"
#include "src/runtime/memory/MemoryPool.h"

namespace arm_compute
{
MemoryGroup::MemoryGroup(std::shared_ptr<IMemoryManager> memory_manager) noexcept : _manager(std::move(memory_manager))
{
}

MemoryGroup::MemoryGroup(MemoryGroup &&other) noexcept
{
    *this = std::move(other);
}

MemoryGroup &MemoryGroup::operator=(MemoryGroup &&other) noexcept
{
    if (this != &other)
    {
        return_pool();
        _manager = std::move(other._manager);
        _group = std::move(other._group);
        _pool = std::exchange(other._pool, nullptr);
        _acquisitions = std::exchange(other._acquisitions, 0);
    }
    return *this;
}

MemoryGroup::~MemoryGroup()
{
    return_pool();
}

void MemoryGroup::manage(IMemoryManageable *tensor)
{
    if (_manager == nullptr || tensor == nullptr)
    {
        return;
    }
    ITensorAllocator &allocator = *tensor->allocator();
    _manager->lifetime_manager()->enrol(_group, allocator.default_allocator());
    auto managed = std::make_shared<detail::ManagedTensor>();
    detail::append_and_prune(_group->tensors, managed);
    allocator.start_lifetime(std::move(managed));
}

void MemoryGroup::acquire()
{
    if (_group != nullptr && _pool == nullptr)
    {
        _manager->lifetime_manager()->place(*_group);
        _pool = _manager->pool_manager()->lock_pool();
        try
        {
            _pool->reserve(_group->blobs, *_group->allocator);
            _group->for_each([&](detail::ManagedTensor &tensor) { tensor.region = _pool->region_of(tensor); });
        }
        catch (...)
        {
            return_pool();
            throw;
        }
    }
    ++_acquisitions;
}

void MemoryGroup::release()
{
    if (_acquisitions != 0 && --_acquisitions == 0)
    {
        return_pool();
    }
}

void MemoryGroup::return_pool()
{
    if (_pool != nullptr)
    {
        _group->for_each([](detail::ManagedTensor &tensor) { tensor.region = nullptr; });
        _manager->pool_manager()->unlock_pool(std::exchange(_pool, nullptr));
    }
}
} // namespace arm_compute
