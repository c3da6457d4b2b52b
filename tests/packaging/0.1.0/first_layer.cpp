// Group normalization with a fused SiLU, as in a diffusion model's residual block.
#include "arm_compute/runtime/NEON/NEFunctions.h"
#include "arm_compute/runtime/Tensor.h"

#include <cmath>
#include <cstdio>
#include <numeric>

using namespace arm_compute;

int main()
{
    // Shapes list the fastest dimension first, so NCHW is (W, H, C, N).
    Tensor input;
    Tensor output;
    input.allocator()->init(TensorInfo(TensorShape(2, 1, 4, 1), 1, DataType::F32));

    // Two groups, and neither gamma nor beta. configure() gives the output its shape, or throws if it cannot run.
    const ActivationLayerInfo silu(ActivationFunction::SWISH, 1.f);
    NEGroupNormalizationLayer norm;
    norm.configure(&input, &output, nullptr, nullptr, GroupNormalizationLayerInfo(2, 1e-5f, silu));

    input.allocator()->allocate();
    output.allocator()->allocate();
    auto *x = reinterpret_cast<float *>(input.buffer());
    std::iota(x, x + 8, 10000.f);

    norm.run();

    const auto *y = reinterpret_cast<const float *>(output.buffer());
    for (int i = 0; i < 8; ++i)
    {
        std::printf("%g -> %.5f\n", x[i], y[i]);
    }
    return std::fabs(y[7] - 1.06359f) < 1e-4f ? 0 : 1;
}
