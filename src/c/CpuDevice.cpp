#include "src/c/Device.h"
#include "src/core/NEON/CpuBackend.h"
#include "src/core/NEON/CpuPaths.h"

namespace normkit::c
{
namespace
{
std::unique_ptr<Backend> make_backend(const CallerContext & /*context*/)
{
    return cpu::make_backend();
}

void run(const Plan &plan, const PlanCache * /*plans*/, const Call &call, const CallerContext &context)
{
    Locations locations;
    locate_on_host(plan.description(), call, locations);
    const normkit_context &given = context.given();
    if (given.workspace == nullptr)
    {
        return plan.run(locations, context.get());
    }
    const uintptr_t workspace = reinterpret_cast<uintptr_t>(given.workspace) + given.workspace_offset;
    plan.run(locations, context.with_workspace(plan, {nullptr, workspace}));
}

std::vector<normkit_device> list()
{
    std::vector<normkit_device> devices;
    for (const cpu::CpuPath &path : cpu::available_paths())
    {
        devices.push_back(make_device(path.name, "", path.kernels == cpu::active_path().kernels));
    }
    return devices;
}
} // namespace

const Device cpu_device = {make_backend, run, list};
} // namespace normkit::c
