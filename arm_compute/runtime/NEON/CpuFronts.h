#pragma once

/// @file
/// The two bases that turn a layer template from `arm_compute/runtime/layers/` into a CPU class.
///
/// A front says what `configure` takes (`Argument`, and a leading `Context` that only OpenCL has a use for), and
/// provides `bind`, which every `configure` ends in, and `run`.

#include "arm_compute/core/ITensor.h"
#include "arm_compute/core/LayerDescriptor.h"
#include "arm_compute/runtime/NEON/INEOperator.h"
#include "arm_compute/runtime/Tensor.h"
#include "arm_compute/runtime/layers/LayerFunction.h"

namespace arm_compute
{
namespace detail
{
/// What the CPU's fronts have in common.
struct CpuBackend
{
    struct Context
    {
    };
    static Context default_context() { return {}; }
    static constexpr float default_l2_epsilon = 1e-6f;
};

class CpuFunction : public LayerFunction, protected CpuBackend
{
public:
    using Argument = ITensor;
    using CpuBackend::Context;

    using LayerFunction::LayerFunction;
    CpuFunction() = default;
    template <typename RuntimeContext, typename = std::enable_if_t<std::is_base_of_v<IRuntimeContext, RuntimeContext>>>
    CpuFunction(RuntimeContext * /*context*/)
    {
    }

protected:
    void bind(const Context &context, const LayerDescriptor &layer, const Operands<ITensor> &tensors);
};

/// A stateless operator. Many threads may run it at once, each with its own pack, whose tensors have the configured
/// types but any sizes and strides that `validate` accepts.
class CpuOperator : public experimental::INEOperator, protected CpuBackend
{
public:
    using Argument = ITensorInfo;
    using CpuBackend::Context;

    /// The pack's ids are `ACL_SRC`, `ACL_DST` and those of `NormalizationTensorType`.
    void run(ITensorPack &tensors) override;
    /// What the configured shapes can use, under `ACL_INT_0`. Without it in the pack, or with too little, `run` takes
    /// the library's own.
    experimental::MemoryRequirements workspace() const override;

protected:
    void bind(const Context &context, const LayerDescriptor &layer, const Operands<ITensorInfo> &infos);

private:
    std::shared_ptr<const Operator> _operator;
};
} // namespace detail
} // namespace arm_compute
