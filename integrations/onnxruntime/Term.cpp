#include "Term.h"

#include <cmath>

namespace normkit::ort
{
Term Term::of(const Value *value)
{
    return value != nullptr && value->shape ? Term{value, in_order(value->shape->rank())} : Term{};
}

Term Term::along(const Value *value, size_t axis, size_t rank)
{
    if (of(value).rank() != 1 || axis >= rank)
    {
        return {};
    }
    Term term{value, AxisMap(rank, no_axis)};
    term.axes[axis] = 0;
    return term;
}

AxisSet Term::varying_axes() const
{
    AxisSet set = 0;
    for (size_t axis = 0; axis < rank(); ++axis)
    {
        set |= size(axis) != 1 ? only(axis) : 0;
    }
    return set;
}

std::optional<double> Term::scalar() const
{
    const std::vector<double> elements = *this && varying_axes() == 0 ? value->constant() : std::vector<double>();
    return elements.size() == 1 ? std::optional(elements[0]) : std::nullopt;
}

bool Term::is(double number) const
{
    const std::optional<double> own = scalar();
    // Half a step of F16, or two of F32: exporters round roots more than once.
    return own && std::abs(*own - number) <= std::abs(number) * (value->is_f16() ? 0x1p-11 : 0x1p-22);
}

Term Operation::operator[](size_t index) const
{
    Term input = *this ? Term::of(node->input(index)) : Term{};
    const size_t rank = *this ? node->output(0)->shape->rank() : 0;
    if (!input || input.rank() > rank)
    {
        return {};
    }
    const auto missing = static_cast<int64_t>(rank - input.rank());
    input.axes = axes;
    for (int64_t &axis : input.axes)
    {
        axis = axis >= missing ? axis - missing : no_axis;
    }
    return input;
}

Term before_transpose(const Term &term)
{
    const Node *node = term ? term.value->producer : nullptr;
    if (node == nullptr || node->type != "Transpose")
    {
        return {};
    }
    const size_t rank = term.value->shape->rank();
    std::vector<int64_t> order = node->integers("perm");
    if (order.empty())
    {
        order.resize(rank);
        std::iota(order.rbegin(), order.rend(), 0);
    }
    const AxisMap axes = in_order(rank);
    if (Term::of(node->input(0)).rank() != rank || rank == 0 ||
        !std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end()))
    {
        return {};
    }
    Term input{node->input(0), term.axes};
    for (int64_t &axis : input.axes)
    {
        axis = axis == no_axis ? no_axis : order[axis];
    }
    return input;
}

Operation made_by(const Term &term, std::string_view type)
{
    if (const Term before = before_transpose(term))
    {
        return made_by(before, type);
    }
    const Node *node = term ? term.value->producer : nullptr;
    const bool is_found = node != nullptr && node->type == type && node->output(0) == term.value;
    // Before opset 7, the arithmetic operators broadcast by a rule of their own, when an attribute asks for it.
    return is_found && node->integer("broadcast", 0) == 0 ? Operation{node, term.axes} : Operation{};
}

Term same(const Term &first, const Term &second)
{
    for (Term one = first; one; one = before_transpose(one))
    {
        for (Term other = second; other; other = before_transpose(other))
        {
            if (one.value == other.value && one.axes == other.axes)
            {
                return one;
            }
        }
    }
    return {};
}

std::array<std::pair<Term, Term>, 2> either_order(const Operation &operation)
{
    if (!operation || operation.node->inputs.size() != 2)
    {
        return {};
    }
    return {{{operation[0], operation[1]}, {operation[1], operation[0]}}};
}

Term beside_constant(const Term &term, std::string_view type, double constant)
{
    for (const auto &[x, other] : either_order(made_by(term, type)))
    {
        if (other.is(constant))
        {
            return x;
        }
    }
    return {};
}

AxisSet set_of(const std::vector<int64_t> &axes, size_t rank)
{
    const auto count = static_cast<int64_t>(rank);
    AxisSet set = 0;
    for (const int64_t axis : axes)
    {
        if (axis < -count || axis >= count)
        {
            return 0;
        }
        set |= only((axis + count) % count);
    }
    return set;
}

Reduction reduced_by(const Term &term, std::string_view type)
{
    const Operation reduce = made_by(term, type);
    if (!reduce[0] || reduce.node->integer("keepdims", 1) == 0)
    {
        return {};
    }
    // The axes were an attribute before they became an input. A reduction that names none is not taken.
    std::vector<int64_t> axes = reduce.node->integers("axes");
    if (const Value *input = reduce.node->input(1))
    {
        const std::vector<double> constant = input->constant();
        axes.assign(constant.begin(), constant.end());
    }
    const AxisSet own = set_of(axes, reduce[0].value->shape->rank());
    AxisSet of_layer = 0;
    for (size_t axis = 0; axis < term.rank(); ++axis)
    {
        of_layer |= reduce.axes[axis] != no_axis && (own & only(reduce.axes[axis])) != 0 ? only(axis) : 0;
    }
    return of_layer != 0 ? Reduction{reduce[0], of_layer} : Reduction{};
}

bool is_shape_of(const Value *shape, const Value *value)
{
    const Node *node = shape != nullptr ? shape->producer : nullptr;
    return node != nullptr && node->type == "Shape" && node->input(0) == value && node->integer("start", 0) == 0 &&
           node->integer("end", max_rank) >= static_cast<int64_t>(Term::of(value).rank());
}
} // namespace normkit::ort
