#include "arm_compute/runtime/NEON/CpuFronts.h"

#include "src/runtime/NEON/CpuExecutor.h"

namespace arm_compute::detail
{
void CpuFunction::bind(const Context & /*context*/, const LayerDescriptor &layer, const Operands<ITensor> &tensors)
{
    _operator = std::make_shared<Operator>(layer, infos_of(tensors), normkit::cpu::make_executor);
    _tensors = tensors;
}

void CpuFunction::run()
{
    configured(_operator).run(_tensors);
}

void CpuOperator::bind(const Context & /*context*/, const LayerDescriptor &layer, const Operands<ITensorInfo> &infos)
{
    _operator = std::make_shared<Operator>(layer, infos, normkit::cpu::make_executor);
}

void CpuOperator::run(ITensorPack &tensors)
{
    configured(_operator).run(tensors);
}
} // namespace arm_compute::detail
