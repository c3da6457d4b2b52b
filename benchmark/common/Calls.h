#pragma once

/// @file
/// A problem through normkit's interfaces.

#include "arm_compute/core/Types.h"
#include "arm_compute/function_info/ActivationLayerInfo.h"
#include "benchmark/common/Problem.h"

#include <stdexcept>

namespace bench
{
arm_compute::DataType data_type(normkit_type type);
arm_compute::ActivationLayerInfo activation_info(normkit_activation activation, float a, float b);
arm_compute::NormalizationLayerInfo local_response_info(const Workload &w);

/// Configures the class that Arm Compute Library has too, with ACL's arguments, and returns its `run`. With
/// `BENCHMARK_AGAINST_ACL` defined, it builds against that library.
Call cpp_call(const Problem &problem);

/// A layer of the C interface. Failures throw the library's message.
class Layer
{
public:
    using Tensors = std::vector<normkit_tensor>;

    Layer(const normkit_options &options, const Tensors &tensors)
    {
        normkit_layer *layer = nullptr;
        require(normkit_create(&options, tensors.data(), tensors.size(), &layer));
        _layer.reset(layer, normkit_destroy);
    }

    void run(const Tensors &tensors) const { require(normkit_run(_layer.get(), tensors.data(), tensors.size())); }

private:
    static void require(normkit_status status)
    {
        status == NORMKIT_OK ? void() : throw std::runtime_error(normkit_last_error());
    }

    std::shared_ptr<normkit_layer> _layer;
};

/// On the CPU, through the interface that the workload names.
inline Call cpu_call(const Problem &p)
{
    return p.is_via_cpp ? cpp_call(p) : [layer = Layer(p, p.tensors), &p] { layer.run(p.tensors); };
}
} // namespace bench
