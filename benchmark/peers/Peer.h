#pragma once

/// @file
/// The libraries that normkit is timed beside. Each starts from the problem's buffers, in their own layout and type,
/// and ends with the outputs in theirs. What depends only on parameters is done beforehand, and so is the
/// forward pass of a backward workload, which saves whatever the peer likes.

#include "benchmark/common/Problem.h"

namespace bench
{
/// One way for a peer to compute a problem. The fastest of its ways counts.
struct Way
{
    std::string name;
    Call run;
    /// If `run` allocates its results, this copies them to the problem's outputs for the check. It is not timed.
    Call collect = [] {};
};

struct Peer
{
    std::string name;
    std::string version;
    /// Prepares for that many threads. The list is empty if the peer cannot compute the problem on this CPU.
    std::vector<Way> (*ways)(const Problem &problem, int threads);
};

Peer onednn_peer();
Peer pytorch_peer();
Peer onnxruntime_peer();

std::vector<Way> onednn_backward_ways(const Problem &problem);
std::vector<Way> pytorch_backward_ways(const Problem &problem);

/// A parameter's values; for gamma, with the unit offset added. A missing one is 1 for gamma and 0 for beta.
/// Those of groups and of the whole tensor are repeated for each channel.
std::vector<float> parameter(const Problem &problem, Role role);

/// Whether gamma and beta vary along more than the channels, which the peers' norms do not allow.
bool has_wide_parameters(const Workload &workload);

/// Batch normalization as x * scale + shift, or the same for the bytes of pixels, with a value of each per channel.
struct Folded
{
    explicit Folded(const Problem &problem);

    std::vector<float> scale;
    std::vector<float> shift;
};

/// The steps of the workload's own axes (N, C and then the spatial ones, for an image), in elements.
std::vector<int64_t> logical_strides(const Workload &workload, Role role);
} // namespace bench
