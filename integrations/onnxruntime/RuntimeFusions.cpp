#include "RuntimeFusions.h"

#include <unordered_set>

namespace normkit::ort
{
namespace
{
// Only there do the runtime's releases have the blocked layout, and compute F16 in F32 throughout.
#ifdef __x86_64__
constexpr bool is_x86 = true;
#else
constexpr bool is_x86 = false;
#endif

bool is_made_by(const Value *value, std::initializer_list<std::string_view> types)
{
    return value != nullptr && value->producer != nullptr && is_one_of(value->producer->type, types);
}

bool is_convolution(const Value *value)
{
    return is_made_by(value, {"Conv", "com.microsoft.FusedConv"});
}

/// MatMulNBits, or MatMulInteger with the Cast and the Mul that give its result a scale. Both take a bias.
bool is_quantized_product(const Value *value)
{
    const auto is_integer_product = [](const Value *factor)
    { return is_made_by(factor, {"Cast"}) && is_made_by(factor->producer->input(0), {"MatMulInteger"}); };
    if (is_made_by(value, {"Mul"}))
    {
        return is_integer_product(value->producer->input(0)) || is_integer_product(value->producer->input(1));
    }
    return is_made_by(value, {"com.microsoft.MatMulNBits", "com.microsoft.DynamicQuantizeMatMul",
                              "com.microsoft.MatMulIntegerToFloat"}) ||
           (is_made_by(value, {"MatMul"}) && is_made_by(value->producer->input(1), {"DequantizeLinear"}));
}

const Node *only_reader(const Node *node)
{
    const Value *value = node != nullptr ? node->output(0) : nullptr;
    return value != nullptr && value->has_one_use() ? value->readers[0] : nullptr;
}

bool is_static(const Term &term)
{
    return std::find(term.value->shape->begin(), term.value->shape->end(), unknown) == term.value->shape->end();
}

/// Whether the runtime may hold a value in its blocked layout, NCHWc, from which a provider gets only a converted copy.
bool is_blocked(const Value &value)
{
    if (!is_x86)
    {
        return false;
    }
    // Two-dimensional convolutions and pools start the layout, and these keep it if all their inputs have it.
    std::vector<const Value *> pending{&value};
    std::unordered_set<const Value *> seen{&value};
    while (!pending.empty())
    {
        const Value *next = pending.back();
        pending.pop_back();
        if (Term::of(next).rank() != 4)
        {
            return false;
        }
        if (is_convolution(next) || is_made_by(next, {"MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"}))
        {
            continue;
        }
        if (!is_made_by(next, {"Add", "Sum", "Mul", "Concat", "BatchNormalization", "Resize", "Upsample", "Relu",
                               "LeakyRelu", "Clip", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Gelu"}))
        {
            return false;
        }
        const size_t count = is_made_by(next, {"Add", "Sum", "Mul", "Concat"}) ? next->producer->inputs.size() : 1;
        for (size_t index = 0; index < count; ++index)
        {
            const Value *input = next->producer->input(index);
            if (input != nullptr && !input->handle.IsConstantInitializer() && seen.insert(input).second)
            {
                pending.push_back(input);
            }
        }
    }
    return true;
}

/// Whether the runtime may make one Attention node of what follows a layer normalization's result. It starts that
/// search only from a LayerNormalization of its own.
bool starts_attention(const Value &value)
{
    // BERT as PyTorch used to export it: three products, each with its bias second, and a division of the scores.
    size_t projections = 0;
    bool is_divided = false;
    for (const Node *product : value.readers)
    {
        const Node *node = only_reader(product);
        if (product->type == "MatMul" && node != nullptr && node->type == "Add" && node->input(0) == product->output(0))
        {
            ++projections;
            for (int distance = 0; distance < 4 && (node = only_reader(node)) != nullptr; ++distance)
            {
                is_divided |= node->type == "Div";
            }
        }
    }
    const auto is_add = [](const Node *node) { return node->type == "Add"; };
    return projections == 3 && is_divided && std::any_of(value.readers.begin(), value.readers.end(), is_add);
}
} // namespace

bool is_fused_by_runtime(const Operation &add)
{
    for (const auto &[term, other] : either_order(add))
    {
        const bool are_alike = term.varying_axes() == other.varying_axes();
        const bool ends_convolution =
            is_convolution(term.value) && term.value->has_one_use() && (term.rank() == 4 || is_static(term));
        if ((are_alike && ends_convolution) || (is_blocked(*term.value) && is_blocked(*other.value)) ||
            (is_quantized_product(term.value) && other.value->handle.IsConstantInitializer()))
        {
            return true;
        }
    }
    return false;
}

bool is_better_left(const FusedLayer &layer)
{
    const Value &input = *layer.input().value;
    const Value &output = *layer.output.value;
    if (layer.options.kind != NORMKIT_BATCH)
    {
        return layer.options.kind == NORMKIT_LAYER && starts_attention(output);
    }
    // In the blocked layout, the runtime makes it a convolution. And where it widens F16 for the nodes on both sides,
    // the two Casts that a fused node would need cost as much as a batch normalization alone.
    const bool is_alone = output.producer->input(0) == &input;
    return is_blocked(input) || (is_x86 && input.is_f16() && is_alone && input.producer && !output.readers.empty());
}
} // namespace normkit::ort
