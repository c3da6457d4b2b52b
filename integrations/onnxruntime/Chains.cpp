/// @file
/// Normalizations that are spelled out in simple operators.

#include "Patterns.h"

namespace normkit::ort
{
namespace
{
/// Pow(x, 2) or x·x: x.
Term squared(const Term &term)
{
    const Operation power = made_by(term, "Pow");
    const Operation product = made_by(term, "Mul");
    return power[1].is(2) ? power[0] : same(product[0], product[1]);
}

/// Sqrt(x) or Pow(x, 0.5): x.
Term under_root(const Term &term)
{
    const Operation power = made_by(term, "Pow");
    return power[1].is(0.5) ? power[0] : made_by(term, "Sqrt")[0];
}

struct Guarded
{
    Term term;
    float epsilon = 0;
};

/// x + ε or Max(x, ε), as `type` says, for a constant ε that is not negative. Anything else has an ε of 0.
Guarded guarded_by(const Term &term, std::string_view type)
{
    for (const auto &[x, constant] : either_order(made_by(term, type)))
    {
        if (const std::optional<double> epsilon = constant.scalar(); epsilon && *epsilon >= 0)
        {
            return {x, static_cast<float>(*epsilon)};
        }
    }
    return {term, 0};
}

/// Clip(x, min = ε), or Max(x, ε).
Guarded floored(const Term &term)
{
    const Operation clip = made_by(term, "Clip");
    const std::optional<double> epsilon = clip[1].scalar();
    if (epsilon && *epsilon >= 0 && clip.node->input(2) == nullptr)
    {
        return {clip[0], static_cast<float>(*epsilon)};
    }
    return guarded_by(term, "Max");
}

/// numerator / divisor. Where the graph never makes the divisor, its square is given instead.
struct Quotient
{
    Term numerator;
    Term divisor;
    Term square_of_divisor;
};

/// x / d, x·Reciprocal(d), x·(1 / d), or x·Pow(s, -0.5).
Quotient quotient(const Term &term)
{
    for (const auto &[x, factor] : either_order(made_by(term, "Mul")))
    {
        const Operation division = made_by(factor, "Div");
        if (const Term divisor = division[0].is(1) ? division[1] : made_by(factor, "Reciprocal")[0])
        {
            return {x, divisor, under_root(divisor)};
        }
        if (const Operation power = made_by(factor, "Pow"); power[1].is(-0.5))
        {
            return {x, {}, power[0]};
        }
    }
    const Operation division = made_by(term, "Div");
    return {division[0], division[1], under_root(division[1])};
}

/// x − mean(x) over those axes: x.
Term centred(const Term &term, AxisSet axes)
{
    const Operation difference = made_by(term, "Sub");
    const Reduction mean = reduced_by(difference[1], "ReduceMean");
    return mean.axes == axes ? same(difference[0], mean.input) : Term{};
}

/// d / √(mean(d²) + ε), or with ε outside the root. It is RMS normalization where d is x, and layer or instance
/// normalization where d is x − mean(x), which the graph may compute twice.
Match by_moments(const Term &result, normkit_kind kind)
{
    const Quotient ratio = quotient(result);
    const bool is_outside = !ratio.square_of_divisor;
    const Guarded guarded = guarded_by(is_outside ? ratio.divisor : ratio.square_of_divisor, "Add");
    const Reduction variance = reduced_by(is_outside ? under_root(guarded.term) : guarded.term, "ReduceMean");
    const Term measured = squared(variance.input);
    const Term x = kind == NORMKIT_RMS
                       ? same(ratio.numerator, measured)
                       : same(centred(ratio.numerator, variance.axes), centred(measured, variance.axes));
    if (!x)
    {
        return {};
    }
    FusedLayer layer(kind, x, result, variance.axes, guarded.epsilon);
    layer.options.epsilon_outside = is_outside;
    return layer;
}

/// Expand(v, shape of x), which a division of x would do anyway: v.
Term unexpanded(const Term &term, const Term &x)
{
    const Operation expand = made_by(term, "Expand");
    if (!expand || !x || expand.axes != x.axes)
    {
        return term;
    }
    const std::vector<double> sizes = expand.node->input(1)->constant();
    const bool is_like_x = is_shape_of(expand.node->input(1), x.value) ||
                           std::equal(sizes.begin(), sizes.end(), x.value->shape->begin(), x.value->shape->end());
    return is_like_x ? expand[0] : term;
}

/// x / max(‖x‖, ε), as PyTorch's `normalize` is exported, or x / (‖x‖ + ε). Without an ε, a norm of zero gives NaN
/// here and zeros in normkit, so that form is left alone.
Match by_norm(const Term &result)
{
    const Quotient ratio = quotient(result);
    const Term divisor = unexpanded(ratio.divisor, ratio.numerator);
    const Guarded floor = floored(divisor);
    const Guarded guarded = floor.epsilon > 0 ? floor : guarded_by(divisor, "Add");
    const Reduction norm = reduced_by(guarded.term, "ReduceL2");
    const Term x = same(ratio.numerator, norm.input);
    if (!x || guarded.epsilon == 0)
    {
        return {};
    }
    FusedLayer layer(NORMKIT_L2, x, result, norm.axes, guarded.epsilon);
    layer.options.l2_rule = floor.epsilon > 0 ? NORMKIT_L2_MAX_NORM : NORMKIT_L2_ADD_NORM;
    return layer;
}

/// x·(g / (mean(g) + ε)), where g is each channel's L2 norm over all axes but the first, and the mean is over the
/// channels: a global response normalization that still lacks γ and β.
Match response(const Term &term, const Term &x, const Term &result)
{
    for (const auto &[own, factor] : either_order(made_by(term, "Mul")))
    {
        const Operation ratio = made_by(factor, "Div");
        const Guarded guarded = guarded_by(ratio[1], "Add");
        const Reduction mean = reduced_by(guarded.term, "ReduceMean");
        const Reduction norm = reduced_by(same(ratio[0], mean.input), "ReduceL2");
        const Term input = same(same(x, own), norm.input);
        if (input && is_one_axis(mean.axes) && mean.axes != only(0) &&
            norm.axes == (axes_from(1, result.rank()) & ~mean.axes))
        {
            return FusedLayer(NORMKIT_GLOBAL_RESPONSE, input, result, mean.axes, guarded.epsilon);
        }
    }
    return {};
}

/// γ·response(x) + β + x.
Match global_response(const Term &result)
{
    for (const auto &[x, affine] : either_order(made_by(result, "Add")))
    {
        for (const auto &[beta, scaled] : either_order(made_by(affine, "Add")))
        {
            for (const auto &[gamma, term] : either_order(made_by(scaled, "Mul")))
            {
                Match layer = gamma && beta ? response(term, x, result) : Match();
                if (layer && gamma.varying_axes() == layer->options.axes && beta.varying_axes() == layer->options.axes)
                {
                    layer->parameters = {{NORMKIT_GAMMA, gamma}, {NORMKIT_BETA, beta}};
                    return layer;
                }
            }
        }
    }
    return {};
}
} // namespace

std::vector<FusedLayer> match_chains(const Term &result)
{
    std::vector<FusedLayer> layers;
    for (const Match &match :
         {global_response(result), by_moments(result, NORMKIT_LAYER), by_moments(result, NORMKIT_RMS), by_norm(result)})
    {
        if (match)
        {
            layers.push_back(*match);
        }
    }
    return layers;
}
} // namespace normkit::ort
