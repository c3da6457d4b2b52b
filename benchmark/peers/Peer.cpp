#include "benchmark/peers/Peer.h"

#include <algorithm>
#include <cmath>

namespace bench
{
std::vector<float> parameter(const Problem &problem, Role role)
{
    const float offset = role == Role::Gamma && (problem.workload.unit_offset || !problem.has(role)) ? 1.f : 0.f;
    const Workload &w = problem.workload;
    const Extent extent = extent_of(w, role);
    const bool is_repeated = extent == Extent::Group || extent == Extent::Tensor;
    std::vector<float> values(is_repeated ? w.channels() : w.count_of(extent), offset);
    for (size_t i = 0; problem.has(role) && i < values.size(); ++i)
    {
        values[i] += problem[role].get(is_repeated ? w.index_in(extent, 0, i) : i);
    }
    return values;
}

bool has_wide_parameters(const Workload &workload)
{
    return workload.parameter_extent == Extent::Sample || workload.parameter_extent == Extent::Head;
}

Folded::Folded(const Problem &problem) : scale(parameter(problem, Role::Gamma)), shift(parameter(problem, Role::Beta))
{
    const bool are_pixels = problem.workload.layer == Layer::Pixels;
    for (size_t i = 0; i < scale.size(); ++i)
    {
        const float spread = problem[Role::Variance].get(i);
        scale[i] /= are_pixels ? spread : std::sqrt(spread + problem.workload.epsilon);
        shift[i] -= problem[Role::Mean].get(i) * scale[i];
        if (are_pixels)
        {
            scale[i] *= problem[Role::Input].scale();
            shift[i] -= static_cast<float>(problem[Role::Input].zero_point()) * scale[i];
        }
    }
}

std::vector<int64_t> logical_strides(const Workload &workload, Role role)
{
    const std::vector<size_t> stored = workload.stored_strides(role == Role::Input);
    std::vector<int64_t> strides(stored.begin(), stored.end());
    if (workload.layout == Layout::ChannelsLast)
    {
        std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
    }
    return strides;
}
} // namespace bench
