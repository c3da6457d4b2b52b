// Compiled twice, with normkit's headers and with Arm Compute Library's, and linked with both C++ libraries.

#include <arm_compute/runtime/NEON/functions/NEMeanStdDevNormalizationLayer.h>
#include <arm_compute/runtime/Tensor.h>

extern "C" void with_normkit();

namespace
{
void run_layer()
{
    using namespace arm_compute;
    Tensor tensor;
    tensor.allocator()->init(TensorInfo(TensorShape(64, 8), 1, DataType::F32));
    NEMeanStdDevNormalizationLayer layer;
    layer.configure(&tensor);
    tensor.allocator()->allocate();
    layer.run();
}
} // namespace

#ifdef WITH_ACL
int main()
{
    run_layer();
    with_normkit();
}
#else
void with_normkit()
{
    run_layer();
}
#endif
