#include "tools/Centring.h"

#include "tools/Axes.h"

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

/// Replaces each element with `value(index)`, which may read the old ones.
template <typename Value>
void rewrite(Array &array, Value value)
{
    const size_t count = array.element_count();
    Buffer doubles(dense_size(array.shape, sizeof(double)));
    for (size_t i = 0; i < count; ++i)
    {
        doubles.data<double>()[i] = value(i);
    }
    array = Array::from_float64(array.shape, std::move(doubles));
}

void subtract(Array &input, const Correspondence &groups, const std::vector<double> &means)
{
    Buffer doubles(dense_size(input.shape, sizeof(double)));
    groups.for_each([&](size_t i, size_t group) { doubles.data<double>()[i] = input.exact(i) - means[group]; });
    input = Array::from_float64(input.shape, std::move(doubles));
}

/// The second pass averages what the first one's rounding left over. A mean that is not finite becomes 0.
std::vector<double> own_means(const Array &input, const Correspondence &groups)
{
    const double share = static_cast<double>(groups.count()) / input.element_count();
    std::vector<double> means(groups.count());
    for (int pass = 0; pass < 2; ++pass)
    {
        std::vector<double> sums(groups.count());
        groups.for_each([&](size_t i, size_t group) { sums[group] += input.exact(i) - means[group]; });
        for (size_t group = 0; group < groups.count(); ++group)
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
    if (other == nullptr || input.element_count() == 0 ||
        (role == NORMKIT_INPUT_BIAS ? !broadcasts_to(other->shape, input.shape) : other->shape != input.shape))
    {
        return false;
    }
    Buffer doubles(dense_size(input.shape, sizeof(double)));
    Correspondence(input.shape, other->shape)
        .for_each([&](size_t i, size_t j) { doubles.data<double>()[i] = combine(input.exact(i), other->exact(j)); });
    input = Array::from_float64(input.shape, std::move(doubles));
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

void centre_bias(Array &bias, Array &mean)
{
    if (bias.element_count() == mean.element_count())
    {
        rewrite(bias, [&](size_t i) { return bias.exact(i) - mean.exact(i); });
        rewrite(mean, [](size_t) { return 0.; });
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

bool Centring::is_needed(const normkit_options &options, const Arrays &arrays)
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

Centring::Centring(normkit_options &options, Arrays &arrays, bool keeps_sum)
{
    apply_prologue(options, arrays, keeps_sum);
    if (subtracts_a_mean(options.kind))
    {
        centre_input(options, arrays);
    }
    else if (options.kind == NORMKIT_FUSE_BATCH)
    {
        centre_bias(arrays.at(NORMKIT_BIAS), arrays.at(NORMKIT_MEAN));
    }
    else if (is_linear_activation(options))
    {
        Array &input = arrays.at(NORMKIT_INPUT);
        rewrite(input, [&](size_t i) { return options.activation_a * input.exact(i) + options.activation_b; });
        options.activation = NORMKIT_IDENTITY;
    }
}

void Centring::centre_input(const normkit_options &options, Arrays &arrays)
{
    Array &input = arrays.at(NORMKIT_INPUT);
    const Correspondence groups = groups_of(options, input.shape);
    const Array *mean = find(arrays, NORMKIT_MEAN);
    if (groups.count() == 0 || (mean != nullptr && mean->element_count() != groups.count()))
    {
        return;
    }
    if (mean != nullptr)
    {
        std::vector<double> given(groups.count());
        std::generate(given.begin(), given.end(), [&, group = size_t{0}]() mutable { return mean->exact(group++); });
        subtract(input, groups, given);
        rewrite(arrays.at(NORMKIT_MEAN), [](size_t) { return 0.; });
    }
    else
    {
        _centres = own_means(input, groups);
        subtract(input, groups, _centres);
    }
}

void Centring::restore_means(const normkit_options &options, Arrays &arrays) const
{
    const double batch_weight = options.convention == NORMKIT_PYTORCH ? options.momentum : 1. - options.momentum;
    for (const auto &[role, weight] : {std::pair{NORMKIT_SAVED_MEAN, 1.}, {NORMKIT_RUNNING_MEAN, batch_weight}})
    {
        for (size_t group = 0; arrays.count(role) != 0 && group < _centres.size(); ++group)
        {
            arrays.at(role).buffer.data<float>()[group] += weight * _centres[group];
        }
    }
}

void refuse_underflow(const Job &job, const Arrays &arrays)
{
    const bool is_yuv = job.options.kind == NORMKIT_PLANAR_YUV || job.options.kind == NORMKIT_PIXELS;
    for (const normkit_role role : {NORMKIT_INPUT, NORMKIT_VARIANCE})
    {
        const bool is_floored = is_yuv ? role == NORMKIT_INPUT : has_floor(job.options);
        if (is_floored || !is_rounded(arrays, role))
        {
            continue;
        }
        const Array &array = arrays.at(role);
        for (size_t i = 0, count = array.element_count(); i < count; ++i)
        {
            if (array.exact(i) != 0 && std::abs(array.exact(i)) < FLT_MIN)
            {
                throw std::runtime_error(job.reads.at(role).path + ": float64 is computed in float32, and element " +
                                         std::to_string(i) +
                                         " is too small for that, with nothing added to the divisor");
            }
        }
    }
}
} // namespace normkit::cli
