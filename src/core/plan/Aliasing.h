#pragma once

/// @file
/// The checks of where tensors lie, which every run makes.

#include "src/core/plan/Description.h"

namespace normkit
{
/// False if each axis steps over all the smaller ones, as in any dense, padded, sliced or transposed tensor.
bool may_overlap_itself(const View &view);

/// Whether some bytes reach into the span of a view.
inline bool reaches_into(const Location &bytes, size_t size, const Location &location, const View &view)
{
    return location.address < bytes.address + size && bytes.address < location.address + view.span &&
           bytes.space == location.space;
}

/// For a misaligned view, or one whose span meets a written one's. It returns if that is no fault after all.
void check_suspect(const Description &layer, const Locations &locations, const View &written, const View &other);

/// Throws for misaligned elements, and for a written tensor that shares bytes with another, unless it exactly replaces
/// an input that it may run in place of. Views that interleave without sharing an element are accepted.
inline void check_locations(const Description &layer, const Locations &locations)
{
    for (const Operand operand : OperandsIn(layer.present() & written_operands))
    {
        const View &written = layer[operand];
        const Location bytes = locations[operand];
        const size_t size = written.span;
        for (const View &other : layer.views())
        {
            const Location &location = locations[other.operand];
            if ((location.address & (other.element_size - 1)) != 0 ||
                (&other != &written && reaches_into(bytes, size, location, other)))
            {
                check_suspect(layer, locations, written, other);
            }
        }
    }
}
} // namespace normkit
