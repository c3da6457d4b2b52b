#pragma once

#include "src/core/CL/LayerKernels.h"

namespace normkit::opencl
{
/// Times a layer for the tuner, with a queue and buffers of its own. The kernels and the pass must outlive it.
class Trials
{
public:
    Trials(const std::shared_ptr<Programs> &programs, const LayerKernels &kernels, const Pass &pass);

    /// From the start of a run's first launch to the end of its last, on the device's clock: the median of a few runs.
    double seconds(const LaunchShape &shape);

private:
    const LayerKernels &_kernels;
    const Pass &_pass;
    Owned<cl_command_queue> _queue;
    Workspace _workspace;
    std::vector<Owned<cl_mem>> _buffers;
    /// Two sets take turns. With one, what a run leaves in the cache favours shapes that lose without it.
    std::array<Locations, 2> _locations{};
};
} // namespace normkit::opencl
