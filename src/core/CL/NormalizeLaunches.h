#pragma once

#include "src/core/CL/Launch.h"
#include "src/core/CL/Partition.h"
#include "src/core/threads/Callback.h"

namespace normkit::opencl
{
/// The launches of normalize.cl for a pass that is not empty, in order.
std::vector<Launch> plan_normalization(const Pass &pass, const Target &target);

/// The partial moments that they keep in scratch memory.
size_t count_partials(const Pass &pass, const Target &target);

// The rest is for the backward pass, whose kernels take the same walks and measure in the same way.

/// A row of the table in normalize.cl.
struct Stage
{
    const char *name;
    bool measures;
    bool holds_group;
    bool reads_partials;
    bool applies;
};

/// What makes a stage's launch that of another kernel.
struct Extension
{
    OperandSet tensors;
    std::vector<std::string_view> files; ///< In place of normalize.cl.
    Callback<LaunchBuilder &> describe;
};
Launch plan_extended_stage(const Pass &pass, const Target &target, const Walk &walk, const Partition &partition,
                           const Stage &stage, const Extension &extension);

/// The launches that leave the partial moments of a split group for a stage that `reads_partials`.
std::vector<Launch> plan_partial_moments(const Pass &pass, const Target &target, const Walk &walk,
                                         const Partition &partition);
} // namespace normkit::opencl
