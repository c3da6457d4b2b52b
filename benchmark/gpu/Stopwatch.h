#pragma once

#include "arm_compute/core/CL/OpenCL.h"

namespace bench
{
/// Times work on a profiling queue, by the device's events.
class Stopwatch
{
public:
    /// Enqueues once. It is told how many turns came before.
    using Work = std::function<void(size_t)>;

    explicit Stopwatch(cl::CommandQueue queue, size_t turns_per_batch = 20);

    /// The seconds for one turn, with the gaps between launches: the median of several batches of back-to-back turns.
    double seconds(const Work &work);

    /// The same for the faster of the driver's copy and a copying kernel, which together read and write `traffic`
    /// bytes, on `copies` pairs of buffers in turn.
    double copy_seconds(size_t traffic, size_t copies);

    /// The same for plain kernels that first read all that is to be copied, and then copy it, from the end that the
    /// cache still has.
    double two_reads_seconds(size_t traffic, size_t copies);

private:
    /// Twice `copies` of them, filled.
    std::vector<cl::Buffer> make_buffers(size_t size, size_t copies);
    /// Enqueues the copying kernel for `count` 16-byte words.
    cl::Event copy(const cl::Buffer &from, const cl::Buffer &to, cl_uint count, bool has_event);

    cl::CommandQueue _queue;
    cl::Context _context;
    cl::Kernel _copy;
    cl::Buffer _word;
    size_t _work_group;
    size_t _turns_per_batch;
};
} // namespace bench
