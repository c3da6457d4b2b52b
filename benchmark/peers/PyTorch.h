#pragma once

#include "benchmark/peers/Peer.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

namespace bench
{
/// A view of a buffer, or an undefined tensor if there is none. A stream has the workload's own axes; others are flat.
inline at::Tensor tensor_of(const Problem &problem, Role role)
{
    const at::ScalarType types[] = {at::kFloat, at::kHalf, at::kBFloat16, at::kChar, at::kByte};
    if (!problem.has(role))
    {
        return {};
    }
    const Workload &w = problem.workload;
    const Buffer &buffer = problem[role];
    const at::ScalarType type = types[static_cast<size_t>(buffer.type())];
    const std::vector<int64_t> shape(w.shape.begin(), w.shape.end());
    return is_stream(role) ? at::from_blob(buffer.data(), shape, logical_strides(w, role), type)
                           : at::from_blob(buffer.data(), {static_cast<int64_t>(buffer.size())}, type);
}

inline bool has_layout(const at::Tensor &tensor, const Workload &w)
{
    const auto channels_last = tensor.dim() == 5 ? at::MemoryFormat::ChannelsLast3d : at::MemoryFormat::ChannelsLast;
    return tensor.is_contiguous(w.layout == Layout::ChannelsLast ? channels_last : at::MemoryFormat::Contiguous);
}
} // namespace bench
