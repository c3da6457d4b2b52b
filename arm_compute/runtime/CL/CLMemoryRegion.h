/// @file
/// A piece of device memory.
#pragma once

#include "arm_compute/core/CL/OpenCL.h"
#include "arm_compute/runtime/IMemoryRegion.h"

namespace normkit::opencl
{
class Import;
}

namespace arm_compute
{
/// A reference to an OpenCL buffer, and its mapping.
class CLBufferMemoryRegion final : public IMemoryRegion
{
public:
    explicit CLBufferMemoryRegion(const cl::Buffer &buffer);
    /// For the library's use.
    explicit CLBufferMemoryRegion(std::shared_ptr<normkit::opencl::Import> import);
    CLBufferMemoryRegion(const CLBufferMemoryRegion &) = delete;
    CLBufferMemoryRegion &operator=(const CLBufferMemoryRegion &) = delete;
    /// Unmaps the buffer if it is still mapped.
    ~CLBufferMemoryRegion() override;

    const cl::Buffer &cl_data() const { return _buffer; }

    /// Maps the whole buffer for reading and writing. Calls nest: each needs its unmap(), and they share one address.
    void *map(cl::CommandQueue &queue, bool blocking);
    /// Does nothing if the buffer is not mapped.
    void unmap(cl::CommandQueue &queue);

    /// A sub-buffer, so the offset must have the device's base address alignment.
    std::unique_ptr<IMemoryRegion> extract_subregion(size_t offset, size_t size) override;
    void *buffer() override { return _mapping; }
    const void *buffer() const override { return _mapping; }

private:
    cl::Buffer _buffer;
    std::shared_ptr<normkit::opencl::Import> _import; ///< If it is set, it does the mapping.
    cl::CommandQueue _mapping_queue;
    void *_mapping = nullptr;
    size_t _num_maps = 0;
};
} // namespace arm_compute
