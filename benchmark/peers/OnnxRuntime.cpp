#include "benchmark/peers/OnnxGraph.h"
#include "benchmark/peers/Peer.h"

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
        std::string y = read(Role::Input);
        if (style == Style::Skip)
        {
            y = skip_norm(y, read(Role::ResidualBefore));
        }
        else
        {
            if (_w.adds_before())
            {
                y = graph.node("Add", {y, read(Role::ResidualBefore)});
                write(Role::Sum, y);
            }
            y = style == Style::Folded ? folded(y) : norm(y);
        }
        if (_w.residual == Residual::After)
        {
            y = graph.node("Add", {y, read(Role::ResidualAfter)});
        }
        write(Role::Output, activate(y));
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
            return graph.node("DequantizeLinear", {x, scalar(_problem[role].scale())});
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
        if (buffer.is_quantized())
        {
            y = graph.node("QuantizeLinear", {y, scalar(buffer.scale()), graph.constant({0}, {}, buffer.type())});
        }
        else if (buffer.type() != _type)
        {
            y = cast(y, buffer.type());
        }
        graph.output(role, _shape, y);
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
    std::string vector(Role role) { return graph.constant(parameter(_problem, role), {_channels}, _type); }

    std::string per_channel(const std::vector<float> &values)
    {
        return graph.constant(values, _are_channels_last ? Shape{_channels} : Shape{_channels, 1}, _type);
    }

    std::string scale_and_shift(const std::string &x, const std::vector<float> &scale, const std::vector<float> &shift)
    {
        return graph.node("Add", {graph.node("Mul", {x, per_channel(scale)}), per_channel(shift)});
    }

    std::string folded(const std::string &x)
    {
        const Folded constants(_problem);
        return scale_and_shift(x, constants.scale, constants.shift);
    }

    std::string skip_norm(const std::string &x, const std::string &residual)
    {
        const std::string sum = _problem.has(Role::Sum) ? "sum" : "";
        OnnxGraph::Names inputs = {x, residual, vector(Role::Gamma)};
        if (_w.layer == Layer::Layer)
        {
            inputs.push_back(vector(Role::Beta));
        }
        const char *operation =
            _w.layer == Layer::Layer ? "contrib_SkipLayerNormalization" : "contrib_SkipSimplifiedLayerNormalization";
        std::string y = graph.node(operation, inputs, {{"epsilon", _w.epsilon}}, sum);
        write(Role::Sum, sum);
        return y;
    }

    std::string norm(const std::string &x)
    {
        if (_w.layer == Layer::L2)
        {
            // This operator has no epsilon.
            std::string y = graph.node("LpNormalization", {x}, {{"axis", int64_t{_are_channels_last ? 2 : 1}}});
            return _problem.has(Role::Gamma) ? graph.node("Mul", {y, per_channel(parameter(_problem, Role::Gamma))})
                                             : y;
        }
        const bool wants_channels_last = _w.layer == Layer::Layer || _w.layer == Layer::RMS;
        std::string y = wants_channels_last == _are_channels_last ? apply(x) : transpose(apply(transpose(x)));
        return _w.layer == Layer::Group
                   ? scale_and_shift(y, parameter(_problem, Role::Gamma), parameter(_problem, Role::Beta))
                   : y;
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

    std::string activate(const std::string &y)
    {
        switch (_w.activation)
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
    const std::tuple<Style, std::string, bool> styles[] = {
        {Style::Standard, "standard", w.layer != Layer::Fold},
        {Style::Skip, "skip", w.adds_before() && w.layout == Layout::Rows},
        {Style::Folded, "folded", w.layer == Layer::Batch}};
    std::vector<Way> result;
    for (const auto &[style, name, applies] : styles)
    {
        if (applies)
        {
            result.push_back({name, Writer(problem, style, Type::F32).graph.prepare(threads)});
        }
        // Only these have F16 kernels. Around any other operator the runtime would add the same casts itself.
        if (applies && w.input_type == Type::F16 && (w.layer == Layer::Layer || w.layer == Layer::RMS))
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
