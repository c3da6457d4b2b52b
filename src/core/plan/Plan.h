#pragma once

/// @file
/// The plan: a layer and its tensor infos, reduced to the loops and constants that either back end executes.

#include "src/core/plan/TensorLayout.h"

#include <optional>

namespace arm_compute::detail
{
/// All that is known of a layer before it is given memory.
struct LayerPlan
{
    Layouts layouts; ///< With the output present even in place, and uninitialised outputs filled in.
    Pass plan;
    std::optional<Pass> bias_plan; ///< Folding batch normalization takes a second pass, over `bias_operands`.
};

/// Validates a layer and plans it. It allocates nothing unless it fails.
Status make_plan(const LayerDescriptor &layer, const Operands<ITensorInfo> &infos, LayerPlan &result);

/// The operands of `LayerPlan::bias_plan`, a batch normalization of the bias. Without a bias it takes the mean as
/// its input and negates gamma.
template <typename T>
std::array<T, num_operands> bias_operands(const std::array<T, num_operands> &all, bool has_bias)
{
    std::array<T, num_operands> bias = all;
    bias[Input] = all[has_bias ? Bias : Mean];
    bias[Output] = all[FusedBias];
    return bias;
}
} // namespace arm_compute::detail
