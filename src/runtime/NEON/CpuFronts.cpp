#include "arm_compute/runtime/NEON/CpuFronts.h"

#include "arm_compute/runtime/Scheduler.h"
#include "src/core/NEON/CpuBackend.h"
#include "src/runtime/NEON/CpuOperator.h"
#include "src/runtime/layers/FrontMembers.h"
#include "src/runtime/scheduling/SchedulerThreads.h"

namespace arm_compute::detail
{
namespace
{
class HostOperator final : public Operator
{
public:
    HostOperator(const LayerDescriptor &layer, const ByOperand<ITensorInfo> &infos)
        : Operator(normkit::cpu::make_backend(), layer, infos, {{&scheduler_threads(), 1, {}, nullptr, {}}}, false)
    {
        Scheduler::get().start_threads();
    }

    std::unique_ptr<IMemoryManageable> make_tensor() const override { return std::make_unique<Tensor>(); }

private:
    static constexpr const char *no_memory = "%s has no memory; allocate or import some before run";

    void locate(const normkit::Description &layer, const Tensors &tensors, const ByOperand<ITensorInfo> &infos,
                normkit::Locations &locations) const override
    {
        const normkit::View *view = layer.views().data();
        for (size_t index = 0, count = tensors.count; index != count; ++index, ++view)
        {
            const auto buffer = reinterpret_cast<uintptr_t>(tensors.all[index]->buffer());
            if (buffer == 0 && view->count != 0)
            {
                layer.refuse(no_memory, layer.name_of(view->operand));
            }
            locations[view->operand] = {nullptr, buffer + infos.all[index]->offset_first_element_in_bytes()};
        }
    }

    normkit::Location locate_workspace(const normkit::Description &layer, const ITensor &workspace, size_t /*size*/,
                                       normkit::Locations & /*locations*/) const override
    {
        if (workspace.buffer() == nullptr)
        {
            layer.refuse(no_memory, "the workspace");
        }
        return {nullptr, reinterpret_cast<uintptr_t>(workspace.ptr_to_element({}))};
    }
};
} // namespace

OperatorFactory cpu_operators(const LayerDescriptor &layer)
{
    return [&](const ByOperand<ITensorInfo> &infos) { return std::make_unique<HostOperator>(layer, infos); };
}

template <>
struct FrontTraits<CpuBackend>
{
    static OperatorFactory operators(CpuBackend::Context /*context*/, const LayerDescriptor &layer)
    {
        return cpu_operators(layer);
    }
    template <typename Body>
    static void guard(const Body &body)
    {
        body();
    }
};

template class FunctionFront<CpuBackend>;
template class OperatorFront<CpuBackend>;
} // namespace arm_compute::detail
