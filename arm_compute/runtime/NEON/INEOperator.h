#pragma once

#include "arm_compute/runtime/IOperator.h"

namespace arm_compute
{
class IRuntimeContext;

namespace experimental
{
/// An operator on the CPU.
class INEOperator : public IOperator
{
public:
    explicit INEOperator(IRuntimeContext * /*context*/ = nullptr) {}
    INEOperator(const INEOperator &) = delete;
    INEOperator(INEOperator &&) = default;
    INEOperator &operator=(const INEOperator &) = delete;
    INEOperator &operator=(INEOperator &&) = default;
    ~INEOperator() override = default;
};
} // namespace experimental
} // namespace arm_compute
