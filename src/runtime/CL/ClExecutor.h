#pragma once

#include "arm_compute/core/CL/CLCompileContext.h"
#include "src/core/CL/LayerKernels.h"
#include "src/runtime/Operator.h"

namespace normkit::opencl
{
using namespace arm_compute;

/// Runs a layer on `ICLTensor`s, through CLScheduler's queue.
class Executor final : public detail::IExecutor
{
public:
    /// Initialises CLScheduler if nothing has, builds the program, and asks the scheduler's tuner, if it has one.
    Executor(const CLCompileContext &compile_context, const detail::Pass &plan);

    const char *locate(const ITensor &tensor, const detail::TensorLayout &layout,
                       detail::Location &location) const override;
    /// Enqueues and flushes.
    void run(const detail::Pass &plan, const detail::Locations &locations) const override;
    /// Only enqueues. A plan that needs scratch memory must go to the scheduler's queue.
    void enqueue(const detail::Pass &plan, const detail::Locations &locations, cl_command_queue queue) const;

private:
    /// What a tuned launch shape holds for.
    using Sizes = std::array<size_t, 4>;
    static Sizes sizes_of(const detail::Pass &plan);

    std::shared_ptr<Programs> _programs;
    LayerKernels _kernels;
    Sizes _tuned_sizes;
    CLLaunchShape _tuned_shape;
};

/// The `ExecutorFactory` for CLKernelLibrary's compile context.
std::unique_ptr<detail::IExecutor> make_executor(const detail::Pass &plan);
} // namespace normkit::opencl
