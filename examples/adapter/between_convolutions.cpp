// An app that keeps the real Arm Compute Library, and runs one of normkit's layers between two of ACL's convolutions.
// All three share ACL's threads and one memory manager. Build it with ACL and normkit's C library.
#include "arm_compute/normkit_acl.h"
#include "arm_compute/runtime/BlobLifetimeManager.h"
#include "arm_compute/runtime/MemoryManagerOnDemand.h"
#include "arm_compute/runtime/NEON/functions/NEConvolutionLayer.h"
#include "arm_compute/runtime/NEON/functions/NEInstanceNormalizationLayer.h"
#include "arm_compute/runtime/PoolManager.h"

#include <cmath>
#include <cstdio>

using namespace arm_compute;

namespace
{
TensorInfo channels_last(const TensorShape &shape)
{
    return TensorInfo(shape, 1, DataType::F32, DataLayout::NHWC);
}

float *elements_of(const Tensor &tensor)
{
    return reinterpret_cast<float *>(tensor.buffer());
}

template <typename InstanceNormalization>
std::vector<float> run_block()
{
    const auto manager = std::make_shared<MemoryManagerOnDemand>(std::make_shared<BlobLifetimeManager>(),
                                                                 std::make_shared<PoolManager>());
    Tensor image, weights, convolved, normalized, output;
    for (Tensor *tensor : {&image, &convolved, &normalized, &output})
    {
        tensor->allocator()->init(channels_last(TensorShape(16U, 64U, 64U)));
    }
    weights.allocator()->init(channels_last(TensorShape(16U, 3U, 3U, 16U)));

    MemoryGroup group(manager);
    NEConvolutionLayer first(manager);
    InstanceNormalization norm(manager);
    NEConvolutionLayer second(manager);
    group.manage(&convolved);
    first.configure(&image, &weights, nullptr, &convolved, PadStrideInfo(1, 1, 1, 1));
    group.manage(&normalized);
    norm.configure(&convolved, &normalized, 1.5f, 0.25f, 1e-5f);
    convolved.allocator()->allocate();
    second.configure(&normalized, &weights, nullptr, &output, PadStrideInfo(1, 1, 1, 1));
    normalized.allocator()->allocate();

    Allocator allocator;
    manager->populate(allocator, 1);
    for (Tensor *tensor : {&image, &weights, &output})
    {
        tensor->allocator()->allocate();
        for (size_t i = 0; i < tensor->info()->tensor_shape().total_size(); ++i)
        {
            elements_of(*tensor)[i] = 0.1f * std::sin(static_cast<float>(i * i % 1009));
        }
    }

    const MemoryGroupResourceScope scope(group);
    first.run();
    norm.run();
    second.run();
    return {elements_of(output), elements_of(output) + output.info()->tensor_shape().total_size()};
}
} // namespace

int main()
{
    // The class's name is the whole port.
    const std::vector<float> before = run_block<NEInstanceNormalizationLayer>();
    const std::vector<float> after = run_block<normkit::acl::NEInstanceNormalizationLayer>();

    const auto are_close = [](float a, float b) { return std::fabs(a - b) < 1e-4f; };
    const bool agree = std::equal(before.begin(), before.end(), after.begin(), are_close);
    std::printf("The first output is %.4f with ACL's layer and %.4f with normkit's.\n", before[0], after[0]);
    return agree ? 0 : 1;
}
