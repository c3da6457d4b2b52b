#include "benchmark/peers/OneDnn.h"

#include <utility>

namespace bench
{
namespace
{
using namespace onednn;

constexpr auto training = dnnl::prop_kind::forward_training;

struct Style
{
    bool is_grouped; ///< Otherwise one sample's instance normalization runs as batch normalization, which has vector
                     ///< code.
    bool fuses_relu; ///< Batch normalization keeps the ReLU's mask in its own workspace.
    bool transposes; ///< NCHW, for which there is often only reference code, is reordered to NHWC and back.
};

/// The constructor runs the forward pass for training, and then keeps only the backward one.
class Backward : public Primitives
{
public:
    Backward(const Problem &p, Style style) : Primitives(p), _style(style)
    {
        const memory input = stream(Role::Input);
        const memory result = stream(Role::InputGradient);
        const memory::desc given = result.get_desc();
        Workload transposed = _p;
        transposed.layout = Layout::ChannelsLast;
        const Shape last = _p.is_over_channels() ? Shape{} : transposed.strides_of(Role::InputGradient);
        const memory::desc layout =
            style.transposes ? memory::desc(given.get_dims(), given.get_data_type(), last) : given;
        const memory x = input.get_desc() == layout ? input : memory(layout, _engine);
        const memory z(layout, _engine);
        const memory dx = style.transposes ? memory(layout, _engine) : result;
        const bool has_residual = p.has(Role::ResidualAfter);
        if (x != input)
        {
            append_reorder(input, x);
        }
        Operands operands = {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, z}, {DNNL_ARG_DIFF_SRC, dx}};
        const dnnl::primitive_desc_base backward = append_norm(layout, operands);
        if (has_residual && !style.fuses_relu)
        {
            append_binary(algorithm::binary_add, z, stream(Role::ResidualAfter), z);
        }
        run();
        _steps.clear();
        implementations.clear();

        memory dz = stream(Role::OutputGradient);
        if (style.transposes)
        {
            append_reorder(dz, dx);
            dz = dx;
        }
        if (_p.activation != NORMKIT_IDENTITY && !style.fuses_relu)
        {
            const auto [kind, alpha, beta] = activation(_p.activation);
            const dnnl::eltwise_forward::primitive_desc hint(_engine, training, kind, layout, layout, alpha, beta);
            // Group normalization cannot run in place.
            const memory work = style.is_grouped ? memory(layout, _engine) : dx;
            const memory dy = std::exchange(dz, has_residual ? stream(Role::ResidualAfterGradient) : work);
            append(dnnl::eltwise_backward::primitive_desc(_engine, kind, layout, layout, layout, alpha, beta, hint),
                   {{DNNL_ARG_SRC, z}, {DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_DIFF_SRC, dz}});
        }
        operands[DNNL_ARG_DIFF_DST] = dz;
        append(backward, operands);
        if (style.transposes)
        {
            append_reorder(dx, result);
        }
        if (p.has(Role::SumGradient))
        {
            append_binary(algorithm::binary_add, result, stream(Role::SumGradient), result);
        }
        _operands = operands;
    }

    void collect() const
    {
        if (_p.kind == NORMKIT_RMS || _p.kind == NORMKIT_L2)
        {
            restore_mean_term();
        }
        for (const auto &[role, id] :
             {std::pair{Role::GammaGradient, DNNL_ARG_DIFF_SCALE}, {Role::BetaGradient, DNNL_ARG_DIFF_SHIFT}})
        {
            for (int64_t i = 0; _p.has(role) && i < _p.channels(); ++i)
            {
                _p[role].set(i, saved(id, i) / std::sqrt(width()));
            }
        }
    }

private:
    float saved(int id, int64_t index) const { return static_cast<float *>(_operands.at(id).get_data_handle())[index]; }

    /// oneDNN 3.13 subtracts the mean of dy * gamma from RMS normalization's gradient, as it would for layer
    /// normalization. Its time still counts, and the check is made with that term added back.
    void restore_mean_term() const
    {
        const Buffer &dy = _p[Role::OutputGradient];
        const Buffer &dx = _p[Role::InputGradient];
        const int64_t channels = _p.channels();
        const int64_t step = _p.layout == Layout::ChannelsFirst ? _p.positions() : 1;
        for (int64_t row = 0; row < _p.elements() / channels; ++row)
        {
            const int64_t first = row / step * step * channels + row % step;
            float term = 0;
            for (int64_t c = 0; c < channels; ++c)
            {
                term += dy.get(first + c * step) * saved(DNNL_ARG_SCALE, c);
            }
            term /= static_cast<float>(channels) * std::sqrt(saved(DNNL_ARG_VARIANCE, row) + _p.epsilon / width());
            for (int64_t c = 0; c < channels; ++c)
            {
                dx.set(first + c * step, dx.get(first + c * step) + term);
            }
        }
    }

    /// Appends the forward primitive, adds what both passes need to `operands`, and returns the backward one.
    dnnl::primitive_desc_base append_norm(const memory::desc &x, Operands &operands)
    {
        const dnnl::primitive_attr extras = attributes({}, operands);
        const auto append_forward = [&](const auto &forward)
        {
            for (const int id : {DNNL_ARG_MEAN, DNNL_ARG_VARIANCE, DNNL_ARG_WORKSPACE})
            {
                const memory::desc saved = forward.query_md(dnnl::query::exec_arg_md, id);
                if (saved.get_size() != 0)
                {
                    operands.try_emplace(id, saved, _engine);
                }
            }
            append(forward, operands);
            return forward;
        };
        if (_p.kind == NORMKIT_LOCAL_RESPONSE)
        {
            const auto kind = algorithm::lrn_across_channels;
            const int size = _p.window_size;
            const auto hint = append_forward(
                dnnl::lrn_forward::primitive_desc(_engine, training, kind, x, x, size, _p.alpha, _p.beta, _p.kappa));
            return dnnl::lrn_backward::primitive_desc(_engine, kind, x, x, x, size, _p.alpha, _p.beta, _p.kappa, hint,
                                                      extras);
        }

        const float epsilon = _p.epsilon / width();
        const auto wanted = dnnl::prop_kind::backward;
        Flags flags = add_parameters(operands);
        operands[DNNL_ARG_DIFF_SCALE] = vector(Role::Gamma, 0);
        operands[DNNL_ARG_DIFF_SHIFT] = vector(Role::Beta, 0);
        if (_p.is_over_channels())
        {
            const auto hint = append_forward(
                dnnl::layer_normalization_forward::primitive_desc(_engine, training, x, x, epsilon, flags));
            return dnnl::layer_normalization_backward::primitive_desc(_engine, wanted, x, x, x, epsilon, flags, hint,
                                                                      extras);
        }
        if (_style.is_grouped)
        {
            const int64_t groups = groups_of(_p);
            const auto hint = append_forward(
                dnnl::group_normalization_forward::primitive_desc(_engine, training, x, x, groups, epsilon, flags));
            return dnnl::group_normalization_backward::primitive_desc(_engine, wanted, x, x, x, groups, epsilon, flags,
                                                                      hint, extras);
        }
        if (_style.fuses_relu && _p.has(Role::ResidualAfter))
        {
            flags |= Flags::fuse_norm_add_relu;
            operands[DNNL_ARG_SRC_1] = stream(Role::ResidualAfter);
            operands[DNNL_ARG_DIFF_SRC_1] = stream(Role::ResidualAfterGradient);
        }
        else if (_style.fuses_relu)
        {
            flags |= Flags::fuse_norm_relu;
        }
        const auto hint =
            append_forward(dnnl::batch_normalization_forward::primitive_desc(_engine, training, x, x, epsilon, flags));
        return dnnl::batch_normalization_backward::primitive_desc(_engine, wanted, x, x, x, epsilon, flags, hint,
                                                                  extras);
    }

    Style _style;
    Operands _operands;
};
} // namespace

std::vector<Way> onednn_backward_ways(const Problem &p)
{
    const bool has_groups = groups_of(p) != 0;
    const bool is_batch = p.kind == NORMKIT_BATCH || (p.samples() == 1 && groups_of(p) == p.channels());
    const bool has_primitive = p.kind <= NORMKIT_LOCAL_RESPONSE && p.window == NORMKIT_ACROSS_CHANNELS;
    // Norms over the channels are always transposed, and the reference code for groups never gains by it.
    const bool may_transpose = p.layout == Layout::ChannelsFirst && !p.has(Role::ResidualAfter);
    const bool must_transpose = p.layout == Layout::ChannelsFirst && p.is_over_channels();
    const bool has_relu = is_batch && p.activation == NORMKIT_RELU;
    const std::tuple<Style, const char *, bool> styles[] = {
        {{true, false, false}, "grouped", has_groups},
        {{false, false, false}, "plain", (is_batch || !has_groups) && !must_transpose},
        {{false, false, true}, "transposed", (is_batch || !has_groups) && may_transpose},
        {{false, true, false}, "fused", has_relu},
        {{false, true, true}, "fused, transposed", has_relu && may_transpose}};
    std::vector<Way> ways;
    for (const auto &[style, name, applies] : styles)
    {
        if (applies && has_primitive && !is_fused_form(p) && p[Role::Input].type == p[Role::OutputGradient].type)
        {
            add_way<Backward>(ways, name, p, style);
        }
    }
    return ways;
}
} // namespace bench
