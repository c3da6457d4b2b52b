#pragma once

#include "src/runtime/Operator.h"

namespace normkit::cpu
{
using namespace arm_compute;

class IWorkers;
struct Kernels;

/// Runs plans on the CPU path that was active when it was made.
class CpuExecutor final : public detail::IExecutor
{
public:
    explicit CpuExecutor(const detail::Pass &plan);
    ~CpuExecutor() override;

    const char *locate(const ITensor &tensor, const detail::TensorLayout &layout,
                       detail::Location &location) const override;
    /// On `Scheduler::get()`, unless the plan is small.
    void run(const detail::Pass &plan, const detail::Locations &locations) const override;
    /// `border` is that of a local response normalization's given squares.
    void run(const detail::Pass &plan, const detail::Locations &locations, const IWorkers &workers,
             const BorderSize &border) const;

private:
    class ScratchPool;
    class Driver;

    const Kernels &_kernels;
    const detail::Pass &_configured_plan;
    std::unique_ptr<ScratchPool> _scratch;
    std::unique_ptr<const Driver> _configured_driver; ///< Null for an empty plan.
};

/// The CPU's `ExecutorFactory`.
std::unique_ptr<detail::IExecutor> make_executor(const detail::Pass &plan);
} // namespace normkit::cpu
