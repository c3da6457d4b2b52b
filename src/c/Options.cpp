#include "src/c/Options.h"

#include "src/c/Failure.h"
#include "src/c/Structs.h"

#include <algorithm>
#include <cstring>

namespace normkit::c
{
namespace
{
struct NamedActivation
{
    const char *name;
    normkit_activation activation;
    float a = 0.f;
    float b = 0.f;
};

constexpr NamedActivation named_activations[] = {{"identity", NORMKIT_IDENTITY},
                                                 {"relu", NORMKIT_RELU},
                                                 {"relu6", NORMKIT_BOUNDED_RELU, 6.f},
                                                 {"hardtanh", NORMKIT_LU_BOUNDED_RELU, 1.f, -1.f},
                                                 {"leaky_relu", NORMKIT_LEAKY_RELU, 0.01f},
                                                 {"elu", NORMKIT_ELU, 1.f},
                                                 {"sigmoid", NORMKIT_LOGISTIC},
                                                 {"tanh", NORMKIT_TANH, 1.f, 1.f},
                                                 {"softplus", NORMKIT_SOFT_RELU},
                                                 {"hardswish", NORMKIT_HARD_SWISH},
                                                 {"silu", NORMKIT_SWISH, 1.f},
                                                 {"gelu", NORMKIT_GELU},
                                                 {"abs", NORMKIT_ABS},
                                                 {"square", NORMKIT_SQUARE},
                                                 {"sqrt", NORMKIT_SQRT},
                                                 {"linear", NORMKIT_LINEAR, 1.f}};

// Each of these is in the order of the C enumeration.
constexpr Kind kinds[] = {
    Kind::Batch,      Kind::Instance,       Kind::Group,          Kind::Layer,     Kind::RMS,
    Kind::L2,         Kind::MeanStdDev,     Kind::LocalResponse,  Kind::PlanarYUV, Kind::FuseBatch,
    Kind::Activation, Kind::Multiplication, Kind::GlobalResponse, Kind::Pixels};
using Function = Activation::Function;
constexpr Function functions[] = {
    Function::Identity,    Function::Logistic,      Function::Tanh,      Function::Relu,
    Function::BoundedRelu, Function::LuBoundedRelu, Function::LeakyRelu, Function::SoftRelu,
    Function::Elu,         Function::Abs,           Function::Square,    Function::Sqrt,
    Function::Linear,      Function::HardSwish,     Function::Swish,     Function::Gelu};
constexpr L2Rule l2_rules[] = {L2Rule::MaxSquares, L2Rule::AddSquares, L2Rule::MaxNorm, L2Rule::AddNorm};
constexpr Norm norms[] = {Norm::L2, Norm::L1, Norm::Max};
constexpr Convention conventions[] = {Convention::Onnx, Convention::PyTorch};

void check_range(const char *member, int32_t value, int32_t first, size_t count)
{
    const auto last = static_cast<int32_t>(first + count - 1);
    if (value < first || value > last)
    {
        fail("normkit_options: %s is %d; it must be from %d to %d", member, value, first, last);
    }
}

template <typename T, size_t count>
T look_up(const T (&table)[count], const char *member, int32_t value, int32_t first = 0)
{
    check_range(member, value, first, count);
    return table[value - first];
}

Activation activation_of(const char *member, normkit_activation function, float a, float b)
{
    return function == NORMKIT_IDENTITY ? Activation{} : Activation{look_up(functions, member, function), a, b};
}

size_t positive(const Description &layer, const char *member, int32_t value)
{
    if (value < 1)
    {
        layer.refuse("%s is %d; it must be at least 1", member, value);
    }
    return value;
}

/// The axes that `axes`, or else `axis` and `num_axes`, name. The engine counts them from the other end.
AxisSet named_axes(const normkit_options &options, const Description &layer, int32_t rank)
{
    const auto shape = [&] { return layer.text_of(layer[Input].shape); };
    if (options.axes != 0)
    {
        if (options.axes >> rank != 0)
        {
            layer.refuse("axes is %#x; shape %s has no axis %d", options.axes, shape().c_str(),
                         31 - __builtin_clz(options.axes));
        }
        AxisSet axes = 0;
        for (int32_t axis = 0; axis < rank; ++axis)
        {
            axes = axes << 1 | (contains(options.axes, axis) ? 1 : 0);
        }
        return axes;
    }
    if (options.axis < -rank || options.axis >= rank)
    {
        layer.refuse("axis is %d; for shape %s it must be from %d to %d", options.axis, shape().c_str(), -rank,
                     rank - 1);
    }
    const int32_t available = options.axis < 0 ? -options.axis : rank - options.axis;
    const int32_t count = layer.rule().axes == KindRule::Reduced ? options.num_axes : 1;
    if (count < 1 || count > available)
    {
        layer.refuse("num_axes is %d; from axis %d of shape %s it must be from 1 to %d", count, options.axis,
                     shape().c_str(), available);
    }
    return axes_from(available - count, count);
}

normkit_options default_options(normkit_kind kind)
{
    const KindRule &rule = rule_of(look_up(kinds, "kind", kind, NORMKIT_BATCH));
    normkit_options options{};
    options.kind = kind;
    options.axis = kind == NORMKIT_FUSE_BATCH ? 0 : rule.axes == KindRule::Reduced || kind == NORMKIT_PIXELS ? -1 : 1;
    options.num_axes = 1;
    options.groups = 1;
    options.epsilon = kind == NORMKIT_L2                ? 1e-12f
                      : kind == NORMKIT_MEAN_STDDEV     ? 1e-8f
                      : kind == NORMKIT_GLOBAL_RESPONSE ? 1e-6f
                                                        : 1e-5f;
    options.scale = 1.f;
    options.momentum = 0.9f;
    options.window_size = 5;
    options.alpha = 1e-4f;
    options.beta = 0.75f;
    options.kappa = 1.f;
    return options;
}

const NamedActivation &activation_named(const char *name)
{
    for (const NamedActivation &named : named_activations)
    {
        if (std::strcmp(named.name, name) == 0)
        {
            return named;
        }
    }
    std::string names;
    for (const NamedActivation &named : named_activations)
    {
        names.append(names.empty() ? "" : ", ").append(named.name);
    }
    fail("activation is '%s'; it must be one of %s", name, names.c_str());
}
} // namespace

void describe_options(const normkit_options &options, OperandSet given, Description &layer)
{
    Options &own = layer.options;
    own.kind = look_up(kinds, "kind", options.kind, NORMKIT_BATCH);
    own.epsilon = options.epsilon;
    own.scale = options.scale;
    own.activation = activation_of("activation", options.activation, options.activation_a, options.activation_b);
    own.input_activation = activation_of("input_activation", options.input_activation, options.input_activation_a,
                                         options.input_activation_b);
    own.activation.is_precise = options.precise_activation != 0;
    own.unit_offset = options.unit_offset != 0;
    own.gate_first = options.gate_first != 0;
    own.epsilon_outside = options.epsilon_outside != 0;
    own.reverses_channels = options.reverses_channels != 0;
    own.convention = look_up(conventions, "convention", options.convention);
    own.fast_math = options.fast_math != 0;
    switch (options.kind)
    {
    case NORMKIT_BATCH:
        own.kind = (given & given_statistics) != 0 ? Kind::Batch : Kind::BatchTraining;
        own.momentum = options.momentum;
        break;
    case NORMKIT_GROUP:
        own.num_groups = positive(layer, "groups", options.groups);
        break;
    case NORMKIT_L2:
        own.norm = look_up(norms, "norm", options.norm);
        own.l2_rule = look_up(l2_rules, "l2_rule", options.l2_rule);
        break;
    case NORMKIT_LOCAL_RESPONSE:
        check_range("window", options.window, NORMKIT_ACROSS_CHANNELS, 3);
        own.window = {positive(layer, "the window's size", options.window_size),
                      options.alpha,
                      options.beta,
                      options.kappa,
                      options.alpha_undivided == 0,
                      options.window == NORMKIT_OVER_PLANE};
        break;
    default:
        break;
    }
}

void describe_axes(const normkit_options &options, Description &layer)
{
    const KindRule::Axes meaning = layer.rule().axes;
    // A scalar counts as having one axis.
    const size_t rank = std::max<size_t>(layer[Input].shape.rank, 1);
    const AxisSet batch = axes_from(rank - 1, 1);
    AxisSet named = meaning != KindRule::None ? named_axes(options, layer, static_cast<int32_t>(rank)) : 0;
    if ((meaning == KindRule::Window || options.kind == NORMKIT_PIXELS) && __builtin_popcount(named) > 1)
    {
        layer.refuse("axes is %#x; this layer's channels must be one axis", options.axes);
    }
    if (meaning == KindRule::Window && options.window != NORMKIT_ACROSS_CHANNELS)
    {
        const AxisSet space = axes_from(0, rank) & ~batch & ~named;
        const AxisSet beyond_width = space & (space - 1);
        named = space & ~(options.window == NORMKIT_OVER_PLANE ? beyond_width & (beyond_width - 1) : beyond_width);
    }
    layer.set_axes(named, batch, rank);
}
} // namespace normkit::c

using namespace normkit::c;

normkit_status normkit_options_init(normkit_options *options, size_t size, normkit_kind kind)
{
    return guarded(
        [&]
        {
            required(options, "normkit_options_init", "options");
            versions_of<normkit_options>.check_size(size);
            normkit_options defaults = default_options(kind);
            defaults.struct_size = size;
            std::memset(options, 0, size);
            std::memcpy(options, &defaults, std::min(size, sizeof(defaults)));
        });
}

normkit_status normkit_options_set_activation(normkit_options *options, const char *name)
{
    return guarded(
        [&]
        {
            normkit_options &result = required(options, "normkit_options_set_activation", "options");
            const NamedActivation &named = activation_named(&required(name, "normkit_options_set_activation", "name"));
            result.activation = named.activation;
            result.activation_a = named.a;
            result.activation_b = named.b;
        });
}

normkit_status normkit_options_set_input_activation(normkit_options *options, const char *name)
{
    return guarded(
        [&]
        {
            constexpr const char *function = "normkit_options_set_input_activation";
            normkit_options &result = required(options, function, "options");
            if (result.struct_size < offsetof(normkit_options, input_activation_b) + sizeof(float))
            {
                normkit::fail("%s: options of %u bytes have no such member", function, result.struct_size);
            }
            const NamedActivation &named = activation_named(&required(name, function, "name"));
            result.input_activation = named.activation;
            result.input_activation_a = named.a;
            result.input_activation_b = named.b;
        });
}
