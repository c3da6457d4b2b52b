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

void validate_activation(const Description &layer, const char *name, const Activation &activation)
{
    require_enumerator(layer, name, activation.function, Activation::Function::Gelu);
    if (__builtin_isnan(activation.a) || __builtin_isnan(activation.b))
    {
        layer.refuse("%s has a = %g and b = %g; neither may be NaN", name, activation.a, activation.b);
    }
    if (activation.function == Activation::Function::LuBoundedRelu && activation.b > activation.a)
    {
        layer.refuse("%s's lower bound b = %g is above its upper bound a = %g", name, activation.b, activation.a);
    }
}

void validate_epilogue(const Description &layer)
{
    using Function = Activation::Function;
    const Activation &activation = layer.options.activation;
    require_finite(layer, "scale", layer.options.scale);
    validate_activation(layer, "the activation", activation);
    validate_activation(layer, "the input's activation", layer.options.input_activation);
    if (layer.options.kind != Kind::GlobalResponse && layer.options.input_activation.function != Function::Identity)
    {
        layer.refuse("an input activation is given, but only global response normalization applies one");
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
        require_enumerator(layer, "the norm", options.norm, Norm::Max);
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
