#pragma once

#include "arm_compute/runtime/IFunction.h"

#include <memory>

namespace arm_compute
{
class IMemoryManager;

namespace detail
{
class BoundOperator;
class Operator;

/// What the functions of both back ends share: a layer with its tensors. They may receive memory after `configure`, and
/// other memory or sizes between runs.
class LayerFunction : public IFunction
{
public:
    /// Functions with one manager share their workspace. Without one they share the library's.
    LayerFunction(std::shared_ptr<IMemoryManager> memory_manager = nullptr) : _memory_manager(std::move(memory_manager))
    {
    }
    LayerFunction(const LayerFunction &) = delete;
    LayerFunction(LayerFunction &&) = default;
    LayerFunction &operator=(const LayerFunction &) = delete;
    LayerFunction &operator=(LayerFunction &&) = default;
    ~LayerFunction() override = default;

    void run() override;

protected:
    std::shared_ptr<IMemoryManager> _memory_manager;
    std::shared_ptr<BoundOperator> _bound;
};
} // namespace detail
} // namespace arm_compute
