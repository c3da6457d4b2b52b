#pragma once

#include "arm_compute/core/ITensorPack.h"
#include "arm_compute/core/experimental/Types.h"

namespace arm_compute::experimental
{
/// An operator that is configured from tensor infos, and given its tensors on each run.
class IOperator
{
public:
    virtual ~IOperator() = default;

    virtual void run(ITensorPack &tensors) = 0;
    /// One-off work on constant tensors. No normalization has any.
    virtual void prepare(ITensorPack & /*constants*/) {}
    /// The scratch tensors that `run` can take from its pack.
    virtual MemoryRequirements workspace() const { return {}; }
};
} // namespace arm_compute::experimental
