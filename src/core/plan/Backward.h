#pragma once

/// @file
/// Backward layers, as lists of passes. Nothing is kept from the forward run: the statistics are measured again, while
/// a group is in the cache anyway, and more exactly than a saved F32 could hold them.
///
/// One pass takes the parameters, the scale, an activation, the sum's gradient and, without a gate, the later residual.
/// The rest is peeled off around it, with intermediates in the workspace:
///
/// | Form | Stages |
/// |---|---|
/// | A bias or an earlier residual | Add them again; afterwards copy the input's gradient, or sum it for the bias |
/// | An activation after a gate | Normalize again, and take the activation's slope there |
/// | A gate | Multiply by SiLU(gate) on one side of the pass, and by its slope for the gate's own gradient |
/// | Global response | Its forward stages in reverse |

#include "src/core/plan/Indexing.h"
#include "src/core/plan/Steps.h"

namespace normkit
{
/// Adds the steps of a valid backward layer, which may be empty.
void compose_backward(const Description &layer, const Indexings &indexings, Steps &steps);
} // namespace normkit
