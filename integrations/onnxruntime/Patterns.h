#pragma once

/// @file
/// The matchers. They say what nodes compute; whether those nodes can be taken is `Partition`'s question.

#include "FusedLayer.h"

#include <functional>

namespace normkit::ort
{
/// A normalization operator. An operand that it could not place is absent from the layer, which is then not taken.
Match match_operator(const Node &node);

/// The normalizations that a chain of simple operators may spell out to give `result`, the longest chain first.
std::vector<FusedLayer> match_chains(const Term &result);

struct Activation
{
    Term input;
    normkit_activation kind = NORMKIT_IDENTITY;
    float a = 0;
    float b = 0;
};

/// The activation, as an operator or spelled out, that gives `result`. If there is none, its input is absent.
Activation match_activation(const Term &result);

/// Whether a layer's nodes can become one node.
using CanTake = std::function<bool(const FusedLayer &)>;

/// Grows a layer, which can be taken, over as many of its neighbours as can be taken with it.
FusedLayer with_neighbours(FusedLayer layer, const CanTake &can_take);
} // namespace normkit::ort
