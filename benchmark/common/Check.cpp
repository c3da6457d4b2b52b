#include "benchmark/common/Check.h"

#include "benchmark/common/Calls.h"
#include "tests/support/Gradients.h"

#include <algorithm>
#include <limits>

namespace bench
{
using namespace arm_compute::test;

namespace
{
constexpr int64_t part_elements = 2048;
constexpr int64_t usual_parts = 4;
/// Only the first and the last part are compared if each has more elements than this.
constexpr int64_t huge_part = 100'000;
/// A prime, so that the probes visit every lane and channel.
constexpr size_t probe_step = 509;
/// The contract's 2e-3, times the largest gamma of a problem.
constexpr double fast_math_tolerance = 2e-3 * 1.5;
/// oneDNN's vector code for LRN's gradient is off by 3e-3.
constexpr double approximate_gradient = 1e-2;

/// The reference is given each part as NCHW.
LayerDescriptor describe(const Workload &w)
{
    using K = LayerKind;
    const K by_kind[] = {K::Batch,      K::Instance,       K::Group,          K::Layer,     K::RMS,
                         K::L2,         K::Layer,          K::LocalResponse,  K::PlanarYUV, K::FuseBatch,
                         K::Activation, K::Multiplication, K::GlobalResponse, K::PlanarYUV};
    LayerDescriptor layer;
    layer.kind = w.is_training() ? K::BatchTraining : by_kind[w.kind - NORMKIT_BATCH];
    layer.epsilon = w.epsilon;
    layer.activation = activation_info(w.activation, w.activation_a, w.activation_b);
    layer.input_activation = activation_info(w.input_activation, w.input_activation_a, w.input_activation_b);
    layer.gate_first = w.gate_first != 0;
    layer.epsilon_outside = w.epsilon_outside != 0;
    layer.norm = static_cast<arm_compute::VectorNorm>(w.norm);
    layer.unit_offset = w.unit_offset != 0;
    layer.first_axis = 2;
    layer.l2_rule = static_cast<arm_compute::L2EpsilonRule>(w.l2_rule);
    layer.weights = arm_compute::FuseBatchNormalizationType::DEPTHWISECONVOLUTION;
    layer.local_response = local_response_info(w);
    return layer;
}

/// The channels that a part may not divide.
int64_t channel_unit(const Workload &w)
{
    return w.kind == NORMKIT_GROUP ? w.channels() / w.groups : 1;
}

/// The samples, channels and positions of a block whose result does not depend on the rest.
std::array<int64_t, 3> part_of(const Workload &w)
{
    // The reference is given one gamma and one beta for each channel.
    int64_t samples = w.has_wide_parameters() || w.kind == NORMKIT_GLOBAL_RESPONSE ? 1 : w.samples();
    if (w.elements() <= (w.is_backward() ? huge_part : usual_parts * part_elements) ||
        w.kind == NORMKIT_GLOBAL_RESPONSE)
    {
        return {samples, w.channels(), w.positions()};
    }
    const auto enough = [](int64_t all, int64_t each) { return std::clamp<int64_t>(part_elements / each, 1, all); };
    samples = w.is_training() ? samples : enough(samples, w.channels() * w.positions());
    if (w.is_training() || w.kind == NORMKIT_INSTANCE || w.kind == NORMKIT_GROUP || w.window != NORMKIT_ACROSS_CHANNELS)
    {
        const int64_t unit = channel_unit(w);
        return {samples, unit * enough(w.channels() / unit, samples * unit * w.positions()), w.positions()};
    }
    return {samples, w.channels(), enough(w.positions(), w.channels())};
}

/// A few roundings of the narrower of the input's and the output's types.
double peer_tolerance(const Problem &p)
{
    const double by_float_type[] = {1e-3, 1e-2, 5e-2};
    const auto of = [&](const Buffer &buffer)
    { return buffer.is_quantized() ? std::max<double>(buffer.scale, by_float_type[0]) : by_float_type[buffer.type]; };
    return std::max(of(p[Role::Input]), of(p[p.is_backward() ? Role::OutputGradient : Role::Output]));
}

/// All of a small buffer, and a share of a large one.
std::vector<float> probe(const Buffer &buffer)
{
    const size_t step = buffer.size > huge_part ? probe_step : 1;
    std::vector<float> values;
    for (size_t i = 0; i < buffer.size; i += step)
    {
        values.push_back(buffer.get(i));
    }
    return values;
}

/// The length of the difference over that of `right`. Single elements differ by far more where a peer rounds its way
/// across an activation's kink.
double distance(const std::vector<float> &actual, const std::vector<float> &right)
{
    double difference = 0;
    double length = std::numeric_limits<double>::min();
    for (size_t i = 0; i < right.size(); ++i)
    {
        // A long sum may rightly overflow F16.
        difference += actual[i] == right[i] ? 0 : std::pow(actual[i] - right[i], 2);
        length += std::isinf(right[i]) ? 0 : std::pow(right[i], 2);
    }
    return std::sqrt(difference / length);
}
} // namespace

CheckedProblem::CheckedProblem(const Workload &workload) : Problem(workload), _part{}
{
    // The reference is defined only for valid calls.
    const Layer layer(*this, tensors);
    if (is_backward())
    {
        layer.run(tensors);
    }
    for (const auto &[role, buffer] : buffers)
    {
        if (is_backward() && is_output(role))
        {
            _cpu_gradients[role] = probe(buffer);
        }
    }
    _part = part_of(*this);
    const int64_t last = _part[0] * _part[1] * _part[2] > huge_part ? 1 : usual_parts - 1;
    const int64_t unit = channel_unit(*this);
    for (int64_t i = 0; i <= last; ++i)
    {
        const Point origin = {(samples() - _part[0]) * i / last, (channels() - _part[1]) / unit * i / last * unit,
                              (positions() - _part[2]) * i / last};
        if (_expected.count(origin) == 0)
        {
            _expected[origin] = expect_at(origin);
        }
    }
}

/// A part's values of a tensor, channels first. A bias and scales are repeated for each element, or for each
/// `channel_step` channels.
Values CheckedProblem::gather(Role role, const Point &origin, int64_t channel_step) const
{
    const bool is_vector = primal(role) >= Role::Gamma && primal(role) < Role::InputScales;
    const Point extent = is_vector ? Point{1, _part[1], 1} : _part;
    const int64_t step = index_of(role, 0, 0, 1) - index_of(role, 0, 0, 0);
    const Buffer &buffer = buffers.at(role);
    Values values;
    for (int64_t line = 0; line < extent[0] * extent[1]; line += channel_step)
    {
        const int64_t first = index_of(role, origin[0] + line / extent[1], origin[1] + line % extent[1], origin[2]);
        for (int64_t i = 0; i < extent[2]; ++i)
        {
            values.push_back(buffer.get(first + i * step));
        }
    }
    return values;
}

Results CheckedProblem::expect_at(const Point &origin) const
{
    const size_t width = window != NORMKIT_ACROSS_CHANNELS ? shape.back() : _part[2];
    PlainCall call{{width, size_t(_part[2]) / width, size_t(_part[1]), size_t(_part[0]), 1, 1}};
    call.second_sizes = call.shapes[Role::InputBias] = call.sizes;
    for (const auto &[role, buffer] : buffers)
    {
        if (!is_output(role) && role != Role::InputScales && role != Role::OutputScales)
        {
            call.values[role] = gather(role, origin);
        }
    }
    const Values scales = has(Role::InputScales) ? gather(Role::InputScales, origin) : Values{};
    for (size_t i = 0; i < scales.size(); ++i)
    {
        call.values[Role::Input][i] *= scales[i] / buffers.at(Role::Input).scale;
    }
    if (block != 0)
    {
        call.shapes[Role::Scales] = {product(call.sizes) / size_t(block), 1, 1, 1, 1, 1};
    }
    if (_part[0] == samples() && _part[2] == positions() && has(Role::Gamma) &&
        operands.at(Role::Gamma).extent == Extent::Channel)
    {
        call.shapes[Role::GammaGradient] = call.shapes[Role::BetaGradient] = {1, 1, size_t(_part[1]), 1, 1, 1};
    }
    const auto type_of = [&](Role role, Role otherwise)
    { return data_type(operands.at(has(role) ? role : otherwise).type); };
    call.input_type = data_type(operands.at(Role::Input).type);
    call.residual_type = type_of(Role::ResidualBefore, Role::Input);
    call.output_type = type_of(Role::Output, Role::OutputGradient);
    LayerDescriptor layer = describe(*this);
    layer.num_groups = _part[1] / channel_unit(*this);
    return (is_backward() ? expect_gradients : expect)(layer, std::move(call));
}

void CheckedProblem::check_part(Role role, const Point &origin, std::vector<Expected> expected, double tolerance) const
{
    if (expected.empty() && is_backward() && !is_stream(role))
    {
        return; // It sums over more than this part.
    }
    const Buffer &buffer = buffers.at(role);
    const Role scaling = has(Role::Scales) ? Role::Scales : Role::OutputScales;
    const Values scales = role == Role::Output && has(scaling) ? gather(scaling, origin) : Values{};
    const double unit = role == Role::Scales ? 0 : 1;
    for (size_t i = 0; i < expected.size(); ++i)
    {
        expected[i].tolerance = std::max(expected[i].tolerance, tolerance * (unit + std::fabs(expected[i].right)));
        expected[i] = scales.empty() ? expected[i] : expected[i].in_units_of(scales[i] / buffer.scale);
    }
    const Values actual = gather(role, origin, role == Role::Scales ? block : 1);
    const std::string fault =
        compare(expected, actual, ElementType(data_type(buffer.type), buffer.scale, buffer.zero_point)).fault;
    if (!fault.empty())
    {
        throw std::runtime_error(description + ": in the part from sample " + std::to_string(origin[0]) + ", channel " +
                                 std::to_string(origin[1]) + ", position " + std::to_string(origin[2]) + ", the " +
                                 normkit::operand_rules[role].name + " " + fault);
    }
}

void CheckedProblem::check(Strictness strictness) const
{
    const bool is_peer = strictness == Strictness::Peer;
    const double tolerance = is_peer ? peer_tolerance(*this) : fast_math != 0 ? fast_math_tolerance : 0;
    for (const auto &[origin, results] : _expected)
    {
        for (const auto &[role, operand] : operands)
        {
            if (is_output(role) && !(is_peer && is_backward()))
            {
                check_part(role, origin, results[role], tolerance);
            }
        }
    }
    for (const auto &[role, right] : _cpu_gradients)
    {
        const double apart = distance(probe(buffers.at(role)), right);
        // PyTorch's layer normalization adds up the rows in their own type, and so loses 14% of 8,192 in F16.
        const bool has_narrow_sums =
            kind == NORMKIT_LAYER && operands.at(Role::Input).type != NORMKIT_F32 && !is_stream(role);
        const double lost =
            has_narrow_sums ? peer_tolerance(*this) * static_cast<double>(elements()) / channels() / 200 : 0;
        if (!(apart <= peer_tolerance(*this) + (is_peer ? approximate_gradient + lost : 0)))
        {
            throw std::runtime_error(description + ": the " + normkit::operand_rules[role].name + " is off by " +
                                     std::to_string(apart) + " of the length of normkit's on the CPU");
        }
    }
    const std::vector<float> probes = probe(buffers.at(is_backward() ? Role::InputGradient : Role::Output));
    if (std::any_of(probes.begin(), probes.end(), [](float value) { return std::isnan(value); }))
    {
        throw std::runtime_error(description + ": a result is NaN");
    }
}

Call CheckedProblem::checked(Call call) const
{
    spoil_outputs();
    call();
    check();
    return call;
}
} // namespace bench
