#pragma once

/// @file
/// The list of passes that computes a layer.

#include "src/core/plan/Description.h"

namespace normkit
{
/// A pass, and where its input and output are. Its other operands are the layer's, or their staged copies.
struct Step
{
    /// Leaves the members unset, since planning fills them on every new shape.
    Step() {} // NOLINT(modernize-use-equals-default)

    enum class Purpose : uint8_t
    {
        Compute,
        StageIn, ///< Copies `input` from the caller's tensor to the workspace.
        StageOut ///< Copies `output` the other way.
    };

    const char *name;
    Purpose purpose;
    Operand input;
    Operand output;
    Pass pass;
};

struct Steps
{
    std::vector<Step> all; ///< In order. An empty layer has none.
    OperandSet staged = 0;
    std::array<size_t, num_operands> staged_bytes; ///< Of the staged operands.
};

/// Validates a layer, completing its description, and lists its passes. It allocates only if `steps` lacks the room.
/// See `validate` for `configured`.
void plan_steps(Description &layer, Steps &steps, const Description *configured = nullptr);
} // namespace normkit
