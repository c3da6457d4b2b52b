#include "tests/support/Gradients.h"

#include "tests/support/FormulaParts.h"

#include <map>

namespace arm_compute::test
{
namespace
{
const double bound = Expected::gradient(0, 1).tolerance;
/// A slope or a result below this may be flushed to 0, in itself or as a product on its way.
constexpr double underflow = 1e-35;

/// A quantity on its way to a gradient. Where the contract says nothing, one of its members is not finite.
struct Term
{
    double value = 0;
    double size = 0;  ///< Before anything cancelled: R.
    double doubt = 0; ///< How far the other side of a kink may move it.

    static Term of(double value) { return {value, std::fabs(value)}; }

    Term operator*(double factor) const
    {
        return {value * factor, size * std::fabs(factor), doubt * std::fabs(factor)};
    }
    Term operator*(const Term &other) const
    {
        return {value * other.value, size * other.size,
                doubt * (std::fabs(other.value) + other.doubt) + other.doubt * std::fabs(value)};
    }

    Expected expected() const
    {
        if (!std::isfinite(static_cast<float>(std::fabs(value) + size + doubt)))
        {
            return Expected::anything();
        }
        const double tolerance = Expected::gradient(std::fabs(value) + doubt, size).tolerance;
        return {value, (size != 0 || value != 0 ? std::max(tolerance, underflow) : 0) + doubt};
    }
};
using Terms = std::vector<Term>;

class Total
{
public:
    void add(const Term &term)
    {
        _value += term.value;
        _squares += term.size * term.size;
        _doubt += term.doubt;
    }
    Term sum() const { return {_value, std::sqrt(_squares), _doubt}; }

private:
    double _value = 0;
    double _squares = 0;
    double _doubt = 0;
};

double slope(const ActivationLayerInfo &activation, double x)
{
    const double a = activation.a();
    const double b = activation.b();
    const auto logistic = [](double t) { return 1 / (1 + std::exp(-t)); };
    switch (activation.activation())
    {
    case ActivationFunction::LOGISTIC:
        return logistic(x) * logistic(-x);
    case ActivationFunction::TANH:
        return 4 * a * b * logistic(2 * b * x) * logistic(-2 * b * x);
    case ActivationFunction::RELU:
        return x > 0 ? 1 : 0;
    case ActivationFunction::BOUNDED_RELU:
        return x > 0 && x < a ? 1 : 0;
    case ActivationFunction::LU_BOUNDED_RELU:
        return x > b && x < a ? 1 : 0;
    case ActivationFunction::LEAKY_RELU:
        return x > 0 ? 1 : a;
    case ActivationFunction::SOFT_RELU:
        return logistic(x);
    case ActivationFunction::ELU:
        return x > 0 ? 1 : a * std::exp(x);
    case ActivationFunction::ABS:
        return x > 0 ? 1 : -1;
    case ActivationFunction::SQUARE:
        return 2 * x;
    case ActivationFunction::SQRT:
        return 0.5 / std::sqrt(x);
    case ActivationFunction::LINEAR:
        return a;
    case ActivationFunction::IDENTITY:
        return 1;
    case ActivationFunction::HARD_SWISH:
        return x <= -3 ? 0 : x >= 3 ? 1 : x / 3 + 0.5;
    case ActivationFunction::SWISH:
        return logistic(a * x) * (1 + a * x * logistic(-a * x));
    case ActivationFunction::GELU:
        return std::erfc(-x / std::sqrt(2.0)) / 2 + x * std::exp(-x * x / 2) / std::sqrt(2 * M_PI);
    }
    return NAN;
}

bool has_kink_between(const ActivationLayerInfo &activation, double low, double high)
{
    const auto holds = [&](double kink) { return low <= kink && kink <= high; };
    switch (activation.activation())
    {
    case ActivationFunction::RELU:
    case ActivationFunction::LEAKY_RELU:
    case ActivationFunction::ELU:
    case ActivationFunction::ABS:
    case ActivationFunction::SQRT:
        return holds(0);
    case ActivationFunction::BOUNDED_RELU:
        return holds(0) || holds(activation.a());
    case ActivationFunction::LU_BOUNDED_RELU:
        return holds(activation.b()) || holds(activation.a());
    case ActivationFunction::HARD_SWISH:
        return holds(-3) || holds(3);
    default:
        return false;
    }
}

/// @param unit M in the forward bound of the argument.
Term slope_term(const ActivationLayerInfo &activation, double x, double unit = 1)
{
    if (!activation.enabled())
    {
        return Term::of(1);
    }
    const double here = slope(activation, x);
    if (!std::isfinite(static_cast<float>(x)) || !std::isfinite(static_cast<float>(here)))
    {
        return Term::of(NAN);
    }
    const double reach = Expected::near(x, unit).tolerance;
    if (has_kink_between(activation, x - reach, x + reach))
    {
        const double before = slope(activation, x - reach);
        const double after = slope(activation, x + reach);
        const auto [least, most] = std::minmax({before, here, after});
        return {(least + most) / 2, std::isnan(before) ? NAN : std::max(-least, most), (most - least) / 2};
    }
    const double change = std::fabs(slope(activation, x + reach / 10) - here);
    return {here, std::max({std::fabs(here), change / bound, change != 0 ? underflow / bound : 0})};
}

const ActivationLayerInfo gate_activation(ActivationFunction::SWISH, 1.f);

double sign_of(double x)
{
    return x > 0 ? 1 : x < 0 ? -1 : 0;
}

class GradientFormulas : FormulaParts
{
public:
    GradientFormulas(const LayerDescriptor &layer, PlainCall &call, Results &results)
        : FormulaParts(layer, call), _results(results)
    {
    }

    void normalize()
    {
        const Values sum = sum_inputs();
        const bool gates_input = has(Gate) && _layer.gate_first;
        const bool gates_result = has(Gate) && !_layer.gate_first;
        Values x = sum;
        for (size_t i = 0; gates_input && i < x.size(); ++i)
        {
            x[i] *= silu(_values[Gate][i]);
        }
        const std::vector<size_t> groups = _grouping.groups();
        const std::vector<Statistics> statistics = statistics_of(x, groups);
        expand_parameters();

        Terms normalized;
        Terms incoming; // The gradient of `normalized`.
        for (size_t i = 0; i < x.size(); ++i)
        {
            normalized.push_back(normalized_term(x[i], statistics[groups[i]]));
            const Term affine{normalized[i].value * gamma(i) + beta(i),
                              std::max(normalized[i].size, is_centred() ? 1.0 : 0.0) * std::fabs(gamma(i)) +
                                  std::fabs(beta(i))};
            const double scale = _layer.scale * (gates_result ? silu(_values[Gate][i]) : 1);
            const Term dz = through_activation(i, affine.value * scale, unit_of(i, scale));
            if (gates_result)
            {
                write(GateGradient, dz * affine * _layer.scale * slope_term(gate_activation, _values[Gate][i]));
            }
            _gamma_terms.push_back(dz * scale * normalized[i]);
            _beta_terms.push_back(dz * scale);
            incoming.push_back(dz * scale * gamma(i));
        }

        Terms bias_terms;
        Values shifts;
        const Terms product = through_statistics(x, groups, statistics, normalized, incoming, shifts);
        for (size_t i = 0; i < x.size(); ++i)
        {
            if (gates_input)
            {
                write(GateGradient, product[i] * sum[i] * slope_term(gate_activation, _values[Gate][i]));
            }
            const double gate = gates_input ? silu(_values[Gate][i]) : 1;
            shifts[i] *= gate;
            Term term = product[i] * gate;
            term.value += value_or(SumGradient, i, 0);
            const bool spreads_nan = statistics[groups[i]].has_nan && !_layer.activation.enabled();
            _results[InputGradient].push_back(spreads_nan ? Expected::exactly(NAN) : term.expected());
            bias_terms.push_back({term.value, std::hypot(term.value, term.size), term.doubt});
        }
        if (has(ResidualBefore))
        {
            _results[ResidualBeforeGradient] = _results[InputGradient];
        }
        if (has(InputBias))
        {
            count_shifts_once(groups, shifts, bias_terms);
        }
        write_sums(InputBiasGradient, bias_terms);
        write_parameters();
    }

    void global_response()
    {
        const Values &input = _values[Input];
        Values x = input;
        Values sizes = input;
        for (size_t i = 0; _layer.input_activation.enabled() && i < x.size(); ++i)
        {
            x[i] = activate(_layer.input_activation, x[i]);
            x[i] = std::isfinite(static_cast<float>(x[i] + input[i])) ? x[i] : NAN;
            sizes[i] = std::max(std::fabs(x[i]), 0.01 * std::min(std::fabs(input[i]), 1.0));
        }
        const std::vector<size_t> planes = _grouping.groups();
        const size_t num_planes = _grouping.num_groups();
        const size_t channels = _grouping.num_parameters();
        Values norms;
        Values divisors(num_planes / channels, _layer.epsilon);
        for (const Statistics &plane : measure(x, planes, num_planes, false))
        {
            norms.push_back(std::sqrt(plane.variance * plane.count));
            divisors[(norms.size() - 1) / channels] += norms.back() / channels;
        }
        const std::vector<Statistics> plane_sizes = measure(sizes, planes, num_planes, false);
        expand_parameters();

        Terms direct;
        Values magnitudes(divisors.size());
        std::vector<Total> direct_totals(divisors.size());
        std::vector<Total> through_norms(num_planes);
        std::vector<Total> through_means(divisors.size());
        for (size_t i = 0; i < x.size(); ++i)
        {
            const double divisor = divisors[planes[i] / channels];
            const double relative = divisor == 0 ? 0 : norms[planes[i]] / divisor;
            const Term factor{1 + gamma(i) * relative, 1 + std::fabs(gamma(i) * relative)};
            const double unit = std::max(unit_of(i, _layer.scale), std::fabs(x[i] * _layer.scale) * factor.size);
            const Term dy = through_activation(i, (x[i] * factor.value + beta(i)) * _layer.scale, unit) * _layer.scale;
            const Statistics &plane = plane_sizes[planes[i]];
            const double relative_size = divisor == 0 ? 0 : std::sqrt(plane.variance * plane.count) / divisor;
            _gamma_terms.push_back(dy * Term{x[i] * relative, std::fabs(sizes[i]) * relative_size});
            magnitudes[planes[i] / channels] += std::fabs(x[i]) * (1 + dy.size * (1 + std::fabs(gamma(i))));
            _beta_terms.push_back(dy);
            direct.push_back(dy * factor);
            direct_totals[planes[i] / channels].add(direct[i]);
            through_norms[planes[i]].add(dy * (gamma(i) * x[i] / divisor));
            through_means[planes[i] / channels].add(dy * (gamma(i) * x[i] / divisor * relative / channels));
        }
        for (size_t i = 0; i < x.size(); ++i)
        {
            const double share = norms[planes[i]] == 0 ? 0 : x[i] / norms[planes[i]];
            const Term own = through_norms[planes[i]].sum() * share;
            const Term common = through_means[planes[i] / channels].sum() * share;
            const double spread =
                direct_totals[planes[i] / channels].sum().size / std::sqrt(x.size() / divisors.size());
            const Term term{direct[i].value + own.value - common.value, spread + std::hypot(own.size, common.size),
                            direct[i].doubt + own.doubt + common.doubt};
            Term activated = slope_term(_layer.input_activation, input[i]);
            activated.size = std::max(activated.size, 1.0);
            const bool fits = std::isfinite(static_cast<float>(magnitudes[planes[i] / channels] * channels));
            write(InputGradient, term * activated * (fits ? 1 : NAN));
        }
        write_parameters();
    }

    void local_response()
    {
        const NormalizationLayerInfo &info = _layer.local_response;
        const Values &x = _values[Input];
        const Values &dy = _values[OutputGradient];
        const double coefficient = window_coefficient();
        Values squares(x.size());
        std::transform(x.begin(), x.end(), squares.begin(), [](double value) { return value * value; });
        const Values sums = sum_windows(squares);
        Values own;
        Values shared;
        for (size_t i = 0; i < x.size(); ++i)
        {
            const double base = info.kappa() + coefficient * sums[i];
            own.push_back(std::isfinite(base) && base > 0 ? dy[i] / std::pow(base, double{info.beta()}) : NAN);
            own[i] = std::isfinite(static_cast<float>(own[i])) ? own[i] : NAN; // It may spoil the window.
            shared.push_back(-2 * coefficient * info.beta() * own[i] * x[i] / base);
            squares[i] = shared[i] * shared[i];
        }
        shared = sum_windows(shared, true);
        squares = sum_windows(squares, true);
        for (size_t i = 0; i < x.size(); ++i)
        {
            write(InputGradient, {own[i] + x[i] * shared[i], std::hypot(own[i], x[i] * std::sqrt(squares[i]))});
        }
    }

    void activate_only()
    {
        for (size_t i = 0; i < _values[Input].size(); ++i)
        {
            write(InputGradient, through_activation(i, _values[Input][i] * _layer.scale, 1) * _layer.scale);
        }
    }

private:
    void write(Operand gradient, const Term &term) { _results[gradient].push_back(term.expected()); }

    void write_sums(Operand gradient, const Terms &terms)
    {
        if (_call.shapes[gradient][0] == 0)
        {
            return;
        }
        const std::vector<size_t> indices = indices_into(gradient);
        std::vector<Total> totals(product(_call.shapes[gradient]));
        for (size_t i = 0; i < terms.size(); ++i)
        {
            totals[indices[i]].add(terms[i]);
        }
        for (const Total &total : totals)
        {
            write(gradient, total.sum());
        }
    }

    /// A group's shift is one term, however often the sum of one of the bias's elements takes it.
    void count_shifts_once(const std::vector<size_t> &groups, const Values &shifts, Terms &terms) const
    {
        const std::vector<size_t> indices = indices_into(InputBias);
        std::map<std::pair<size_t, size_t>, std::pair<size_t, double>> last_and_sum;
        for (size_t i = 0; i < terms.size(); ++i)
        {
            auto &[last, sum] = last_and_sum[{indices[i], groups[i]}];
            last = i;
            sum += shifts[i];
        }
        for (const auto &[key, entry] : last_and_sum)
        {
            terms[entry.first].size = std::hypot(terms[entry.first].size, entry.second);
        }
    }

    void write_parameters()
    {
        write_sums(GammaGradient, _gamma_terms);
        write_sums(BetaGradient, _beta_terms);
    }

    /// The gradient of `y`, to which the later residual is added. It writes that one's.
    Term through_activation(size_t i, double y, double unit)
    {
        const Term dz =
            slope_term(_layer.activation, y + value_or(ResidualAfter, i, 0), unit) * _values[OutputGradient][i];
        if (has(ResidualAfter))
        {
            write(ResidualAfterGradient, dz);
        }
        return dz;
    }

    Term normalized_term(double x, const Statistics &group) const
    {
        if (!std::isfinite(group.variance))
        {
            return Term::of(NAN);
        }
        const bool is_constant = !has(Variance) && group.variance == 0;
        const double sigma = divisor(_layer, group);
        Term term = Term::of(is_constant ? 0 : (x - group.mean) / sigma);
        if (has(Gate) && _layer.gate_first && is_centred() && !is_constant)
        {
            term.size = std::max(term.size, std::sqrt(group.variance) / sigma);
        }
        return std::isfinite(static_cast<float>(term.value)) ? term : Term::of(NAN);
    }

    /// The derivative of a group's divisor by one of its elements. `ties` of them have the largest magnitude.
    double divisor_slope(double x, const Statistics &group, double sigma, size_t ties) const
    {
        if (has(Variance) || group.variance == 0)
        {
            return 0;
        }
        const bool is_l2 = _layer.kind == LayerKind::L2;
        const L2EpsilonRule rule = _layer.l2_rule;
        const double count = is_l2 ? 1 : group.count;
        const double deviation = std::sqrt(group.variance * group.count / count);
        const double norm = _layer.norm == VectorNorm::L1    ? group.magnitudes
                            : _layer.norm == VectorNorm::MAX ? group.largest
                                                             : deviation;
        if (is_l2 && (rule == L2EpsilonRule::MAX_SQUARES || rule == L2EpsilonRule::MAX_NORM))
        {
            const bool is_squared = rule == L2EpsilonRule::MAX_SQUARES && _layer.norm == VectorNorm::L2;
            const double excess = norm / (is_squared ? std::sqrt(_layer.epsilon) : _layer.epsilon) - 1;
            if (excess < 1e-5)
            {
                return excess < -1e-5 ? 0 : NAN; // The floor is a kink too.
            }
        }
        if (is_l2 && _layer.norm != VectorNorm::L2)
        {
            return _layer.norm == VectorNorm::L1 ? sign_of(x) : std::fabs(x) == norm ? sign_of(x) / ties : 0;
        }
        const bool is_inside = is_l2 ? rule == L2EpsilonRule::ADD_SQUARES : !_layer.epsilon_outside;
        return (x - group.mean) / (count * (is_inside ? sigma : deviation));
    }

    /// From the gradient of the normalized values to that of `x`. `shifts` receives what each loses through the mean.
    Terms through_statistics(const Values &x, const std::vector<size_t> &groups,
                             const std::vector<Statistics> &statistics, const Terms &normalized, const Terms &incoming,
                             Values &shifts) const
    {
        std::vector<Total> totals(statistics.size());
        std::vector<Total> products(statistics.size());
        std::vector<size_t> ties(statistics.size());
        for (size_t i = 0; i < x.size(); ++i)
        {
            totals[groups[i]].add(incoming[i]);
            products[groups[i]].add(has(Variance) ? Term() : incoming[i] * normalized[i]);
            ties[groups[i]] += std::fabs(x[i]) == statistics[groups[i]].largest ? 1 : 0;
        }
        const double count = static_cast<double>(x.size()) / statistics.size();
        Terms terms;
        for (size_t i = 0; i < x.size(); ++i)
        {
            const Statistics &group = statistics[groups[i]];
            const double sigma = divisor(_layer, group);
            const Term total = totals[groups[i]].sum();
            const Term shift = is_centred() && !has(Variance) ? total * (1 / count) : Term();
            const Term stretch = products[groups[i]].sum() * divisor_slope(x[i], group, sigma, ties[groups[i]]);
            const Term term{incoming[i].value - shift.value - stretch.value, total.size / std::sqrt(count),
                            incoming[i].doubt + shift.doubt + stretch.doubt};
            shifts.push_back(shift.value / sigma);
            terms.push_back(term * (std::isfinite(static_cast<float>(1 / sigma)) ? 1 / sigma : NAN));
        }
        return terms;
    }

    Results &_results;
    Terms _gamma_terms;
    Terms _beta_terms;
};
} // namespace

Results expect_gradients(const LayerDescriptor &layer, PlainCall call)
{
    Results results;
    if (call.values[Input].empty())
    {
        for (const Operand gradient : {InputBiasGradient, GammaGradient, BetaGradient})
        {
            results[gradient].assign(product(call.shapes[gradient]), Expected::exactly(0));
        }
        return results;
    }
    GradientFormulas gradients(layer, call, results);
    switch (layer.kind)
    {
    case LayerKind::LocalResponse:
        gradients.local_response();
        break;
    case LayerKind::Activation:
        gradients.activate_only();
        break;
    case LayerKind::GlobalResponse:
        gradients.global_response();
        break;
    default:
        gradients.normalize();
    }
    return results;
}
} // namespace arm_compute::test
