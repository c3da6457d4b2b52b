#pragma once

#include "arm_compute/core/CL/OpenCL.h"
#include "benchmark/common/CCall.h"

namespace bench
{
using Configured = std::unique_ptr<normkit_layer, void (*)(normkit_layer *)>;

/// Creates a problem's layer on OpenCL, through the C interface.
Configured configure(const Problem &problem);

/// A problem's tensors on the device, several times over, so that runs need not find their data in the cache.
class DeviceProblem
{
public:
    DeviceProblem(const Problem &problem, size_t copies);

    /// The copies take turns.
    void run(const Configured &layer, size_t turn) const;

    /// Spoils the outputs, runs the layer on the first copy, and brings the outputs back to the problem's buffers.
    void run_once(const Configured &layer) const;

private:
    struct Copy
    {
        std::map<Role, cl::Buffer> buffers;
        std::vector<normkit_tensor> tensors;
    };

    const Problem &_problem;
    CDescription _description;
    std::vector<Copy> _copies;
};
} // namespace bench
