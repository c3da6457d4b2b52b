#pragma once

/// @file
/// The members of the fronts, which each back end instantiates once.

#include "arm_compute/runtime/layers/Fronts.h"
#include "src/runtime/layers/Operator.h"

namespace arm_compute::detail
{
/// A back end specializes it with `operators(context, layer)`, which gives an `OperatorFactory`, and `guard(body)`,
/// which calls the body and turns what that throws into the back end's public errors.
template <typename Backend>
struct FrontTraits;

template <typename Backend>
void FunctionFront<Backend>::bind(const Context &context, const LayerDescriptor &layer,
                                  const Operands<Argument> &tensors)
{
    const OperatorFactory make = FrontTraits<Backend>::operators(context, layer);
    FrontTraits<Backend>::guard(
        [&] { _bound = std::make_shared<BoundOperator>(layer, Tensors(layer, tensors), make, _memory_manager); });
}

template <typename Backend>
void FunctionFront<Backend>::run()
{
    FrontTraits<Backend>::guard([&] { configured(_bound).run(); });
}

template <typename Backend>
void OperatorFront<Backend>::bind(const Context &context, const LayerDescriptor &layer,
                                  const Operands<ITensorInfo> &infos)
{
    const OperatorFactory make = FrontTraits<Backend>::operators(context, layer);
    FrontTraits<Backend>::guard([&] { _operator = configure_operator(layer, {layer, infos}, make); });
}

template <typename Backend>
void OperatorFront<Backend>::run(ITensorPack &tensors)
{
    FrontTraits<Backend>::guard([&] { configured(_operator).run(tensors); });
}

template <typename Backend>
experimental::MemoryRequirements OperatorFront<Backend>::workspace() const
{
    return _operator != nullptr ? _operator->workspace() : experimental::MemoryRequirements{};
}
} // namespace arm_compute::detail
