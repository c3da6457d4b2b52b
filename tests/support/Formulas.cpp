#include "tests/support/Formulas.h"

#include "tests/support/FormulaParts.h"

#include <algorithm>

namespace arm_compute::test
{
namespace
{
/// Turns a frame's bytes into the output's shape and order.
void unpack_pixels(const LayerDescriptor &layer, PlainCall &call)
{
    const Sizes frame = call.sizes;
    const size_t channel_dimension = dimension_of('C', call.layout);
    call.sizes[0] = 3;
    std::rotate(call.sizes.begin(), call.sizes.begin() + 1, call.sizes.begin() + 1 + channel_dimension);
    const auto source = [&](size_t dimension, size_t coordinate)
    {
        return dimension == channel_dimension
                   ? (layer.reverses_channels ? 2 - coordinate : coordinate)
                   : coordinate * product(frame, dimension + (dimension < channel_dimension));
    };
    Values values;
    for (const size_t index : index_map(call.sizes, source))
    {
        values.push_back(call.values[Input][index]);
    }
    call.values[Input] = std::move(values);
}

/// Each block's largest magnitude over 127, for any outputs within their bounds.
std::vector<Expected> dynamic_scales(const std::vector<Expected> &outputs, size_t num_blocks)
{
    const size_t length = outputs.size() / num_blocks;
    std::vector<Expected> scales;
    for (size_t first = 0; first < outputs.size(); first += length)
    {
        double lowest = 0;
        double highest = 0;
        for (size_t i = first; i < first + length; ++i)
        {
            const double magnitude = std::fabs(outputs[i].right);
            lowest = std::max(lowest, magnitude - outputs[i].tolerance);
            highest = std::isfinite(static_cast<float>(magnitude)) ? std::max(highest, magnitude + outputs[i].tolerance)
                                                                   : HUGE_VAL;
        }
        scales.push_back(std::isinf(highest) ? Expected::anything()
                                             : Expected{(highest + lowest) / 254, (highest - lowest) / 254});
    }
    return scales;
}

class Formulas : FormulaParts
{
public:
    Formulas(const LayerDescriptor &layer, PlainCall &call, Results &results)
        : FormulaParts(layer, call), _results(results)
    {
    }

    void normalize()
    {
        Values x = sum_inputs();
        for (size_t i = 0; i < x.size(); ++i)
        {
            if (has(InputBias) || has(ResidualBefore))
            {
                _results[Sum].push_back(Expected::exactly(x[i]));
            }
            x[i] *= has(Gate) && _layer.gate_first ? silu(_values[Gate][i]) : 1;
        }
        const std::vector<size_t> groups = _grouping.groups();
        const std::vector<Statistics> statistics = statistics_of(x, groups);
        Values divisors;
        for (size_t group = 0; group < statistics.size(); ++group)
        {
            divisors.push_back(divisor(_layer, statistics[group]));
            write_statistics(group, statistics[group]);
        }
        expand_parameters();
        const bool gates_result = has(Gate) && !_layer.gate_first;
        const bool keeps_beta =
            _layer.scale == 1 && !gates_result && !has(ResidualAfter) && is_data_type_float(_call.output_type);
        const size_t num_blocks = product(_call.shapes[Scales]);
        _results[Output].resize(x.size());
        for (size_t i = 0; i < x.size(); ++i)
        {
            const Statistics &group = statistics[groups[i]];
            const bool is_constant = !has(Variance) && group.variance == 0;
            const double normalized = is_constant ? 0 : (x[i] - group.mean) / divisors[groups[i]];
            const double scale = _layer.scale * (gates_result ? silu(_values[Gate][i]) : 1);
            const double y = (normalized * gamma(i) + beta(i)) * scale + value_or(ResidualAfter, i, 0);
            const double unit = unit_of(i, scale);
            // Given statistics can put the quotient past F32, though gamma would bring it back.
            const bool is_in_range = std::isfinite(y) && std::isfinite(static_cast<float>(normalized));
            // A block of zeros must have a scale of exactly 0. An integer's offset may leave a rounding of 0.
            const bool stays_zero = !is_centred() && x[i] == 0 && is_data_type_float(_call.input_type);
            const bool is_zero = num_blocks != 0 && y == 0 && (is_constant || stays_zero);
            const Expected expected = (is_constant && keeps_beta) || is_zero ? Expected::exactly(y)
                                      : is_in_range || std::isnan(x[i])      ? Expected::near(y, unit)
                                                                             : Expected::anything();
            _results[Output][i] = activate(_layer.activation, group.expect(expected), unit);
        }
        for (size_t i = 0; i < _values[OutputScales].size(); ++i)
        {
            _results[Output][i] = _results[Output][i].in_units_of(_values[OutputScales][i]);
        }
        if (num_blocks != 0)
        {
            _results[Scales] = dynamic_scales(_results[Output], num_blocks);
        }
    }

    void global_response()
    {
        Values &x = _values[Input];
        if (_layer.input_activation.enabled())
        {
            for (double &value : x)
            {
                const Expected activated = activate(_layer.input_activation, Expected::exactly(value));
                const bool is_known = std::isfinite(static_cast<float>(activated.right + activated.tolerance));
                value = is_known ? activated.right : HUGE_VAL;
            }
        }
        const std::vector<size_t> planes = _grouping.groups();
        const size_t channels = _grouping.num_parameters();
        Values norms;
        Values means(_grouping.num_groups() / channels);
        for (const Statistics &plane : measure(x, planes, _grouping.num_groups(), false))
        {
            const double norm = std::sqrt(plane.variance * plane.count);
            means[norms.size() / channels] += norm / channels;
            norms.push_back(norm);
        }
        expand_parameters();
        for (size_t i = 0; i < x.size(); ++i)
        {
            const double mean = means[planes[i] / channels];
            const double response = mean == 0 ? 0 : gamma(i) * norms[planes[i]] / (mean + _layer.epsilon);
            const double y = (x[i] * response + beta(i) + x[i]) * _layer.scale + value_or(ResidualAfter, i, 0);
            const double unit =
                std::max(unit_of(i, _layer.scale), std::fabs(x[i] * _layer.scale) * (1 + std::fabs(response)));
            _results[Output].push_back(std::isinf(mean) ? Expected::anything()
                                                        : activate(_layer.activation, Expected::near(y, unit), unit));
        }
    }

    void fuse()
    {
        Values factors;
        for (size_t channel = 0; channel < _grouping.num_groups(); ++channel)
        {
            factors.push_back(gamma(channel) / divisor(_layer, {0, _values[Variance][channel]}));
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
        sums = sum_windows(std::move(sums));
        const double coefficient = window_coefficient();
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
    if (layer.kind == LayerKind::Pixels)
    {
        unpack_pixels(layer, call);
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
    case LayerKind::GlobalResponse:
        formulas.global_response();
        break;
    default:
        formulas.normalize();
    }
    return results;
}

std::vector<Expected> dynamic_codes(const Results &results, const Values &scales)
{
    std::vector<Expected> codes = results[Output];
    const size_t length = codes.size() / scales.size();
    for (size_t i = 0; i < codes.size(); ++i)
    {
        const double scale = scales[i / length];
        codes[i] = std::isinf(results[Scales][i / length].tolerance) ? Expected::anything()
                   : scale == 0                                      ? Expected::exactly(0)
                                                                     : codes[i].in_units_of(scale);
    }
    return codes;
}
} // namespace arm_compute::test
