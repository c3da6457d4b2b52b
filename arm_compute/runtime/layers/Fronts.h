#pragma once

/// @file
/// The two bases that turn a layer template from this folder into a class of one back end.
///
/// A front says what `configure` takes (`Argument`, and a leading `Context` that only OpenCL has a use for), and
/// provides `bind`, which every `configure` ends in, and `run`.

#include "arm_compute/core/LayerDescriptor.h"
#include "arm_compute/runtime/IFunction.h"
#include "arm_compute/runtime/IOperator.h"

#include <memory>

namespace arm_compute
{
class IMemoryManager;

namespace detail
{
class BoundOperator;
class Operator;

/// A layer with its tensors. They may receive memory after `configure`, and other memory or sizes between runs.
template <typename Backend>
class FunctionFront : public IFunction, protected Backend
{
public:
    using Argument = typename Backend::FunctionArgument;
    using typename Backend::Context;

    /// Functions with one manager share their workspace. Without one they share the library's.
    FunctionFront(std::shared_ptr<IMemoryManager> memory_manager = nullptr) : _memory_manager(std::move(memory_manager))
    {
    }
    template <typename Given,
              typename = std::enable_if_t<std::is_convertible_v<Given *, typename Backend::RuntimeContext *>>>
    FunctionFront(Given * /*context*/)
    {
    }
    FunctionFront(const FunctionFront &) = delete;
    FunctionFront(FunctionFront &&) noexcept = default;
    FunctionFront &operator=(const FunctionFront &) = delete;
    FunctionFront &operator=(FunctionFront &&) noexcept = default;
    ~FunctionFront() override = default;

    void run() override;

protected:
    void bind(const Context &context, const LayerDescriptor &layer, const Operands<Argument> &tensors);

private:
    std::shared_ptr<IMemoryManager> _memory_manager;
    std::shared_ptr<BoundOperator> _bound;
};

/// A stateless operator. Many threads may run it at once, each with its own pack, whose tensors have the configured
/// types but any sizes and strides that `validate` accepts.
template <typename Backend>
class OperatorFront : public Backend::OperatorInterface, protected Backend
{
public:
    using Argument = ITensorInfo;
    using typename Backend::Context;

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
