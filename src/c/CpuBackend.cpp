#include "arm_compute/runtime/Scheduler.h"
#include "src/c/Backend.h"
#include "src/c/Failure.h"
#include "src/core/NEON/CpuPaths.h"
#include "src/runtime/NEON/CpuExecutor.h"

namespace arm_compute::c
{
namespace
{
void run(const detail::Operator &op, const Arrangement &arrangement, const Arguments &tensors)
{
    std::array<HostTensor, detail::num_operands> views;
    detail::Operands<ITensor> bound{};
    for (const detail::Operand operand : detail::OperandsIn(tensors.present()))
    {
        bound[operand] = &views[operand].bind(arrangement.infos[operand], tensors[operand].data);
    }
    op.run(bound);
}

std::vector<normkit_device> list_devices()
{
    std::vector<normkit_device> devices;
    for (const normkit::cpu::CpuPath &path : normkit::cpu::available_paths())
    {
        devices.push_back(make_device(path.name, "", path.kernels == normkit::cpu::active_path().kernels));
    }
    return devices;
}
} // namespace

const Backend cpu_backend = {normkit::cpu::make_executor, run, list_devices};
} // namespace arm_compute::c

using namespace arm_compute;

normkit_status normkit_set_num_threads(int32_t count)
{
    return c::guarded(
        [&]
        {
            if (count < 0)
            {
                detail::fail("set_num_threads: the count is %d; it must be positive, or 0 for every CPU", count);
            }
            Scheduler::get().set_num_threads(count);
        });
}

normkit_status normkit_get_num_threads(int32_t *count)
{
    return c::guarded([&] { c::required(count, "normkit_get_num_threads", "count") = Scheduler::get().num_threads(); });
}
