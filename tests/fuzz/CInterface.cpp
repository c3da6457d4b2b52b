// Whatever options and tensors the C interface is given, it stays inside their memory, and a refusal has a message and
// writes nothing. Most of what is generated is nearly valid, so that the kernels are reached too.

#include "arm_compute/normkit.h"
#include "tests/fuzz/Fuzz.h"

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <list>
#include <map>
#include <optional>
#include <vector>

namespace
{
constexpr int64_t max_elements = 1 << 14; // Larger tensors are only described, to `normkit_create`.

using Lengths = std::vector<int64_t>;

class Source : public FuzzedDataProvider
{
public:
    using FuzzedDataProvider::FuzzedDataProvider;

    /// False once the input is used up, so short inputs are valid calls.
    bool rarely() { return ConsumeIntegral<uint8_t>() >= 240; }

    template <typename T>
    T usually_in(T lowest, T highest)
    {
        return rarely() ? ConsumeIntegral<T>() : ConsumeIntegralInRange(lowest, highest);
    }

    /// Rarely replaces a value with arbitrary bits.
    template <typename T>
    void disturb(T &value)
    {
        if (rarely())
        {
            ConsumeData(&value, sizeof(value));
        }
    }
};

normkit_options make_options(Source &source)
{
    normkit_options options{};
    normkit_options_init(&options, sizeof(options), source.usually_in<normkit_kind>(NORMKIT_BATCH, NORMKIT_PIXELS));
    options.axis = source.usually_in(-3, 3);
    options.num_axes = source.usually_in(1, 3);
    options.groups = source.usually_in(1, 4);
    options.activation = source.usually_in<normkit_activation>(NORMKIT_IDENTITY, NORMKIT_GELU);
    options.axes = source.rarely() ? source.usually_in<uint32_t>(0, 31) : 0;
    if (options.kind == NORMKIT_GLOBAL_RESPONSE || source.rarely())
    {
        options.input_activation = source.usually_in<normkit_activation>(NORMKIT_IDENTITY, NORMKIT_GELU);
    }
    options.norm = source.usually_in<normkit_norm>(NORMKIT_NORM_L2, NORMKIT_NORM_MAX);
    options.l2_rule = source.usually_in<normkit_l2_rule>(NORMKIT_L2_MAX_SQUARES, NORMKIT_L2_ADD_NORM);
    options.window = source.usually_in<normkit_window>(NORMKIT_ACROSS_CHANNELS, NORMKIT_OVER_PLANE);
    options.window_size = source.usually_in(1, 11);
    for (int32_t *flag : {&options.convention, &options.unit_offset, &options.alpha_undivided, &options.fast_math,
                          &options.gate_first, &options.epsilon_outside, &options.reverses_channels})
    {
        *flag = source.usually_in(0, 1);
    }
    for (float *number :
         {&options.epsilon, &options.scale, &options.activation_a, &options.activation_b, &options.momentum,
          &options.alpha, &options.beta, &options.kappa, &options.input_activation_a, &options.input_activation_b})
    {
        source.disturb(*number);
    }
    if (source.rarely())
    {
        options.struct_size = source.ConsumeIntegralInRange<uint32_t>(0, sizeof(options));
    }
    return options;
}

Lengths make_shape(Source &source)
{
    Lengths shape(source.ConsumeIntegralInRange(0, source.rarely() ? NORMKIT_MAX_RANK + 1 : 5));
    for (int64_t &length : shape)
    {
        length = source.usually_in<int64_t>(source.rarely() ? 0 : 1, source.rarely() ? 600 : 9);
    }
    return shape;
}

/// Strides that put the axes in any order, with or without gaps. They are worked out in wrapping arithmetic.
Lengths make_strides(Source &source, const Lengths &shape, size_t innermost)
{
    Lengths strides(shape.size());
    uint64_t stride = 1;
    for (size_t i = 0; i < shape.size(); ++i)
    {
        const size_t axis = (innermost + shape.size() - i) % shape.size();
        strides[axis] = static_cast<int64_t>(stride);
        stride = stride * static_cast<uint64_t>(shape[axis]) + (source.rarely() ? 3 : 0);
        source.disturb(strides[axis]);
    }
    return strides;
}

/// The elements from a tensor's first to its last, if that is few enough to allocate.
std::optional<int64_t> span(const Lengths &shape, const Lengths &strides)
{
    int64_t last = 0;
    int64_t count = 1;
    for (size_t axis = 0; axis < shape.size(); ++axis)
    {
        if (shape[axis] < 0 || shape[axis] > max_elements || strides[axis] < 0 || strides[axis] > max_elements)
        {
            return std::nullopt;
        }
        last += (shape[axis] - 1) * strides[axis];
        count *= shape[axis];
        if (std::max(last, count) > max_elements)
        {
            return std::nullopt;
        }
    }
    return count == 0 ? 0 : last + 1;
}

bool is_stream(normkit_role role)
{
    return role < NORMKIT_GAMMA || role == NORMKIT_INPUT_BIAS || role == NORMKIT_GATE ||
           (role >= NORMKIT_OUTPUT_GRADIENT && role < NORMKIT_GAMMA_GRADIENT);
}

/// Gradients whose tensors may have many shapes, each with the role of that tensor.
const std::map<normkit_role, normkit_role> summed_gradients = {{NORMKIT_INPUT_BIAS_GRADIENT, NORMKIT_INPUT_BIAS},
                                                               {NORMKIT_GAMMA_GRADIENT, NORMKIT_GAMMA},
                                                               {NORMKIT_BETA_GRADIENT, NORMKIT_BETA}};

/// A shape that the role is likely to take, beside an input of that shape.
Lengths likely_shape(Source &source, const normkit_options &options, normkit_role role, Lengths shape)
{
    if (shape.empty())
    {
        return shape;
    }
    if (options.kind == NORMKIT_PIXELS && role != NORMKIT_INPUT)
    {
        const auto rank = static_cast<int32_t>(shape.size());
        shape.pop_back();
        shape.insert(shape.begin() + std::clamp(options.axis < 0 ? options.axis + rank : options.axis, 0, rank - 1), 3);
        return role == NORMKIT_OUTPUT ? shape : Lengths{3};
    }
    if (role == NORMKIT_SCALES)
    {
        shape.back() = source.ConsumeIntegralInRange(1, 4);
    }
    else if (role == NORMKIT_INPUT_BIAS || (!is_stream(role) && source.ConsumeBool()))
    {
        const auto is_broadcast = [&](int64_t) { return source.ConsumeBool(); };
        std::replace_if(shape.begin(), shape.end(), is_broadcast, 1);
    }
    else if (!is_stream(role))
    {
        const auto is_dropped = [&](int64_t) { return !source.ConsumeBool(); };
        shape.erase(std::remove_if(shape.begin(), shape.end(), is_dropped), shape.end());
    }
    return shape;
}

/// What all the calls of one layer have in common.
struct Signature
{
    normkit_options options;
    uint32_t roles;
    normkit_type input_type; ///< Also of the other streams.
    normkit_type output_type;
};

/// The tensors of one call, each in a heap block of its exact size.
struct Call
{
    Call(Source &source, const Signature &signature)
    {
        Lengths input_shape = make_shape(source);
        if (signature.options.kind == NORMKIT_PIXELS)
        {
            input_shape.push_back(source.ConsumeIntegralInRange(3, 4));
        }
        const auto innermost = source.ConsumeIntegral<uint8_t>();
        std::map<normkit_role, Lengths> shapes;
        for (normkit_role role = NORMKIT_INPUT; role <= NORMKIT_BETA_GRADIENT; ++role)
        {
            if ((signature.roles >> role & 1U) == 0)
            {
                continue;
            }
            const auto primal = summed_gradients.find(role);
            const bool follows = primal != summed_gradients.end() && shapes.count(primal->second) != 0;
            shapes[role] =
                follows && !source.rarely()
                    ? shapes.at(primal->second)
                    : likely_shape(source, signature.options, role, source.rarely() ? make_shape(source) : input_shape);
            const Lengths &shape = lengths.emplace_back(shapes[role]);
            const bool is_permuted = is_stream(role) && signature.options.kind != NORMKIT_PIXELS;
            const bool is_free = role == NORMKIT_OUTPUT_GRADIENT || role == NORMKIT_SUM_GRADIENT;
            const size_t own_innermost = innermost + (is_free ? source.ConsumeIntegral<uint8_t>() : 0);
            Lengths &strides =
                lengths.emplace_back(make_strides(source, shape, is_permuted ? own_innermost : shape.size() - 1));
            const auto repeats = [&](int64_t) { return is_free && source.ConsumeBool(); };
            std::replace_if(strides.begin(), strides.end(), repeats, 0);
            const normkit_type usual_type = role == NORMKIT_OUTPUT || is_free ? signature.output_type
                                            : is_stream(role)                 ? signature.input_type
                                                                              : NORMKIT_F32;
            add(source, role, source.rarely() ? source.usually_in<normkit_type>(NORMKIT_F32, NORMKIT_U16) : usual_type,
                shape, strides);
        }
    }

    void add(Source &source, normkit_role role, normkit_type type, const Lengths &shape, const Lengths &strides)
    {
        const std::optional<int64_t> elements = span(shape, strides);
        has_memory &= elements.has_value();
        const size_t element_size = type == NORMKIT_F32 ? 4 : type == NORMKIT_S8 || type == NORMKIT_U8 ? 1 : 2;
        const size_t offset = source.rarely() ? source.ConsumeIntegralInRange(0, 8) : 0;
        std::vector<uint8_t> &block = memory.emplace_back(offset + elements.value_or(0) * element_size);
        const auto step = source.ConsumeIntegral<uint8_t>();
        std::generate(block.begin(), block.end(), [step, byte = uint8_t{60}]() mutable { return byte += step; });

        normkit_tensor tensor =
            normkit_dense(role, type, block.data(), static_cast<int32_t>(shape.size()), shape.data());
        tensor.strides = strides.data();
        tensor.offset = offset;
        source.disturb(tensor.role);
        source.disturb(tensor.scale);
        source.disturb(tensor.zero_point);
        source.disturb(tensor.memory);
        source.disturb(tensor.reserved);
        if (source.rarely())
        {
            // The first block, where it is large enough, makes the call in place or overlapping.
            tensor.data = memory.front().size() >= block.size() ? memory.front().data() : nullptr;
        }
        tensors.push_back(tensor);
    }

    std::list<Lengths> lengths;
    std::list<std::vector<uint8_t>> memory;
    std::vector<normkit_tensor> tensors;
    bool has_memory = true;
};

void require_message(normkit_status status)
{
    require(status >= NORMKIT_OK && status <= NORMKIT_BACKEND_ERROR, "the status is a known one");
    require(status == NORMKIT_OK || *normkit_last_error() != '\0', "a failure has a message");
}

void run(const normkit_layer *layer, const Call &call)
{
    if (call.has_memory)
    {
        const auto before = call.memory;
        const normkit_status status = normkit_run(layer, call.tensors.data(), call.tensors.size());
        require_message(status);
        require(status == NORMKIT_OK || call.memory == before, "a refused call writes nothing");
    }
}
} // namespace

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Source source(data, size);
    const normkit_options options = make_options(source);
    uint32_t roles = 1U << NORMKIT_INPUT;
    if (options.kind == NORMKIT_PIXELS)
    {
        roles |= 1U << NORMKIT_OUTPUT | 1U << NORMKIT_MEAN | 1U << NORMKIT_VARIANCE;
    }
    // Few at a time, since no layer takes most sets of them.
    for (int count = source.ConsumeIntegralInRange(0, 7); count > 0; --count)
    {
        roles ^= 1U << source.ConsumeIntegralInRange<normkit_role>(NORMKIT_INPUT, NORMKIT_SCALES);
    }
    const bool is_backward = source.ConsumeBool();
    for (int count = is_backward ? source.ConsumeIntegralInRange(1, 4) : 0; count > 0; --count)
    {
        roles |= 1U << NORMKIT_OUTPUT_GRADIENT |
                 1U << source.ConsumeIntegralInRange<normkit_role>(NORMKIT_SUM_GRADIENT, NORMKIT_BETA_GRADIENT);
    }
    const normkit_type last_type = is_backward && !source.rarely() ? NORMKIT_BF16 : NORMKIT_U16;
    const auto any_type = [&] { return source.ConsumeIntegralInRange<normkit_type>(NORMKIT_F32, last_type); };
    const normkit_type type = options.kind == NORMKIT_PIXELS ? NORMKIT_U8 : any_type();
    const Signature signature{options, roles, type, source.ConsumeBool() ? any_type() : type};

    const Call first(source, signature);
    normkit_layer *layer = nullptr;
    const normkit_status status = normkit_create(&options, first.tensors.data(), first.tensors.size(), &layer);
    require_message(status);
    require((layer != nullptr) == (status == NORMKIT_OK), "there is a layer exactly when creating it succeeds");
    if (layer != nullptr)
    {
        run(layer, first);
        run(layer, Call(source, signature));
        normkit_destroy(layer);
    }
    return 0;
}
