#pragma once

#include "src/core/CL/Buffers.h"
#include "src/core/CL/Kernel.h"

namespace normkit::opencl
{
/// Where a run's launches go.
struct Submission
{
    cl_command_queue queue;
    Workspace &workspace;
    std::vector<Owned<cl_event>> *events = nullptr; ///< Receives one for each launch.
};

/// The kernel objects of one layer. They run any pass with the features of the one that they were made for. Many
/// threads may enqueue at once.
class LayerKernels
{
public:
    LayerKernels(Programs &programs, const Pass &pass);

    /// The launch table's shape for the device.
    const LaunchShape &standard_shape() const { return _standard_shape; }

    /// Each location is a `cl_mem` and an offset. It neither flushes nor waits.
    void enqueue(const Pass &pass, const Locations &locations, const LaunchShape &shape,
                 const Submission &submission) const;

private:
    /// Each launch of a run has a kernel object of its own, so that its arguments can stay as they are.
    template <typename Details>
    Kernel &prepare(const Launches<Details> &launches, size_t index) const;

    LaunchShape _standard_shape{};
    uint32_t _operands = 0;
    Machine _machine{};
    mutable Mutex _mutex;
    mutable std::array<std::array<Kernel, num_variants>, 2> _kernels; ///< For the last launch, and for the first.
    mutable Kernel _merge;
};

/// Throws if the pass has more elements than kernels can count.
void check_size(const Pass &pass);
} // namespace normkit::opencl
