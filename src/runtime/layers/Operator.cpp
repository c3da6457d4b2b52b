#include "src/runtime/layers/Operator.h"

#include "arm_compute/runtime/ITensorAllocator.h"

#include <optional>

namespace arm_compute::detail
{
using normkit::Operand;
using normkit::OperandsIn;

namespace
{
inline ByOperand<ITensorInfo> infos_of(const Tensors &tensors)
{
    ByOperand<ITensorInfo> infos;
    infos.given = tensors.given;
    infos.count = tensors.count;
    std::transform(tensors.all.begin(), tensors.all.begin() + tensors.count, infos.all.begin(),
                   [](const ITensor *tensor) { return tensor->info(); });
    return infos;
}

Tensors unpack(const ITensorPack &pack, normkit::OperandSet operands)
{
    Tensors tensors;
    for (const Operand operand : OperandsIn(operands))
    {
        tensors.append(operand, pack.get_const_tensor(normkit::operand_rules[operand].pack_id));
    }
    return tensors;
}
} // namespace

Operator::Operator(std::unique_ptr<normkit::Backend> backend, const LayerDescriptor &layer,
                   const ByOperand<ITensorInfo> &infos, const normkit::Context &default_context, bool flushes)
    : _layer(layer), _default_context(default_context), _flushes(flushes),
      _plans(std::move(backend), InfoCall(_layer, infos))
{
}

void Operator::run(const Tensors &tensors, const Setting &setting) const
{
    const ByOperand<ITensorInfo> infos = infos_of(tensors);
    _plans.with_plan(
        InfoCall(_layer, infos), [&](const normkit::Plan &plan) __attribute__((always_inline)) {
            if (plan.is_empty())
            {
                return;
            }
            normkit::Locations locations;
            locate(plan.description(), tensors, infos, locations);
            setting.workspace != nullptr ? run_in_workspace(plan, locations, setting)
                                         : plan.run(locations, setting.context);
            if (_flushes && setting.context.resources.queue == nullptr)
            {
                flush();
            }
        });
}

void Operator::run_in_workspace(const normkit::Plan &plan, normkit::Locations &locations, const Setting &setting) const
{
    normkit::Context context = setting.context;
    std::optional<MemoryGroupResourceScope> scope;
    const ITensorInfo &info = *setting.workspace->info();
    const size_t size = info.total_size() - info.offset_first_element_in_bytes();
    // It was sized for the configured shapes and threads. If it is too small now, the library's own is used.
    if (const size_t wanted = plan.workspace_size(plan.count_threads(context)); wanted != 0 && wanted <= size)
    {
        if (setting.group != nullptr)
        {
            scope.emplace(*setting.group);
        }
        context.workspace_size = size;
        context.resources.scratch = locate_workspace(plan.description(), *setting.workspace, size, locations);
    }
    plan.run(locations, context);
}

void Operator::run(const ITensorPack &pack) const
{
    Setting setting{default_context()};
    const Tensors tensors = unpack(pack, configured().description().given);
    if (tensors.count != pack.size())
    {
        setting.workspace = pack.get_const_tensor(ACL_INT_0);
        if (tensors.count + (setting.workspace != nullptr ? 1 : 0) != pack.size())
        {
            return run(unpack(pack, operands_with_ids(_layer)), setting);
        }
    }
    run(tensors, setting);
}

size_t Operator::workspace_size() const
{
    return configured().workspace_size(configured().count_threads(default_context()));
}

experimental::MemoryRequirements Operator::workspace() const
{
    const size_t size = workspace_size();
    return size != 0 ? experimental::MemoryRequirements{{ACL_INT_0, size}} : experimental::MemoryRequirements{};
}

std::shared_ptr<const Operator> configure_operator(const LayerDescriptor &layer, ByOperand<ITensorInfo> infos,
                                                   const OperatorFactory &make,
                                                   const std::function<void(const Operator &)> &provide)
{
    const OpenOutputs outputs(layer, infos);
    std::shared_ptr<const Operator> op = make(infos);
    provide(*op);
    outputs.commit();
    return op;
}

BoundOperator::BoundOperator(const LayerDescriptor &layer, const Tensors &tensors, const OperatorFactory &make,
                             const std::shared_ptr<IMemoryManager> &memory_manager)
    : _tensors(tensors), _group(memory_manager),
      _operator(configure_operator(layer, infos_of(tensors), make,
                                   [&](const Operator &op)
                                   { memory_manager != nullptr ? manage_workspace(op) : op.reserve_workspace(); }))
{
}

void BoundOperator::manage_workspace(const Operator &op)
{
    if (const size_t size = op.workspace_size())
    {
        _managed = op.make_tensor();
        _managed->allocator()->init(TensorInfo(TensorShape(size), 1, DataType::U8));
        _group.manage(_managed.get());
        _managed->allocator()->allocate();
        _workspace = dynamic_cast<const ITensor *>(_managed.get());
    }
}

void refuse_unconfigured()
{
    fail("run: the function is not configured; call configure first");
}
} // namespace arm_compute::detail
