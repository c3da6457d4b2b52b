#include "benchmark/common/Check.h"

#include "benchmark/common/CCall.h"
#include "benchmark/common/CppCall.h"
#include "tests/support/Gradients.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace bench
{
using namespace arm_compute::test;

namespace
{
constexpr size_t part_elements = 2048;
constexpr size_t usual_parts = 4;
/// Only the first and the last part are compared if each has more elements than this.
constexpr size_t huge_part = 100'000;
/// A prime, so that the probes visit every lane and channel.
constexpr size_t probe_step = 509;
/// The contract's 2e-3, times the largest gamma of a problem.
constexpr double fast_math_tolerance = 2e-3 * 1.5;
/// oneDNN's vector code for LRN's gradient is off by 3e-3.
constexpr double approximate_gradient = 1e-2;

/// A sample, a channel and a position.
using Point = std::array<size_t, 3>;

Operand operand_of(Role role)
{
    const auto has_role = [&](const auto &rule) { return static_cast<Role>(rule.role) == role; };
    const auto *first = &normkit::operand_rules[0];
    return static_cast<Operand>(std::find_if(first, first + num_operands, has_role) - first);
}

LayerDescriptor describe(const Workload &w)
{
    // In the order of `Layer`.
    const LayerKind kinds[] = {LayerKind::Batch,
                               LayerKind::BatchTraining,
                               LayerKind::Instance,
                               LayerKind::Group,
                               LayerKind::Layer,
                               LayerKind::RMS,
                               LayerKind::L2,
                               LayerKind::Layer,
                               LayerKind::LocalResponse,
                               LayerKind::LocalResponse,
                               LayerKind::FuseBatch,
                               LayerKind::PlanarYUV,
                               LayerKind::Activation,
                               LayerKind::Multiplication,
                               LayerKind::GlobalResponse,
                               LayerKind::PlanarYUV};
    LayerDescriptor layer;
    layer.kind = kinds[static_cast<size_t>(w.layer)];
    layer.epsilon = w.epsilon;
    layer.activation = activation_info(w.activation);
    layer.input_activation = activation_info(w.input_activation);
    layer.gate_first = w.gating == Gating::Before;
    layer.epsilon_outside = w.epsilon_outside;
    layer.norm = static_cast<arm_compute::VectorNorm>(w.norm);
    layer.unit_offset = w.unit_offset;
    layer.num_groups = w.groups;
    layer.first_axis = channel_dimension(w);
    layer.l2_rule = static_cast<arm_compute::L2EpsilonRule>(w.l2_rule);
    layer.weights = arm_compute::FuseBatchNormalizationType::DEPTHWISECONVOLUTION;
    layer.local_response = local_response_info(w);
    return layer;
}

size_t index_of(const Workload &w, Role role, const Point &point)
{
    const auto [sample, channel, position] = point;
    if (role == Role::Scales)
    {
        return (sample * w.channels() + channel) / w.block;
    }
    if (!is_stream(role))
    {
        return w.index_in(extent_of(w, role), sample, channel);
    }
    if (role == Role::Input && w.layer == Layer::Pixels)
    {
        return (sample * w.positions() + position) * w.pixel_bytes + (w.reverses_channels ? 2 - channel : channel);
    }
    const size_t pack = w.pack();
    const size_t dense = ((sample * w.channels() + channel) / pack * w.positions() + position) * pack + channel % pack;
    if (role != Role::Input || w.token_stride == 0)
    {
        return dense;
    }
    return dense / w.token_size() * w.token_stride + dense % w.token_size();
}

/// A smaller workload whose result is a block of the whole one's.
Workload part_of(const Workload &whole)
{
    Workload part = whole;
    part.layout = Layout::ChannelsFirst;
    if (whole.layout == Layout::Rows)
    {
        part.shape = {whole.samples(), whole.channels(), 1};
    }
    else
    {
        part.shape = {whole.samples(), whole.channels(), whole.positions() / whole.shape.back(), whole.shape.back()};
    }
    // The reference is given one gamma and one beta for each channel.
    const bool has_one_sample = whole.parameter_extent == Extent::Sample || whole.parameter_extent == Extent::Head ||
                                whole.layer == Layer::GlobalResponse;
    part.shape[0] = has_one_sample ? 1 : part.shape[0];
    if (whole.elements() <= (whole.is_backward ? huge_part : usual_parts * part_elements) ||
        whole.layer == Layer::GlobalResponse)
    {
        return part;
    }
    const auto enough = [](size_t available, size_t each)
    { return std::clamp<size_t>(part_elements / each, 1, available); };
    if (whole.layer != Layer::BatchTraining)
    {
        part.shape[0] = enough(part.shape[0], whole.channels() * whole.positions());
    }
    const bool spans_positions = whole.layer == Layer::BatchTraining || whole.layer == Layer::Instance ||
                                 whole.layer == Layer::Group ||
                                 (whole.is_local_response() && whole.window != Window::Channels);
    if (spans_positions)
    {
        const size_t unit = whole.layer == Layer::Group ? whole.channels() / whole.groups : 1;
        part.groups = enough(whole.channels() / unit, part.shape[0] * unit * whole.positions());
        part.shape[1] = part.groups * unit;
    }
    else
    {
        part.shape = {part.shape[0], whole.channels(), enough(whole.positions(), whole.channels())};
    }
    return part;
}

/// A few roundings of the narrower of the two types.
double peer_tolerance(const Problem &problem)
{
    const auto of = [&](Role role)
    {
        const Buffer &buffer = problem[role];
        const double by_float_type[] = {1e-3, 1e-2, 5e-2};
        return buffer.is_quantized() ? std::max<double>(buffer.scale(), by_float_type[0])
                                     : by_float_type[static_cast<size_t>(buffer.type())];
    };
    return std::max(of(Role::Input), of(problem.workload.is_backward ? Role::OutputGradient : Role::Output));
}

/// All of a small buffer, and a share of a large one.
std::vector<float> probe(const Buffer &buffer)
{
    std::vector<float> values;
    for (size_t i = 0; i<buffer.size(); i += buffer.size()> huge_part ? probe_step : 1)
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

class Checker::Part
{
public:
    Part(const Problem &problem, const Workload &part, const Point &origin)
        : _problem(problem), _origin(origin), _extent{part.samples(), part.channels(), part.positions()}
    {
        const size_t width = part.shape.back();
        PlainCall call{{width, part.positions() / width, part.channels(), part.samples(), 1, 1}};
        call.second_sizes = call.sizes;
        call.shapes[normkit::InputBias] = call.sizes;
        if (part.block != 0)
        {
            call.shapes[normkit::Scales] = {part.elements() / part.block, 1, 1, 1, 1, 1};
        }
        call.residual_type = data_type(part.residual_type);
        call.input_type = data_type(part.input_type);
        call.output_type = data_type(part.output_type);
        for (const auto &entry : problem.buffers)
        {
            if (!is_output(entry.first) && (entry.first < Role::InputScales || is_stream(entry.first)))
            {
                call.values[operand_of(entry.first)] = gather(entry.first);
            }
        }
        const Values ratios = scale_ratios(Role::Input);
        for (size_t i = 0; i < ratios.size(); ++i)
        {
            call.values[Input][i] *= ratios[i];
        }
        const Workload &whole = problem.workload;
        if (part.samples() == whole.samples() && part.positions() == whole.positions() &&
            whole.parameter_extent == Extent::Channel)
        {
            call.shapes[normkit::GammaGradient] = call.shapes[normkit::BetaGradient] = {1, 1, part.channels(), 1, 1, 1};
        }
        _expected = (part.is_backward ? expect_gradients : expect)(describe(part), std::move(call));
    }

    void check(Role role, double tolerance) const
    {
        std::vector<Expected> expected = _expected[operand_of(role)];
        if (expected.empty() && role > Role::InputGradient && !is_stream(role))
        {
            return; // It sums over more than this part.
        }
        for (Expected &element : expected)
        {
            const double unit = role == Role::Scales ? 0 : 1;
            element.tolerance = std::max(element.tolerance, tolerance * (unit + std::fabs(element.right)));
        }
        const Values ratios = role == Role::Output ? scale_ratios(role) : Values{};
        for (size_t i = 0; i < ratios.size(); ++i)
        {
            expected[i] = expected[i].in_units_of(ratios[i]);
        }
        const Buffer &buffer = _problem[role];
        const ElementType type(data_type(buffer.type()), buffer.scale(), buffer.zero_point());
        const Values actual = gather(role, role == Role::Scales ? _problem.workload.block : 1);
        const std::string fault = compare(expected, actual, type).fault;
        if (!fault.empty())
        {
            throw std::runtime_error(_problem.workload.description + ": in the part from sample " +
                                     std::to_string(_origin[0]) + ", channel " + std::to_string(_origin[1]) +
                                     ", position " + std::to_string(_origin[2]) + ", the " +
                                     normkit::operand_rules[operand_of(role)].name + " " + fault);
        }
    }

private:
    /// For each element of the input or the output, its own scale over the buffer's. Empty if they are the same.
    Values scale_ratios(Role role) const
    {
        const Role scales = role == Role::Input          ? Role::InputScales
                            : _problem.has(Role::Scales) ? Role::Scales
                                                         : Role::OutputScales;
        Values ratios = _problem.has(scales) ? gather(scales) : Values{};
        for (double &ratio : ratios)
        {
            ratio /= _problem[role].scale();
        }
        return ratios;
    }

    /// This part's values of a tensor, channels first. A bias and scales are repeated for each element, or for
    /// each `channel_step` channels.
    Values gather(Role role, size_t channel_step = 1) const
    {
        const Workload &w = _problem.workload;
        const Buffer &buffer = _problem[role];
        const Point extent = is_stream(role) || primal(role) >= Role::InputBias ? _extent : Point{1, _extent[1], 1};
        const size_t step = index_of(w, role, {0, 0, 1}) - index_of(w, role, {0, 0, 0});
        Values values;
        for (size_t line = 0; line < extent[0] * extent[1]; line += channel_step)
        {
            const size_t first =
                index_of(w, role, {_origin[0] + line / extent[1], _origin[1] + line % extent[1], _origin[2]});
            for (size_t i = 0; i < extent[2]; ++i)
            {
                values.push_back(buffer.get(first + i * step));
            }
        }
        return values;
    }

    const Problem &_problem;
    Point _origin;
    Point _extent;
    Results _expected;
};

Checker::Checker(const Problem &problem) : _problem(problem)
{
    // The reference is defined only for valid calls.
    CDescription(problem).validate();

    const Workload &whole = problem.workload;
    if (whole.is_backward)
    {
        c_call(problem)();
    }
    for (const auto &entry : differentiated)
    {
        if (problem.has(entry.first))
        {
            _cpu_gradients[entry.first] = probe(problem[entry.first]);
        }
    }
    const Workload part = part_of(whole);
    const size_t count = part.elements() == whole.elements() ? 1 : part.elements() > huge_part ? 2 : usual_parts;
    const size_t unit = whole.layer == Layer::Group ? whole.channels() / whole.groups : 1;
    for (size_t i = 0; i < count; ++i)
    {
        const auto spread = [&](size_t room) { return room * i / std::max<size_t>(count - 1, 1); };
        const Point origin{spread(whole.samples() - part.samples()),
                           spread((whole.channels() - part.channels()) / unit) * unit,
                           spread(whole.positions() - part.positions())};
        _parts.push_back(std::make_unique<Part>(problem, part, origin));
    }
}

Checker::~Checker() = default;

void Checker::check(Strictness strictness) const
{
    const Workload &w = _problem.workload;
    const bool is_peer = strictness == Strictness::Peer || w.interface == Interface::Loop;
    const double tolerance = is_peer ? peer_tolerance(_problem) : w.fast_math ? fast_math_tolerance : 0;
    for (const auto &entry : _problem.buffers)
    {
        for (size_t i = 0; is_output(entry.first) && !(is_peer && w.is_backward) && i < _parts.size(); ++i)
        {
            _parts[i]->check(entry.first, tolerance);
        }
    }
    for (const auto &[role, right] : _cpu_gradients)
    {
        const double apart = distance(probe(_problem[role]), right);
        // PyTorch's layer normalization adds up the rows in their own type, and so loses 14% of 8,192 in F16.
        const bool has_narrow_sums = w.layer == Layer::Layer && w.input_type != Type::F32 && !is_stream(role);
        const double lost =
            has_narrow_sums ? peer_tolerance(_problem) * static_cast<double>(w.elements()) / w.channels() / 200 : 0;
        if (!(apart <= peer_tolerance(_problem) + (is_peer ? approximate_gradient + lost : 0)))
        {
            throw std::runtime_error(w.description + ": the " + normkit::operand_rules[operand_of(role)].name +
                                     " is off by " + std::to_string(apart) + " of the length of normkit's on the CPU");
        }
    }
    const std::vector<float> probes = probe(_problem[w.is_backward ? Role::InputGradient : Role::Output]);
    if (std::any_of(probes.begin(), probes.end(), [](float value) { return std::isnan(value); }))
    {
        throw std::runtime_error(w.description + ": a result is NaN");
    }
}

Call Checker::checked(Call call, Strictness strictness) const
{
    _problem.spoil_outputs();
    call();
    check(strictness);
    return call;
}
} // namespace bench
