// RMS normalization on the default OpenCL device, with the tuner.

#include "arm_compute/runtime/CL/CLFunctions.h"
#include "arm_compute/runtime/CL/CLTensor.h"
#include "arm_compute/runtime/CL/CLTuner.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

using namespace arm_compute;

int main()
{
    CLTuner tuner;
    tuner.set_tuner_mode(CLTunerMode::RAPID);
    CLScheduler::get().default_init(&tuner);

    CLTensor input;
    CLTensor output;
    input.allocator()->init(TensorInfo(TensorShape(768U, 16U), 1, DataType::F32));
    CLRMSNormalizationLayer norm;
    norm.configure(&input, &output); // Builds the program, or loads it from the cache.
    input.allocator()->allocate();
    output.allocator()->allocate();

    input.map();
    std::fill_n(reinterpret_cast<float *>(input.buffer()), 768 * 16, 3.f);
    input.unmap();
    norm.run();   // Only enqueues.
    output.map(); // Waits for the queue.
    const float first = *reinterpret_cast<const float *>(output.buffer());
    output.unmap();

    std::printf("%g\n", first);
    return std::abs(first - 1) < 1e-5f ? 0 : 1;
}
