#pragma once

/// @file
/// What the runtime will do to a graph's nodes after the providers have chosen theirs, if they are left to it. Taking
/// one of these would cost more than it saves.

#include "FusedLayer.h"

namespace normkit::ort
{
/// Whether the runtime folds an Add into the convolution or quantized product before it, or adds in the blocked layout.
bool is_fused_by_runtime(const Operation &add);

/// Whether a whole layer, with all the neighbours that it could take, is still better left to the runtime.
bool is_better_left(const FusedLayer &layer);
} // namespace normkit::ort
