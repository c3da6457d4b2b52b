#pragma once

#include "src/core/CL/Driver.h"
#include "src/core/CL/ProgramSource.h"

#include <atomic>
#include <map>

namespace normkit::opencl
{
/// What is asked of a device once.
struct DeviceFacts
{
    explicit DeviceFacts(cl_device_id device);

    std::string name;
    std::string vendor;
    std::string versions; ///< Of the platform, the device and the driver.
    bool is_cpu;
    bool is_mesa;
    bool shares_host_memory;
    size_t compute_units;
    size_t max_work_group; ///< In one dimension.
    size_t base_alignment; ///< Of sub-buffers, in bytes.
    uint64_t local_memory;
    uint64_t max_allocation;
    size_t address_bytes;
    size_t max_argument_bytes;
    bool has_64_bits;     ///< In its addresses and its integers. The embedded profile may lack them,
    bool has_ieee_floats; ///< and also rounding to nearest and infinities,
    bool may_flush_f16;   ///< and subnormal numbers in `vload_half` and `vstore_half`.
};

/// The programs of one device in one context. Many threads may use it at once.
class Programs
{
public:
    Programs(cl_context context, cl_device_id device);

    cl_context context() const { return _context.get(); }
    cl_device_id device() const { return _device.get(); }
    const DeviceFacts &facts() const { return _facts; }

    /// From memory, or else from the cache on disk, or else from source.
    Owned<cl_program> get(const ProgramSource &source);
    void clear();
    /// Makes what it builds stay in host memory too. A caller's context is let go with its last layer, and where there
    /// is no cache on disk the next layer would otherwise build again.
    void keep_binaries() { _keeps_binaries = true; }

private:
    struct Slot
    {
        Mutex mutex; ///< Held while it is built, so that other programs can be built meanwhile.
        Owned<cl_program> program;
    };

    Owned<cl_program> load_or_build(const ProgramSource &source, const std::string &key) const;
    Owned<cl_program> from_binary(const std::string &binary, const std::string &options) const;
    Owned<cl_program> from_source(const ProgramSource &source) const;
    std::string binary_of(cl_program program) const;

    Owned<cl_context> _context;
    Owned<cl_device_id> _device;
    DeviceFacts _facts;
    std::atomic<bool> _keeps_binaries{false};
    Mutex _mutex;
    std::map<std::string, std::shared_ptr<Slot>> _slots;
};
} // namespace normkit::opencl
