#pragma once

/// @file
/// The two bases that turn a layer template from `arm_compute/runtime/layers/` into an OpenCL class. They are the twins
/// of those in CpuFronts.h. Their `run` enqueues on CLScheduler's queue, flushes it, and does not wait.

#include "arm_compute/core/CL/CLKernelLibrary.h"
#include "arm_compute/core/CL/ICLTensor.h"
#include "arm_compute/core/ITensorPack.h"
#include "arm_compute/core/LayerDescriptor.h"
#include "arm_compute/runtime/layers/LayerFunction.h"

namespace arm_compute
{
class CLRuntimeContext;

namespace detail
{
/// What OpenCL's fronts have in common.
struct ClBackend
{
    using Context = CLCompileContext;
    static Context default_context() { return {}; }
    static constexpr float default_l2_epsilon = 1e-12f;
};

class ClFunction : public LayerFunction, protected ClBackend
{
public:
    using Argument = ICLTensor;
    using ClBackend::Context;

    using LayerFunction::LayerFunction;
    ClFunction() = default;
    template <typename RuntimeContext, typename = std::enable_if_t<std::is_same_v<CLRuntimeContext, RuntimeContext>>>
    ClFunction(RuntimeContext * /*context*/)
    {
    }

    void run() override;

protected:
    void bind(const Context &context, const LayerDescriptor &layer, const Operands<ICLTensor> &tensors);
};

/// A stateless operator. Many threads may run it at once, each with its own pack of OpenCL tensors, which have the
/// configured types but any sizes and strides that `validate` accepts.
class ClOperator : protected ClBackend
{
public:
    using Argument = ITensorInfo;
    using ClBackend::Context;

    virtual ~ClOperator() = default;

    /// The pack's ids are `ACL_SRC`, `ACL_DST` and those of `NormalizationTensorType`.
    virtual void run(ITensorPack &tensors);
    /// One-off work on constant tensors. No normalization has any.
    virtual void prepare(ITensorPack & /*constants*/) {}
    /// What the configured shapes can use, under `ACL_INT_0`. Without it in the pack, or with too little, `run` takes
    /// the library's own.
    virtual experimental::MemoryRequirements workspace() const;

protected:
    void bind(const Context &context, const LayerDescriptor &layer, const Operands<ITensorInfo> &infos);

private:
    std::shared_ptr<const Operator> _operator;
};
} // namespace detail
} // namespace arm_compute
