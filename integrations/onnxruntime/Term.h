#pragma once

/// @file
/// The words in which patterns are written. A pattern is read from its result upwards. Every question may be asked of
/// a term or an operation that is not there, and gives another such, so a pattern needs one test at its end.
///
/// Before a provider sees the graph, the runtime pushes Transposes through it, and leaves them anywhere in a chain.
/// Terms therefore look through Transposes, and keep track of the axes.

#include "Graph.h"

#include <utility>

namespace normkit::ort
{
/// A value of known rank, and how it lies along the axes of the layer that is being matched.
struct Term
{
    const Value *value = nullptr;
    AxisMap axes;

    /// A value that has the layer's own axes.
    static Term of(const Value *value);
    /// A vector that lies along one axis of the layer.
    static Term along(const Value *value, size_t axis, size_t rank);

    explicit operator bool() const { return value != nullptr; }
    size_t rank() const { return axes.rank(); }
    bool is_in_order() const { return axes == in_order(rank()); }

    /// Along an axis of the layer. It may be `unknown`.
    int64_t size(size_t axis) const { return axes[axis] == no_axis ? 1 : (*value->shape)[axes[axis]]; }
    /// The layer's axes along which its size is not known to be 1.
    AxisSet varying_axes() const;

    /// The number, if it is a constant of one element.
    std::optional<double> scalar() const;
    /// Whether it is that number, to the precision of its type.
    bool is(double number) const;
};

/// A node, and how its result lies along the layer's axes.
struct Operation
{
    const Node *node = nullptr;
    AxisMap axes;

    explicit operator bool() const { return node != nullptr; }
    /// An input, which broadcasts against the result as in NumPy.
    Term operator[](size_t index) const;
};

/// What makes `term`, behind any Transposes, if it is of that type.
Operation made_by(const Term &term, std::string_view type);

/// The input of the Transpose that makes `term`.
Term before_transpose(const Term &term);

/// If both are the same tensor but for Transposes, and lie alike: the last value that they share.
Term same(const Term &first, const Term &second);

/// The two inputs of a commutative operation, each way round.
std::array<std::pair<Term, Term>, 2> either_order(const Operation &operation);

/// Where `term` is x + c or x·c, as `type` says, for the constant c: x.
Term beside_constant(const Term &term, std::string_view type, double constant);

/// A reduction that keeps its axes, such as ReduceMean.
struct Reduction
{
    Term input;
    AxisSet axes = 0; ///< Of the layer.
};
Reduction reduced_by(const Term &term, std::string_view type);

/// ONNX's axis numbers, which may count from the end, as a set. It is empty if one is out of range.
AxisSet set_of(const std::vector<int64_t> &axes, size_t rank);

/// Whether `shape` is made by a Shape node that gives all the sizes of `value`.
bool is_shape_of(const Value *shape, const Value *value);
} // namespace normkit::ort
