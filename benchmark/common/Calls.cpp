#include "benchmark/common/Calls.h"

#include "benchmark/common/CCall.h"
#include "benchmark/common/CppCall.h"

#include <stdexcept>

namespace bench
{
namespace
{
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
    return [=, bytes = input.data(), output = reinterpret_cast<float *>(problem[Role::Output].data()),
            step = problem.workload.token_stride, pixels = problem.workload.elements() / colours]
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
    if (has_floats && w.layer == Layer::PlanarYUV && w.channels() == 3 && w.token_stride != 0)
    {
        return rgb_loop(problem);
    }
    throw std::invalid_argument("there is no plain loop for " + w.description);
}
} // namespace bench
