#pragma once

/// @file
/// What oneDNN's forward and backward passes are made of.

#include "benchmark/peers/Peer.h"

#include <cmath>
#include <dnnl.hpp>

namespace bench::onednn
{
using dnnl::algorithm;
using dnnl::memory;
using Flags = dnnl::normalization_flags;
using Binaries = std::vector<std::pair<algorithm, memory>>;
using Operands = std::unordered_map<int, memory>;

constexpr auto inference = dnnl::prop_kind::forward_inference;

/// A primitive's post-ops.
struct Tail
{
    Binaries binaries;
    bool activates = false;
};

/// Prepared primitives, run in order. Appending throws `dnnl::error` if oneDNN has no implementation.
class Primitives
{
public:
    explicit Primitives(const Problem &p) : _p(p) {}

    void run()
    {
        for (const Step &step : _steps)
        {
            const auto count = static_cast<int>(step.arguments.size());
            dnnl::error::wrap_c_api(
                dnnl_primitive_execute(step.primitive.get(), _stream.get(), count, step.arguments.data()),
                "could not execute a primitive");
        }
        _stream.wait();
    }

    void collect() const {}

    std::string implementations;

protected:
    /// Arguments are kept in the C interface's form, which the C++ one would build again on every call.
    struct Step
    {
        dnnl::primitive primitive;
        Operands operands;
        std::vector<dnnl_exec_arg_t> arguments;
    };

    std::tuple<algorithm, float, float> activation(normkit_activation which) const
    {
        const std::map<normkit_activation, std::tuple<algorithm, float, float>> all = {
            {NORMKIT_RELU, {algorithm::eltwise_relu, 0, 0}},
            {NORMKIT_BOUNDED_RELU, {algorithm::eltwise_clip, 0, _p.activation_a}},
            {NORMKIT_LEAKY_RELU, {algorithm::eltwise_relu, _p.activation_a, 0}},
            {NORMKIT_SWISH, {algorithm::eltwise_swish, 1, 0}},
            {NORMKIT_GELU, {algorithm::eltwise_gelu_erf, 0, 0}},
            {NORMKIT_TANH, {algorithm::eltwise_tanh, 0, 0}}};
        return all.at(which);
    }

    dnnl::primitive_attr attributes(const Tail &tail, Operands &operands) const
    {
        dnnl::post_ops operations;
        for (const auto &[kind, operand] : tail.binaries)
        {
            operands[DNNL_ARG_ATTR_MULTIPLE_POST_OP(operations.len()) | DNNL_ARG_SRC_1] = operand;
            operations.append_binary(kind, operand.get_desc());
        }
        if (tail.activates)
        {
            const auto [kind, alpha, beta] = activation(_p.activation);
            operations.append_eltwise(kind, alpha, beta);
        }
        dnnl::primitive_attr result;
        result.set_post_ops(operations);
        result.set_scratchpad_mode(dnnl::scratchpad_mode::user);
        return result;
    }

    /// The norms over the channels alone want them as the last axis.
    Shape ordered(Shape axes) const
    {
        const bool moves = _p.is_over_channels() && _p.layout != Layout::Rows;
        std::rotate(axes.begin() + 1, axes.begin() + (moves ? 2 : 1), axes.end());
        return axes;
    }

    /// Of a camera frame, only the colours.
    memory stream(Role role) const
    {
        using Kind = memory::data_type;
        const Kind types[] = {Kind::f32, Kind::f16, Kind::bf16, Kind::s8, Kind::u8};
        return {{ordered(_p.shape), types[_p[role].type], ordered(_p.strides_of(role))}, _engine, _p[role].data()};
    }

    memory floats(const Shape &shape, const std::vector<float> &values = {}, float factor = 1) const
    {
        memory result({shape, memory::data_type::f32, Shape{}}, _engine);
        std::transform(values.begin(), values.end(), static_cast<float *>(result.get_data_handle()),
                       [&](float value) { return value * factor; });
        return result;
    }

    /// A parameter as a norm takes it, and in a shape that broadcasts.
    memory vector(Role role, float factor = 1) const { return floats({_p.channels()}, _p.parameter(role), factor); }
    memory operand(Role role) const { return floats(ordered(_p.shape_of(role)), _p.parameter(role)); }
    memory scalar(float value) const { return floats(Shape(_p.shape.size(), 1), {value}); }

    /// L2 is RMS normalization with epsilon and the square of gamma divided by this. They differ only where the norm is
    /// near epsilon.
    float width() const { return _p.kind == NORMKIT_L2 ? static_cast<float>(_p.channels()) : 1.f; }

    /// Adds the parameters that a norm takes to `operands`, and returns its flags. `factor` scales its result.
    Flags add_parameters(Operands &operands, float factor = 1) const
    {
        Flags flags = _p.kind == NORMKIT_RMS || _p.kind == NORMKIT_L2 ? Flags::rms_norm : Flags::none;
        if (!_p.has_wide_parameters())
        {
            flags |= _p.has(Role::Beta) ? Flags::use_scale | Flags::use_shift : Flags::use_scale;
            operands[DNNL_ARG_SCALE] = vector(Role::Gamma, factor / std::sqrt(width()));
        }
        if (!_p.has_wide_parameters() && _p.has(Role::Beta))
        {
            operands[DNNL_ARG_SHIFT] = vector(Role::Beta, factor);
        }
        if (_p.has(Role::Mean))
        {
            flags |= Flags::use_global_stats;
            operands.insert({{DNNL_ARG_MEAN, vector(Role::Mean)}, {DNNL_ARG_VARIANCE, vector(Role::Variance)}});
        }
        return flags;
    }

    void append(const dnnl::primitive_desc_base &description, Operands operands)
    {
        implementations.append(_steps.empty() ? "" : " + ").append(description.impl_info_str());
        operands[DNNL_ARG_SCRATCHPAD] = memory(description.scratchpad_desc(), _engine);
        Step &step = _steps.emplace_back(Step{dnnl::primitive(description.get()), std::move(operands), {}});
        for (const auto &[id, operand] : step.operands)
        {
            step.arguments.push_back({id, operand.get()});
        }
    }

    void append_reorder(const memory &from, const memory &to)
    {
        append(dnnl::reorder::primitive_desc(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
    }

    void append_binary(algorithm kind, const memory &first, const memory &second, const memory &result,
                       const Tail &tail = {})
    {
        Operands operands = {{DNNL_ARG_SRC_0, first}, {DNNL_ARG_SRC_1, second}, {DNNL_ARG_DST, result}};
        const dnnl::primitive_attr extras = attributes(tail, operands);
        append(
            dnnl::binary::primitive_desc(_engine, kind, first.get_desc(), second.get_desc(), result.get_desc(), extras),
            operands);
    }

    memory append_eltwise(const std::tuple<algorithm, float, float> &function, const memory &from, memory to = {})
    {
        const auto [kind, alpha, beta] = function;
        const memory::desc layout = from.get_desc();
        to = to ? to : memory(layout, _engine);
        append(dnnl::eltwise_forward::primitive_desc(_engine, inference, kind, layout, layout, alpha, beta),
               {{DNNL_ARG_SRC, from}, {DNNL_ARG_DST, to}});
        return to;
    }

    const Problem &_p;
    dnnl::engine _engine{dnnl::engine::kind::cpu, 0};
    dnnl::stream _stream{_engine};
    std::vector<Step> _steps;
};

/// Adds a way, unless oneDNN has no implementation for one of its primitives.
template <typename Chain, typename Style>
void add_way(std::vector<Way> &ways, const std::string &name, const Problem &p, Style style)
{
    try
    {
        const auto chain = std::make_shared<Chain>(p, style);
        ways.push_back(
            {name + ": " + chain->implementations, [chain] { chain->run(); }, [chain] { chain->collect(); }});
    }
    catch (const dnnl::error &error)
    {
        if (error.status != dnnl_unimplemented)
        {
            throw;
        }
    }
}
} // namespace bench::onednn
