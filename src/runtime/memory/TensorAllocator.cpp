#include "arm_compute/runtime/TensorAllocator.h"

#include "arm_compute/runtime/Tensor.h"
#include "src/core/threads/Immortal.h"

namespace arm_compute
{
// Not inline, so that the virtual table is the library's, with its type information, in an app built with -fno-rtti.
ITensorInfo *Tensor::info()
{
    return &_allocator.info();
}

uint8_t *TensorAllocator::data() const
{
    if (is_imported())
    {
        return _imported;
    }
    IMemoryRegion *memory = region();
    return memory != nullptr ? static_cast<uint8_t *>(memory->buffer()) : nullptr;
}

Status TensorAllocator::import_memory(void *memory)
{
    ARM_COMPUTE_RETURN_ERROR_ON_MSG(memory == nullptr, "the memory is null");
    ARM_COMPUTE_RETURN_ERROR_ON_MSG_VAR(alignment() != 0 && reinterpret_cast<uintptr_t>(memory) % alignment() != 0,
                                        "import_memory: the address must be aligned to %zu bytes; got %p", alignment(),
                                        memory);
    ARM_COMPUTE_RETURN_ON_ERROR(import_region(nullptr));
    _imported = static_cast<uint8_t *>(memory);
    return {};
}

IAllocator &TensorAllocator::default_allocator() const
{
    static normkit::Immortal<Allocator> allocator;
    return allocator.value;
}
} // namespace arm_compute
