#pragma once

/// @file
/// The only checks of a layer's options and tensors. A front refuses just what it cannot translate.

#include "src/core/plan/Indexing.h"

namespace normkit
{
/// Refuses options that no tensors could make right.
void validate_options(const Description &layer);

/// Refuses an operand's type, or its quantization. The input comes first. An integer tensor whose scales are another
/// operand's business gets the encoding that passes are to use.
void validate_type(const Description &layer, View &view);

/// Refuses options and operands that do not fit each other. It completes the description: with the views' sizes in
/// bytes, the outputs that were missing or open, and the output's shape.
///
/// `configured`, if not null, is a valid description with the same options. The operands and their types must be its.
void validate(Description &layer, Indexings &indexings, const Description *configured);

/// For an enumeration whose values run from 0 to `last`.
template <typename Enum>
void require_enumerator(const Description &layer, const char *name, Enum value, Enum last)
{
    if (static_cast<unsigned int>(value) > static_cast<unsigned int>(last))
    {
        layer.refuse("%s is %d; it must be an enumerator, from 0 to %d", name, static_cast<int>(value),
                     static_cast<int>(last));
    }
}
} // namespace normkit
