#pragma once

/// @file
/// How the plug-in finds its layers. `Graph` is a view of the runtime's graph, and `Term` has the words in which
/// patterns are written. Operators.cpp, Chains.cpp and Activations.cpp hold one function for each pattern, and
/// Neighbours.cpp grows a match. All of them give a `FusedLayer`. This file alone decides whether its nodes can become
/// one, and `Kernel` runs it.

#include "FusedLayer.h"

namespace normkit::ort
{
/// A layer, and the nodes that it replaces.
struct Fusion
{
    FusedLayer layer;
    std::vector<const Node *> nodes; ///< In topological order.
};

/// Everything that the provider takes from a graph. No two share a node, and the graph stays acyclic with all of them.
std::vector<Fusion> partition(const Graph &graph);
} // namespace normkit::ort
