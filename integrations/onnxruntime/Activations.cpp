/// @file
/// Activations, as operators and spelled out. The defaults are those of their schemas.

#include "Patterns.h"

#include <cmath>
#include <limits>
#include <tuple>

namespace normkit::ort
{
namespace
{
/// x·Sigmoid(x) or x·Sigmoid(a·x).
Activation swish(const Term &result)
{
    for (const auto &[x, factor] : either_order(made_by(result, "Mul")))
    {
        const Term argument = made_by(factor, "Sigmoid")[0];
        if (const Term input = same(x, argument))
        {
            return {input, NORMKIT_SWISH, 1};
        }
        for (const auto &[own, slope] : either_order(made_by(argument, "Mul")))
        {
            if (same(x, own) && slope.scalar())
            {
                return {same(x, own), NORMKIT_SWISH, static_cast<float>(*slope.scalar())};
            }
        }
    }
    return {};
}

/// x·HardSigmoid(x), with a slope of 1/6.
Activation hard_swish(const Term &result)
{
    for (const auto &[x, factor] : either_order(made_by(result, "Mul")))
    {
        const Operation gate = made_by(factor, "HardSigmoid");
        if (gate && gate.node->real("alpha", 0.2f) == 1.f / 6 && gate.node->real("beta", 0.5f) == 0.5f)
        {
            return {same(x, gate[0]), NORMKIT_HARD_SWISH};
        }
    }
    return {};
}

/// 1 + Erf(x / √2): x.
Term under_erf(const Term &term)
{
    const Term argument = made_by(beside_constant(term, "Add", 1), "Erf")[0];
    const Operation division = made_by(argument, "Div");
    return division[1].is(std::sqrt(2)) ? division[0] : beside_constant(argument, "Mul", std::sqrt(0.5));
}

/// The product of x, 0.5 and 1 + Erf(x / √2), in any order.
Activation gelu(const Term &result)
{
    for (const auto &[outer, product] : either_order(made_by(result, "Mul")))
    {
        for (const auto &[first, second] : either_order(made_by(product, "Mul")))
        {
            for (const auto &[half, x, sum] :
                 {std::tie(outer, first, second), std::tie(first, outer, second), std::tie(first, second, outer)})
            {
                if (const Term input = same(x, under_erf(sum)); input && half.is(0.5))
                {
                    return {input, NORMKIT_GELU};
                }
            }
        }
    }
    return {};
}

/// Clip with both bounds. They were attributes before opset 11.
Activation clip(const Term &result)
{
    const Operation clip = made_by(result, "Clip");
    if (!clip)
    {
        return {};
    }
    constexpr float absent = std::numeric_limits<float>::quiet_NaN();
    const bool has_inputs = clip.node->since_version >= 11;
    const auto low =
        static_cast<float>(has_inputs ? clip[1].scalar().value_or(absent) : clip.node->real("min", absent));
    const auto high =
        static_cast<float>(has_inputs ? clip[2].scalar().value_or(absent) : clip.node->real("max", absent));
    return low <= high ? Activation{clip[0], NORMKIT_LU_BOUNDED_RELU, high, low} : Activation{};
}

Activation single_operator(const Term &result)
{
    struct Entry
    {
        std::string_view type;
        normkit_activation kind;
        float alpha; ///< normkit's `a`, unless the node has an attribute of this name.
        float b;
    };
    static constexpr Entry entries[] = {
        {"Relu", NORMKIT_RELU, 0, 0},
        {"LeakyRelu", NORMKIT_LEAKY_RELU, 0.01f, 0},
        {"Elu", NORMKIT_ELU, 1, 0},
        {"Sigmoid", NORMKIT_LOGISTIC, 0, 0},
        {"Tanh", NORMKIT_TANH, 1, 1},
        {"Softplus", NORMKIT_SOFT_RELU, 0, 0},
        {"HardSwish", NORMKIT_HARD_SWISH, 0, 0},
        {"Swish", NORMKIT_SWISH, 1, 0},
        {"Gelu", NORMKIT_GELU, 0, 0},
        {"com.microsoft.Gelu", NORMKIT_GELU, 0, 0},
        {"com.microsoft.QuickGelu", NORMKIT_SWISH, 1.702f, 0},
    };
    for (const Entry &entry : entries)
    {
        const Operation operation = made_by(result, entry.type);
        if (operation && operation.node->text("approximate", "none") == "none")
        {
            return {operation[0], entry.kind, operation.node->real("alpha", entry.alpha), entry.b};
        }
    }
    return {};
}
} // namespace

Activation match_activation(const Term &result)
{
    for (const auto match : {single_operator, clip, swish, hard_swish, gelu})
    {
        if (const Activation activation = match(result); activation.input)
        {
            return activation;
        }
    }
    return {};
}
} // namespace normkit::ort
