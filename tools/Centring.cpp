#include "tools/Centring.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>

namespace normkit::cli
{
namespace
{
const Array *find(const Arrays &arrays, normkit_role role)
{
    return arrays.count(role) != 0 ? &arrays.at(role) : nullptr;
}

bool is_rounded(const Arrays &arrays, normkit_role role)
{
    return arrays.count(role) != 0 && arrays.at(role).unrounded;
}

bool subtracts_a_mean(normkit_kind kind)
{
    return kind == NORMKIT_BATCH || kind == NORMKIT_INSTANCE || kind == NORMKIT_GROUP || kind == NORMKIT_LAYER ||
           kind == NORMKIT_PLANAR_YUV;
}

bool is_linear_activation(const normkit_options &options)
{
    return options.kind == NORMKIT_ACTIVATION && options.activation == NORMKIT_LINEAR;
}

/// Whether rounding has moved a given mean by a tenth of the error bound, in deviations.
bool is_mean_displaced(const normkit_options &options, const Arrays &arrays)
{
    constexpr double allowed = 1e-6;
    const Array *spread = find(arrays, NORMKIT_VARIANCE);
    if (!is_rounded(arrays, NORMKIT_MEAN) || spread == nullptr)
    {
        return false;
    }
    const Array &mean = arrays.at(NORMKIT_MEAN);
    for (size_t i = 0; i < mean.element_count() && i < spread->element_count(); ++i)
    {
        const double deviation = options.kind == NORMKIT_PLANAR_YUV ? std::abs(spread->exact(i))
                                                                    : std::sqrt(spread->exact(i) + options.epsilon);
        if (std::abs(mean.exact(i) - mean[i]) > allowed * deviation)
        {
            return true;
        }
    }
    return false;
}

/// Calls `visit(element, index)` for each element of a shape, in order. `blocks` has the same rank, and says into how
/// many equal blocks each axis is cut. The index is that of the element's block.
template <typename Visit>
void walk(const Shape &shape, const Shape &blocks, const Visit &visit, size_t axis = 0, size_t element = 0,
          size_t index = 0)
{
    if (axis == shape.size())
    {
        return visit(element, index);
    }
    const int64_t width = shape[axis] / blocks[axis];
    for (int64_t block = 0, at = 0; block < blocks[axis]; ++block)
    {
        for (const int64_t end = at + width; at < end; ++at)
        {
            const size_t inner = element * shape[axis] + at;
            axis + 1 == shape.size() ? visit(inner, index * blocks[axis] + block)
                                     : walk(shape, blocks, visit, axis + 1, inner, index * blocks[axis] + block);
        }
    }
}

/// Replaces each element with `value(old value, index of its block)`.
template <typename Value>
void rewrite(Array &array, const Shape &blocks, Value value)
{
    Buffer doubles(dense_size(array.shape, sizeof(double)));
    if (doubles.size() != 0)
    {
        walk(array.shape, blocks, [&](size_t i, size_t j) { doubles.data<double>()[i] = value(array.exact(i), j); });
        array = Array::from_float64(array.shape, std::move(doubles));
    }
}

/// The blocks whose elements share a mean, in the order of the statistics. Nothing, if the options do not fit.
std::optional<Shape> groups_of(const normkit_options &options, const Shape &shape)
{
    const auto rank = static_cast<int64_t>(shape.size());
    const int64_t first = options.axis < 0 ? options.axis + rank : options.axis;
    if (dense_size(shape, 1) == 0 || (options.axes == 0 && (first < 0 || first + options.num_axes > rank)))
    {
        return std::nullopt;
    }
    const bool is_by_sample = options.kind == NORMKIT_INSTANCE || options.kind == NORMKIT_GROUP;
    const uint32_t named = options.axes != 0 ? options.axes : ((1U << options.num_axes) - 1) << first;
    Shape groups(rank, 1);
    for (int64_t axis = 0; axis < rank; ++axis)
    {
        const bool is_named = (named >> axis & 1U) != 0;
        const bool is_kept = is_named != (options.kind == NORMKIT_LAYER) || (axis == 0 && is_by_sample);
        groups[axis] = is_named && options.kind == NORMKIT_GROUP ? options.groups : is_kept ? shape[axis] : 1;
    }
    return options.kind != NORMKIT_GROUP || shape[first] % options.groups == 0 ? std::optional(groups) : std::nullopt;
}

/// The second pass averages what the first one's rounding left over. A mean that is not finite becomes 0.
std::vector<double> own_means(const Array &input, const Shape &groups)
{
    std::vector<double> means(dense_size(groups, 1));
    const double share = static_cast<double>(means.size()) / input.element_count();
    for (int pass = 0; pass < 2; ++pass)
    {
        std::vector<double> sums(means.size());
        walk(input.shape, groups, [&](size_t i, size_t group) { sums[group] += input.exact(i) - means[group]; });
        for (size_t group = 0; group < means.size(); ++group)
        {
            means[group] += std::isfinite(sums[group]) ? sums[group] * share : 0;
        }
    }
    return means;
}

/// Replaces the input with `combine(input, other)`, unless the other array's shape is not one that its role allows.
template <typename Combine>
bool absorb(Arrays &arrays, normkit_role role, Combine combine)
{
    Array &input = arrays.at(NORMKIT_INPUT);
    const Array *other = find(arrays, role);
    const auto fits = [](int64_t own, int64_t whole) { return own == 1 || own == whole; };
    if (other == nullptr || input.element_count() == 0 || other->shape.size() > input.shape.size() ||
        !std::equal(other->shape.rbegin(), other->shape.rend(), input.shape.rbegin(), fits) ||
        (role != NORMKIT_INPUT_BIAS && other->shape != input.shape))
    {
        return false;
    }
    rewrite(input, broadcast(Shape(input.shape.size(), 1), other->shape),
            [&](double x, size_t j) { return combine(x, other->exact(j)); });
    arrays.erase(role);
    return true;
}

/// Does all that comes before the normalization.
void apply_prologue(const normkit_options &options, Arrays &arrays, bool keeps_sum)
{
    const bool had_bias = absorb(arrays, NORMKIT_INPUT_BIAS, std::plus<>());
    const bool had_residual = absorb(arrays, NORMKIT_RESIDUAL_BEFORE, std::plus<>());
    if (keeps_sum && (had_bias || had_residual))
    {
        arrays.emplace(NORMKIT_SUM, arrays.at(NORMKIT_INPUT).to_f32());
    }
    if (options.gate_first != 0)
    {
        absorb(arrays, NORMKIT_GATE, [](double sum, double gate) { return sum * (gate / (1 + std::exp(-gate))); });
    }
}

/// Subtracts a given mean, which becomes 0.
void subtract(Array &array, const Shape &groups, Array &mean)
{
    if (mean.element_count() == dense_size(groups, 1))
    {
        rewrite(array, groups, [&](double x, size_t group) { return x - mean.exact(group); });
        rewrite(mean, mean.shape, [](double, size_t) { return 0.; });
    }
}

/// Whether the layer's divisor is large enough that an error of `FLT_MIN` in a value cannot show in the quotient.
bool has_floor(const normkit_options &options)
{
    constexpr float least = FLT_MIN * 1e8f;
    switch (options.kind)
    {
    case NORMKIT_ACTIVATION:
    case NORMKIT_MULTIPLY:
        return true;
    case NORMKIT_LOCAL_RESPONSE:
        return options.kappa >= least && std::pow(options.kappa, options.beta) >= least;
    default:
        return options.epsilon >= least;
    }
}
} // namespace

bool needs_centring(const normkit_options &options, const Arrays &arrays)
{
    const bool is_input_rounded = is_rounded(arrays, NORMKIT_INPUT);
    switch (options.kind)
    {
    case NORMKIT_FUSE_BATCH:
        return arrays.count(NORMKIT_BIAS) != 0 &&
               (is_rounded(arrays, NORMKIT_BIAS) || is_rounded(arrays, NORMKIT_MEAN));
    case NORMKIT_ACTIVATION:
        return is_linear_activation(options) && is_input_rounded;
    case NORMKIT_MULTIPLY:
        return false;
    default:
        const bool adds = subtracts_a_mean(options.kind) || arrays.count(NORMKIT_RESIDUAL_BEFORE) != 0 ||
                          arrays.count(NORMKIT_INPUT_BIAS) != 0;
        // Beside a 16-bit input, the sum is rounded far more coarsely than the bias was.
        const normkit_type type = arrays.at(NORMKIT_INPUT).type;
        const bool is_bias_rounded =
            is_rounded(arrays, NORMKIT_INPUT_BIAS) && type != NORMKIT_F16 && type != NORMKIT_BF16;
        const bool is_gate_rounded = options.gate_first != 0 && is_rounded(arrays, NORMKIT_GATE);
        return adds && (is_input_rounded || is_bias_rounded || is_gate_rounded ||
                        is_rounded(arrays, NORMKIT_RESIDUAL_BEFORE) || is_mean_displaced(options, arrays));
    }
}

std::vector<double> centre(normkit_options &options, Arrays &arrays, bool keeps_sum)
{
    apply_prologue(options, arrays, keeps_sum);
    Array &input = arrays.at(NORMKIT_INPUT);
    const auto groups = subtracts_a_mean(options.kind) ? groups_of(options, input.shape) : std::nullopt;
    std::vector<double> means;
    if (groups && arrays.count(NORMKIT_MEAN) != 0)
    {
        subtract(input, *groups, arrays.at(NORMKIT_MEAN));
    }
    else if (groups)
    {
        means = own_means(input, *groups);
        rewrite(input, *groups, [&](double x, size_t group) { return x - means[group]; });
    }
    else if (options.kind == NORMKIT_FUSE_BATCH)
    {
        subtract(arrays.at(NORMKIT_BIAS), arrays.at(NORMKIT_BIAS).shape, arrays.at(NORMKIT_MEAN));
    }
    else if (is_linear_activation(options))
    {
        rewrite(input, input.shape, [&](double x, size_t) { return options.activation_a * x + options.activation_b; });
        options.activation = NORMKIT_IDENTITY;
    }
    return means;
}

void restore_means(const normkit_options &options, Arrays &arrays, const std::vector<double> &means)
{
    const double batch_weight = options.convention == NORMKIT_PYTORCH ? options.momentum : 1. - options.momentum;
    for (const auto &[role, weight] : {std::pair{NORMKIT_SAVED_MEAN, 1.}, {NORMKIT_RUNNING_MEAN, batch_weight}})
    {
        for (size_t group = 0; arrays.count(role) != 0 && group < means.size(); ++group)
        {
            arrays.at(role).buffer.data<float>()[group] += weight * means[group];
        }
    }
}

void refuse_underflow(const Job &job, const Arrays &arrays)
{
    const bool is_yuv = job.options.kind == NORMKIT_PLANAR_YUV || job.options.kind == NORMKIT_PIXELS;
    for (const normkit_role role : {NORMKIT_INPUT, NORMKIT_VARIANCE})
    {
        const bool is_floored = is_yuv ? role == NORMKIT_INPUT : has_floor(job.options);
        const Array *array = is_floored || !is_rounded(arrays, role) ? nullptr : &arrays.at(role);
        for (size_t i = 0; array != nullptr && i < array->element_count(); ++i)
        {
            if (array->exact(i) != 0 && std::abs(array->exact(i)) < FLT_MIN)
            {
                throw std::runtime_error(job.reads.at(role).path + ": float64 is computed in float32, and element " +
                                         std::to_string(i) +
                                         " is too small for that, with nothing added to the divisor");
            }
        }
    }
}
} // namespace normkit::cli
