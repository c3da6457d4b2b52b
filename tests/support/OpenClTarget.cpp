#include "tests/support/Target.h"

#ifdef NORMKIT_OPENCL
#include "arm_compute/runtime/CL/CLFunctions.h"
#include "arm_compute/runtime/CL/CLScheduler.h"
#include "arm_compute/runtime/experimental/operators/ClActivation.h"
#include "arm_compute/runtime/experimental/operators/ClBatchNormalization.h"
#include "arm_compute/runtime/experimental/operators/ClFuseBatchNormalization.h"
#include "arm_compute/runtime/experimental/operators/ClGlobalResponseNormalization.h"
#include "arm_compute/runtime/experimental/operators/ClGroupNormalization.h"
#include "arm_compute/runtime/experimental/operators/ClInstanceNormalization.h"
#include "arm_compute/runtime/experimental/operators/ClL2Normalize.h"
#include "arm_compute/runtime/experimental/operators/ClLayerNormalization.h"
#include "arm_compute/runtime/experimental/operators/ClMeanStdDevNormalization.h"
#include "arm_compute/runtime/experimental/operators/ClMul.h"
#include "arm_compute/runtime/experimental/operators/ClNormalization.h"
#include "arm_compute/runtime/experimental/operators/ClNormalizationBackward.h"
#include "arm_compute/runtime/experimental/operators/ClNormalizePixels.h"
#include "arm_compute/runtime/experimental/operators/ClNormalizePlanarYUV.h"
#include "arm_compute/runtime/experimental/operators/ClRMSNormalization.h"
#include "src/core/CL/LaunchTable.h"
#include "tests/support/PublicCalls.h"

#include <map>

namespace arm_compute::test
{
namespace
{
struct Functions
{
    CLBatchNormalizationLayer *batch;
    CLInstanceNormalizationLayer *instance;
    CLGroupNormalizationLayer *group;
    CLLayerNormalizationLayer *layer;
    CLRMSNormalizationLayer *rms;
    CLL2NormalizeLayer *l2;
    CLMeanStdDevNormalizationLayer *mean_std_dev;
    CLNormalizePlanarYUVLayer *planar_yuv;
    CLFuseBatchNormalization *fuse_batch;
    CLNormalizationLayer *local_response;
    CLPixelWiseMultiplication *multiplication;
    CLActivationLayer *activation;
    CLGlobalResponseNormalizationLayer *global_response;
    CLNormalizePixelsLayer *pixels;
    CLNormalizationBackward *backward;
};

struct Operators
{
    experimental::op::ClBatchNormalization *batch;
    experimental::op::ClInstanceNormalization *instance;
    experimental::op::ClGroupNormalization *group;
    experimental::op::ClLayerNormalization *layer;
    experimental::op::ClRMSNormalization *rms;
    experimental::op::ClL2Normalize *l2;
    experimental::op::ClMeanStdDevNormalization *mean_std_dev;
    experimental::op::ClNormalizePlanarYUV *planar_yuv;
    experimental::op::ClFuseBatchNormalization *fuse_batch;
    experimental::op::ClNormalization *local_response;
    experimental::op::ClMul *multiplication;
    experimental::op::ClActivation *activation;
    experimental::op::ClGlobalResponseNormalization *global_response;
    experimental::op::ClNormalizePixels *pixels;
    experimental::op::ClNormalizationBackward *backward;
};

/// A host tensor's info over a copy of its buffer on the device.
class Mirror : public ICLTensor
{
public:
    ITensorInfo *info() const override { return host->info(); }
    ITensorInfo *info() override { return host->info(); }
    const cl::Buffer &cl_buffer() const override { return copy; }

    BorrowedTensor *host = nullptr;
    cl::Buffer copy;

private:
    uint8_t *do_map(cl::CommandQueue & /*queue*/, bool /*blocking*/) override
    {
        throw std::logic_error("a layer has mapped a client's tensor");
    }
    void do_unmap(cl::CommandQueue & /*queue*/) override {}
};

class Mirrors
{
public:
    explicit Mirrors(const HostTensors &hosts)
    {
        for (size_t operand = 0; operand < num_operands; ++operand)
        {
            if (BorrowedTensor *host = hosts[operand])
            {
                _mirrors[host].host = host;
                tensors[operand] = &_mirrors[host];
            }
        }
    }

    /// Copies whole buffers there and back, so that stray writes show. Tensors that share a buffer share its copy.
    void around(const std::function<void()> &run)
    {
        CLScheduler &scheduler = CLScheduler::get();
        std::map<uint8_t *, cl::Buffer> copies;
        for (auto &[host, mirror] : _mirrors)
        {
            if (host->buffer() != nullptr && copies.count(host->buffer()) == 0)
            {
                copies[host->buffer()] = cl::Buffer(scheduler.context(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                                    host->info()->total_size(), host->buffer());
            }
            mirror.copy = host->buffer() != nullptr ? copies[host->buffer()] : cl::Buffer();
        }
        std::exception_ptr refusal;
        try
        {
            run();
        }
        catch (...)
        {
            refusal = std::current_exception();
        }
        for (const auto &[memory, copy] : copies)
        {
            scheduler.queue().enqueueReadBuffer(copy, CL_FALSE, 0, copy.getInfo<CL_MEM_SIZE>(), memory);
        }
        scheduler.sync();
        if (refusal)
        {
            std::rethrow_exception(refusal);
        }
    }

    std::array<ICLTensor *, num_operands> tensors{};

private:
    std::map<BorrowedTensor *, Mirror> _mirrors;
};

class OpenClTarget : public Target
{
public:
    explicit OpenClTarget(const normkit::opencl::LaunchEntry *entry)
        : Target(entry != nullptr ? "opencl-" + entry->name : "opencl"), _entry(entry)
    {
    }

    bool is_cpu() const override { return false; }
    void select() const override { normkit::opencl::force_launch_entry(_entry); }

    Status validate(const Case &spec, const HostTensors &tensors) const override
    {
        return validate_with<Functions>(spec, tensors);
    }

    Runner configure(const Case &spec, const HostTensors &tensors) const override
    {
        if (spec.front == Front::Operator)
        {
            const auto op = configure_with<Operators, detail::ClOperator>(spec, infos_of<ITensorInfo>(tensors));
            return [op](const HostTensors &now)
            {
                Mirrors mirrors(now);
                ITensorPack pack = pack_of(mirrors.tensors);
                mirrors.around([&] { op->run(pack); });
            };
        }
        const auto mirrors = std::make_shared<Mirrors>(tensors);
        const auto function = configure_with<Functions, IFunction>(spec, mirrors->tensors);
        return [=](const HostTensors &) { mirrors->around([&] { function->run(); }); };
    }

private:
    const normkit::opencl::LaunchEntry *_entry;
};
} // namespace

Targets opencl_targets()
{
    Targets targets = {std::make_shared<OpenClTarget>(nullptr)};
    for (const normkit::opencl::LaunchEntry &entry : normkit::opencl::launch_table())
    {
        targets.push_back(std::make_shared<OpenClTarget>(&entry));
    }
    return targets;
}
} // namespace arm_compute::test
#else
arm_compute::test::Targets arm_compute::test::opencl_targets()
{
    return {};
}
#endif
