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

/// Throws for misaligned elements, and for a written tensor that shares bytes with another, unless it exactly replaces
/// an input that it may run in place of. Views that interleave without sharing an element are accepted.
void check_locations(const Description &layer, const Locations &locations);

/// A quick test that passes most of what `check_locations` does, for a layer that writes its output alone.
class QuickCheck
{
public:
    QuickCheck() = default;
    /// The description must outlive it, unchanged.
    explicit QuickCheck(const Description &layer);

    [[gnu::always_inline]] bool passes(const Locations &locations) const
    {
        const uintptr_t output = locations[Output].address;
        const uintptr_t last_address = output + _last_byte;
        const View *view = _first;
        while (view != _end)
        {
            const uintptr_t address = locations[view->operand].address;
            const bool meets_output = last_address - address < view->span + _last_byte;
            if ((address & (view->element_size - 1)) != 0 ||
                (meets_output && (address != output || (_replaceable >> view->operand & 1) == 0)))
            {
                return false;
            }
            ++view;
        }
        return _end != nullptr;
    }

private:
    const View *_first = nullptr; ///< The given views, or none if the layer writes more than its output.
    const View *_end = nullptr;
    size_t _last_byte = 0;       ///< Of the output.
    OperandSet _replaceable = 0; ///< The output, and the inputs that it may be exactly.
};
} // namespace normkit
