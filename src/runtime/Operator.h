#pragma once

#include "arm_compute/core/ITensor.h"
#include "arm_compute/core/ITensorPack.h"
#include "src/core/plan/Aliasing.h"
#include "src/core/plan/Plan.h"

#include <functional>
#include <memory>

namespace arm_compute::detail
{
/// A back end's side of an operator. It is made for one plan, and runs any plan that differs from that one only in
/// its geometry (sizes, strides and traversal) and its constants. Both methods may be called from many threads.
class IExecutor
{
public:
    virtual ~IExecutor() = default;

    /// Finds the first element of a tensor that is not empty. Returns null, or why the tensor cannot be used, as a
    /// phrase to follow its name: "has no memory".
    virtual const char *locate(const ITensor &tensor, const TensorLayout &layout, Location &location) const = 0;

    /// Runs a plan that is not empty, on tensors that have passed every check.
    virtual void run(const Pass &plan, const Locations &locations) const = 0;
};

/// Called during the operator's construction only, once for each of the layer's plans. The plan outlives the
/// executor, and is the very one that `run` receives while the tensors keep their configured geometry.
using ExecutorFactory = std::function<std::unique_ptr<IExecutor>(const Pass &)>;

/// A configured layer on some back end. It holds no tensors, and `run` may be called from many threads at once.
class Operator
{
public:
    /// Throws what `validate_layer` returns, and then has changed nothing. Otherwise it initialises the infos of
    /// outputs that are not initialised.
    Operator(const LayerDescriptor &layer, const Operands<ITensorInfo> &infos, const ExecutorFactory &make_executor);
    Operator(const Operator &) = delete;
    Operator &operator=(const Operator &) = delete;
    ~Operator() = default;

    /// The tensors must be those that were configured, with the same types, but their sizes and strides may differ.
    /// Throws before it writes anything.
    void run(const Operands<ITensor> &tensors) const;
    void run(const ITensorPack &tensors) const;

    /// Checks tensors as `run` does, and returns the plan for them: the configured one, or `scratch` if their infos
    /// have changed. For public kernels, which execute part of a plan themselves.
    const LayerPlan &resolve(const Operands<ITensor> &tensors, LayerPlan &scratch, Locations &locations) const;

    const LayerPlan &plan() const { return _plan; }
    const IExecutor &executor() const { return *_executor; }

private:
    bool are_as_configured(const Operands<ITensor> &tensors) const;
    const LayerPlan &replan(const Operands<ITensor> &tensors, LayerPlan &scratch) const;
    void locate(const LayerPlan &plan, const Operands<ITensor> &tensors, Locations &locations) const;
    void execute(const LayerPlan &plan, const Operands<ITensor> &tensors) const;

    LayerDescriptor _layer;
    uint32_t _configured = 0; ///< One bit for each operand that the caller gave.
    LayerPlan _plan;
    std::unique_ptr<IExecutor> _executor;
    std::unique_ptr<IExecutor> _bias_executor;
};

/// The infos of the tensors that are present.
Operands<ITensorInfo> infos_of(const Operands<ITensor> &tensors);

/// The operator, or an error that says that it has not been configured.
const Operator &configured(const std::shared_ptr<const Operator> &op);
} // namespace arm_compute::detail
