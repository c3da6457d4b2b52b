#include "benchmark/peers/OneDnn.h"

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
    Chain(const Problem &p, Style style) : Primitives(p)
    {
        const bool has_own_scales = _p.block != 0 || _p.has(Role::InputScales) || _p.has(Role::OutputScales);
        const memory output = has_own_scales ? temporary() : stream(Role::Output);
        const memory source = append_prologue(output);
        Tail tail = epilogue();
        if (style == Style::Folded)
        {
            const auto [scale, shift] = p.folded();
            const Shape shape = p.shape_of(Role::Mean);
            tail.binaries.insert(tail.binaries.begin(), {{algorithm::binary_mul, floats(shape, scale)},
                                                         {algorithm::binary_add, floats(shape, shift)}});
            append_tail(source, output, tail);
        }
        else if (_p.kind == NORMKIT_GLOBAL_RESPONSE || _p.norm != NORMKIT_NORM_L2)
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
        if (_p.block != 0)
        {
            append_dynamic_quantization(output);
        }
        else if (has_own_scales)
        {
            const memory scales =
                p.has(Role::OutputScales) ? operand(Role::OutputScales) : scalar(p[Role::Output].scale);
            append_binary(algorithm::binary_div, output, scales, stream(Role::Output));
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
        Shape shape = source.get_desc().get_dims();
        std::fill(shape.begin() + first, shape.begin() + last, 1);
        memory result = floats(shape);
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
            append_eltwise(activation(_p.activation), source, result);
        }
    }

    /// What follows the norm.
    Tail epilogue()
    {
        Tail tail{{}, _p.activation != NORMKIT_IDENTITY};
        for (const auto &[role, kind] :
             {std::pair{Role::Gamma, algorithm::binary_mul}, {Role::Beta, algorithm::binary_add}})
        {
            if (_p.has(role) && (_p.has_wide_parameters() || _p.norm != NORMKIT_NORM_L2))
            {
                tail.binaries.emplace_back(kind, operand(role));
            }
        }
        if (_p.has(Role::Gate) && _p.gate_first == 0)
        {
            tail.binaries.emplace_back(algorithm::binary_mul,
                                       append_eltwise(activation(NORMKIT_SWISH), stream(Role::Gate)));
        }
        if (_p.has(Role::ResidualAfter))
        {
            tail.binaries.emplace_back(algorithm::binary_add, stream(Role::ResidualAfter));
        }
        return tail;
    }

    /// Returns what is to be normalized.
    memory append_prologue(const memory &work)
    {
        memory source = stream(Role::Input);
        if (_p.kind == NORMKIT_PIXELS)
        {
            append_reorder(source, work);
            return work;
        }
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
        if (_p.input_activation != NORMKIT_IDENTITY)
        {
            source = append_eltwise(activation(_p.input_activation), source);
        }
        if (_p.has(Role::InputScales))
        {
            binaries.emplace_back(algorithm::binary_mul, operand(Role::InputScales));
        }
        if (_p.has(Role::InputBias))
        {
            binaries.emplace_back(algorithm::binary_add, operand(Role::InputBias));
        }
        if (_p.has(Role::ResidualBefore))
        {
            binaries.emplace_back(algorithm::binary_add, stream(Role::ResidualBefore));
        }
        if (_p.has(Role::Sum))
        {
            flush(stream(Role::Sum));
        }
        if (_p.gate_first != 0)
        {
            binaries.emplace_back(algorithm::binary_mul, append_eltwise(activation(NORMKIT_SWISH), stream(Role::Gate)));
        }
        flush(work);
        return source;
    }

    /// For the layers that have no primitive: returns the binary operations that turn the source into the result.
    Binaries append_measures(const memory &source)
    {
        const auto rank = static_cast<int>(_p.shape.size());
        if (_p.kind == NORMKIT_GLOBAL_RESPONSE)
        {
            const memory norms = append_reduction(algorithm::reduction_sum,
                                                  append_eltwise({algorithm::eltwise_square, 0, 0}, source), 2, rank);
            append_eltwise({algorithm::eltwise_sqrt, 0, 0}, norms, norms);
            const memory mean = append_reduction(algorithm::reduction_mean, norms, 1, 2);
            append_eltwise({algorithm::eltwise_linear, 1, _p.epsilon}, mean, mean);
            append_binary(algorithm::binary_div, norms, mean, norms,
                          {{{algorithm::binary_mul, operand(Role::Gamma)}, {algorithm::binary_add, scalar(1)}}});
            return {{algorithm::binary_mul, norms}, {algorithm::binary_add, operand(Role::Beta)}};
        }
        const memory magnitudes = append_eltwise({algorithm::eltwise_abs, 0, 0}, source);
        const algorithm kind = _p.norm == NORMKIT_NORM_L1 ? algorithm::reduction_sum : algorithm::reduction_max;
        return {{algorithm::binary_div, append_reduction(kind, magnitudes, rank - 1, rank)}};
    }

    void append_dynamic_quantization(const memory &wide)
    {
        const Shape shape = {_p.elements() / _p.block, _p.block};
        const auto matrix = [&](const Shape &dims, memory::data_type type, void *data) {
            return memory({dims, type, Shape{}}, _engine, data);
        };
        const memory blocks = matrix(shape, memory::data_type::f32, wide.get_data_handle());
        const memory scales = matrix({shape[0], 1}, memory::data_type::f32, _p[Role::Scales].data());
        const memory magnitudes = append_eltwise({algorithm::eltwise_abs, 0, 0}, blocks);
        append_eltwise({algorithm::eltwise_linear, 1.f / 127, 0},
                       append_reduction(algorithm::reduction_max, magnitudes, 1, 2), scales);
        append_binary(algorithm::binary_div, blocks, scales,
                      matrix(shape, memory::data_type::s8, _p[Role::Output].data()));
    }

    void append_norm_in_any_layout(const memory &source, const memory &output, const Tail &tail)
    {
        if (!_p.is_over_channels() || _p.layout != Layout::ChannelsFirst)
        {
            return append_norm(source, output, tail);
        }
        // On strided channels oneDNN takes its reference code, which is far slower than two transposes.
        const memory rows({output.get_desc().get_dims(), output.get_desc().get_data_type(), Shape{}}, _engine);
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
        if (_p.kind == NORMKIT_LOCAL_RESPONSE)
        {
            return append(dnnl::lrn_forward::primitive_desc(_engine, inference, algorithm::lrn_across_channels, from,
                                                            to, _p.window_size, _p.alpha, _p.beta, _p.kappa, extras),
                          operands);
        }

        // The 8-bit scales go into epsilon, gamma and beta.
        const auto scale_of = [&](const memory::desc &layout, Role role)
        { return layout.get_data_type() == memory::data_type::f32 ? 1.f : _p[role].scale; };
        const float epsilon = _p.epsilon / std::pow(scale_of(from, Role::Input), 2.f) / width();
        const Flags flags = add_parameters(operands, 1 / scale_of(to, Role::Output));
        if (_p.is_over_channels())
        {
            return append(
                dnnl::layer_normalization_forward::primitive_desc(_engine, inference, from, to, epsilon, flags, extras),
                operands);
        }
        if (groups_of(_p) != 0)
        {
            return append(dnnl::group_normalization_forward::primitive_desc(_engine, inference, from, to, groups_of(_p),
                                                                            epsilon, flags, extras),
                          operands);
        }
        append(dnnl::batch_normalization_forward::primitive_desc(_engine, inference, from, to, epsilon, flags, extras),
               operands);
    }
};

std::vector<Way> ways(const Problem &p, int threads)
{
    omp_set_num_threads(threads);
    // It has no 16-bit integers and no negative strides, and its norms keep epsilon under the root.
    if (std::any_of(p.buffers.begin(), p.buffers.end(),
                    [](const auto &each) { return each.second.type >= NORMKIT_S16; }) ||
        p.reverses_channels != 0 || p.epsilon_outside != 0)
    {
        return {};
    }
    if (p.is_backward())
    {
        return onednn_backward_ways(p);
    }
    const bool has_tail = p.has(Role::ResidualAfter) || p.activation != NORMKIT_IDENTITY || p.has_wide_parameters() ||
                          (p.has(Role::Gate) && p.gate_first == 0);
    const bool has_norm = (p.kind <= NORMKIT_LOCAL_RESPONSE && !p.is_training()) || p.kind == NORMKIT_GLOBAL_RESPONSE;
    const std::tuple<Style, const char *, bool> styles[] = {
        {Style::Fused, "fused", has_norm},
        {Style::Separate, "separate", has_norm && has_tail},
        {Style::Folded, "folded", p.has(Role::Mean) && (p.kind == NORMKIT_BATCH || p.kind == NORMKIT_PIXELS)}};
    std::vector<Way> result;
    for (const auto &[style, name, applies] : styles)
    {
        if (applies)
        {
            add_way<Chain>(result, name, p, style);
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
