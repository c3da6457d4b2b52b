#include "tools/Centring.h"

#include <cfloat>
#include <cmath>
#include <functional>

namespace normkit::cli
{
namespace
{
bool is_rounded(const Arrays &arrays, normkit_role role)
{
    return arrays.count(role) != 0 && arrays.at(role).unrounded;
}

bool subtracts_a_mean(normkit_kind kind)
{
    return kind <= NORMKIT_LAYER || kind == NORMKIT_PLANAR_YUV;
}

/// Whether rounding has moved a given mean by a tenth of the error bound, in deviations.
bool is_mean_displaced(const normkit_options &options, const Arrays &arrays)
{
    constexpr double allowed = 1e-6;
    bool is_displaced = false;
    const size_t count = is_rounded(arrays, NORMKIT_MEAN) ? arrays.at(NORMKIT_MEAN).element_count() : 0;
    for (size_t i = 0; i < count; ++i)
    {
        const Array &mean = arrays.at(NORMKIT_MEAN);
        const double spread = arrays.at(NORMKIT_VARIANCE).exact(i);
        const double deviation =
            options.kind == NORMKIT_PLANAR_YUV ? std::abs(spread) : std::sqrt(spread + options.epsilon);
        is_displaced |= std::abs(mean.exact(i) - mean.floats()[i]) > allowed * deviation;
    }
    return is_displaced;
}

/// Whether rounding has changed values that a normalization goes on to add or subtract.
bool needs_centring(const normkit_options &options, const Arrays &arrays)
{
    const Array &input = arrays.at(NORMKIT_INPUT);
    const bool adds = subtracts_a_mean(options.kind) || arrays.count(NORMKIT_INPUT_BIAS) != 0 ||
                      (arrays.count(NORMKIT_RESIDUAL_BEFORE) != 0 && options.kind != NORMKIT_MULTIPLY);
    // Beside a 16-bit input, the sum is rounded far more coarsely than the bias was.
    const bool is_bias_rounded = is_rounded(arrays, NORMKIT_INPUT_BIAS) && input.type == NORMKIT_F32;
    const bool is_gate_rounded = is_rounded(arrays, NORMKIT_GATE) && options.gate_first != 0;
    return adds && input.element_count() != 0 && arrays.count(NORMKIT_INPUT_SCALES) == 0 &&
           (input.unrounded || is_bias_rounded || is_gate_rounded || is_rounded(arrays, NORMKIT_RESIDUAL_BEFORE) ||
            is_mean_displaced(options, arrays));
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

/// Replaces each element of an array that is not empty with `value(old value, index of its block)`.
template <typename Value>
void rewrite(Array &array, const Shape &blocks, Value value)
{
    const Buffer buffer = allocate(dense_size(array.shape, sizeof(double)));
    auto *doubles = static_cast<double *>(buffer.get());
    walk(array.shape, blocks, [&](size_t i, size_t block) { doubles[i] = value(array.exact(i), block); });
    array = Array::from_float64(array.shape, buffer);
}

/// The blocks whose elements share a mean, in the order of the statistics.
Shape groups_of(const normkit_options &options, const Shape &shape)
{
    const auto rank = static_cast<int32_t>(shape.size());
    const int32_t first = options.axis < 0 ? options.axis + rank : options.axis;
    const bool is_by_sample = options.kind == NORMKIT_INSTANCE || options.kind == NORMKIT_GROUP;
    Shape groups(rank, 1);
    for (int32_t axis = 0; axis < rank; ++axis)
    {
        const bool is_named =
            options.axes != 0 ? (options.axes >> axis & 1U) != 0 : axis >= first && axis < first + options.num_axes;
        const bool is_kept = is_named != (options.kind == NORMKIT_LAYER) || (axis == 0 && is_by_sample);
        groups[axis] = is_named && options.kind == NORMKIT_GROUP ? options.groups : is_kept ? shape[axis] : 1;
    }
    return groups;
}

/// The second pass averages what the first one's rounding left over. A mean that is not finite becomes 0.
std::vector<double> own_means(const Array &input, const Shape &groups)
{
    std::vector<double> means(dense_size(groups));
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

/// Replaces the input with `combine(input, operand)`, and drops the operand, if the layer has it.
template <typename Combine>
void absorb(Arrays &arrays, normkit_role role, Combine combine)
{
    if (const auto operand = arrays.extract(role))
    {
        Array &input = arrays.at(NORMKIT_INPUT);
        const Array other = operand.mapped().as_f32();
        // It may have fewer axes than the input, or more, of length 1.
        const Shape lengths = broadcast(Shape(input.shape.size(), 1), other.shape);
        rewrite(input, Shape(lengths.end() - input.shape.size(), lengths.end()),
                [&](double x, size_t j) { return combine(x, other.exact(j)); });
    }
}

/// Subtracts a given mean, which becomes 0.
void subtract(Array &array, const Shape &groups, Array &mean)
{
    rewrite(array, groups, [&](double x, size_t group) { return x - mean.exact(group); });
    rewrite(mean, mean.shape, [](double, size_t) { return 0.; });
}

/// Whether the layer's divisor is large enough that an error of `FLT_MIN` in an operand cannot show in the quotient.
bool has_floor(const normkit_options &options, normkit_role role)
{
    constexpr float least = FLT_MIN * 1e8f;
    switch (options.kind)
    {
    case NORMKIT_PLANAR_YUV:
    case NORMKIT_PIXELS:
        return role == NORMKIT_INPUT;
    case NORMKIT_LOCAL_RESPONSE:
        return options.kappa >= least && std::pow(options.kappa, options.beta) >= least;
    default:
        return options.epsilon >= least; // It stays at its default in a layer that does not divide.
    }
}

void refuse_underflow(const Array &array, const std::string &path)
{
    for (size_t i = 0, count = array.element_count(); i < count; ++i)
    {
        if (array.exact(i) != 0 && std::abs(array.exact(i)) < FLT_MIN)
        {
            throw std::runtime_error(path + ": float64 is computed in float32, and element " + std::to_string(i) +
                                     " is too small for that, with nothing added to the divisor");
        }
    }
}
} // namespace

Centring::Centring(const Job &job, normkit_options &options, Arrays &arrays)
{
    Array &input = arrays.at(NORMKIT_INPUT);
    if (needs_centring(options, arrays))
    {
        centre(options, arrays);
    }
    else if (arrays.count(NORMKIT_BIAS) != 0 && (is_rounded(arrays, NORMKIT_BIAS) || is_rounded(arrays, NORMKIT_MEAN)))
    {
        subtract(arrays.at(NORMKIT_BIAS), arrays.at(NORMKIT_BIAS).shape, arrays.at(NORMKIT_MEAN));
    }
    else if (options.kind == NORMKIT_ACTIVATION && options.activation == NORMKIT_LINEAR && input.unrounded)
    {
        rewrite(input, input.shape, [&](double x, size_t) { return options.activation_a * x + options.activation_b; });
        options.activation = NORMKIT_IDENTITY;
    }
    for (auto &[role, array] : arrays)
    {
        if ((role == NORMKIT_INPUT || role == NORMKIT_VARIANCE) && array.unrounded && !has_floor(options, role))
        {
            refuse_underflow(array, job.reads.at(role).path);
        }
        array.unrounded = nullptr;
    }
}

void Centring::centre(const normkit_options &options, Arrays &arrays)
{
    Array &input = arrays.at(NORMKIT_INPUT);
    input = input.as_f32();
    absorb(arrays, NORMKIT_INPUT_BIAS, std::plus<>());
    absorb(arrays, NORMKIT_RESIDUAL_BEFORE, std::plus<>());
    _sum = arrays.extract(NORMKIT_SUM);
    if (_sum)
    {
        _sum.mapped() = input.converted(NORMKIT_F32);
    }
    if (options.gate_first != 0)
    {
        absorb(arrays, NORMKIT_GATE, [](double sum, double gate) { return sum * (gate / (1 + std::exp(-gate))); });
    }
    const Shape groups = groups_of(options, input.shape);
    if (arrays.count(NORMKIT_MEAN) != 0)
    {
        subtract(input, groups, arrays.at(NORMKIT_MEAN));
    }
    else if (subtracts_a_mean(options.kind))
    {
        _means = own_means(input, groups);
        rewrite(input, groups, [&](double x, size_t group) { return x - _means[group]; });
    }
}

void Centring::restore(const normkit_options &options, Arrays &arrays)
{
    arrays.insert(std::move(_sum));
    const double batch_weight = options.convention == NORMKIT_PYTORCH ? options.momentum : 1. - options.momentum;
    for (const auto &[role, weight] : {std::pair{NORMKIT_SAVED_MEAN, 1.}, {NORMKIT_RUNNING_MEAN, batch_weight}})
    {
        for (size_t group = 0; arrays.count(role) != 0 && group < _means.size(); ++group)
        {
            arrays.at(role).floats()[group] += weight * _means[group];
        }
    }
}
} // namespace normkit::cli
