#include "arm_compute/runtime/Allocator.h"
#include "arm_compute/runtime/MemoryManagerOnDemand.h"
#include "arm_compute/runtime/NEON/NEFunctions.h"
#include "arm_compute/runtime/experimental/operators/CpuActivation.h"
#include "arm_compute/runtime/experimental/operators/CpuBatchNormalization.h"
#include "arm_compute/runtime/experimental/operators/CpuFuseBatchNormalization.h"
#include "arm_compute/runtime/experimental/operators/CpuGlobalResponseNormalization.h"
#include "arm_compute/runtime/experimental/operators/CpuGroupNormalization.h"
#include "arm_compute/runtime/experimental/operators/CpuInstanceNormalization.h"
#include "arm_compute/runtime/experimental/operators/CpuL2Normalize.h"
#include "arm_compute/runtime/experimental/operators/CpuLayerNormalization.h"
#include "arm_compute/runtime/experimental/operators/CpuMeanStdDevNormalization.h"
#include "arm_compute/runtime/experimental/operators/CpuMul.h"
#include "arm_compute/runtime/experimental/operators/CpuNormalization.h"
#include "arm_compute/runtime/experimental/operators/CpuNormalizationBackward.h"
#include "arm_compute/runtime/experimental/operators/CpuNormalizePixels.h"
#include "arm_compute/runtime/experimental/operators/CpuNormalizePlanarYUV.h"
#include "arm_compute/runtime/experimental/operators/CpuRMSNormalization.h"
#include "src/core/NEON/CpuPaths.h"
#include "tests/support/PublicCalls.h"
#include "tests/support/Target.h"

namespace arm_compute::test
{
namespace
{
struct Functions
{
    NEBatchNormalizationLayer *batch;
    NEInstanceNormalizationLayer *instance;
    NEGroupNormalizationLayer *group;
    NELayerNormalizationLayer *layer;
    NERMSNormalizationLayer *rms;
    NEL2NormalizeLayer *l2;
    NEMeanStdDevNormalizationLayer *mean_std_dev;
    NENormalizePlanarYUVLayer *planar_yuv;
    NEFuseBatchNormalization *fuse_batch;
    NENormalizationLayer *local_response;
    NEPixelWiseMultiplication *multiplication;
    NEActivationLayer *activation;
    NEGlobalResponseNormalizationLayer *global_response;
    NENormalizePixelsLayer *pixels;
    NENormalizationBackward *backward;
};

struct Operators
{
    experimental::op::CpuBatchNormalization *batch;
    experimental::op::CpuInstanceNormalization *instance;
    experimental::op::CpuGroupNormalization *group;
    experimental::op::CpuLayerNormalization *layer;
    experimental::op::CpuRMSNormalization *rms;
    experimental::op::CpuL2Normalize *l2;
    experimental::op::CpuMeanStdDevNormalization *mean_std_dev;
    experimental::op::CpuNormalizePlanarYUV *planar_yuv;
    experimental::op::CpuFuseBatchNormalization *fuse_batch;
    experimental::op::CpuNormalization *local_response;
    experimental::op::CpuMul *multiplication;
    experimental::op::CpuActivation *activation;
    experimental::op::CpuGlobalResponseNormalization *global_response;
    experimental::op::CpuNormalizePixels *pixels;
    experimental::op::CpuNormalizationBackward *backward;
};

/// Memory as another function would leave it in a shared pool: fresh memory is zero, and would hide an unfilled border.
class UsedMemory : public IAllocator
{
public:
    void *allocate(size_t size, size_t alignment) override { return _host.allocate(size, alignment); }
    void free(void *memory) override { _host.free(memory); }
    std::unique_ptr<IMemoryRegion> make_region(size_t size, size_t alignment) override
    {
        std::unique_ptr<IMemoryRegion> region = _host.make_region(size, alignment);
        std::memset(region->buffer(), 0x41, size);
        return region;
    }

private:
    Allocator _host;
};

class CpuTarget : public Target
{
public:
    using Target::Target;

    bool is_cpu() const override { return true; }
    void select() const override { normkit::cpu::select_path(name()); }

    Status validate(const Case &spec, const HostTensors &tensors) const override
    {
        if (spec.front == Front::Composed)
        {
            const auto infos = infos_of<ITensorInfo>(tensors);
            return NENormalizationLayerEx::validate(infos[Input], infos[Output], spec.layer.local_response);
        }
        return validate_with<Functions>(spec, tensors);
    }

    Runner configure(const Case &spec, const HostTensors &tensors) const override
    {
        if (spec.front == Front::Operator)
        {
            const auto op = configure_with<Operators, experimental::INEOperator>(spec, infos_of<ITensorInfo>(tensors));
            return [op](const HostTensors &now)
            {
                ITensorPack pack = pack_of(now);
                op->run(pack);
            };
        }
        if (spec.front == Front::Composed)
        {
            const auto manager = MemoryManagerOnDemand::make_default();
            const auto function = std::make_shared<NENormalizationLayerEx>(manager);
            function->configure(tensors[Input], tensors[Output], spec.layer.local_response);
            UsedMemory memory;
            manager->populate(memory, 1);
            return [function](const HostTensors &) { function->run(); };
        }
        std::array<ITensor *, num_operands> arguments{};
        std::copy(tensors.begin(), tensors.end(), arguments.begin());
        return [function = configure_with<Functions, IFunction>(spec, arguments)](const HostTensors &)
        { function->run(); };
    }
};
} // namespace

Targets cpu_targets()
{
    Targets targets;
    for (const normkit::cpu::CpuPath &path : normkit::cpu::available_paths())
    {
        targets.push_back(std::make_shared<CpuTarget>(path.name));
    }
    return targets;
}
} // namespace arm_compute::test
