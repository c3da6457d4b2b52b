#pragma once

/// @file
/// The libraries that normkit is timed beside. Each starts from the problem's buffers, in their own layout and type,
/// and ends with the outputs in theirs. What depends only on parameters is done beforehand, and so is the
/// forward pass of a backward workload, which saves whatever the peer likes.

#include "benchmark/common/Problem.h"

#include <algorithm>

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
    std::function<std::vector<Way>(const Problem &problem, int threads)> ways;
};

Peer onednn_peer();
Peer pytorch_peer();
/// It runs the models that with_onnx.py has written into `folder`.
Peer onnxruntime_peer(const std::string &folder);

std::vector<Way> onednn_backward_ways(const Problem &problem);

/// Whether it is more than a norm with a residual and an activation, as the cases of forms.txt are.
inline bool is_fused_form(const Workload &w)
{
    const auto is_special = [&](const auto &entry)
    {
        const auto &[role, operand] = entry;
        const bool is_residual = role == Role::ResidualBefore || role == Role::ResidualAfter;
        return role == Role::InputBias || role == Role::Gate ||
               (normkit::scale_operands & normkit::set_of(role)) != 0 ||
               (role == Role::Gamma && operand.extent != Extent::Channel) || operand.type >= NORMKIT_S16 ||
               (is_residual && operand.type != w.operands.at(Role::Input).type);
    };
    return w.kind >= NORMKIT_GLOBAL_RESPONSE || w.norm != NORMKIT_NORM_L2 || w.epsilon_outside != 0 ||
           std::any_of(w.operands.begin(), w.operands.end(), is_special);
}

/// How many groups group or instance normalization has, or else 0.
inline int64_t groups_of(const Workload &w)
{
    return w.kind == NORMKIT_GROUP ? w.groups : w.kind == NORMKIT_INSTANCE ? w.channels() : 0;
}
} // namespace bench
