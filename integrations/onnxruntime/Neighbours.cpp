/// @file
/// What stands before and after a normalization. Each rule gives the layer with one more neighbour, or nothing.

#include "Patterns.h"
#include "RuntimeFusions.h"

namespace normkit::ort
{
namespace
{
/// The operation that alone reads the layer's output, if it has that type and keeps the rank.
Operation next(const FusedLayer &layer, std::string_view type)
{
    const Value &value = *layer.output.value;
    const Term result = value.has_one_use() ? Term::of(value.readers[0]->output(0)) : Term{};
    const Operation operation = result.rank() == layer.rank() ? made_by(result, type) : Operation{};
    return operation && operation.node == value.readers[0] ? operation : Operation{};
}

/// The other input of the binary operation that reads the layer's output.
Term other_input(const FusedLayer &layer, const Operation &operation)
{
    return operation[operation[0].value == layer.output.value ? 1 : 0];
}

FusedLayer ending_at(FusedLayer layer, const Node *node)
{
    layer.output = Term::of(node->output(0));
    return layer;
}

bool takes_neighbours(const FusedLayer &layer)
{
    return layer.options.kind != NORMKIT_LOCAL_RESPONSE && layer.options.kind != NORMKIT_GLOBAL_RESPONSE;
}

/// Whether a scale, a shift or a residual may still follow.
bool is_open(const FusedLayer &layer)
{
    return takes_neighbours(layer) && !layer.residual && layer.options.activation == NORMKIT_IDENTITY;
}

/// Whether the graph says that `other` is larger along an axis where `term` has size 1.
bool widens(const Term &other, const Term &term)
{
    bool is_larger = false;
    for (size_t axis = 0; axis < term.rank(); ++axis)
    {
        is_larger |= term.size(axis) == 1 && other.size(axis) > 1;
    }
    return is_larger;
}

/// Whether `other` widens `term`, or may do so. A batch that may does not count: the graph often knows that it is 1 in
/// only one of two tensors.
bool is_broadcast_to(const Term &term, const Term &other)
{
    return widens(other, term) || (other.varying_axes() & ~term.varying_axes() & ~only(0)) != 0;
}

/// Whether the steps, with one more, still fold into a γ and a β that are small and that normkit applies in vectors.
bool folds(const FusedLayer &layer, const Term &operand)
{
    AxisSet varying = operand.varying_axes();
    for (const Step &step : layer.steps)
    {
        varying |= step.operand.varying_axes();
    }
    const AxisSet axes = layer.options.axes;
    if (!layer.names_reduced_axes())
    {
        const bool has_own = !layer.parameters.empty() && layer.parameters[0].role == NORMKIT_GAMMA;
        const bool has_samples = layer.options.kind == NORMKIT_GROUP;
        return !has_own && (varying == 0 || varying == axes || (has_samples && varying == (axes | only(0))));
    }
    // A batch of unknown size is often 1, and then parameters that vary along all the rest are as large as the input.
    const AxisSet shared_along = layer.output.varying_axes() & ~varying & ~(layer.output.size(0) > 1 ? 0 : only(0));
    const AxisSet last = only(layer.rank() - 1);
    const bool varies_by_lane_and_row = (varying & last & ~axes) != 0 && (varying & axes) != 0;
    return (varying & ~axes) == 0 || (shared_along != 0 && !varies_by_lane_and_row);
}

/// Reshape to [N, groups, ...], a normalization of all that follows those two axes, and Reshape back.
Match between_reshapes(FusedLayer layer)
{
    const Term &grouped = layer.input();
    const Value &result = *layer.output.value;
    const Node *first = grouped.value->producer;
    const Node *second = result.has_one_use() ? result.readers[0] : nullptr;
    const bool is_plain = layer.options.kind == NORMKIT_LAYER && layer.options.axes == axes_from(2, layer.rank()) &&
                          layer.steps.empty() && layer.statistics.empty() && layer.terms.size() == 1;
    const auto is_reshape = [](const Node *node) { return node && node->type == "Reshape" && node->input(1); };
    if (!is_plain || !grouped.is_in_order() || !is_reshape(first) || !is_reshape(second))
    {
        return {};
    }
    const Term x = Term::of(first->input(0));
    const Term y = Term::of(second->output(0));
    const std::vector<double> sizes = first->input(1)->constant();
    if (x.rank() < 2 || y.rank() < 2 || sizes.size() != layer.rank() || sizes[1] < 1 || sizes[1] > INT32_MAX ||
        (first->integer("allowzero", 0) != 0 && std::count(sizes.begin(), sizes.end(), 0) != 0))
    {
        return {};
    }
    const auto groups = static_cast<int32_t>(sizes[1]);
    const auto may_be_equal = [](int64_t one, int64_t other)
    { return one == unknown || other == unknown || one == other; };
    const bool keeps_batch = sizes[0] == 0 || (x.size(0) != unknown && x.size(0) == grouped.size(0));
    if (!keeps_batch || !may_be_equal(x.size(0), y.size(0)) || (y.size(1) != unknown && y.size(1) % groups != 0))
    {
        return {};
    }
    Reshapes &reshapes = layer.reshapes.emplace();
    reshapes.grouped = Shape(sizes.size(), 0);
    std::copy(sizes.begin(), sizes.end(), reshapes.grouped.begin());
    reshapes.allows_zero = second->integer("allowzero", 0) != 0;
    if (const Value *restored = second->input(1); !is_shape_of(restored, x.value) || !restored->has_one_use())
    {
        reshapes.restored = Term{restored, in_order(1)};
    }
    layer.options.kind = NORMKIT_GROUP;
    layer.options.axes = only(1);
    layer.options.groups = groups;
    layer.terms = {x};
    layer.output = y;
    return layer;
}

/// F16 that is widened for the normalization.
Match cast_before(FusedLayer layer)
{
    const Term x = made_by(layer.input(), "Cast")[0];
    if (!takes_neighbours(layer) || layer.terms.size() != 1 || !x || !x.value->is_f16() || !x.is_in_order())
    {
        return {};
    }
    layer.terms = {x};
    return layer;
}

Match transpose_before(FusedLayer layer)
{
    const Term x = before_transpose(layer.input());
    if (!x || layer.terms.size() != 1)
    {
        return {};
    }
    layer.terms = {x};
    return layer;
}

/// GELU or SiLU before a global response normalization. The runtime's convolutions take the others themselves.
Match activation_before(FusedLayer layer)
{
    const Activation activation = match_activation(layer.input());
    const bool is_slow = activation.kind == NORMKIT_GELU || activation.kind == NORMKIT_SWISH;
    if (layer.options.kind != NORMKIT_GLOBAL_RESPONSE || !is_slow || !activation.input.is_in_order())
    {
        return {};
    }
    layer.options.input_activation = activation.kind;
    layer.options.input_activation_a = activation.a;
    layer.terms = {activation.input};
    return layer;
}

/// One of the terms is a sum. There may be three, of which one broadcasts.
template <size_t index>
Match add_before(FusedLayer layer)
{
    if (!takes_neighbours(layer) || layer.terms.size() == 3 || index >= layer.terms.size())
    {
        return {};
    }
    const Term sum = layer.terms[index];
    const Operation add = made_by(sum, "Add");
    if (!sum.is_in_order() || add.node != sum.value->producer || !add[0] || !add[1] || is_fused_by_runtime(add))
    {
        return {};
    }
    if (layer.terms.size() == 1)
    {
        layer.sum = sum;
    }
    layer.terms[index] = add[0];
    layer.terms.insert(layer.terms.begin() + index + 1, add[1]);
    const auto has_few_others = [&](const Term &whole)
    {
        const auto is_within = [&](const Term &term) { return !widens(term, whole); };
        const auto is_smaller = [&](const Term &term) { return is_broadcast_to(term, whole); };
        return std::all_of(layer.terms.begin(), layer.terms.end(), is_within) &&
               std::count_if(layer.terms.begin(), layer.terms.end(), is_smaller) <= 1;
    };
    return std::any_of(layer.terms.begin(), layer.terms.end(), has_few_others) ? Match(layer) : Match();
}

template <Step::Kind kind>
Match step_after(FusedLayer layer)
{
    const Operation operation = next(layer, kind == Step::Scale ? "Mul" : "Add");
    const Term operand = other_input(layer, operation);
    if (!is_open(layer) || !operand || !folds(layer, operand) || widens(operand, layer.output))
    {
        return {};
    }
    layer.add_step(kind, operand);
    return ending_at(layer, operation.node);
}

Match residual_after(FusedLayer layer)
{
    const Operation add = next(layer, "Add");
    const Term residual = other_input(layer, add);
    if (!is_open(layer) || !residual || is_broadcast_to(residual, layer.output) || widens(residual, layer.output) ||
        is_fused_by_runtime(add))
    {
        return {};
    }
    layer.residual = residual;
    return ending_at(layer, add.node);
}

/// F32 that is narrowed again. What follows is computed before the one rounding.
Match cast_after(const FusedLayer &layer)
{
    const Operation cast = next(layer, "Cast");
    const bool narrows = cast && layer.output.value->is_f32() && cast.node->output(0)->is_f16();
    return narrows && takes_neighbours(layer) && layer.input().is_in_order() ? ending_at(layer, cast.node) : Match();
}

/// A Transpose that puts the axes back as the input has them, so that neither needs to happen.
Match transpose_after(FusedLayer layer)
{
    const Value &value = *layer.output.value;
    const Node *node = value.has_one_use() ? value.readers[0] : nullptr;
    const Term before = node != nullptr ? before_transpose(Term::of(node->output(0))) : Term{};
    if (!before || !layer.names_reduced_axes() || layer.residual || !layer.statistics.empty() ||
        layer.terms.size() != 1)
    {
        return {};
    }
    const AxisSet reduced = std::exchange(layer.options.axes, 0);
    for (size_t axis = 0; axis < layer.rank(); ++axis)
    {
        layer.options.axes |= (reduced & only(before.axes[axis])) != 0 ? only(axis) : 0;
    }
    for (Operand *operand : layer.inputs())
    {
        const AxisMap axes = operand->axes;
        std::transform(before.axes.begin(), before.axes.end(), operand->axes.begin(),
                       [&](int64_t axis) { return axes[axis]; });
    }
    return layer.input().is_in_order() ? ending_at(layer, node) : Match();
}

/// The longest activation of the output. One that is spelled out ends within five nodes, whichever way they are walked.
Match activation_after(const FusedLayer &layer)
{
    Match longest;
    const bool is_free = takes_neighbours(layer) && layer.options.activation == NORMKIT_IDENTITY;
    const Value *value = layer.output.value;
    for (int distance = 0; is_free && distance < 5 && value != nullptr && !value->readers.empty(); ++distance)
    {
        const Node *node = value->readers[0];
        value = node->output(0);
        const Activation activation = node->type != "Transpose" ? match_activation(Term::of(value)) : Activation{};
        if (activation.input.value == layer.output.value && activation.input.axes == layer.output.axes)
        {
            longest = ending_at(layer, node);
            longest->options.activation = activation.kind;
            longest->options.activation_a = activation.a;
            longest->options.activation_b = activation.b;
        }
    }
    return longest;
}

/// A layer that grows by those rules whose result can be taken.
struct Growing
{
    FusedLayer layer;
    const CanTake &can_take;

    template <typename Rule>
    bool take(Rule rule)
    {
        const Match grown = rule(layer);
        const bool is_taken = grown && can_take(*grown);
        if (is_taken)
        {
            layer = *grown;
        }
        return is_taken;
    }

    void take_all_after()
    {
        while (take(activation_after) || take(step_after<Step::Scale>) || take(step_after<Step::Shift>) ||
               take(transpose_after) || take(residual_after) || take(cast_after))
        {
        }
    }
};
} // namespace

FusedLayer with_neighbours(FusedLayer layer, const CanTake &can_take)
{
    Growing growing{std::move(layer), can_take};
    growing.take(between_reshapes);

    // A Transpose before is worth taking only if one after undoes it.
    Growing transposed = growing;
    if (transposed.take(transpose_before))
    {
        transposed.take_all_after();
    }
    if (transposed.layer.input().value != growing.layer.input().value && transposed.layer.input().is_in_order())
    {
        growing.layer = transposed.layer;
    }
    growing.take_all_after();

    growing.take(activation_before);
    growing.take(cast_before);
    while (growing.take(add_before<0>) || growing.take(add_before<1>))
    {
    }
    return growing.layer;
}
} // namespace normkit::ort
