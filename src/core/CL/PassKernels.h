#pragma once

#include "src/core/CL/Kernel.h"
#include "src/core/CL/Launch.h"
#include "src/core/CL/Programs.h"

namespace normkit::opencl
{
/// Throws if the pass has more elements than kernels can count.
void check_size(const Pass &pass);

/// Of one of its operands, in bytes.
size_t element_size(const Pass &pass, Operand operand);

/// Where a run's launches go.
struct Submission
{
    cl_command_queue queue;
    Location scratch; ///< Aligned to 16 bytes. No other run may be enqueued on it meanwhile.
    std::vector<Owned<cl_event>> *events = nullptr; ///< Receives one for each launch.
};

/// The launches of one pass, each with a kernel object of its own, so that its arguments can stay as they are. Many
/// threads may enqueue at once.
///
/// It builds the programs for aligned tensors, out of place. Any others are built by the first run that needs them.
class PassKernels
{
public:
    /// The pass is not empty, nor too large. It and the programs must outlive this. Throws if the device cannot run it.
    PassKernels(Programs &programs, const Pass &pass, const LaunchEntry &entry);

    /// What every run needs.
    size_t scratch_bytes() const { return _scratch_bytes; }
    /// What this run needs instead, for what it would overwrite; or 0. Only a local response in place does.
    size_t copy_bytes(const Locations &locations) const;

    /// Each location is a `cl_mem` and an offset. It neither flushes nor waits.
    void enqueue(const Locations &locations, const Submission &submission) const;

private:
    struct BuiltLaunch
    {
        Launch launch;
        Kernel kernel;
        size_t work_group;
    };
    using BuiltLaunches = std::vector<BuiltLaunch>;

    /// Whether the output replaces a tensor, in a pass for which that makes a difference.
    bool is_in_place(const Locations &locations) const;
    std::vector<Launch> plan(const Target &target, bool is_in_place) const;
    /// The lanes of the widest vector that is aligned in every tensor that is read in vectors.
    size_t max_width(const Locations &locations) const;
    /// Lowers the target's largest work-group to what the kernels and local memory allow.
    BuiltLaunches build(Target &target, bool is_in_place) const;

    Programs &_programs;
    const Pass &_pass;
    Target _target;
    size_t _scratch_bytes = 0;
    mutable Mutex _mutex;
    mutable std::map<std::pair<size_t, bool>, BuiltLaunches> _launches; ///< By `max_width`, and whether in place.
};
} // namespace normkit::opencl
