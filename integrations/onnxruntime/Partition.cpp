#include "Partition.h"

#include "Patterns.h"
#include "RuntimeFusions.h"

#include <unordered_set>

namespace normkit::ort
{
namespace
{
using Nodes = std::unordered_set<const Node *>;
using Values = std::unordered_set<const Value *>;

Values values_of(const std::vector<Operand *> &operands)
{
    Values values;
    for (const Operand *operand : operands)
    {
        values.insert(operand->value);
    }
    return values;
}

/// Whether every operand was found and is F32 or F16, and normkit takes the options.
bool is_valid(FusedLayer layer)
{
    const AxisSet axes = layer.options.axes;
    layer.reshapes.reset();
    const auto is_float = [](const Operand *x) { return *x && (x->value->is_f32() || x->value->is_f16()); };
    const auto are_floats = [&](const auto &all) { return std::all_of(all.begin(), all.end(), is_float); };
    if (axes == 0 || axes >= only(layer.rank()) || !are_floats(layer.inputs()) || !are_floats(layer.outputs()))
    {
        return false;
    }
    const Shape shape(layer.rank(), 1);
    const normkit_tensor input =
        normkit_dense(NORMKIT_INPUT, NORMKIT_F32, nullptr, static_cast<int32_t>(shape.rank()), shape.begin());
    layer.options.groups = std::min(layer.options.groups, 1);
    return normkit_validate(&layer.options, &input, 1) == NORMKIT_OK;
}

/// The nodes that make the layer's outputs from its inputs.
Nodes nodes_of(FusedLayer layer)
{
    const Values inputs = values_of(layer.inputs());
    Nodes nodes;
    std::vector<const Node *> pending;
    const auto reach = [&](const Value *value)
    {
        if (value->producer != nullptr && nodes.insert(value->producer).second)
        {
            pending.push_back(value->producer);
        }
    };
    for (const Operand *output : layer.outputs())
    {
        reach(output->value);
    }
    while (!pending.empty())
    {
        const Node *node = pending.back();
        pending.pop_back();
        for (const Value *input : node->inputs)
        {
            if (input != nullptr && inputs.count(input) == 0)
            {
                reach(input);
            }
        }
    }
    return nodes;
}

/// Whether the nodes read all the layer's inputs and make none of them, and all else that they make is theirs alone.
bool is_self_contained(FusedLayer layer, const Nodes &nodes)
{
    const auto is_inside = [&](const Node *node) { return nodes.count(node) != 0; };
    for (const Value *input : values_of(layer.inputs()))
    {
        if (is_inside(input->producer) || std::none_of(input->readers.begin(), input->readers.end(), is_inside))
        {
            return false;
        }
    }
    const Values outputs = values_of(layer.outputs());
    for (const Node *node : nodes)
    {
        for (const Value *value : node->outputs)
        {
            if (value != nullptr && outputs.count(value) == 0 &&
                (value->is_graph_output || !std::all_of(value->readers.begin(), value->readers.end(), is_inside)))
            {
                return false;
            }
        }
    }
    return layer.output.value->is_used();
}

class Partitioner
{
public:
    explicit Partitioner(const Graph &graph) : _graph(graph) {}

    std::vector<Fusion> run()
    {
        const CanTake can_take = [this](const FusedLayer &layer) { return this->can_take(layer); };
        for (const Node &node : _graph.nodes())
        {
            std::vector<FusedLayer> layers;
            if (const Match match = match_operator(node))
            {
                layers = {*match};
            }
            else if (node.type != "Transpose")
            {
                layers = match_chains(Term::of(node.output(0)));
            }
            if (const auto layer = std::find_if(layers.begin(), layers.end(), can_take); layer != layers.end())
            {
                const FusedLayer grown = with_neighbours(*layer, can_take);
                if (!is_better_left(grown))
                {
                    take(grown);
                }
            }
        }
        return std::move(_fusions);
    }

private:
    bool can_take(const FusedLayer &layer) const
    {
        if (!is_valid(layer))
        {
            return false;
        }
        const Nodes nodes = nodes_of(layer);
        const auto is_free = [&](const Node *node) { return node->is_free && _owners.count(node) == 0; };
        return std::all_of(nodes.begin(), nodes.end(), is_free) && is_self_contained(layer, nodes) &&
               !feeds_itself(nodes);
    }

    /// Whether a path leaves the nodes and comes back. A fusion on the way counts as the one node that it will be.
    bool feeds_itself(const Nodes &nodes) const
    {
        // Only a fusion leads back in the topological order, so no path returns from beyond all of them.
        size_t end = _end;
        for (const Node *node : nodes)
        {
            end = std::max(end, node->position);
        }
        Nodes seen = nodes;
        std::vector<const Node *> pending(nodes.begin(), nodes.end());
        const auto reach = [&](const Node *node)
        {
            if (node->position <= end && seen.insert(node).second)
            {
                pending.push_back(node);
            }
        };
        while (!pending.empty())
        {
            const Node *node = pending.back();
            pending.pop_back();
            if (const auto owner = _owners.find(node); owner != _owners.end())
            {
                std::for_each(_fusions[owner->second].nodes.begin(), _fusions[owner->second].nodes.end(), reach);
            }
            for (const Value *value : node->outputs)
            {
                for (size_t index = 0; value != nullptr && index < value->readers.size(); ++index)
                {
                    if (nodes.count(value->readers[index]) != 0 && nodes.count(node) == 0)
                    {
                        return true;
                    }
                    reach(value->readers[index]);
                }
            }
        }
        return false;
    }

    void take(const FusedLayer &layer)
    {
        const Nodes nodes = nodes_of(layer);
        Fusion fusion{layer, {nodes.begin(), nodes.end()}};
        std::sort(fusion.nodes.begin(), fusion.nodes.end(), [](auto *a, auto *b) { return a->position < b->position; });
        for (const Node *node : nodes)
        {
            _owners[node] = _fusions.size();
        }
        _end = std::max(_end, fusion.nodes.back()->position);
        _fusions.push_back(std::move(fusion));
    }

    const Graph &_graph;
    std::vector<Fusion> _fusions;
    std::unordered_map<const Node *, size_t> _owners; ///< Places in `_fusions`.
    size_t _end = 0;                                  ///< The last position of any node that is taken.
};
} // namespace

std::vector<Fusion> partition(const Graph &graph)
{
    return Partitioner(graph).run();
}
} // namespace normkit::ort
