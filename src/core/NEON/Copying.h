#pragma once

#include "src/core/NEON/Workers.h"
#include "src/core/plan/Build.h"

namespace normkit::cpu
{
/// Whether a pass only moves floats one by one, as that which stages a parameter for each group does. The general
/// driver would take a thousand instructions for each few of them.
inline bool copies_elements(const Pass &pass)
{
    const Storage storage = pass.encodings[Input].storage;
    return has_image_layers && pass.statistics == Statistics::None && pass.operation == Operation::Normalize &&
           pass.lanes.size * pass.packs.size == 1 && pass.rows.rank != 0 && pass.operands == set_of(Input, Output) &&
           is_float(storage) && pass.encodings[Output].storage == storage &&
           pass.activation.function == Activation::Function::Identity && pass.gamma.offset == 1.f &&
           pass.beta.offset == 0.f;
}

/// The driver of such a pass.
void copy_elements(const Invocation &invocation, const Workers &workers);
} // namespace normkit::cpu
