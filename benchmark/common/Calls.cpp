#include "benchmark/common/Calls.h"

#include "benchmark/common/CCall.h"
#include "benchmark/common/CppCall.h"

#include <cmath>
#include <stdexcept>

namespace bench
{
namespace
{
float *floats(const Problem &problem, Role role)
{
    return reinterpret_cast<float *>(problem[role].data());
}

Call layer_norm_loop(const Problem &problem)
{
    return [input = floats(problem, Role::Input), output = floats(problem, Role::Output),
            gamma = floats(problem, Role::Gamma), beta = floats(problem, Role::Beta), rows = problem.workload.samples(),
            width = problem.workload.channels(), epsilon = problem.workload.epsilon]
    {
        for (size_t row = 0; row < rows; ++row)
        {
            const float *x = input + row * width;
            float sum = 0;
            for (size_t i = 0; i < width; ++i)
            {
                sum += x[i];
            }
            const float mean = sum / width;
            float squares = 0;
            for (size_t i = 0; i < width; ++i)
            {
                squares += (x[i] - mean) * (x[i] - mean);
            }
            const float factor = 1 / std::sqrt(squares / width + epsilon);
            for (size_t i = 0; i < width; ++i)
            {
                output[row * width + i] = (x[i] - mean) * factor * gamma[i] + beta[i];
            }
        }
    };
}

Call rgb_loop(const Problem &problem)
{
    constexpr size_t colours = 3;
    const Buffer &input = problem[Role::Input];
    float scale[colours];
    float shift[colours];
    for (size_t c = 0; c < colours; ++c)
    {
        const float deviation = problem[Role::Variance].get(c);
        scale[c] = input.scale() / deviation;
        shift[c] = -(input.scale() * static_cast<float>(input.zero_point()) + problem[Role::Mean].get(c)) / deviation;
    }
    return [=, bytes = input.data(), output = floats(problem, Role::Output), step = problem.workload.token_stride,
            pixels = problem.workload.elements() / colours]
    {
        for (size_t pixel = 0; pixel < pixels; ++pixel)
        {
            for (size_t c = 0; c < colours; ++c)
            {
                output[pixel * colours + c] = static_cast<float>(bytes[pixel * step + c]) * scale[c] + shift[c];
            }
        }
    };
}
} // namespace

Call chosen_call(const Problem &problem, const Rehearsal &rehearsal)
{
    const Workload &w = problem.workload;
    if (w.interface != Interface::Loop)
    {
        return (w.interface == Interface::C ? c_call : cpp_call)(problem, rehearsal);
    }
    const bool has_floats = w.output_type == Type::F32 && w.parameter_type == Type::F32;
    if (has_floats && w.layer == Layer::Layer && w.input_type == Type::F32)
    {
        return layer_norm_loop(problem);
    }
    if (has_floats && w.layer == Layer::PlanarYUV && w.channels() == 3 && w.token_stride != 0)
    {
        return rgb_loop(problem);
    }
    throw std::invalid_argument("there is no plain loop for " + w.description);
}
} // namespace bench
