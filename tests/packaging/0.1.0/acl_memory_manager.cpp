// Two functions whose intermediate tensors share one piece of memory.
// It uses only Arm Compute Library's API, and builds against either library.
#include "arm_compute/runtime/Allocator.h"
#include "arm_compute/runtime/BlobLifetimeManager.h"
#include "arm_compute/runtime/MemoryGroup.h"
#include "arm_compute/runtime/MemoryManagerOnDemand.h"
#include "arm_compute/runtime/NEON/NEFunctions.h"
#include "arm_compute/runtime/PoolManager.h"
#include "arm_compute/runtime/Tensor.h"

#include <cmath>
#include <cstdio>
#include <vector>

using namespace arm_compute;

// ReLU, then mean and standard deviation normalization of each row.
class RectifyAndNormalize : public IFunction
{
public:
    explicit RectifyAndNormalize(std::shared_ptr<IMemoryManager> manager) : _group(std::move(manager)) {}

    void configure(ITensor *input, ITensor *output)
    {
        _group.manage(&_rectified); // Its lifetime starts here,
        _rectify.configure(input, &_rectified, ActivationLayerInfo(ActivationLayerInfo::ActivationFunction::RELU));
        _normalize.configure(&_rectified, output);
        _rectified.allocator()->allocate(); // and ends here. Nothing is allocated yet.
    }

    void run() override
    {
        const MemoryGroupResourceScope scope(_group);
        _rectify.run();
        _normalize.run();
        last_address = _rectified.buffer();
    }

    const void *last_address = nullptr;

private:
    MemoryGroup _group;
    Tensor _rectified;
    NEActivationLayer _rectify;
    NEMeanStdDevNormalizationLayer _normalize;
};

int main()
{
    const auto manager = std::make_shared<MemoryManagerOnDemand>(std::make_shared<BlobLifetimeManager>(),
                                                                 std::make_shared<PoolManager>());
    Tensor row;
    row.allocator()->init(TensorInfo(TensorShape(4U), 1, DataType::F32));
    RectifyAndNormalize first(manager);
    RectifyAndNormalize second(manager);
    first.configure(&row, &row);
    second.configure(&row, &row);

    Allocator allocator;
    manager->populate(allocator, 1); // One pool, since the functions run one after the other.

    std::vector<float> x = {-3, 1, 2, 9};
    row.allocator()->import_memory(x.data()).throw_if_error();
    first.run();
    second.run();

    const bool is_shared = first.last_address == second.last_address;
    std::printf("%.3f %.3f %.3f %.3f, memory shared: %s\n", x[0], x[1], x[2], x[3], is_shared ? "yes" : "no");
    return is_shared && std::fabs(x[3] - std::sqrt(3.f)) < 1e-4f ? 0 : 1;
}
