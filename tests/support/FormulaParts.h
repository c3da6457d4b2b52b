#pragma once

/// @file
/// What the formulas of the layers share with those of their gradients.

#include "tests/support/Activations.h"
#include "tests/support/Formulas.h"

#include <algorithm>

namespace arm_compute::test
{
inline double silu(double x)
{
    return x / (1 + std::exp(-x));
}

struct Statistics
{
    double mean = 0;
    double variance = 0;
    size_t count = 0;
    bool has_nan = false;
    double magnitudes = 0; ///< Their sum.
    double largest = 0;

    /// `value`, unless the group holds NaN, which must spread, or infinity, which may.
    Expected expect(const Expected &value) const
    {
        return has_nan ? Expected::exactly(NAN) : std::isfinite(variance) ? value : Expected::anything();
    }
};

/// Two passes, the first around an element of the group so that a constant group's mean is exact.
inline std::vector<Statistics> measure(const Values &x, const std::vector<size_t> &groups, size_t num_groups,
                                       bool is_centred)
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
        group.magnitudes += std::fabs(x[i]);
        group.largest = std::max(group.largest, std::fabs(x[i]));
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
inline double divisor(const LayerDescriptor &layer, const Statistics &group)
{
    const double epsilon = layer.epsilon;
    if (layer.kind == LayerKind::PlanarYUV || layer.kind == LayerKind::Pixels)
    {
        return group.variance;
    }
    if (layer.kind != LayerKind::L2)
    {
        return layer.epsilon_outside ? std::sqrt(group.variance) + epsilon : std::sqrt(group.variance + epsilon);
    }
    if (layer.norm != VectorNorm::L2)
    {
        const double norm = layer.norm == VectorNorm::L1 ? group.magnitudes : group.largest;
        const bool adds = layer.l2_rule == L2EpsilonRule::ADD_SQUARES || layer.l2_rule == L2EpsilonRule::ADD_NORM;
        return adds ? norm + epsilon : std::max(norm, epsilon);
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
inline Values window_sums(const Values &values, const Sizes &sizes, size_t dimension, size_t before, size_t after)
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

/// One call's inputs, which it consumes.
class FormulaParts
{
protected:
    FormulaParts(const LayerDescriptor &layer, PlainCall &call)
        : _layer(layer), _call(call), _values(call.values), _grouping(layer, call.sizes, call.layout)
    {
    }

    bool has(Operand operand) const { return !_values[operand].empty(); }
    bool is_centred() const { return _layer.kind != LayerKind::RMS && _layer.kind != LayerKind::L2; }
    double value_or(Operand operand, size_t index, double otherwise) const
    {
        return has(operand) ? _values[operand][index] : otherwise;
    }
    double gamma(size_t index) const
    {
        return value_or(Gamma, index, _layer.gamma) + (_layer.unit_offset && has(Gamma) ? 1 : 0);
    }
    double beta(size_t index) const { return value_or(Beta, index, _layer.beta); }

    /// M in the contract's bound.
    double unit_of(size_t index, double scale) const
    {
        return std::max({1.0, std::fabs(gamma(index) * scale), std::fabs(beta(index) * scale),
                         std::fabs(value_or(ResidualAfter, index, 0))});
    }

    /// For each element, its index into a parameter, the input's bias, or the gradient of one.
    std::vector<size_t> indices_into(Operand operand) const
    {
        const Sizes &shape = _call.shapes[operand];
        return primal_of(operand) == InputBias ? blocks(_call.sizes, shape) : _grouping.parameters(shape);
    }

    /// Gives an operand a value for each element.
    void expand(Operand operand)
    {
        if (has(operand))
        {
            const std::vector<size_t> indices = indices_into(operand);
            Values values(indices.size());
            std::transform(indices.begin(), indices.end(), values.begin(),
                           [&](size_t index) { return _values[operand][index]; });
            _values[operand] = std::move(values);
        }
    }

    void expand_parameters()
    {
        for (const Operand operand : {Gamma, Beta, OutputScales})
        {
            expand(operand);
        }
    }

    bool varies_within_groups(const Values &values) const
    {
        const std::vector<size_t> groups = _grouping.groups();
        Values last(_grouping.num_groups());
        for (size_t i = 0; i < values.size(); ++i)
        {
            last[groups[i]] = values[i];
        }
        return !std::equal(values.begin(), values.end(), groups.begin(),
                           [&](double value, size_t group) { return value == last[group]; });
    }

    /// The input with its bias and the earlier residual, rounded as the contract says.
    Values sum_inputs()
    {
        expand(InputScales);
        expand(InputBias);
        const bool is_mixed = _call.residual_type != DataType::UNKNOWN && _call.residual_type != _call.input_type;
        const ElementType f32;
        const ElementType sum = is_mixed ? f32 : _call.input_type;
        const bool rounds_scaled = has(InputScales) && varies_within_groups(_values[InputScales]);
        Values x = std::move(_values[Input]);
        for (size_t i = 0; i < x.size(); ++i)
        {
            x[i] *= value_or(InputScales, i, 1);
            x[i] = rounds_scaled ? f32.round(x[i]) : x[i];
            if (has(InputBias) || has(ResidualBefore))
            {
                x[i] =
                    sum.round(f32.round(f32.round(x[i] + value_or(InputBias, i, 0)) + value_or(ResidualBefore, i, 0)));
            }
        }
        return x;
    }

    /// The given ones, or else those of `x`.
    std::vector<Statistics> statistics_of(const Values &x, const std::vector<size_t> &groups) const
    {
        if (!has(Variance))
        {
            return measure(x, groups, _grouping.num_groups(), is_centred());
        }
        std::vector<Statistics> statistics;
        statistics.reserve(_grouping.num_groups());
        for (size_t group = 0; group < _grouping.num_groups(); ++group)
        {
            statistics.push_back({value_or(Mean, group, 0), _values[Variance][group]});
        }
        return statistics;
    }

    /// For each element, the sum over its local response window, or if mirrored, over the windows that it is in.
    Values sum_windows(Values values, bool is_mirrored = false) const
    {
        const NormalizationLayerInfo &info = _layer.local_response;
        const size_t longer = info.norm_size() / 2;
        const size_t shorter = (info.norm_size() - 1) / 2;
        const bool leans_back = (info.even_window() == EvenWindow::BEFORE) != is_mirrored;
        for (const char letter : window_letters())
        {
            values = window_sums(values, _call.sizes, dimension_of(letter, _call.layout), leans_back ? longer : shorter,
                                 leans_back ? shorter : longer);
        }
        return values;
    }

    /// What multiplies a window's sum.
    double window_coefficient() const
    {
        const NormalizationLayerInfo &info = _layer.local_response;
        return info.alpha() / (info.is_scaled() ? std::pow(info.norm_size(), window_letters().size()) : 1);
    }

    const LayerDescriptor &_layer;
    const PlainCall &_call;
    std::array<Values, num_operands> &_values;
    const Grouping _grouping;

private:
    std::string window_letters() const
    {
        const NormalizationLayerInfo &info = _layer.local_response;
        return info.is_cross_map() ? "C" : info.type() == NormType::IN_MAP_1D ? "W" : "WH";
    }
};
} // namespace arm_compute::test
