#pragma once

#include "Term.h"
#include "arm_compute/normkit.h"

#include <memory>

namespace normkit::ort
{
struct Constant;

/// A value that a layer reads or writes.
struct Operand : Term
{
    Operand() = default;
    Operand(const Term &term) : Term(term) {}

    /// A kernel knows it by one of these instead of `value`: its place among the fused node's inputs or outputs, or a
    /// copy of a constant. An output that nothing reads has neither.
    /// @{
    std::optional<size_t> place;
    std::shared_ptr<const Constant> constant;
    bool is_bound() const { return place || constant; }
    /// @}
};

/// A multiplication or an addition after the normalization, its own γ and β included.
struct Step
{
    enum Kind
    {
        Scale,
        Shift
    };
    Kind kind;
    Operand operand;
};

/// A tensor that normkit is given as it is.
struct Parameter
{
    normkit_role role;
    Operand operand;
};

/// An output besides the result. ONNX's `InvStdDev` is made from `NORMKIT_SAVED_VARIANCE`.
struct Statistic
{
    normkit_role role;
    Operand output;  ///< It may be absent.
    Operand initial; ///< Of a running statistic.
};

/// The two Reshapes between which a normalization of each [n, g, ...] is a group normalization.
struct Reshapes
{
    Shape grouped;            ///< What the first asks for, where 0 and -1 have their meanings in ONNX.
    Operand restored;         ///< What the second asks for. If absent, the shape from before the first.
    bool allows_zero = false; ///< The second's `allowzero`.
};

/// What one fused node computes:
///
///     sum    = terms[0] + terms[1] + terms[2]
///     output = activation(steps(normalize(sum)) + residual)
///
/// All of it broadcasts as the nodes did. The layer's axes are those of its output, in order; with `reshapes`, the
/// terms and the sum keep those from before the first Reshape.
struct FusedLayer
{
    FusedLayer(normkit_kind kind, const Term &input, const Term &result, AxisSet axes, float epsilon)
        : terms{input}, output(result)
    {
        normkit_options_init(&options, sizeof options, kind);
        options.axes = axes;
        options.epsilon = epsilon;
    }

    normkit_options options{};
    std::vector<Operand> terms;
    std::optional<Reshapes> reshapes;
    std::vector<Parameter> parameters;
    std::vector<Step> steps;
    Operand residual;

    Operand output;
    Operand sum;
    std::vector<Statistic> statistics;

    size_t rank() const { return output.rank(); }
    const Term &input() const { return terms.front(); }
    /// If not, `options.axes` names the channels.
    bool names_reduced_axes() const
    {
        return options.kind == NORMKIT_LAYER || options.kind == NORMKIT_RMS || options.kind == NORMKIT_L2;
    }

    /// Adds a step, unless its operand is a constant that changes nothing.
    void add_step(Step::Kind kind, const Term &operand);

    std::vector<Operand *> inputs();
    std::vector<Operand *> outputs();
};

/// A layer, if the nodes are one.
using Match = std::optional<FusedLayer>;
} // namespace normkit::ort
