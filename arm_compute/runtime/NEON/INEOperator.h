#pragma once

#include "arm_compute/core/ITensorPack.h"
#include "arm_compute/core/experimental/Types.h"

namespace arm_compute
{
class IRuntimeContext;

namespace experimental
{
/// A CPU operator that is configured from tensor infos, and given its tensors on each run.
class INEOperator
{
public:
    explicit INEOperator(IRuntimeContext * /*context*/ = nullptr) {}
    INEOperator(const INEOperator &) = delete;
    INEOperator(INEOperator &&) = default;
    INEOperator &operator=(const INEOperator &) = delete;
    INEOperator &operator=(INEOperator &&) = default;
    virtual ~INEOperator() = default;

    virtual void run(ITensorPack &tensors) = 0;
    /// One-off work on constant tensors. No normalization has any.
    virtual void prepare(ITensorPack & /*constants*/) {}
    /// The scratch tensors that `run` can take from its pack.
    virtual MemoryRequirements workspace() const { return {}; }
};
} // namespace experimental
} // namespace arm_compute
