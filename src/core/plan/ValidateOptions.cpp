#include "src/core/plan/Build.h"
#include "src/core/plan/Validation.h"

namespace normkit
{
namespace
{
void require_finite(const Description &layer, const char *name, float value)
{
    if (!__builtin_isfinite(value))
    {
        layer.refuse("%s is %g; it must be finite", name, value);
    }
}

void require_non_negative(const Description &layer, const char *name, float value)
{
    if (!__builtin_isfinite(value) || value < 0.f)
    {
        layer.refuse("%s is %g; it must be finite and not negative", name, value);
    }
}

void require_some(const Description &layer, const char *name, size_t count)
{
    if (count == 0)
    {
        layer.refuse("%s is 0; it must be at least 1", name);
    }
}

void validate_epilogue(const Description &layer)
{
    using Function = Activation::Function;
    const Activation &activation = layer.options.activation;
    require_finite(layer, "scale", layer.options.scale);
    require_enumerator(layer, "the activation", activation.function, Function::Gelu);
    if (__builtin_isnan(activation.a) || __builtin_isnan(activation.b))
    {
        layer.refuse("the activation has a = %g and b = %g; neither may be NaN", activation.a, activation.b);
    }
    if (activation.function == Function::LuBoundedRelu && activation.b > activation.a)
    {
        layer.refuse("the activation's lower bound b = %g is above its upper bound a = %g", activation.b, activation.a);
    }
    if (layer.rule().has(KindRule::HasNoEpilogue) &&
        (activation.function != Function::Identity || layer.options.scale != 1.f))
    {
        layer.refuse("an activation or a scale is given, but this layer applies neither");
    }
}
} // namespace

void validate_options(const Description &layer)
{
    const Options &options = layer.options;
    if (!is_built(options.kind))
    {
        layer.refuse("this build of normkit leaves the layer out; NORMKIT_LAYERS is " NORMKIT_LAYERS);
    }
    require_non_negative(layer, "epsilon", options.epsilon);
    require_finite(layer, "gamma", options.gamma);
    require_finite(layer, "beta", options.beta);
    validate_epilogue(layer);
    switch (options.kind)
    {
    case Kind::Instance:
        return options.epsilon > 0.f ? void() : layer.refuse("epsilon is 0; it must be positive");
    case Kind::Group:
        return require_some(layer, "num_groups", options.num_groups);
    case Kind::BatchTraining:
        require_enumerator(layer, "running", options.convention, Convention::PyTorch);
        return require_finite(layer, "momentum", options.momentum);
    case Kind::L2:
        return require_enumerator(layer, "the epsilon rule", options.l2_rule, L2Rule::AddNorm);
    case Kind::LocalResponse:
    case Kind::LocalResponseOfSquares:
        require_some(layer, "norm_size", options.window.size);
        require_non_negative(layer, "alpha", options.window.alpha);
        require_non_negative(layer, "kappa", options.window.kappa);
        return require_finite(layer, "beta", options.window.beta);
    default:
        return;
    }
}
} // namespace normkit
