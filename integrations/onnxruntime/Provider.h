#pragma once

#include "Partition.h"

#include <memory>

namespace normkit::ort
{
constexpr const char *provider_name = "NormkitExecutionProvider";

/// Runs `function`, and gives the runtime any exception as a status.
template <typename Function>
OrtStatus *guarded(Function function) noexcept
{
    try
    {
        function();
        return nullptr;
    }
    catch (const Ort::Exception &error)
    {
        return Ort::GetApi().CreateStatus(error.GetOrtErrorCode(), error.what());
    }
    catch (const std::exception &error)
    {
        return Ort::GetApi().CreateStatus(ORT_FAIL, error.what());
    }
}

/// One session's execution provider. The runtime offers it each graph of the model, subgraphs first, and has it compile
/// what it took from one graph before it offers the next: all in one call, or for a model in its own format
/// (.ort) one fused node at a time.
class Provider : public OrtEp
{
public:
    Provider(const OrtLogger *logger, bool takes_one_graph);

private:
    void choose(Ort::ConstGraph graph, OrtEpGraphSupportInfo *choices);
    void compile(const OrtNode *const *nodes, size_t count, OrtNodeComputeInfo **compiled);
    Fusion take_fusion_for(Ort::ConstNode fused_node);

    Ort::Logger _logger;
    bool _takes_one_graph;
    bool _has_compiled = false;
    std::unique_ptr<Graph> _graph; ///< The latest that was offered.
    std::vector<Fusion> _fusions;  ///< Those of that graph that are not compiled yet.
};
} // namespace normkit::ort
