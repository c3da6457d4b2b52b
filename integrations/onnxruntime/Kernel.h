#pragma once

#include "FusedLayer.h"
#include "SessionThreads.h"

#include <map>
#include <memory>
#include <mutex>

namespace normkit::ort
{
/// Runs a fused node, on the session's threads. Many threads may run it at once.
///
/// That is one call of normkit's, unless the shapes turn out to broadcast in a way that the graph did not show and that
/// normkit has no form for. The run then takes the layer's steps one by one, which is slow, and says so in the log.
class Kernel
{
public:
    /// Copies the layer's constants, which must happen while its graph can be read. The runtime then need not pass
    /// them.
    static void copy_constants(FusedLayer &layer);

    /// `node` is the fused node. Of the layer's graph the kernel keeps nothing.
    Kernel(FusedLayer layer, Ort::ConstNode node, const Ort::Logger &logger);

    /// Throws if the nodes that it replaces would have refused the tensors.
    void run(OrtKernelContext *context) const;

private:
    class Run;

    /// The normkit layer for tensors of these roles and types, or null if normkit refuses them.
    const normkit_layer *layer_for(const normkit_tensor *tensors, size_t count) const;

    FusedLayer _layer;
    std::string _name;
    Ort::Logger _logger;
    mutable SessionThreads _threads;

    mutable std::mutex _mutex;
    /// By roles and types, since which term broadcasts may change from run to run.
    mutable std::map<uint64_t, std::unique_ptr<normkit_layer, decltype(&normkit_destroy)>> _layers;
};
} // namespace normkit::ort
