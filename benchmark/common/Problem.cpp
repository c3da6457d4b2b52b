#include "benchmark/common/Problem.h"

#include "arm_compute/core/Half.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <random>

namespace bench
{
namespace
{
constexpr std::align_val_t cache_line{64};

/// As small as a loss's gradients are, so that their sums fit F16.
constexpr float gradient_size = 1.f / 64;

/// How many codes an integer type has on each side of its zero point.
float half_range(normkit_type type)
{
    return size_of(type) == 1 ? 128.f : 32768.f;
}

/// Calls `visit` with a pointer of the buffer's own element type.
template <typename Visit>
auto with_elements(const Buffer &buffer, Visit visit)
{
    uint8_t *data = buffer.data();
    return buffer.type == NORMKIT_F32    ? visit(reinterpret_cast<float *>(data))
           : buffer.type == NORMKIT_F16  ? visit(reinterpret_cast<arm_compute::half *>(data))
           : buffer.type == NORMKIT_BF16 ? visit(reinterpret_cast<arm_compute::bfloat16 *>(data))
           : buffer.type == NORMKIT_S8   ? visit(reinterpret_cast<int8_t *>(data))
           : buffer.type == NORMKIT_S16  ? visit(reinterpret_cast<int16_t *>(data))
           : buffer.type == NORMKIT_U16  ? visit(reinterpret_cast<uint16_t *>(data))
                                         : visit(data);
}

/// The least and the greatest of an input's values.
std::pair<float, float> range_of(const Workload &w, Role role)
{
    switch (role)
    {
    case Role::Gamma:
        return {0.5f - w.unit_offset, 1.5f - w.unit_offset};
    case Role::Beta:
    case Role::InputBias:
        return {-1, 1};
    case Role::Mean:
        return {0, 1};
    case Role::Variance:
        return {0.5f, 1.5f};
    case Role::OutputGradient:
        return {-2 * gradient_size, 3 * gradient_size};
    case Role::SumGradient:
        return {-gradient_size, gradient_size};
    default:
        return {(w.mean - 3) * w.deviation, (w.mean + 3) * w.deviation};
    }
}

/// Draws an input from a bell-shaped distribution, or gives each channel a scale near its tensor's.
void fill(const Problem &p, Role role)
{
    const Buffer &buffer = p[role];
    const auto [low, high] = range_of(p, role);
    std::minstd_rand random(normkit::operand_rules[role].role + 1);
    const auto uniform = [&] { return static_cast<float>(random()) / static_cast<float>(std::minstd_rand::max()); };
    for (size_t i = 0; i < std::min(buffer.size, period); ++i)
    {
        const float draws[] = {uniform(), uniform(), uniform()};
        float value = low + (high - low) * (draws[0] + draws[1] + draws[2]) / 3;
        value = p.is_stream(role) ? value : std::round(value * 64) / 64;
        if (role == Role::OutputGradient)
        {
            // It follows the input in part. Otherwise the gradient's term for the variance would be too small to check.
            value += gradient_size / p.deviation / (2 + p.mean) * p[Role::Input].get(i);
        }
        else if (role == Role::InputScales || role == Role::OutputScales)
        {
            value =
                p[role == Role::InputScales ? Role::Input : Role::Output].scale * (1 + static_cast<float>(i % 7) / 8);
        }
        buffer.set(i, value);
    }
    for (size_t done = period * size_of(buffer.type); done < buffer.bytes(); done *= 2)
    {
        std::memcpy(buffer.data() + done, buffer.data(), std::min(done, buffer.bytes() - done));
    }
}
} // namespace

Buffer::Buffer(normkit_type type, size_t size, float range)
    : type(type), size(size), scale(is_quantized() ? range / half_range(type) : 1),
      zero_point(type == NORMKIT_U8 || type == NORMKIT_U16 ? static_cast<int>(half_range(type)) : 0),
      memory(static_cast<uint8_t *>(operator new(bytes(), cache_line)),
             [](void *data) { operator delete(data, cache_line); })
{
}

float Buffer::get(size_t index) const
{
    const float stored = with_elements(*this, [&](auto *elements) { return static_cast<float>(elements[index]); });
    return (stored - static_cast<float>(zero_point)) * scale;
}

void Buffer::set(size_t index, float value) const
{
    if (is_quantized())
    {
        const float limit = half_range(type);
        value = std::clamp(std::nearbyint(value / scale), -limit, limit - 1) + static_cast<float>(zero_point);
    }
    with_elements(*this, [&](auto *elements) { elements[index] = value; });
}

Problem::Problem(const Workload &workload) : Workload(workload)
{
    for (const auto &[role, operand] : operands)
    {
        const Shape sizes = stored_shape(role);
        const Shape strides = stored_strides(role);
        const size_t size = sizes.empty() ? 1 : sizes[0] * strides[0];
        const float range = kind == NORMKIT_L2 && role == Role::Output ? 1 : 4;
        Buffer &buffer = buffers.try_emplace(role, operand.type, size, range).first->second;
        buffer.shape = sizes;
        buffer.strides = strides;
        normkit_tensor &tensor =
            tensors.emplace_back(normkit_dense(normkit::operand_rules[role].role, buffer.type, buffer.data(),
                                               static_cast<int32_t>(sizes.size()), buffer.shape.data()));
        tensor.scale = buffer.scale;
        tensor.zero_point = buffer.zero_point;
        tensor.strides = role == Role::Input && token_stride != 0 ? buffer.strides.data() : nullptr;
        if (!is_output(role))
        {
            fill(*this, role);
        }
    }
    spoil_outputs();
}

size_t Problem::traffic() const
{
    size_t bytes = 0;
    for (const auto &[role, buffer] : buffers)
    {
        const size_t size = role == Role::Input && token_stride != 0 ? elements() : buffer.size;
        bytes += is_stream(role) || role == Role::Scales ? size * size_of(buffer.type) : 0;
    }
    return bytes;
}

void Problem::spoil_outputs() const
{
    for (const auto &[role, buffer] : buffers)
    {
        // All ones are NaN in the float types, and the largest value in the unsigned ones.
        const int spoiled = buffer.type == NORMKIT_S8 || buffer.type == NORMKIT_S16 ? 0x7f : 0xff;
        std::memset(buffer.data(), spoiled, is_output(role) ? buffer.bytes() : 0);
    }
}

void Problem::exchange_outputs(const std::string &prefix, bool writes) const
{
    for (const auto &[role, buffer] : buffers)
    {
        const std::string path = prefix + normkit::operand_rules[role].name;
        char *bytes = reinterpret_cast<char *>(buffer.data());
        if (is_output(role) && !(writes ? std::ofstream(path).write(bytes, buffer.bytes()).flush().good()
                                        : std::ifstream(path).read(bytes, buffer.bytes()).good()))
        {
            throw std::runtime_error((writes ? "cannot write " : "cannot read ") + path);
        }
    }
}

std::vector<float> Problem::parameter(Role role) const
{
    const Extent extent = has(role) ? operands.at(role).extent : Extent::Channel;
    const bool is_wide = extent == Extent::Sample || extent == Extent::Head;
    const float offset = role == Role::Gamma && (unit_offset != 0 || !has(role)) ? 1 : 0;
    std::vector<float> values(is_wide ? buffers.at(role).size : channels(), offset);
    for (size_t i = 0; has(role) && i < values.size(); ++i)
    {
        values[i] += buffers.at(role).get(is_wide ? i : index_of(role, 0, i));
    }
    return values;
}

std::pair<std::vector<float>, std::vector<float>> Problem::folded() const
{
    const Buffer &input = buffers.at(Role::Input);
    std::vector<float> factors = parameter(Role::Gamma);
    std::vector<float> shifts = parameter(Role::Beta);
    for (int64_t i = 0; i < channels(); ++i)
    {
        const float spread = buffers.at(Role::Variance).get(i);
        factors[i] /= kind == NORMKIT_PIXELS ? spread : std::sqrt(spread + epsilon);
        shifts[i] -= buffers.at(Role::Mean).get(i) * factors[i];
        if (kind == NORMKIT_PIXELS)
        {
            factors[i] *= input.scale;
            shifts[i] -= static_cast<float>(input.zero_point) * factors[i];
        }
    }
    return {factors, shifts};
}
} // namespace bench
