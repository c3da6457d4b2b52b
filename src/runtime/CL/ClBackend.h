#pragma once

#include "arm_compute/core/CL/CLCompileContext.h"
#include "src/core/CL/LayerKernels.h"
#include "src/core/plan/Backend.h"

#include <map>
#include <optional>

namespace normkit::opencl
{
/// One layer's kernels, in CLScheduler's context.
class ClBackend final : public Backend
{
public:
    /// Initialises CLScheduler if nothing has.
    explicit ClBackend(const arm_compute::CLCompileContext &compile_context = {});

    std::unique_ptr<Runner> make_runner() const override;
    size_t alignment() const override { return sizeof(cl_uint16); }
    void lend_workspace(size_t size, void *queue, const Callback<Location> &use) const override;

    /// Until now, each pass that was prepared has asked the scheduler's tuner, if it has one.
    void end_configuration() override { _is_tuning = false; }

    const Programs &programs() const { return *_programs; }
    /// Finds `size` bytes at an offset in a buffer. Returns null, or why they cannot be used, as a phrase to follow a
    /// name: "has no memory".
    const char *locate(cl_mem buffer, size_t offset, size_t size, Location &location) const;

private:
    class PassRunner;

    /// What a tuned launch shape holds for.
    using Sizes = std::array<size_t, 4>;
    struct Kernels
    {
        Kernels(Programs &programs, const Pass &pass) : kernels(programs, pass) {}

        LayerKernels kernels;
        std::map<Sizes, CLLaunchShape> tuned_shapes;
    };

    /// Throws if the scheduler has moved to another context.
    Workspace &queue_workspace() const;
    std::pair<const LayerKernels *, CLLaunchShape> kernels_for(const Pass &pass) const;

    std::shared_ptr<Programs> _programs;
    bool _is_tuning = true;
    mutable std::mutex _mutex;
    mutable std::map<std::tuple<Operation, Statistics, uint64_t>, Kernels> _kernels;
};
} // namespace normkit::opencl
