/// @file
/// Memory that an OpenCL tensor can use where it lies.
#pragma once

#include <cstddef>

struct AHardwareBuffer;

namespace arm_compute
{
/// What `CLTensorAllocator::import_memory` takes besides a buffer. The memory stays its owner's.
struct CLExternalMemory
{
    enum class Kind
    {
        Host,
        DmaBuf,
        HardwareBuffer
    };

    /// `address` is aligned to 64 bytes.
    static CLExternalMemory host(void *address, size_t size) { return {Kind::Host, address, size}; }
    /// Give the start of the host's mapping of it, if the host reads or writes it too.
    static CLExternalMemory dma_buf(int descriptor, size_t size, void *mapping = nullptr)
    {
        return {Kind::DmaBuf, mapping, size, descriptor};
    }
    static CLExternalMemory hardware_buffer(AHardwareBuffer *buffer, size_t size)
    {
        return {Kind::HardwareBuffer, buffer, size};
    }

    CLExternalMemory(Kind kind, void *pointer, size_t size, int descriptor = -1)
        : kind(kind), pointer(pointer), size(size), descriptor(descriptor)
    {
    }

    Kind kind;
    void *pointer;
    size_t size; ///< In bytes, from the start.
    int descriptor;
    bool is_read_only = false; ///< Layers then refuse to write it.
    bool is_uncached = false;  ///< Whether a dma-buf or a hardware buffer was allocated without the CPU's caches.
};
} // namespace arm_compute
