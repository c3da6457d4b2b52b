#pragma once

#include "src/core/CL/PassKernels.h"

namespace normkit::opencl
{
/// Times a layer for the tuner, with a queue and buffers of its own. The programs and the pass must outlive it.
class Trials
{
public:
    Trials(Programs &programs, const Pass &pass, LaunchEntry entry);

    /// From the start of a run's first launch to the end of its last, on the device's clock: the median of a few runs.
    double seconds(const LaunchShape &shape);

private:
    Programs &_programs;
    const Pass &_pass;
    LaunchEntry _entry;
    Owned<cl_command_queue> _queue;
    std::vector<Owned<cl_mem>> _buffers;
    /// Two sets take turns. With one, what a run leaves in the cache favours shapes that lose without it.
    std::array<Locations, 2> _locations{};
};
} // namespace normkit::opencl
