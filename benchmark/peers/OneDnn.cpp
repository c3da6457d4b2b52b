#include "benchmark/peers/OneDnn.h"

#include <cmath>
#include <omp.h>

namespace bench
{
namespace
{
using namespace onednn;

/// How what follows the norm is computed.
enum class Style
{
    Fused,    ///< As its post-ops.
    Separate, ///< In place, by further primitives.
    Folded    ///< As `Fused`, with batch normalization or pixels as a multiplication and an addition.
};

class Chain : public Primitives
{
public:
    Chain(const Problem &problem, Style style) : Primitives(problem)
    {
        const bool has_own_scales = _w.block != 0 || _w.scaling != Scaling::None;
        const memory output = has_own_scales ? temporary() : stream(Role::Output);
        memory source = _w.layer == Layer::Pixels ? pixels() : append_prologue(output);
        if (_w.layer == Layer::Pixels)
        {
            append_reorder(source, output);
            source = output;
        }
        Tail tail = epilogue();
        if (style == Style::Folded)
        {
            const Folded folded(problem);
            tail.binaries.insert(tail.binaries.begin(), {{algorithm::binary_mul, per_channel(folded.scale)},
                                                         {algorithm::binary_add, per_channel(folded.shift)}});
            append_tail(source, output, tail);
        }
        else if (_w.layer == Layer::GlobalResponse || _w.norm != Norm::L2)
        {
            const Binaries first = append_measures(source);
            tail.binaries.insert(tail.binaries.begin(), first.begin(), first.end());
            append_tail(source, output, tail);
        }
        else
        {
            append_norm_in_any_layout(source, output, style == Style::Fused ? tail : Tail{});
            for (; style != Style::Fused && tail.binaries.size() > 1; tail.binaries.erase(tail.binaries.begin()))
            {
                append_tail(output, output, {{tail.binaries.front()}});
            }
            append_tail(output, output, style == Style::Fused ? Tail{} : tail);
        }
        if (_w.block != 0)
        {
            append_dynamic_quantization(output);
        }
        else if (has_own_scales)
        {
            const memory scales =
                problem.has(Role::OutputScales) ? operand(Role::OutputScales) : scalar(problem[Role::Output].scale());
            append_binary(algorithm::binary_div, output, scales, stream(Role::Output), {});
        }
    }

private:
    /// F32 in the output's layout.
    memory temporary() const
    {
        const memory::desc output = stream(Role::Output).get_desc();
        return {{output.get_dims(), memory::data_type::f32, output.get_strides()}, _engine};
    }

    /// Over the axes from `first` up to `last`.
    memory append_reduction(algorithm kind, const memory &source, int first, int last)
    {
        memory::dims shape = source.get_desc().get_dims();
        std::fill(shape.begin() + first, shape.begin() + last, 1);
        memory result({shape, memory::data_type::f32, memory::dims{}}, _engine);
        append(dnnl::reduction::primitive_desc(_engine, kind, source.get_desc(), result.get_desc(), 0, 0),
               {{DNNL_ARG_SRC, source}, {DNNL_ARG_DST, result}});
        return result;
    }

    /// As one primitive, if there is anything to do.
    void append_tail(const memory &source, const memory &result, const Tail &tail)
    {
        if (!tail.binaries.empty())
        {
            const auto &[kind, second] = tail.binaries.front();
            append_binary(kind, source, second, result,
                          {{tail.binaries.begin() + 1, tail.binaries.end()}, tail.activates});
        }
        else if (tail.activates)
        {
            append_eltwise(activation(_w.activation), source, result);
        }
    }

    /// What follows the norm.
    Tail epilogue()
    {
        Tail tail{{}, _w.activation != Activation::Identity};
        for (const auto &[role, kind] :
             {std::pair{Role::Gamma, algorithm::binary_mul}, {Role::Beta, algorithm::binary_add}})
        {
            if (_problem.has(role) && (has_wide_parameters(_w) || _w.norm != Norm::L2))
            {
                tail.binaries.emplace_back(kind, operand(role));
            }
        }
        if (_w.gating == Gating::After)
        {
            tail.binaries.emplace_back(algorithm::binary_mul,
                                       append_eltwise(activation(Activation::Silu), stream(Role::Gate)));
        }
        if (_w.residual == Residual::After)
        {
            tail.binaries.emplace_back(algorithm::binary_add, stream(Role::ResidualAfter));
        }
        return tail;
    }

    /// Returns what is to be normalized.
    memory append_prologue(const memory &work)
    {
        memory source = stream(Role::Input);
        Binaries binaries;
        const auto flush = [&](const memory &result)
        {
            if (!binaries.empty())
            {
                append_tail(source, result, {binaries});
                source = result;
                binaries.clear();
            }
        };
        if (_w.input_activation != Activation::Identity)
        {
            source = append_eltwise(activation(_w.input_activation), source);
        }
        if (_problem.has(Role::InputScales))
        {
            binaries.emplace_back(algorithm::binary_mul, operand(Role::InputScales));
        }
        if (_problem.has(Role::InputBias))
        {
            binaries.emplace_back(algorithm::binary_add, operand(Role::InputBias));
        }
        if (_w.adds_before())
        {
            binaries.emplace_back(algorithm::binary_add, stream(Role::ResidualBefore));
        }
        if (_problem.has(Role::Sum))
        {
            flush(stream(Role::Sum));
        }
        if (_w.gating == Gating::Before)
        {
            binaries.emplace_back(algorithm::binary_mul,
                                  append_eltwise(activation(Activation::Silu), stream(Role::Gate)));
        }
        flush(work);
        return source;
    }

    /// For the layers that have no primitive: returns the binary operations that turn the source into the result.
    Binaries append_measures(const memory &source)
    {
        const int axis = channel_axis();
        if (_w.layer == Layer::GlobalResponse)
        {
            const memory norms =
                append_reduction(algorithm::reduction_sum, append_eltwise({algorithm::eltwise_square, 0, 0}, source), 2,
                                 static_cast<int>(_w.shape.size()));
            append_eltwise({algorithm::eltwise_sqrt, 0, 0}, norms, norms);
            const memory mean = append_reduction(algorithm::reduction_mean, norms, 1, 2);
            append_eltwise({algorithm::eltwise_linear, 1, _w.epsilon}, mean, mean);
            append_binary(algorithm::binary_div, norms, mean, norms,
                          {{{algorithm::binary_mul, operand(Role::Gamma)}, {algorithm::binary_add, scalar(1)}}});
            return {{algorithm::binary_mul, norms}, {algorithm::binary_add, operand(Role::Beta)}};
        }
        const memory magnitudes = append_eltwise({algorithm::eltwise_abs, 0, 0}, source);
        const algorithm kind = _w.norm == Norm::L1 ? algorithm::reduction_sum : algorithm::reduction_max;
        return {{algorithm::binary_div, append_reduction(kind, magnitudes, axis, axis + 1)}};
    }

    void append_dynamic_quantization(const memory &floats)
    {
        const auto block = static_cast<int64_t>(_w.block);
        const memory::dims shape = {static_cast<int64_t>(_w.elements()) / block, block};
        const auto matrix = [&](const memory::dims &dims, memory::data_type type, void *data) {
            return memory({dims, type, memory::dims{}}, _engine, data);
        };
        const memory blocks = matrix(shape, memory::data_type::f32, floats.get_data_handle());
        const memory scales = matrix({shape[0], 1}, memory::data_type::f32, _problem[Role::Scales].data());
        const memory magnitudes = append_eltwise({algorithm::eltwise_abs, 0, 0}, blocks);
        append_eltwise({algorithm::eltwise_linear, 1.f / 127, 0},
                       append_reduction(algorithm::reduction_max, magnitudes, 1, 2), scales);
        append_binary(algorithm::binary_div, blocks, scales,
                      matrix(shape, memory::data_type::s8, _problem[Role::Output].data()), {});
    }

    /// A frame's colours, along the output's axes.
    memory pixels() const
    {
        const auto bytes = static_cast<int64_t>(_w.pixel_bytes);
        const memory::dims shape(_w.shape.begin(), _w.shape.end());
        const memory::dims strides = {shape[2] * shape[3] * bytes, 1, shape[3] * bytes, bytes};
        return {{shape, memory::data_type::u8, strides}, _engine, _problem[Role::Input].data()};
    }

    void append_norm_in_any_layout(const memory &source, const memory &output, const Tail &tail)
    {
        if (!_w.is_over_channels() || _w.layout != Layout::ChannelsFirst)
        {
            return append_norm(source, output, tail);
        }
        // On strided channels oneDNN takes its reference code, which is far slower than two transposes.
        const memory rows({output.get_desc().get_dims(), output.get_desc().get_data_type(), memory::dims{}}, _engine);
        append_reorder(source, rows);
        append_norm(rows, rows, tail);
        append_reorder(rows, output);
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
        const auto scale_of = [&](const memory::desc &layout, Role role)
        { return layout.get_data_type() == memory::data_type::f32 ? 1.f : _problem[role].scale(); };
        const float epsilon = _w.epsilon / std::pow(scale_of(from, Role::Input), 2.f) / width;
        const float to_output = 1 / scale_of(to, Role::Output);
        Flags flags = Flags::none;
        if (!has_wide_parameters(_w))
        {
            flags |= Flags::use_scale;
            operands[DNNL_ARG_SCALE] = vector(Role::Gamma, to_output / std::sqrt(width));
        }
        if (_problem.has(Role::Beta) && !has_wide_parameters(_w))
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
        else if (_w.is_over_channels())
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
};

std::vector<Way> ways(const Problem &problem, int threads)
{
    omp_set_num_threads(threads);
    const Workload &w = problem.workload;
    // It has no 16-bit integers and no negative strides, and its norms keep epsilon under the root.
    if (std::max(w.input_type, w.output_type) >= Type::S16 || w.reverses_channels || w.epsilon_outside)
    {
        return {};
    }
    if (w.is_backward)
    {
        return onednn_backward_ways(problem);
    }
    const bool has_tail = w.residual == Residual::After || w.activation != Activation::Identity ||
                          has_wide_parameters(w) || w.gating == Gating::After;
    const std::tuple<Style, const char *, bool> styles[] = {
        {Style::Fused, "fused", w.layer != Layer::Fold && w.layer != Layer::Pixels},
        {Style::Separate, "separate", has_tail},
        {Style::Folded, "folded", w.layer == Layer::Batch || w.layer == Layer::Pixels}};
    std::vector<Way> result;
    for (const auto &[style, name, applies] : styles)
    {
        if (applies)
        {
            add_way<Chain>(result, name, problem, style);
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
