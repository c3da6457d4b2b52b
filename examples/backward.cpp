// Fits the gamma and beta of a layer normalization by gradient descent.
#include "arm_compute/runtime/NEON/NEFunctions.h"
#include "arm_compute/runtime/Tensor.h"

#include <cmath>
#include <cstdio>

using namespace arm_compute;

static float *values(Tensor &tensor)
{
    return reinterpret_cast<float *>(tensor.buffer());
}

int main()
{
    constexpr int width = 8;
    constexpr int rows = 32;
    Tensor x, y, dy, gamma, beta, dgamma, dbeta;
    x.allocator()->init(TensorInfo(TensorShape(width, rows), 1, DataType::F32));
    gamma.allocator()->init(TensorInfo(TensorShape(width), 1, DataType::F32));
    beta.allocator()->init(TensorInfo(TensorShape(width), 1, DataType::F32));
    dy.allocator()->init(TensorInfo(TensorShape(width, rows), 1, DataType::F32));

    const LayerNormalizationLayerInfo info(1e-5f);
    NELayerNormalizationLayer forward;
    forward.configure(&x, &y, &gamma, &beta, info);

    NormalizationGradients<ITensor> gradients;
    gradients.output = &dy;
    gradients.gamma = &dgamma;
    gradients.beta = &dbeta;
    NENormalizationBackward backward;
    backward.configure(&x, &gamma, &beta, gradients, info);

    for (Tensor *tensor : {&x, &y, &dy, &gamma, &beta, &dgamma, &dbeta})
    {
        tensor->allocator()->allocate();
    }
    for (int i = 0; i < width * rows; ++i)
    {
        values(x)[i] = 30000.f + std::sin(static_cast<float>(i * i));
    }

    // The target is what a gamma of 2 and a beta of -1 give.
    std::fill_n(values(gamma), width, 2.f);
    std::fill_n(values(beta), width, -1.f);
    forward.run();
    const std::vector<float> target(values(y), values(y) + width * rows);

    std::fill_n(values(gamma), width, 1.f);
    std::fill_n(values(beta), width, 0.f);
    for (int step = 0; step < 50; ++step)
    {
        forward.run();
        for (int i = 0; i < width * rows; ++i)
        {
            values(dy)[i] = (values(y)[i] - target[i]) / rows; // Of half the squared error, averaged over the rows.
        }
        backward.run();
        for (int i = 0; i < width; ++i)
        {
            values(gamma)[i] -= 0.5f * values(dgamma)[i];
            values(beta)[i] -= 0.5f * values(dbeta)[i];
        }
    }
    std::printf("gamma %.4f, beta %.4f\n", values(gamma)[0], values(beta)[0]);
    return std::fabs(values(gamma)[0] - 2.f) < 1e-3f && std::fabs(values(beta)[0] + 1.f) < 1e-3f ? 0 : 1;
}
