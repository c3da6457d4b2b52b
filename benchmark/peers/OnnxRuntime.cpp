#include "benchmark/peers/OnnxGraph.h"
#include "benchmark/peers/Peer.h"

#include <cmath>

namespace bench
{
namespace
{
using Shape = OnnxGraph::Shape;

enum class Style
{
    Standard, ///< The norm's own operator.
    Skip,     ///< ONNX Runtime's fusion of an add with layer or RMS normalization.
    Folded    ///< Batch normalization as a multiplication and an addition, which needs no transpose.
};

/// Writes a workload's graph. Spatial axes are flattened to one, so every tensor has three.
class Writer
{
public:
    /// `type` is that of the values within the graph.
    Writer(const Problem &problem, Style style, Type type)
        : graph(problem), _problem(problem), _w(problem.workload), _type(type), _channels(_w.channels()),
          _are_channels_last(_w.layout != Layout::ChannelsFirst)
    {
        const int64_t samples = _w.samples();
        const int64_t positions = _w.positions();
        _shape = _w.layout == Layout::Rows ? Shape{1, samples, _channels}
                 : _are_channels_last      ? Shape{samples, positions, _channels}
                                           : Shape{samples, _channels, positions};
        if (has_wide_parameters(_w) && _w.layout == Layout::Rows)
        {
            const auto outer = static_cast<int64_t>(
                _w.parameter_extent == Extent::Sample ? _w.shape[0] : samples / _w.shape.rbegin()[1]);
            _shape = {outer, samples / outer, _channels};
        }
        std::string y = _w.layer == Layer::Pixels ? read_pixels() : activate(_w.input_activation, read(Role::Input));
        if (style == Style::Skip)
        {
            y = skip_norm(y, read(Role::ResidualBefore));
        }
        else
        {
            if (problem.has(Role::InputBias))
            {
                y = graph.node("Add", {y, operand(Role::InputBias)});
            }
            if (_w.adds_before())
            {
                y = graph.node("Add", {y, read(Role::ResidualBefore)});
                write(Role::Sum, y);
            }
            y = gated(Gating::Before, y);
            y = gated(Gating::After, style == Style::Folded ? folded(y) : norm(y));
        }
        if (_w.residual == Residual::After)
        {
            y = graph.node("Add", {y, read(Role::ResidualAfter)});
        }
        write(Role::Output, activate(_w.activation, y));
    }

    OnnxGraph graph;

private:
    std::string read(Role role)
    {
        std::string x;
        if (role == Role::Input && _w.token_stride != 0)
        {
            const int64_t tokens = _w.shape[0] * _w.shape[1];
            const int64_t token = _w.elements_from(2);
            x = graph.input(role, {tokens, static_cast<int64_t>(_w.token_stride)});
            x = reshape(graph.node("Slice", {x, graph.integers({0}), graph.integers({token}), graph.integers({1})}),
                        _shape);
        }
        else
        {
            x = graph.input(role, _shape);
        }
        if (_problem[role].is_quantized())
        {
            return graph.node("DequantizeLinear", quantization(x, role, Role::InputScales), {{"axis", channel_axis()}});
        }
        return _problem[role].type() == _type ? x : cast(x, _type);
    }

    void write(Role role, std::string y)
    {
        if (!_problem.has(role))
        {
            return;
        }
        const Buffer &buffer = _problem[role];
        if (role == Role::Output && _w.block != 0)
        {
            y = quantize_blocks(y);
        }
        else if (buffer.is_quantized())
        {
            y = graph.node("QuantizeLinear", quantization(y, role, Role::OutputScales), {{"axis", channel_axis()}});
        }
        else if (buffer.type() != _type)
        {
            y = cast(y, buffer.type());
        }
        graph.output(role, _shape, y);
    }

    /// The colours, in the output's order and layout.
    std::string read_pixels()
    {
        const auto bytes = static_cast<int64_t>(_w.pixel_bytes);
        std::string x = graph.input(Role::Input, {_shape[0], static_cast<int64_t>(_w.positions()), bytes});
        // Planes are picked far faster than bytes.
        x = _are_channels_last ? x : transpose(x);
        if (bytes != 3 || _w.reverses_channels)
        {
            const Shape colours = _w.reverses_channels ? Shape{2, 1, 0} : Shape{0, 1, 2};
            x = graph.node("Gather", {x, graph.integers(colours)}, {{"axis", channel_axis()}});
        }
        return cast(x, _type);
    }

    std::string quantize_blocks(const std::string &y)
    {
        const auto block = static_cast<int64_t>(_w.block);
        const Shape shape = {static_cast<int64_t>(_w.elements()) / block, 1};
        const std::string blocks = reshape(y, {shape[0], block});
        const std::string steps = graph.node("Div", {reduce("ReduceMax", graph.node("Abs", {blocks}), 1), scalar(127)});
        graph.output(Role::Scales, shape, steps);
        return graph.node("QuantizeLinear", {reshape(graph.node("Div", {blocks, steps}), _shape), scalar(1)},
                          {{"output_dtype", OnnxGraph::code_of(Type::S8)}});
    }

    int64_t channel_axis() const { return _are_channels_last ? 2 : 1; }
    /// A value, and the scales and the zero points of its tensor.
    OnnxGraph::Names quantization(const std::string &x, Role role, Role scales)
    {
        // Zeros are stored as the zero point.
        const bool is_per_channel = _problem.has(scales);
        const std::string zeros = graph.constant(std::vector(is_per_channel ? _channels : 1, 0.f),
                                                 is_per_channel ? Shape{_channels} : Shape{}, _problem[role].type());
        return {x, is_per_channel ? vector(scales) : scalar(_problem[role].scale()), zeros};
    }
    std::string reduce(const char *operation, const std::string &x, int64_t axis)
    {
        return graph.node(operation, {x, graph.integers({axis})});
    }
    std::string gated(Gating when, const std::string &x)
    {
        return _w.gating == when ? graph.node("Mul", {x, activate(Activation::Silu, read(Role::Gate))}) : x;
    }

    /// A parameter or the input's bias, in a shape that broadcasts.
    std::string operand(Role role)
    {
        const std::vector<float> values = parameter(_problem, role);
        const int64_t count = static_cast<int64_t>(values.size()) / _channels;
        const Shape shape = extent_of(_w, role) == Extent::Head ? Shape{count, _channels}
                            : _are_channels_last                ? Shape{count, 1, _channels}
                                                                : Shape{count, _channels, 1};
        return count == 1 ? per_channel(values) : graph.constant(values, shape, _type);
    }

    std::string affine(const std::string &x)
    {
        const std::string y = _problem.has(Role::Gamma) ? graph.node("Mul", {x, operand(Role::Gamma)}) : x;
        return _problem.has(Role::Beta) ? graph.node("Add", {y, operand(Role::Beta)}) : y;
    }

    std::string cast(const std::string &x, Type type)
    {
        return graph.node("Cast", {x}, {{"to", OnnxGraph::code_of(type)}});
    }
    std::string reshape(const std::string &x, const Shape &shape)
    {
        return graph.node("Reshape", {x, graph.integers(shape)});
    }
    std::string transpose(const std::string &x) { return graph.node("Transpose", {x}, {{"perm", Shape{0, 2, 1}}}); }
    std::string scalar(float value) { return graph.constant({value}, {}, _type); }
    /// For a norm's own operator. Wide parameters are applied after it instead.
    std::string vector(Role role)
    {
        const bool is_wide = has_wide_parameters(_w) && (role == Role::Gamma || role == Role::Beta);
        return graph.constant(is_wide ? std::vector(_channels, role == Role::Gamma ? 1.f : 0.f)
                                      : parameter(_problem, role),
                              {_channels}, _type);
    }

    std::string per_channel(const std::vector<float> &values)
    {
        return graph.constant(values, _are_channels_last ? Shape{_channels} : Shape{_channels, 1}, _type);
    }

    std::string folded(const std::string &x)
    {
        const Folded constants(_problem);
        return graph.node("Add", {graph.node("Mul", {x, per_channel(constants.scale)}), per_channel(constants.shift)});
    }

    std::string skip_norm(const std::string &x, const std::string &residual)
    {
        const std::string sum = _problem.has(Role::Sum) ? "sum" : "";
        OnnxGraph::Names inputs = {x, residual, vector(Role::Gamma)};
        if (_w.layer == Layer::Layer)
        {
            inputs.push_back(vector(Role::Beta));
        }
        if (_problem.has(Role::InputBias))
        {
            inputs.push_back(vector(Role::InputBias));
        }
        const char *operation =
            _w.layer == Layer::Layer ? "contrib_SkipLayerNormalization" : "contrib_SkipSimplifiedLayerNormalization";
        std::string y = graph.node(operation, inputs, {{"epsilon", _w.epsilon}}, sum);
        write(Role::Sum, sum);
        return y;
    }

    std::string norm(const std::string &x)
    {
        const int64_t axis = channel_axis();
        if (_w.layer == Layer::L2 && _w.norm == Norm::Max)
        {
            return affine(graph.node("Div", {x, reduce("ReduceMax", graph.node("Abs", {x}), axis)}));
        }
        if (_w.layer == Layer::L2)
        {
            // This operator has no epsilon.
            return affine(
                graph.node("LpNormalization", {x}, {{"axis", axis}, {"p", int64_t{_w.norm == Norm::L1 ? 1 : 2}}}));
        }
        if (_w.layer == Layer::GlobalResponse)
        {
            const std::string norms = reduce("ReduceL2", x, 3 - axis);
            const std::string mean = graph.node("Add", {reduce("ReduceMean", norms, axis), scalar(_w.epsilon)});
            const std::string weighted = graph.node("Mul", {graph.node("Div", {norms, mean}), operand(Role::Gamma)});
            const std::string factors = graph.node("Add", {weighted, scalar(1)});
            return graph.node("Add", {graph.node("Mul", {x, factors}), operand(Role::Beta)});
        }
        if (_w.epsilon_outside)
        {
            const std::string centred = graph.node("Sub", {x, reduce("ReduceMean", x, axis)});
            const std::string root = scalar(std::sqrt(static_cast<float>(_channels)));
            const std::string deviation = graph.node("Div", {reduce("ReduceL2", centred, axis), root});
            return affine(graph.node("Div", {centred, graph.node("Add", {deviation, scalar(_w.epsilon)})}));
        }
        const bool wants_channels_last = _w.layer == Layer::Layer || _w.layer == Layer::RMS;
        std::string y = wants_channels_last == _are_channels_last ? apply(x) : transpose(apply(transpose(x)));
        return _w.layer == Layer::Group || has_wide_parameters(_w) ? affine(y) : y;
    }

    /// The norm's operator, on a tensor in the layout that it needs.
    std::string apply(const std::string &x)
    {
        const OnnxGraph::Attributes epsilon = {{"epsilon", _w.epsilon}};
        const Shape planes = {static_cast<int64_t>(_w.samples()), _channels, static_cast<int64_t>(_w.positions())};
        switch (_w.layer)
        {
        case Layer::Batch:
            return graph.node("BatchNormalization",
                              {x, vector(Role::Gamma), vector(Role::Beta), vector(Role::Mean), vector(Role::Variance)},
                              epsilon);
        case Layer::Instance:
            return graph.node("InstanceNormalization", {x, vector(Role::Gamma), vector(Role::Beta)}, epsilon);
        case Layer::Group: // As exporters write it: the CPU has no kernel for GroupNormalization.
        {
            const int64_t groups = _w.groups;
            const auto all = [&](float value) { return graph.constant(std::vector(groups, value), {groups}, _type); };
            const std::string grouped = reshape(x, {planes[0], groups, -1});
            return reshape(graph.node("InstanceNormalization", {grouped, all(1), all(0)}, epsilon), planes);
        }
        case Layer::LRN:
            return reshape(graph.node("LRN", {reshape(x, {planes[0], _channels, planes[2], 1})},
                                      {{"size", static_cast<int64_t>(_w.window_size)},
                                       {"alpha", lrn_alpha},
                                       {"beta", _w.lrn_beta},
                                       {"bias", lrn_kappa}}),
                           planes);
        case Layer::RMS:
            return graph.node("SimplifiedLayerNormalization", {x, vector(Role::Gamma)}, epsilon);
        default:
            return graph.node("LayerNormalization", {x, vector(Role::Gamma), vector(Role::Beta)}, epsilon);
        }
    }

    std::string activate(Activation activation, const std::string &y)
    {
        switch (activation)
        {
        case Activation::Relu:
            return graph.node("Relu", {y});
        case Activation::Relu6:
            return graph.node("Clip", {y, scalar(0), scalar(6)});
        case Activation::LeakyRelu:
            return graph.node("LeakyRelu", {y}, {{"alpha", leaky_relu_slope}});
        case Activation::Silu:
            return graph.node("contrib_QuickGelu", {y}, {{"alpha", 1.f}});
        case Activation::Gelu:
            return graph.node("Gelu", {y});
        case Activation::Tanh:
            return graph.node("Tanh", {y});
        default:
            return y;
        }
    }

    const Problem &_problem;
    const Workload &_w;
    Type _type;
    int64_t _channels;
    bool _are_channels_last;
    Shape _shape;
};

std::vector<Way> ways(const Problem &problem, int threads)
{
    const Workload &w = problem.workload;
    if (w.is_backward)
    {
        return {};
    }
    const bool has_plain_norm =
        !has_wide_parameters(w) && !w.epsilon_outside && w.gating == Gating::None && w.bias_extent != Extent::Sample;
    const std::tuple<Style, std::string, bool> styles[] = {
        {Style::Standard, "standard", w.layer != Layer::Fold && w.layer != Layer::Pixels},
        {Style::Skip, "skip", w.adds_before() && w.layout == Layout::Rows && has_plain_norm},
        {Style::Folded, "folded", w.layer == Layer::Batch || w.layer == Layer::Pixels}};
    std::vector<Way> result;
    for (const auto &[style, name, applies] : styles)
    {
        if (applies)
        {
            result.push_back({name, Writer(problem, style, Type::F32).graph.prepare(threads)});
        }
        // Only these have F16 kernels. Around any other operator the runtime would add the same casts itself.
        if (applies && w.input_type == Type::F16 && w.residual_type == Type::F16 &&
            (w.layer == Layer::Layer || w.layer == Layer::RMS))
        {
            result.push_back({name + " in F16", Writer(problem, style, Type::F16).graph.prepare(threads)});
        }
    }
    return result;
}
} // namespace

Peer onnxruntime_peer()
{
    return {"ONNX Runtime", Ort::GetVersionString(), ways};
}
} // namespace bench
