#include "Provider.h"

#include "Kernel.h"

namespace normkit::ort
{
namespace
{
/// A kernel, as the runtime calls it. It needs no state for each session, since it belongs to one.
struct CompiledNode : OrtNodeComputeInfo
{
    CompiledNode(const FusedLayer &layer, Ort::ConstNode node, const Ort::Logger &logger)
        : OrtNodeComputeInfo{}, kernel(layer, node, logger)
    {
        ort_version_supported = api_version;
        CreateState = [](OrtNodeComputeInfo *, OrtNodeComputeContext *, void **state) -> OrtStatus *
        {
            *state = nullptr;
            return nullptr;
        };
        Compute = [](OrtNodeComputeInfo *self, void *, OrtKernelContext *context)
        { return guarded([&] { static_cast<CompiledNode *>(self)->kernel.run(context); }); };
        ReleaseState = [](OrtNodeComputeInfo *, void *) {};
    }

    Kernel kernel;
};

/// Such as: took 3 nodes that give 'y': Add, LayerNormalization, Relu
std::string describe(const Fusion &fusion)
{
    const size_t count = fusion.nodes.size();
    std::string text = "took " + std::to_string(count) + (count == 1 ? " node that gives '" : " nodes that give '") +
                       fusion.layer.output.value->name + "'";
    for (const Node *node : fusion.nodes)
    {
        text += (node == fusion.nodes.front() ? ": " : ", ") + node->type;
    }
    return text;
}
} // namespace

Provider::Provider(const OrtLogger *logger, bool takes_one_graph)
    : OrtEp{}, _logger(logger), _takes_one_graph(takes_one_graph)
{
    ort_version_supported = api_version;
    GetName = [](const OrtEp *) noexcept { return provider_name; };
    GetCapability = [](OrtEp *self, const OrtGraph *graph, OrtEpGraphSupportInfo *choices) noexcept
    { return guarded([&] { static_cast<Provider *>(self)->choose(Ort::ConstGraph(graph), choices); }); };
    Compile = [](OrtEp *self, const OrtGraph **, const OrtNode **nodes, size_t count, OrtNodeComputeInfo **compiled,
                 OrtNode **) noexcept
    { return guarded([&] { static_cast<Provider *>(self)->compile(nodes, count, compiled); }); };
    ReleaseNodeComputeInfos = [](OrtEp *, OrtNodeComputeInfo **compiled, size_t count) noexcept
    { std::for_each_n(compiled, count, [](OrtNodeComputeInfo *node) { delete static_cast<CompiledNode *>(node); }); };
}

void Provider::choose(Ort::ConstGraph graph, OrtEpGraphSupportInfo *choices)
{
    _fusions.clear();
    _graph = std::make_unique<Graph>(graph);
    _fusions = partition(*_graph);
    if (_takes_one_graph && _has_compiled && !_fusions.empty())
    {
        log(_logger, "leaves the graph '" + graph.GetName() + "' alone: before 1.25, the runtime can fuse in only one");
        _fusions.clear();
    }
    for (Fusion &fusion : _fusions)
    {
        Kernel::copy_constants(fusion.layer);
        std::vector<const OrtNode *> nodes(fusion.nodes.size());
        std::transform(fusion.nodes.begin(), fusion.nodes.end(), nodes.begin(),
                       [](auto *node) { return node->handle; });
        // In an .ort file a subgraph is fed all that it once read of outer graphs, and fails if no node still reads it.
        const bool drops_constants = graph.GetParentNode() == nullptr;
        const OrtNodeFusionOptions options{api_version, drops_constants};
        Ort::ThrowOnError(
            Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(choices, nodes.data(), nodes.size(), &options));
    }
}

void Provider::compile(const OrtNode *const *nodes, size_t count, OrtNodeComputeInfo **compiled)
{
    std::vector<std::unique_ptr<CompiledNode>> kernels;
    for (size_t index = 0; index < count; ++index)
    {
        const Ort::ConstNode node(nodes[index]);
        const Fusion fusion = take_fusion_for(node);
        kernels.push_back(std::make_unique<CompiledNode>(fusion.layer, node, _logger));
        log(_logger, describe(fusion));
    }
    std::transform(kernels.begin(), kernels.end(), compiled, [](auto &kernel) { return kernel.release(); });
    _has_compiled = true;
    if (_fusions.empty())
    {
        _graph.reset();
    }
}

Fusion Provider::take_fusion_for(Ort::ConstNode fused_node)
{
    for (const Ort::ConstValueInfo &output : fused_node.GetOutputs())
    {
        const std::string name = output.GetName();
        const auto gives_it = [&](const Fusion &fusion) { return fusion.layer.output.value->name == name; };
        if (const auto found = std::find_if(_fusions.begin(), _fusions.end(), gives_it); found != _fusions.end())
        {
            Fusion fusion = std::move(*found);
            _fusions.erase(found);
            return fusion;
        }
    }
    throw std::logic_error("normkit was asked to compile '" + fused_node.GetName() + "', which it had not chosen");
}
} // namespace normkit::ort
