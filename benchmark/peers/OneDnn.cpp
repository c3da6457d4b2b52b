#include "benchmark/peers/Peer.h"

#include <algorithm>
#include <cmath>
#include <dnnl.hpp>
#include <omp.h>

namespace bench
{
namespace
{
using dnnl::algorithm;
using dnnl::memory;
using Flags = dnnl::normalization_flags;
using Operands = std::unordered_map<int, memory>;

constexpr auto inference = dnnl::prop_kind::forward_inference;

/// How the add and the activation that follow the norm are computed.
enum class Style
{
    Fused,    ///< As its post-ops.
    Separate, ///< In place, by one more primitive.
    Folded    ///< As `Fused`, with batch normalization as a multiplication and an addition.
};

/// A primitive's post-ops.
struct Tail
{
    std::vector<memory> addends;
    bool activates = false;
};

/// Prepared primitives, run in order. The constructor throws `dnnl::error` if oneDNN has no implementation.
class Chain
{
public:
    Chain(const Problem &problem, Style style) : _problem(problem), _w(problem.workload)
    {
        memory source = stream(Role::Input);
        const memory output = stream(Role::Output);
        if (_w.adds_before())
        {
            const memory sum = problem.has(Role::Sum) ? stream(Role::Sum) : output;
            append_binary(algorithm::binary_add, source, stream(Role::ResidualBefore), sum, {});
            source = sum;
        }
        Tail tail{{}, _w.activation != Activation::Identity};
        if (_w.residual == Residual::After)
        {
            tail.addends.push_back(stream(Role::ResidualAfter));
        }
        if (style == Style::Folded)
        {
            const Folded folded(problem);
            tail.addends.insert(tail.addends.begin(), per_channel(folded.shift));
            append_binary(algorithm::binary_mul, source, per_channel(folded.scale), output, tail);
            return;
        }
        const Tail fused = style == Style::Fused ? tail : Tail{};
        if (is_over_channels() && _w.layout == Layout::ChannelsFirst)
        {
            // On strided channels oneDNN takes its reference code, which is far slower than two transposes.
            const memory rows({output.get_desc().get_dims(), output.get_desc().get_data_type(), memory::dims{}},
                              _engine);
            append_reorder(source, rows);
            append_norm(rows, rows, fused);
            append_reorder(rows, output);
        }
        else
        {
            append_norm(source, output, fused);
        }
        if (style == Style::Separate && !tail.addends.empty())
        {
            append_binary(algorithm::binary_add, output, tail.addends[0], output, {{}, tail.activates});
        }
        else if (style == Style::Separate)
        {
            const auto [kind, alpha, beta] = activation();
            const memory::desc layout = output.get_desc();
            append(dnnl::eltwise_forward::primitive_desc(_engine, inference, kind, layout, layout, alpha, beta),
                   {{DNNL_ARG_SRC, output}, {DNNL_ARG_DST, output}});
        }
    }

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

    std::string implementations;

private:
    /// Arguments are kept in the C interface's form, which the C++ one would build again on every call.
    struct Step
    {
        dnnl::primitive primitive;
        Operands operands;
        std::vector<dnnl_exec_arg_t> arguments;
    };

    std::tuple<algorithm, float, float> activation() const
    {
        const std::tuple<algorithm, float, float> all[] = {
            {algorithm::eltwise_linear, 1, 0}, {algorithm::eltwise_relu, 0, 0},
            {algorithm::eltwise_clip, 0, 6},   {algorithm::eltwise_relu, leaky_relu_slope, 0},
            {algorithm::eltwise_swish, 1, 0},  {algorithm::eltwise_gelu_erf, 0, 0},
            {algorithm::eltwise_tanh, 0, 0}};
        return all[static_cast<size_t>(_w.activation)];
    }

    dnnl::primitive_attr attributes(const Tail &tail, Operands &operands) const
    {
        dnnl::post_ops operations;
        for (const memory &addend : tail.addends)
        {
            operands[DNNL_ARG_ATTR_MULTIPLE_POST_OP(operations.len()) | DNNL_ARG_SRC_1] = addend;
            operations.append_binary(algorithm::binary_add, addend.get_desc());
        }
        if (tail.activates)
        {
            const auto [kind, alpha, beta] = activation();
            operations.append_eltwise(kind, alpha, beta);
        }
        dnnl::primitive_attr result;
        result.set_post_ops(operations);
        result.set_scratchpad_mode(dnnl::scratchpad_mode::user);
        return result;
    }

    /// The norms over the channels alone want them as the last axis.
    bool is_over_channels() const
    {
        return _w.layer == Layer::Layer || _w.layer == Layer::RMS || _w.layer == Layer::L2;
    }

    memory stream(Role role) const
    {
        using Kind = memory::data_type;
        const Kind types[] = {Kind::f32, Kind::f16, Kind::bf16, Kind::s8, Kind::u8};
        memory::dims shape(_w.shape.begin(), _w.shape.end());
        memory::dims strides = logical_strides(_w, role);
        if (is_over_channels() && _w.layout != Layout::Rows)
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

    memory per_channel(const std::vector<float> &values) const
    {
        memory::dims shape(_w.shape.size(), 1);
        shape[1] = static_cast<int64_t>(values.size());
        return constant(values, shape);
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
                       const Tail &tail)
    {
        Operands operands = {{DNNL_ARG_SRC_0, first}, {DNNL_ARG_SRC_1, second}, {DNNL_ARG_DST, result}};
        const dnnl::primitive_attr extras = attributes(tail, operands);
        append(
            dnnl::binary::primitive_desc(_engine, kind, first.get_desc(), second.get_desc(), result.get_desc(), extras),
            operands);
    }

    void append_norm(const memory &source, const memory &output, const Tail &tail)
    {
        Operands operands = {{DNNL_ARG_SRC, source}, {DNNL_ARG_DST, output}};
        const dnnl::primitive_attr extras = attributes(tail, operands);
        const memory::desc from = source.get_desc();
        const memory::desc to = output.get_desc();
        if (_w.layer == Layer::LRN)
        {
            return append(dnnl::lrn_forward::primitive_desc(_engine, inference, algorithm::lrn_across_channels, from,
                                                            to, _w.window_size, lrn_alpha, _w.lrn_beta, lrn_kappa,
                                                            extras),
                          operands);
        }

        // The 8-bit scales go into epsilon, gamma and beta. L2 is RMS normalization with other constants, which differs
        // only where the norm is near epsilon.
        const float width = _w.layer == Layer::L2 ? static_cast<float>(_w.channels()) : 1.f;
        const float epsilon = _w.epsilon / std::pow(_problem[Role::Input].scale(), 2.f) / width;
        const float to_output = 1 / _problem[Role::Output].scale();
        Flags flags = Flags::use_scale;
        operands[DNNL_ARG_SCALE] = vector(Role::Gamma, to_output / std::sqrt(width));
        if (_problem.has(Role::Beta))
        {
            flags |= Flags::use_shift;
            operands[DNNL_ARG_SHIFT] = vector(Role::Beta, to_output);
        }
        if (_w.layer == Layer::Batch)
        {
            operands[DNNL_ARG_MEAN] = vector(Role::Mean, 1);
            operands[DNNL_ARG_VARIANCE] = vector(Role::Variance, 1);
            append(dnnl::batch_normalization_forward::primitive_desc(_engine, inference, from, to, epsilon,
                                                                     flags | Flags::use_global_stats, extras),
                   operands);
        }
        else if (is_over_channels())
        {
            flags |= _w.layer == Layer::Layer ? Flags::none : Flags::rms_norm;
            append(
                dnnl::layer_normalization_forward::primitive_desc(_engine, inference, from, to, epsilon, flags, extras),
                operands);
        }
        else
        {
            const size_t groups = _w.layer == Layer::Group ? _w.groups : _w.channels();
            append(dnnl::group_normalization_forward::primitive_desc(_engine, inference, from, to, groups, epsilon,
                                                                     flags, extras),
                   operands);
        }
    }

    const Problem &_problem;
    const Workload &_w;
    dnnl::engine _engine{dnnl::engine::kind::cpu, 0};
    dnnl::stream _stream{_engine};
    std::vector<Step> _steps;
};

std::vector<Way> ways(const Problem &problem, int threads)
{
    omp_set_num_threads(threads);
    const Workload &w = problem.workload;
    const bool has_tail = w.residual == Residual::After || w.activation != Activation::Identity;
    const std::tuple<Style, const char *, bool> styles[] = {{Style::Fused, "fused", w.layer != Layer::Fold},
                                                            {Style::Separate, "separate", has_tail},
                                                            {Style::Folded, "folded", w.layer == Layer::Batch}};
    std::vector<Way> result;
    for (const auto &[style, name, applies] : styles)
    {
        try
        {
            if (applies)
            {
                const auto chain = std::make_shared<Chain>(problem, style);
                result.push_back({name + (": " + chain->implementations), [chain] { chain->run(); }});
            }
        }
        catch (const dnnl::error &error)
        {
            if (error.status != dnnl_unimplemented)
            {
                throw;
            }
        }
    }
    return result;
}
} // namespace

Peer onednn_peer()
{
    const dnnl::version_t &version = *dnnl::version();
    return {"oneDNN",
            std::to_string(version.major) + "." + std::to_string(version.minor) + "." + std::to_string(version.patch),
            ways};
}
} // namespace bench
