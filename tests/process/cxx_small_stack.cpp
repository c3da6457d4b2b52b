// The C++ classes add little to the engine's frames: they too are configured and run on a stack of 32 KB, whichever
// scheduler has the threads.
#include "arm_compute/runtime/CPP/CPPScheduler.h"
#include "arm_compute/runtime/NEON/NEFunctions.h"
#include "arm_compute/runtime/Scheduler.h"
#include "arm_compute/runtime/experimental/operators/CpuGroupNormalization.h"
#include "tests/process/Fiber.h"

#include <algorithm>
#include <cmath>

namespace
{
using namespace arm_compute;

/// Runs a function, or an operator, in place on a new image of 1s and 3s. @return The first result.
template <typename Run>
float first_result(DataLayout layout, const Run &run)
{
    Tensor image;
    image.allocator()->init(TensorInfo(TensorShape(48U, 48U, 48U), 1, DataType::F32, layout));
    image.allocator()->allocate();
    auto *const values = reinterpret_cast<float *>(image.buffer());
    std::generate_n(values, 48 * 48 * 48, [i = 0]() mutable { return i++ / (48 * 48) % 2 == 0 ? 1.F : 3.F; });
    run(image);
    return values[0];
}

template <typename Function, typename... Arguments>
float first_result_of(DataLayout layout, const Arguments &...arguments)
{
    return first_result(layout,
                        [&](Tensor &image)
                        {
                            Function function(MemoryManagerOnDemand::make_default());
                            function.configure(&image, &image, arguments...);
                            function.run();
                        });
}

void run_layers()
{
    const auto is_near = [](float got, float wanted) { return std::fabs(got - wanted) < 1e-4F; };
    const NormalizationLayerInfo window(NormType::CROSS_MAP, 3, 1.F, 1.F, 0.F, false);
    CHECK(is_near(first_result_of<NEInstanceNormalizationLayer>(DataLayout::NHWC), -1));
    CHECK(is_near(first_result_of<NERMSNormalizationLayer>(DataLayout::NCHW), 1));
    CHECK(is_near(first_result_of<NENormalizationLayer>(DataLayout::NCHW, window), 0.1F));
    CHECK(is_near(first_result_of<NENormalizationLayerEx>(DataLayout::NCHW, window), 0.1F));
    const auto run_operator = [](Tensor &image)
    {
        experimental::op::CpuGroupNormalization op;
        op.configure(image.info(), image.info(), nullptr, nullptr, GroupNormalizationLayerInfo(4));
        ITensorPack pack{{ACL_SRC, &image}, {ACL_DST, &image}};
        op.run(pack);
    };
    CHECK(is_near(first_result(DataLayout::NCHW, run_operator), -1));
    CHECK(!NEInstanceNormalizationLayer::validate(nullptr, nullptr));
}
} // namespace

int main()
{
    const probe::Fiber fiber(32 << 10);
    Scheduler::get().set_num_threads(3);
    fiber.run(run_layers);
    Scheduler::set(std::make_shared<CPPScheduler>());
    Scheduler::get().set_num_threads(3);
    fiber.run(run_layers);
    CHECK(fiber.has_spared_its_neighbour());
}
