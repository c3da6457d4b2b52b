#include "tests/support/Formulas.h"

#include <algorithm>

namespace arm_compute::test
{
namespace
{
double activate(const ActivationLayerInfo &activation, double x)
{
    const double a = activation.a();
    const double b = activation.b();
    switch (activation.activation())
    {
    case ActivationFunction::LOGISTIC:
        return 1 / (1 + std::exp(-x));
    case ActivationFunction::TANH:
        return a * std::tanh(b * x);
    case ActivationFunction::RELU:
        return std::max(0.0, x);
    case ActivationFunction::BOUNDED_RELU:
        return std::min(a, std::max(0.0, x));
    case ActivationFunction::LU_BOUNDED_RELU:
        return std::min(a, std::max(b, x));
    case ActivationFunction::LEAKY_RELU:
        return x > 0 ? x : a * x;
    case ActivationFunction::SOFT_RELU:
        return std::max(0.0, x) + std::log1p(std::exp(-std::fabs(x)));
    case ActivationFunction::ELU:
        return x > 0 ? x : a * std::expm1(x);
    case ActivationFunction::ABS:
        return std::fabs(x);
    case ActivationFunction::SQUARE:
        return x * x;
    case ActivationFunction::SQRT:
        return std::sqrt(x);
    case ActivationFunction::LINEAR:
        return a * x + b;
    case ActivationFunction::IDENTITY:
        return x;
    case ActivationFunction::HARD_SWISH:
        return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case ActivationFunction::SWISH:
        return x / (1 + std::exp(-a * x));
    case ActivationFunction::GELU:
        return x * std::erfc(-x / std::sqrt(2.0)) / 2;
    }
    return NAN;
}

Expected activate(const ActivationLayerInfo &activation, const Expected &argument)
{
    if (!activation.enabled())
    {
        return argument;
    }
    if (!std::isfinite(static_cast<float>(argument.right)) || std::isinf(argument.tolerance))
    {
        return Expected::anything();
    }
    Expected result = Expected::near(activate(activation, argument.right));
    if (activation.activation() == ActivationFunction::SQRT)
    {
        // The root's slope at 0 is infinite, so there the bound is on its argument, whose sign may be in doubt.
        if (std::fabs(argument.right) < argument.tolerance)
        {
            return Expected::anything();
        }
        result.tolerance = std::fmax(result.tolerance, result.right - std::sqrt(argument.right - argument.tolerance));
    }
    return result;
}

struct Statistics
{
    double mean = 0;
    double variance = 0;
    size_t count = 0;
    bool has_nan = false;

    /// `value`, unless the group holds NaN, which must spread, or infinity, which may.
    Expected expect(const Expected &value) const
    {
        return has_nan ? Expected::exactly(NAN) : std::isfinite(variance) ? value : Expected::anything();
    }
};

/// Two passes, the first around an element of the group so that a constant group's mean is exact.
std::vector<Statistics> measure(const Values &x, const std::vector<size_t> &groups, size_t num_groups, bool is_centred)
{
    std::vector<Statistics> statistics(num_groups);
    Values first(num_groups);
    for (size_t i = 0; i < x.size(); ++i)
    {
        Statistics &group = statistics[groups[i]];
        if (group.count++ == 0)
        {
            first[groups[i]] = x[i];
        }
        group.mean += x[i] - first[groups[i]];
        group.has_nan = group.has_nan || std::isnan(x[i]);
    }
    for (size_t group = 0; group < num_groups; ++group)
    {
        statistics[group].mean = is_centred ? first[group] + statistics[group].mean / statistics[group].count : 0;
    }
    for (size_t i = 0; i < x.size(); ++i)
    {
        Statistics &group = statistics[groups[i]];
        group.variance += (x[i] - group.mean) * (x[i] - group.mean);
    }
    for (Statistics &group : statistics)
    {
        group.variance /= group.count;
    }
    return statistics;
}

/// What a group's centred elements are divided by.
double divisor(const LayerDescriptor &layer, const Statistics &group)
{
    const double epsilon = layer.epsilon;
    if (layer.kind != LayerKind::L2)
    {
        return layer.kind == LayerKind::PlanarYUV ? group.variance : std::sqrt(group.variance + epsilon);
    }
    const double squares = group.variance * group.count;
    switch (layer.l2_rule)
    {
    case L2EpsilonRule::MAX_SQUARES:
        return std::sqrt(std::max(squares, epsilon));
    case L2EpsilonRule::ADD_SQUARES:
        return std::sqrt(squares + epsilon);
    case L2EpsilonRule::MAX_NORM:
        return std::max(std::sqrt(squares), epsilon);
    case L2EpsilonRule::ADD_NORM:
        return std::sqrt(squares) + epsilon;
    }
    return NAN;
}

/// For each element, the sum of its neighbours along one dimension, itself included.
Values window_sums(const Values &values, const Sizes &sizes, size_t dimension, size_t before, size_t after)
{
    const size_t step = product(sizes, dimension);
    const size_t size = sizes[dimension];
    Values sums(values.size());
    for (size_t i = 0; i < values.size(); ++i)
    {
        const size_t position = i / step % size;
        const size_t last = i + std::min(after, size - 1 - position) * step;
        for (size_t neighbour = i - std::min(before, position) * step; neighbour <= last; neighbour += step)
        {
            sums[i] += values[neighbour];
        }
    }
    return sums;
}

/// The formulas, over one call's inputs.
class Formulas
{
public:
    Formulas(const LayerDescriptor &layer, PlainCall &call, Results &results)
        : _layer(layer), _call(call), _values(call.values), _grouping(layer, call.sizes, call.layout), _results(results)
    {
    }

    void normalize()
    {
        Values &x = _values[Input];
        for (size_t i = 0; i < _values[ResidualBefore].size(); ++i)
        {
            x[i] = ElementType(_call.input_type).round(x[i] + _values[ResidualBefore][i]);
            _results[Sum].push_back(Expected::exactly(x[i]));
        }
        const std::vector<size_t> groups = _grouping.groups();
        const std::vector<size_t> parameters = _grouping.parameters();
        const bool is_centred = _layer.kind != LayerKind::RMS && _layer.kind != LayerKind::L2;
        const std::vector<Statistics> statistics =
            has(Variance) ? given_statistics() : measure(x, groups, _grouping.num_groups(), is_centred);
        Values divisors;
        for (size_t group = 0; group < statistics.size(); ++group)
        {
            divisors.push_back(divisor(_layer, statistics[group]));
            write_statistics(group, statistics[group]);
        }
        const bool keeps_beta = _layer.scale == 1 && !has(ResidualAfter) && is_data_type_float(_call.output_type);
        _results[Output].resize(x.size());
        for (size_t i = 0; i < x.size(); ++i)
        {
            const Statistics &group = statistics[groups[i]];
            const bool is_constant = !has(Variance) && group.variance == 0;
            const double normalized = is_constant ? 0 : (x[i] - group.mean) / divisors[groups[i]];
            const double y = (normalized * gamma(parameters[i]) + beta(parameters[i])) * _layer.scale +
                             value_or(ResidualAfter, i, 0);
            // Given statistics can put the quotient past F32, though gamma would bring it back.
            const bool is_in_range = std::isfinite(y) && std::isfinite(static_cast<float>(normalized));
            const Expected expected = is_constant && keeps_beta         ? Expected::exactly(y)
                                      : is_in_range || std::isnan(x[i]) ? Expected::near(y)
                                                                        : Expected::anything();
            _results[Output][i] = activate(_layer.activation, group.expect(expected));
        }
    }

    void fuse()
    {
        Values factors;
        for (size_t channel = 0; channel < _grouping.num_groups(); ++channel)
        {
            factors.push_back(gamma(channel) / std::sqrt(_values[Variance][channel] + _layer.epsilon));
            const double centred = value_or(Bias, channel, 0) - _values[Mean][channel];
            _results[FusedBias].push_back(Expected::near(centred * factors[channel] + beta(channel)));
        }
        const std::vector<size_t> channels = _grouping.groups();
        for (size_t i = 0; i < channels.size(); ++i)
        {
            _results[Output].push_back(Expected::near(_values[Input][i] * factors[channels[i]]));
        }
    }

    void local_response()
    {
        const NormalizationLayerInfo &info = _layer.local_response;
        const Values &x = _values[Input];
        Values sums = _values[ResidualBefore];
        for (size_t i = sums.size(); i < x.size(); ++i)
        {
            sums.push_back(x[i] * x[i]);
        }
        const size_t longer = info.norm_size() / 2;
        const size_t shorter = (info.norm_size() - 1) / 2;
        const bool leans_back = info.even_window() == EvenWindow::BEFORE;
        double coefficient = info.alpha();
        for (const char letter : std::string(info.is_cross_map()                  ? "C"
                                             : info.type() == NormType::IN_MAP_1D ? "W"
                                                                                  : "WH"))
        {
            sums = window_sums(sums, _call.sizes, dimension_of(letter, _call.layout), leans_back ? longer : shorter,
                               leans_back ? shorter : longer);
            coefficient /= info.is_scaled() ? info.norm_size() : 1;
        }
        for (size_t i = 0; i < x.size(); ++i)
        {
            const double base = info.kappa() + coefficient * sums[i];
            const bool is_defined =
                std::isnan(sums[i]) ? info.alpha() != 0 && info.beta() != 0 : std::isfinite(sums[i]) && base > 0;
            _results[Output].push_back(is_defined ? Expected::near(x[i] / std::pow(base, double{info.beta()}))
                                                  : Expected::anything());
        }
    }

    void multiply()
    {
        const auto sources = [&](const Sizes &factor)
        {
            return index_map(broadcast(_call.sizes, _call.second_sizes), [&](size_t dimension, size_t coordinate)
                             { return coordinate % factor[dimension] * product(factor, dimension); });
        };
        const std::vector<size_t> first = sources(_call.sizes);
        const std::vector<size_t> second = sources(_call.second_sizes);
        for (size_t i = 0; i < first.size(); ++i)
        {
            const double product = _values[Input][first[i]] * _values[ResidualBefore][second[i]] * _layer.scale;
            _results[Output].push_back(activate(_layer.activation, Expected::near(product)));
        }
    }

    void activate_only()
    {
        for (const double x : _values[Input])
        {
            _results[Output].push_back(activate(
                _layer.activation, _layer.scale == 1 ? Expected::exactly(x) : Expected::near(x * _layer.scale)));
        }
    }

private:
    bool has(Operand operand) const { return !_values[operand].empty(); }
    double value_or(Operand operand, size_t index, double otherwise) const
    {
        return has(operand) ? _values[operand][index] : otherwise;
    }
    double gamma(size_t index) const
    {
        return value_or(Gamma, index, _layer.gamma) + (_layer.unit_offset && has(Gamma) ? 1 : 0);
    }
    double beta(size_t index) const { return value_or(Beta, index, _layer.beta); }

    std::vector<Statistics> given_statistics() const
    {
        std::vector<Statistics> statistics;
        statistics.reserve(_grouping.num_groups());
        for (size_t group = 0; group < _grouping.num_groups(); ++group)
        {
            statistics.push_back({value_or(Mean, group, 0), _values[Variance][group]});
        }
        return statistics;
    }

    void write_statistics(size_t index, const Statistics &group)
    {
        // A mean near 0 is known only as well as the data's spread allows.
        const double spread = std::max(1.0, std::sqrt(group.variance));
        const auto write = [&](Operand operand, double keep, double update, double unit)
        {
            const double kept = value_or(operand, index, 0) * keep;
            _results[operand].push_back(group.expect(Expected::near(kept + update, unit)));
        };
        write(SavedMean, 0, group.mean, spread);
        write(SavedVariance, 0, group.variance, 1);

        if (_layer.kind != LayerKind::BatchTraining)
        {
            return;
        }
        const bool is_pytorch = _layer.running == RunningStatistics::PYTORCH;
        const double keep = is_pytorch ? 1.0 - _layer.momentum : _layer.momentum;
        const double correction = is_pytorch ? group.count / (group.count - 1.0) : 1;
        write(RunningMean, keep, group.mean * (1 - keep), spread);
        write(RunningVariance, keep, group.variance * correction * (1 - keep), 1);
        if (std::isinf(static_cast<float>(group.variance)))
        {
            _results[RunningVariance].back() = Expected::anything(); // The batch's variance is an F32 statistic.
        }
    }

    const LayerDescriptor &_layer;
    const PlainCall &_call;
    std::array<Values, num_operands> &_values;
    const Grouping _grouping;
    Results &_results;
};
} // namespace

Results expect(const LayerDescriptor &layer, PlainCall call)
{
    Results results;
    if (call.values[Input].empty())
    {
        return results;
    }
    Formulas formulas(layer, call, results);
    switch (layer.kind)
    {
    case LayerKind::FuseBatch:
        formulas.fuse();
        break;
    case LayerKind::LocalResponse:
        formulas.local_response();
        break;
    case LayerKind::Multiplication:
        formulas.multiply();
        break;
    case LayerKind::Activation:
        formulas.activate_only();
        break;
    default:
        formulas.normalize();
    }
    return results;
}
} // namespace arm_compute::test
