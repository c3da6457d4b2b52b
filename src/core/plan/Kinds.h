#pragma once

/// @file
/// The kinds of layer, and what each takes.

#include "src/core/plan/Pass.h"

namespace normkit
{
enum class Kind
{
    Batch,         ///< From given statistics.
    BatchTraining, ///< From the batch's own.
    Instance,
    Group,
    Layer,
    RMS,
    L2,
    MeanStdDev,
    PlanarYUV,
    FuseBatch,
    LocalResponse,
    Activation,
    Multiplication,
    GlobalResponse,
    Pixels,
    LocalResponseOfSquares ///< It is given the input's squares too.
};

struct KindRule
{
    /// What the axes that the caller names are to the layer.
    enum Axes : uint8_t
    {
        Channels,          ///< All the others are reduced.
        ChannelsOfSamples, ///< All the others but the batch are reduced.
        Reduced,           ///< They index gamma and beta too.
        Window,
        None
    };
    enum Trait : uint8_t
    {
        Centres = 1,       ///< Subtracts a mean.
        OnlyFloats = 2,    ///< Takes no 8-bit tensor.
        KeepsType = 4,     ///< The output has the input's type.
        HasNoEpilogue = 8, ///< Applies no scale and no activation.
        HasNoBackward = 16
    };
    struct Renaming
    {
        Operand operand;
        const char *name;
    };

    bool has(Trait trait) const { return (traits & trait) != 0; }
    OperandSet allowed() const { return required | optional | set_of(Input, Output); }
    /// What it reads, and the gradients of that and of its results.
    OperandSet allowed_backward() const;

    const char *name;
    Operation operation;
    Axes axes;
    OperandSet required; ///< Besides the input.
    OperandSet optional; ///< Besides the output.
    unsigned int traits;
    std::array<Renaming, 2> renamings{}; ///< Operands that its `configure` calls something else.
};

/// In the order of `Kind`.
extern const KindRule kind_rules[];

inline const KindRule &rule_of(Kind kind)
{
    return kind_rules[static_cast<size_t>(kind)];
}
} // namespace normkit
