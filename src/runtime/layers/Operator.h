#pragma once

#include "arm_compute/core/ITensor.h"
#include "arm_compute/core/ITensorPack.h"
#include "arm_compute/runtime/MemoryGroup.h"
#include "src/core/plan/PlanCache.h"
#include "src/runtime/layers/Translation.h"

#include <functional>

namespace arm_compute::detail
{
using Tensors = ByOperand<ITensor>;

/// A configured layer that takes ACL's tensors. It holds none, and many threads may run it at once. Each back end
/// derives from it, to say where its tensors' memory is.
class Operator
{
public:
    /// Where a run takes place.
    struct Setting
    {
        const normkit::Context &context;
        const ITensor *workspace = nullptr;
        IMemoryGroup *group = nullptr; ///< Is acquired for the workspace, if the run needs any.
    };

    virtual ~Operator() = default;

    /// The tensors must be those that were configured, with the same types, but their sizes and strides may differ.
    /// Throws before it writes anything.
    void run(const Tensors &tensors, const Setting &setting) const;
    /// In the default context, with the pack's workspace if it has one.
    void run(const ITensorPack &pack) const;

    /// For the configured shapes, and the threads that there are now.
    size_t workspace_size() const;
    experimental::MemoryRequirements workspace() const;
    const normkit::Plan &configured() const { return _plans.configured(); }

    const normkit::Context &default_context() const { return _default_context; }
    /// So that a run with no workspace of the caller's allocates nothing.
    void reserve_workspace() const { configured().reserve_workspace(_default_context); }

    /// Makes a tensor of the back end's, for a memory group to manage.
    virtual std::unique_ptr<IMemoryManageable> make_tensor() const = 0;

protected:
    /// @param flushes Whether `flush` is to follow each run on the default queue.
    Operator(std::unique_ptr<normkit::Backend> backend, const LayerDescriptor &layer,
             const ByOperand<ITensorInfo> &infos, const normkit::Context &default_context, bool flushes);

    /// Finds the given operands' first elements, or refuses a tensor that cannot be used.
    virtual void locate(const normkit::Description &layer, const Tensors &tensors, const ByOperand<ITensorInfo> &infos,
                        normkit::Locations &locations) const = 0;
    /// The same for a workspace of `size` bytes. It may move the operands into the same space as that.
    virtual normkit::Location locate_workspace(const normkit::Description &layer, const ITensor &workspace, size_t size,
                                               normkit::Locations &locations) const = 0;
    virtual void flush() const {}

private:
    void run_in_workspace(const normkit::Plan &plan, normkit::Locations &locations, const Setting &setting) const;

    const LayerDescriptor _layer;
    const normkit::Context _default_context;
    const bool _flushes;
    const normkit::PlanCache _plans;
};

/// Makes a back end's operator from valid, initialised infos.
using OperatorFactory = std::function<std::unique_ptr<Operator>(const ByOperand<ITensorInfo> &)>;

/// Throws what `validate_layer` returns, and then has changed nothing. Otherwise it also initialises the infos of
/// outputs that are not initialised. `provide` arranges the workspace.
std::shared_ptr<const Operator>
configure_operator(const LayerDescriptor &layer, ByOperand<ITensorInfo> infos, const OperatorFactory &make,
                   const std::function<void(const Operator &)> &provide = &Operator::reserve_workspace);

/// An operator with its tensors, and with its workspace in a memory group if there is a manager.
class BoundOperator
{
public:
    /// As `configure_operator`.
    BoundOperator(const LayerDescriptor &layer, const Tensors &tensors, const OperatorFactory &make,
                  const std::shared_ptr<IMemoryManager> &memory_manager = nullptr);

    const Operator &op() const { return *_operator; }
    void run() { _operator->run(_tensors, {_operator->default_context(), _workspace, &_group}); }
    /// For a public kernel. Many threads may call it at once.
    void run(const normkit::Context &context) const { _operator->run(_tensors, {context}); }

private:
    void manage_workspace(const Operator &op);

    const Tensors _tensors;
    MemoryGroup _group;
    std::unique_ptr<IMemoryManageable> _managed;
    const ITensor *_workspace = nullptr; ///< The same object.
    const std::shared_ptr<const Operator> _operator;
};

[[noreturn]] void refuse_unconfigured();

template <typename T>
T &configured(const std::shared_ptr<T> &layer)
{
    if (layer == nullptr)
    {
        refuse_unconfigured();
    }
    return *layer;
}
} // namespace arm_compute::detail
