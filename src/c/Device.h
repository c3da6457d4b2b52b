#pragma once

#include "src/c/Call.h"
#include "src/c/Context.h"
#include "src/core/plan/PlanCache.h"

namespace normkit::c
{
/// What the C interface needs of a back end, besides what the engine does.
struct Device
{
    std::unique_ptr<Backend> (*make_backend)(const CallerContext &context);
    /// Locates the tensors and the workspace, and runs a plan that is not empty. `plans` are its layer's, or null.
    void (*run)(const Plan &plan, const PlanCache *plans, const Call &call, const CallerContext &context);
    std::vector<normkit_device> (*list)();
};

extern const Device cpu_device;
/// In a build without OpenCL, its functions fail and say so.
extern const Device opencl_device;

/// Refuses a value that is no back end.
const Device &device_of(normkit_backend backend, const char *origin);

/// Texts that are too long are cut.
normkit_device make_device(const std::string &name, const std::string &details, bool is_active);

[[gnu::always_inline]] inline void locate_on_host(const Description &layer, const Call &call, Locations &locations)
{
    const View *view = layer.views().data();
    for (const normkit_tensor &tensor : call)
    {
        locations[view->operand] = {nullptr, host_address(layer, *view, tensor)};
        ++view;
    }
}
} // namespace normkit::c
