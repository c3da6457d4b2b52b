#include "benchmark/peers/OneDnn.h"

#include <cmath>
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
    Backward(const Problem &problem, Style style) : Primitives(problem), _style(style)
    {
        const memory input = stream(Role::Input);
        const memory result = stream(Role::InputGradient);
        const memory::desc given = result.get_desc();
        const memory::dims last = _w.is_over_channels() ? memory::dims{} : channels_last_strides();
        const memory::desc layout =
            style.transposes ? memory::desc(given.get_dims(), given.get_data_type(), last) : given;
        const memory x = input.get_desc() == layout ? input : memory(layout, _engine);
        const memory z(layout, _engine);
        const memory dx = style.transposes ? memory(layout, _engine) : result;
        const bool has_residual = problem.has(Role::ResidualAfter);
        if (x != input)
        {
            append_reorder(input, x);
        }
        Operands operands = {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, z}, {DNNL_ARG_DIFF_SRC, dx}};
        const dnnl::primitive_desc_base backward = append_norm(layout, operands);
        if (has_residual && !style.fuses_relu)
        {
            append_binary(algorithm::binary_add, z, stream(Role::ResidualAfter), z, {});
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
        if (_w.activation != Activation::Identity && !style.fuses_relu)
        {
            const auto [kind, alpha, beta] = activation(_w.activation);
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
        if (problem.has(Role::SumGradient))
        {
            append_binary(algorithm::binary_add, result, stream(Role::SumGradient), result, {});
        }
        _operands = operands;
    }

    void collect() const
    {
        if (_w.layer == Layer::RMS || _w.layer == Layer::L2)
        {
            restore_mean_term();
        }
        for (const auto &[role, id] :
             {std::pair{Role::GammaGradient, DNNL_ARG_DIFF_SCALE}, {Role::BetaGradient, DNNL_ARG_DIFF_SHIFT}})
        {
            for (size_t i = 0; _problem.has(role) && i < _w.channels(); ++i)
            {
                _problem[role].set(i, static_cast<float *>(_operands.at(id).get_data_handle())[i] / std::sqrt(width()));
            }
        }
    }

private:
    memory::dims channels_last_strides() const
    {
        Workload transposed = _w;
        transposed.layout = Layout::ChannelsLast;
        return logical_strides(transposed, Role::InputGradient);
    }

    /// oneDNN 3.13 subtracts the mean of dy * gamma from RMS normalization's gradient, as it would for layer
    /// normalization. Its time still counts, and the check is made with that term added back.
    void restore_mean_term() const
    {
        const auto floats = [&](int id) { return static_cast<const float *>(_operands.at(id).get_data_handle()); };
        const float *gamma = floats(DNNL_ARG_SCALE);
        const float *variance = floats(DNNL_ARG_VARIANCE);
        const Buffer &dy = _problem[Role::OutputGradient];
        const Buffer &dx = _problem[Role::InputGradient];
        const size_t channels = _w.channels();
        const size_t step = _w.layout == Layout::ChannelsFirst ? _w.positions() : 1;
        for (size_t row = 0; row < _w.elements() / channels; ++row)
        {
            const size_t first = row / step * step * channels + row % step;
            float term = 0;
            for (size_t c = 0; c < channels; ++c)
            {
                term += dy.get(first + c * step) * gamma[c];
            }
            term /= static_cast<float>(channels) * std::sqrt(variance[row] + _w.epsilon / width());
            for (size_t c = 0; c < channels; ++c)
            {
                dx.set(first + c * step, dx.get(first + c * step) + term);
            }
        }
    }

    /// L2 is RMS normalization with other constants.
    float width() const { return _w.layer == Layer::L2 ? static_cast<float>(_w.channels()) : 1.f; }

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
        if (_w.layer == Layer::LRN)
        {
            const auto kind = algorithm::lrn_across_channels;
            const auto size = static_cast<int64_t>(_w.window_size);
            const auto hint = append_forward(dnnl::lrn_forward::primitive_desc(_engine, training, kind, x, x, size,
                                                                               lrn_alpha, _w.lrn_beta, lrn_kappa));
            return dnnl::lrn_backward::primitive_desc(_engine, kind, x, x, x, size, lrn_alpha, _w.lrn_beta, lrn_kappa,
                                                      hint, extras);
        }

        const float epsilon = _w.epsilon / width();
        const auto wanted = dnnl::prop_kind::backward;
        Flags flags = _problem.has(Role::Beta) ? Flags::use_scale | Flags::use_shift : Flags::use_scale;
        operands[DNNL_ARG_SCALE] = vector(Role::Gamma, 1 / std::sqrt(width()));
        operands[DNNL_ARG_SHIFT] = vector(Role::Beta, 1);
        operands[DNNL_ARG_DIFF_SCALE] = vector(Role::Gamma, 0);
        operands[DNNL_ARG_DIFF_SHIFT] = vector(Role::Beta, 0);
        if (_w.is_over_channels())
        {
            flags |= _w.layer == Layer::RMS || _w.layer == Layer::L2 ? Flags::rms_norm : Flags::none;
            const auto hint = append_forward(
                dnnl::layer_normalization_forward::primitive_desc(_engine, training, x, x, epsilon, flags));
            return dnnl::layer_normalization_backward::primitive_desc(_engine, wanted, x, x, x, epsilon, flags, hint,
                                                                      extras);
        }
        if (_style.is_grouped)
        {
            const auto groups = static_cast<int64_t>(_w.layer == Layer::Group ? _w.groups : _w.channels());
            const auto hint = append_forward(
                dnnl::group_normalization_forward::primitive_desc(_engine, training, x, x, groups, epsilon, flags));
            return dnnl::group_normalization_backward::primitive_desc(_engine, wanted, x, x, x, groups, epsilon, flags,
                                                                      hint, extras);
        }
        if (_w.layer == Layer::Batch)
        {
            flags |= Flags::use_global_stats;
            operands[DNNL_ARG_MEAN] = vector(Role::Mean, 1);
            operands[DNNL_ARG_VARIANCE] = vector(Role::Variance, 1);
        }
        if (_style.fuses_relu && _problem.has(Role::ResidualAfter))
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

std::vector<Way> onednn_backward_ways(const Problem &problem)
{
    const Workload &w = problem.workload;
    const bool has_groups = w.layer == Layer::Group || w.layer == Layer::Instance;
    const bool is_batch = w.layer == Layer::Batch || w.layer == Layer::BatchTraining ||
                          (has_groups && w.samples() == 1 && (w.layer == Layer::Instance || w.groups == w.channels()));
    const bool has_primitive = w.layer < Layer::LRN || (w.layer == Layer::LRN && w.window == Window::Channels);
    // Norms over the channels are always transposed, and the reference code for groups never gains by it.
    const bool may_transpose = w.layout == Layout::ChannelsFirst && w.residual != Residual::After;
    const bool must_transpose = w.layout == Layout::ChannelsFirst && w.is_over_channels();
    const bool has_relu = is_batch && w.activation == Activation::Relu;
    const std::tuple<Style, const char *, bool> styles[] = {
        {{true, false, false}, "grouped", has_groups},
        {{false, false, false}, "plain", (is_batch || !has_groups) && !must_transpose},
        {{false, false, true}, "transposed", (is_batch || !has_groups) && may_transpose},
        {{false, true, false}, "fused", has_relu},
        {{false, true, true}, "fused, transposed", has_relu && may_transpose}};
    std::vector<Way> ways;
    for (const auto &[style, name, applies] : styles)
    {
        if (applies && has_primitive && !w.is_fused_form() && w.input_type == w.output_type)
        {
            add_way<Backward>(ways, name, problem, style);
        }
    }
    return ways;
}
} // namespace bench
