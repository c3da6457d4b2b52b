#include "arm_compute/runtime/ITensorAllocator.h"

#include "src/runtime/memory/Alignment.h"
#include "src/runtime/memory/ManagedTensor.h"

namespace arm_compute
{
ITensorAllocator::ITensorAllocator(ITensorAllocator &&other) noexcept
{
    *this = std::move(other);
}

ITensorAllocator &ITensorAllocator::operator=(ITensorAllocator &&other) noexcept
{
    _info = std::exchange(other._info, {});
    _alignment = std::exchange(other._alignment, 0);
    _region = std::exchange(other._region, nullptr);
    _managed = std::exchange(other._managed, nullptr);
    _is_imported = std::exchange(other._is_imported, false);
    return *this;
}

void ITensorAllocator::init(const TensorInfo &info, size_t alignment)
{
    detail::check_alignment("TensorAllocator", alignment);
    _info = TensorInfo(info); // Copied first, in case the copy throws half way.
    _alignment = alignment;
}

void ITensorAllocator::allocate()
{
    const detail::Extent extent{_info.total_size(), std::max(_alignment, default_alignment())};
    if (_managed != nullptr)
    {
        _managed->end_lifetime(extent);
    }
    else
    {
        _region = extent.size != 0 ? default_allocator().make_region(extent.size, extent.alignment) : nullptr;
        _is_imported = false;
    }
    _info.set_is_resizable(false);
}

void ITensorAllocator::free()
{
    _region = nullptr;
    _managed = nullptr;
    _is_imported = false;
    _info.set_is_resizable(true);
}

IMemoryRegion *ITensorAllocator::region() const
{
    IMemoryRegion *region = _managed != nullptr ? _managed->region : _region.get();
    return region != nullptr && region->size() >= _info.total_size() ? region : nullptr;
}

Status ITensorAllocator::import_region(std::unique_ptr<IMemoryRegion> region)
{
    ARM_COMPUTE_RETURN_ERROR_ON_MSG_VAR(_managed != nullptr, "import_memory: a memory group manages this tensor");
    _region = std::move(region);
    _is_imported = true;
    _info.set_is_resizable(false);
    return {};
}

void ITensorAllocator::start_lifetime(std::shared_ptr<detail::ManagedTensor> managed)
{
    free();
    _managed = std::move(managed);
}
} // namespace arm_compute
