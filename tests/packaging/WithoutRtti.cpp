// An app that is compiled with -fno-rtti, as many on Android are. The library asks tensors for their types, so their
// virtual tables must be its own and not the app's.

#include "arm_compute/runtime/MemoryManagerOnDemand.h"
#include "arm_compute/runtime/NEON/functions/NENormalizationLayer.h"
#ifdef NORMKIT_OPENCL
#include "arm_compute/runtime/CL/CLSubTensor.h"
#include "arm_compute/runtime/CL/CLTensor.h"
#include "arm_compute/runtime/CL/functions/CLNormalizationLayer.h"
#endif

using namespace arm_compute;

namespace
{
const TensorShape shape(16U, 16U, 8U);

template <typename Function, typename Parent, typename Argument>
void run(Parent &parent, Argument &tensor)
{
    Function function(MemoryManagerOnDemand::make_default());
    function.configure(&tensor, &tensor, NormalizationLayerInfo(NormType::IN_MAP_2D));
    parent.allocator()->allocate();
    function.run();
}
} // namespace

int main()
{
    Tensor tensor;
    tensor.allocator()->init(TensorInfo(shape, 1, DataType::F32));
    run<NENormalizationLayer>(tensor, tensor);
#ifdef NORMKIT_OPENCL
    CLTensor parent;
    parent.allocator()->init(TensorInfo(shape, 1, DataType::F32));
    CLSubTensor whole(&parent, shape, Coordinates());
    run<CLNormalizationLayer>(parent, whole);
    CLScheduler::get().sync();
#endif
}
