#pragma once

/// @file
/// Layers that are several simpler ones in a row, with F32 intermediates in the workspace.
///
/// | Form | Stages |
/// |---|---|
/// | An input with a scale for each channel | Multiply by the scales; normalize |
/// | An output with one | Normalize; divide by the scales |
/// | A dynamic output | Normalize; normalize each block by its largest magnitude, and save what it was divided by |
/// | Global response | Activate; measure each channel; normalize those norms by their mean; multiply by the result |
/// | Pixels | One, on the input seen along the output's axes |
///
/// The pass that normalizes takes the usual scales itself: see `Operation::Normalize`.
/// A back end may take the usual dynamic outputs, those of normalized rows, in the pass that normalizes.

#include "src/core/plan/Indexing.h"
#include "src/core/plan/Steps.h"

namespace normkit
{
inline bool is_composed(const Description &layer)
{
    return (layer.present() & scale_operands) != 0 || layer.options.kind == Kind::GlobalResponse ||
           layer.options.kind == Kind::Pixels;
}

/// Adds the steps of a valid, composed layer that is not empty.
void compose(const Description &layer, const Indexings &indexings, Steps &steps);
} // namespace normkit
