#pragma once

/// @file
/// What oneDNN's forward and backward passes are made of.

#include "benchmark/peers/Peer.h"

#include <algorithm>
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
    explicit Primitives(const Problem &problem) : _problem(problem), _w(problem.workload) {}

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

    static std::tuple<algorithm, float, float> activation(Activation which)
    {
        const std::tuple<algorithm, float, float> all[] = {
            {algorithm::eltwise_linear, 1, 0}, {algorithm::eltwise_relu, 0, 0},
            {algorithm::eltwise_clip, 0, 6},   {algorithm::eltwise_relu, leaky_relu_slope, 0},
            {algorithm::eltwise_swish, 1, 0},  {algorithm::eltwise_gelu_erf, 0, 0},
            {algorithm::eltwise_tanh, 0, 0}};
        return all[static_cast<size_t>(which)];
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
            const auto [kind, alpha, beta] = activation(_w.activation);
            operations.append_eltwise(kind, alpha, beta);
        }
        dnnl::primitive_attr result;
        result.set_post_ops(operations);
        result.set_scratchpad_mode(dnnl::scratchpad_mode::user);
        return result;
    }

    /// The norms over the channels alone want them as the last axis.
    memory stream(Role role) const
    {
        using Kind = memory::data_type;
        const Kind types[] = {Kind::f32, Kind::f16, Kind::bf16, Kind::s8, Kind::u8};
        memory::dims shape(_w.shape.begin(), _w.shape.end());
        memory::dims strides = logical_strides(_w, role);
        if (_w.is_over_channels() && _w.layout != Layout::Rows)
        {
            std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
            std::rotate(strides.begin() + 1, strides.begin() + 2, strides.end());
        }
        return {{shape, types[static_cast<size_t>(_problem[role].type())], strides}, _engine, _problem[role].data()};
    }

    memory constant(const std::vector<float> &values, const memory::dims &shape) const
    {
        memory result({shape, memory::data_type::f32, memory::dims{}}, _engine);
        std::copy(values.begin(), values.end(), static_cast<float *>(result.get_data_handle()));
        return result;
    }

    memory vector(Role role, float factor) const
    {
        std::vector<float> values = parameter(_problem, role);
        std::for_each(values.begin(), values.end(), [&](float &value) { value *= factor; });
        return constant(values, {static_cast<int64_t>(values.size())});
    }

    int channel_axis() const
    {
        return _w.is_over_channels() || _w.layout == Layout::Rows ? static_cast<int>(_w.shape.size()) - 1 : 1;
    }

    /// In a shape that broadcasts.
    memory per_channel(const std::vector<float> &values, Extent extent = Extent::Channel) const
    {
        memory::dims shape(_w.shape.size(), 1);
        shape[extent == Extent::Head ? shape.size() - 2 : 0] = static_cast<int64_t>(values.size() / _w.channels());
        shape[channel_axis()] = static_cast<int64_t>(_w.channels());
        return constant(values, shape);
    }

    memory operand(Role role) const { return per_channel(parameter(_problem, role), extent_of(_w, role)); }
    memory scalar(float value) const { return constant({value}, memory::dims(_w.shape.size(), 1)); }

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
                       const Tail &tail)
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

    const Problem &_problem;
    const Workload &_w;
    dnnl::engine _engine{dnnl::engine::kind::cpu, 0};
    dnnl::stream _stream{_engine};
    std::vector<Step> _steps;
};

/// Adds a way, unless oneDNN has no implementation for one of its primitives.
template <typename Chain, typename Style>
void add_way(std::vector<Way> &ways, const std::string &name, const Problem &problem, Style style)
{
    try
    {
        const auto chain = std::make_shared<Chain>(problem, style);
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
