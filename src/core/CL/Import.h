#pragma once

/// @file
/// Memory that something else allocated, used by the device where it lies.

#include "src/core/CL/Programs.h"

namespace normkit::opencl
{
struct ExternalMemory
{
    /// In the order of the fronts' own.
    enum class Kind
    {
        Host,
        DmaBuf,
        HardwareBuffer
    };

    Kind kind;
    /// The host's memory, or the `AHardwareBuffer`, or the dma-buf's mapping if the host has one.
    void *pointer;
    size_t size;
    int descriptor;    ///< Of a dma-buf.
    bool is_read_only; ///< To the device.
    bool is_uncached;  ///< On the host. Only Qualcomm's driver has to be told.
};

/// A buffer over external memory, through Arm's extension or Qualcomm's. It is for one thread at a time.
class Import
{
public:
    /// For the context and the device of an in-order queue, which it retains.
    Import(cl_command_queue queue, const ExternalMemory &memory);
    /// Host memory for the length of one call, if the device is known to use it where it lies. Otherwise null.
    static std::unique_ptr<Import> borrow(const Programs &programs, cl_command_queue queue, void *address, size_t size,
                                          bool is_read_only);
    Import(const Import &) = delete;
    Import &operator=(const Import &) = delete;
    /// Waits for its queue, so that the owner may then free the memory.
    ~Import();

    cl_mem buffer() const { return _buffer.get(); }
    cl_command_queue queue() const { return _queue.get(); }
    bool is_mapped() const { return _is_mapped; }

    /// Hands the memory to the host, once the queue has finished. Returns its address, or null if none was given.
    void *map(cl_command_queue queue, bool blocking);
    /// Hands it back to the device. It does nothing unless the memory is mapped.
    void unmap(cl_command_queue queue);

private:
    Import(cl_command_queue queue, const ExternalMemory &memory, size_t alignment);

    Owned<cl_command_queue> _queue;
    Owned<cl_mem> _buffer;
    size_t _size;
    void *_address;
    /// Arm's buffers cannot be mapped, and its driver keeps the caches right unasked. Others do so only in a map.
    bool _is_mapped_by_driver = false;
    bool _is_mapped = false;
};
} // namespace normkit::opencl
