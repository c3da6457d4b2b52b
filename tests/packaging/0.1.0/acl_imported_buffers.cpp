// Batch normalization on buffers that the app owns: configure once, then import, run and free on each call.
// It uses only Arm Compute Library's API, and builds against either library.
#include "arm_compute/runtime/NEON/functions/NEBatchNormalizationLayer.h"
#include "arm_compute/runtime/Tensor.h"

#include <cmath>
#include <cstdio>
#include <vector>

using namespace arm_compute;

int main()
{
    // Two RGB pixels. NHWC is (C, W, H, N).
    const TensorInfo image_info(TensorShape(3U, 2U), 1, DataType::F32, DataLayout::NHWC);
    const TensorInfo channel_info(TensorShape(3U), 1, DataType::F32);
    Tensor image;
    Tensor mean;
    Tensor variance;
    image.allocator()->init(image_info);
    mean.allocator()->init(channel_info);
    variance.allocator()->init(channel_info);

    NEBatchNormalizationLayer norm;
    norm.configure(&image, nullptr, &mean, &variance); // A null output means in place.

    std::vector<float> means = {120, 110, 100};
    std::vector<float> variances = {3600, 2500, 1600};
    mean.allocator()->import_memory(means.data()).throw_if_error();
    variance.allocator()->import_memory(variances.data()).throw_if_error();

    std::vector<std::vector<float>> frames = {{0, 10, 20, 120, 110, 100}, {240, 210, 180, 180, 160, 140}};
    for (std::vector<float> &frame : frames)
    {
        image.allocator()->import_memory(frame.data()).throw_if_error();
        norm.run();
        image.allocator()->free(); // Forgets the buffer, and leaves it to its owner.
        std::printf("%.3f %.3f %.3f, %.3f %.3f %.3f\n", frame[0], frame[1], frame[2], frame[3], frame[4], frame[5]);
    }
    return std::fabs(frames[0][0] + 2) < 1e-4f && std::fabs(frames[1][5] - 1) < 1e-4f ? 0 : 1;
}
