#pragma once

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
