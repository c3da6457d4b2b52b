#include "benchmark/common/Problem.h"

#include "arm_compute/core/Half.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <new>
#include <random>

namespace bench
{
namespace
{
constexpr std::align_val_t cache_line{64};

/// Long streams repeat after this many elements, which keeps set-up short under an emulator. It is a prime, so
/// neighbouring rows and planes differ.
constexpr size_t period = 8191;

/// How many codes an integer type has on each side of its zero point.
float half_range(Type type)
{
    return size_of(type) == 1 ? 128.f : 32768.f;
}

/// As small as a loss's gradients are, so that their sums fit F16.
constexpr float gradient_size = 1.f / 64;

/// Fills a buffer from a bell-shaped distribution between `low` and `high`, plus `weight` times another's values.
void fill(Buffer &buffer, Role role, float low, float high, const Buffer *other = nullptr, float weight = 0)
{
    std::minstd_rand random(static_cast<unsigned>(role) + 1);
    const auto uniform = [&] { return static_cast<float>(random()) / static_cast<float>(std::minstd_rand::max()); };
    for (size_t i = 0; i < std::min(buffer.size(), period); ++i)
    {
        float total = 0.f;
        for (int term = 0; term < 3; ++term)
        {
            total += uniform();
        }
        const float value = low + (high - low) * total / 3 + (other != nullptr ? weight * other->get(i) : 0);
        buffer.set(i, is_stream(role) ? value : std::round(value * 64) / 64);
    }
    for (size_t done = period * size_of(buffer.type()); done < buffer.bytes(); done *= 2)
    {
        std::memcpy(buffer.data() + done, buffer.data(), std::min(done, buffer.bytes() - done));
    }
}

/// Calls `visit` with a pointer of the buffer's own element type.
template <typename Visit>
auto with_elements(const Buffer &buffer, Visit visit)
{
    switch (buffer.type())
    {
    case Type::F16:
        return visit(reinterpret_cast<arm_compute::half *>(buffer.data()));
    case Type::BF16:
        return visit(reinterpret_cast<arm_compute::bfloat16 *>(buffer.data()));
    case Type::S8:
        return visit(reinterpret_cast<int8_t *>(buffer.data()));
    case Type::U8:
        return visit(buffer.data());
    case Type::S16:
        return visit(reinterpret_cast<int16_t *>(buffer.data()));
    case Type::U16:
        return visit(reinterpret_cast<uint16_t *>(buffer.data()));
    default:
        return visit(reinterpret_cast<float *>(buffer.data()));
    }
}

std::fstream open_file(const std::string &prefix, Role role, std::ios::openmode mode)
{
    const std::string path = prefix + std::to_string(static_cast<int>(role)) + ".bin";
    std::fstream file(path, mode | std::ios::binary);
    if (!file)
    {
        throw std::runtime_error("cannot open " + path);
    }
    file.exceptions(std::ios::failbit | std::ios::badbit);
    return file;
}
} // namespace

std::vector<size_t> stored_shape(const Workload &w, Role role)
{
    std::vector<size_t> shape = w.stored_shape();
    if (role == Role::Input && w.layer == Layer::Pixels)
    {
        shape = w.shape;
        shape.erase(shape.begin() + 1);
        shape.push_back(w.pixel_bytes);
    }
    else if (role == Role::Scales)
    {
        shape.back() /= w.block;
    }
    else if (!is_stream(role))
    {
        const bool is_flat = extent_of(w, role) == Extent::Channel && primal(role) != Role::InputBias;
        shape = is_flat ? std::vector<size_t>{w.channels()} : w.shape_of(extent_of(w, role));
    }
    return shape;
}

Buffer::Buffer(Type type, size_t size, float scale)
    : _type(type), _size(size), _scale(scale), _data(static_cast<uint8_t *>(operator new(bytes(), cache_line)),
                                                     [](void *data) { operator delete(data, cache_line); })
{
}

float Buffer::get(size_t index) const
{
    const float stored = with_elements(*this, [&](auto *elements) { return static_cast<float>(elements[index]); });
    return (stored - static_cast<float>(zero_point())) * scale();
}

void Buffer::set(size_t index, float value) const
{
    if (is_quantized())
    {
        const float limit = half_range(_type);
        value = std::clamp(std::nearbyint(value / _scale), -limit, limit - 1) + static_cast<float>(zero_point());
    }
    with_elements(*this, [&](auto *elements) { elements[index] = value; });
}

Problem::Problem(Workload description) : workload(std::move(description))
{
    const Workload &w = workload;
    // Integers span `range` on each side of zero.
    const auto add = [&](Role role, Type type, size_t size, float range = 4.f) -> Buffer &
    { return buffers.try_emplace(role, type, size, range / half_range(type)).first->second; };
    const auto add_stream = [&](Role role, Type type, size_t size)
    { fill(add(role, type, size), role, (w.mean - 3) * w.deviation, (w.mean + 3) * w.deviation); };
    const auto add_vector = [&](Role role, float low, float high)
    { fill(add(role, w.parameter_type, w.count_of(extent_of(w, role))), role, low, high); };
    const auto add_scales = [&](Role role, Role scaled)
    {
        Buffer &scales = add(role, Type::F32, w.channels());
        for (size_t channel = 0; channel < scales.size(); ++channel)
        {
            scales.set(channel, buffers.at(scaled).scale() * (1 + static_cast<float>(channel % 7) / 8));
        }
    };

    add_stream(Role::Input, w.input_type,
               w.layer == Layer::Pixels ? w.samples() * w.positions() * w.pixel_bytes
                                        : w.shape[0] * w.stored_strides(true)[0]);
    if (w.is_backward)
    {
        // It follows the input in part. Otherwise the gradient's term for the variance would be too small to check.
        fill(add(Role::OutputGradient, w.output_type, w.elements()), Role::OutputGradient, -2 * gradient_size,
             3 * gradient_size, &buffers.at(Role::Input), gradient_size / w.deviation / (2 + w.mean));
    }
    else
    {
        add(Role::Output, w.output_type, w.elements(), w.layer == Layer::L2 ? 1.f : 4.f);
    }
    if (w.adds_before() || w.layer == Layer::Multiply)
    {
        add_stream(Role::ResidualBefore, w.residual_type, w.elements());
    }
    if (w.residual == Residual::BeforeWithSum && w.is_backward)
    {
        fill(add(Role::SumGradient, w.input_type, w.elements()), Role::SumGradient, -gradient_size, gradient_size);
    }
    else if (w.residual == Residual::BeforeWithSum)
    {
        add(Role::Sum, w.residual_type == w.input_type ? w.input_type : Type::F32, w.elements());
    }
    if (w.residual == Residual::After)
    {
        add_stream(Role::ResidualAfter, w.residual_type, w.elements());
    }
    if (w.gating != Gating::None)
    {
        add_stream(Role::Gate, w.input_type, w.elements());
    }
    if (w.bias_extent != Extent::None)
    {
        fill(add(Role::InputBias, w.input_type, w.count_of(w.bias_extent)), Role::InputBias, -1.f, 1.f);
    }
    if (w.scaling == Scaling::Input || w.scaling == Scaling::Both)
    {
        add_scales(Role::InputScales, Role::Input);
    }
    if (w.scaling == Scaling::Output || w.scaling == Scaling::Both)
    {
        add_scales(Role::OutputScales, Role::Output);
    }
    if (w.block != 0)
    {
        add(Role::Scales, Type::F32, w.elements() / w.block);
    }
    if (w.parameters != Parameters::None)
    {
        add_vector(Role::Gamma, w.unit_offset ? -0.5f : 0.5f, w.unit_offset ? 0.5f : 1.5f);
    }
    if (w.parameters == Parameters::Both)
    {
        add_vector(Role::Beta, -1.f, 1.f);
    }
    if (w.has_given_statistics())
    {
        add_vector(Role::Mean, 0.f, 1.f);
        add_vector(Role::Variance, 0.5f, 1.5f);
    }
    if (w.layer == Layer::Fold)
    {
        add(Role::FusedBias, w.input_type, w.channels());
    }
    for (const auto &[gradient, operand] : differentiated)
    {
        if (w.is_backward && has(operand))
        {
            add(gradient, buffers.at(operand).type(), is_stream(operand) ? w.elements() : buffers.at(operand).size());
        }
    }
    spoil_outputs();
}

size_t Problem::traffic() const
{
    size_t bytes = 0;
    for (const auto &[role, buffer] : buffers)
    {
        const bool has_gaps = role == Role::Input && workload.token_stride != 0;
        if (is_stream(role) || role == Role::Scales)
        {
            bytes += has_gaps ? workload.elements() * size_of(buffer.type()) : buffer.bytes();
        }
    }
    return bytes;
}

void Problem::spoil_outputs() const
{
    for (const auto &[role, buffer] : buffers)
    {
        if (is_output(role))
        {
            // All ones are NaN in the float types, and the largest value in the unsigned ones.
            std::memset(buffer.data(), buffer.type() == Type::S8 || buffer.type() == Type::S16 ? 0x7f : 0xff,
                        buffer.bytes());
        }
    }
}

void Problem::save(const std::string &prefix, bool outputs_only) const
{
    for (const auto &[role, buffer] : buffers)
    {
        if (is_output(role) || !outputs_only)
        {
            open_file(prefix, role, std::ios::out)
                .write(reinterpret_cast<char *>(buffer.data()), buffer.bytes())
                .flush();
        }
    }
}

void Problem::load_outputs(const std::string &prefix) const
{
    for (const auto &[role, buffer] : buffers)
    {
        if (is_output(role))
        {
            open_file(prefix, role, std::ios::in).read(reinterpret_cast<char *>(buffer.data()), buffer.bytes());
        }
    }
}
} // namespace bench
