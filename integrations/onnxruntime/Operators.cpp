/// @file
/// ONNX's normalization operators, and ONNX Runtime's own. The defaults are those of their schemas.

#include "Patterns.h"

namespace normkit::ort
{
namespace
{
/// A node's first input and output, which have the same axes.
struct Operator : Operation
{
    Term x;
    Term y;

    FusedLayer layer(normkit_kind kind, AxisSet axes, float epsilon = 1e-5f) const
    {
        return {kind, x, y, axes, node->real("epsilon", epsilon)};
    }
    Term vector(size_t index, size_t axis) const { return Term::along(node->input(index), axis, x.rank()); }
    Term output(size_t index) const { return Term::of(node->output(index)); }
    bool uses_output(size_t index) const { return node->output(index) != nullptr && node->output(index)->is_used(); }
    bool has_f32_statistics() const { return node->integer("stash_type", 1) == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }

    /// Inputs `first` and the next, as γ and β along one axis.
    void add_scale_and_shift(FusedLayer &layer, size_t first, size_t axis) const
    {
        layer.add_step(Step::Scale, vector(first, axis));
        layer.add_step(Step::Shift, vector(first + 1, axis));
    }
};

Match batch_normalization(const Operator &op)
{
    if (op.node->since_version < 7 || op.node->integer("spatial", 1) == 0)
    {
        return {};
    }
    FusedLayer layer = op.layer(NORMKIT_BATCH, only(1));
    op.add_scale_and_shift(layer, 1, 1);
    if (op.node->integer("training_mode", 0) != 0)
    {
        layer.options.momentum = op.node->real("momentum", 0.9f);
        layer.statistics = {{NORMKIT_RUNNING_MEAN, op.output(1), Term::of(op.node->input(3))},
                            {NORMKIT_RUNNING_VARIANCE, op.output(2), Term::of(op.node->input(4))}};
        return layer.statistics[0].initial && layer.statistics[1].initial ? Match(layer) : Match();
    }
    layer.parameters = {{NORMKIT_MEAN, op.vector(3, 1)}, {NORMKIT_VARIANCE, op.vector(4, 1)}};
    // Before opset 14, it is further outputs that ask for training.
    return op.node->outputs.size() == 1 ? Match(layer) : Match();
}

Match instance_normalization(const Operator &op)
{
    FusedLayer layer = op.layer(NORMKIT_LAYER, axes_from(2, op.x.rank()));
    op.add_scale_and_shift(layer, 1, 1);
    return layer;
}

Match group_normalization(const Operator &op)
{
    FusedLayer layer = op.layer(NORMKIT_GROUP, only(1));
    layer.options.groups = static_cast<int32_t>(op.node->integer("num_groups", 0));
    if (op.node->since_version < 21) // γ and β were for each group.
    {
        layer.parameters = {{NORMKIT_GAMMA, op.vector(1, 1)}, {NORMKIT_BETA, op.vector(2, 1)}};
    }
    else
    {
        op.add_scale_and_shift(layer, 1, 1);
    }
    return op.has_f32_statistics() ? Match(layer) : Match();
}

/// LayerNormalization, RMSNormalization and SimplifiedLayerNormalization.
template <normkit_kind kind>
Match trailing_axes(const Operator &op)
{
    const AxisSet first = set_of({op.node->integer("axis", -1)}, op.x.rank());
    FusedLayer layer = op.layer(kind, axes_from(0, op.x.rank()) & ~(first - 1));
    layer.add_step(Step::Scale, op[1]);
    if (op.node->input(2) != nullptr)
    {
        layer.add_step(Step::Shift, op[2]);
    }
    if (kind == NORMKIT_LAYER && (op.uses_output(1) || op.uses_output(2)))
    {
        layer.statistics = {{NORMKIT_SAVED_MEAN, op.output(1), {}}, {NORMKIT_SAVED_VARIANCE, op.output(2), {}}};
    }
    return op.has_f32_statistics() ? Match(layer) : Match();
}

/// SkipLayerNormalization and SkipSimplifiedLayerNormalization, which has no β.
template <normkit_kind kind>
Match skip_layer_normalization(const Operator &op)
{
    const size_t last = op.x.rank() - 1;
    const size_t bias = kind == NORMKIT_LAYER ? 4 : 3;
    FusedLayer layer = op.layer(kind, only(last), 1e-12f);
    layer.terms.emplace_back(op[1]);
    layer.add_step(Step::Scale, op.vector(2, last));
    if (kind == NORMKIT_LAYER && op.node->input(3) != nullptr)
    {
        layer.add_step(Step::Shift, op.vector(3, last));
    }
    if (op.node->input(bias) != nullptr)
    {
        layer.terms.emplace_back(op.vector(bias, last));
    }
    layer.sum = Term{op.node->output(3), op.x.axes};
    return layer;
}

Match lp_normalization(const Operator &op)
{
    const int64_t p = op.node->integer("p", 2);
    FusedLayer layer = op.layer(NORMKIT_L2, set_of({op.node->integer("axis", -1)}, op.x.rank()), 0);
    layer.options.norm = p == 1 ? NORMKIT_NORM_L1 : NORMKIT_NORM_L2;
    return p == 1 || p == 2 ? Match(layer) : Match();
}

Match mean_variance_normalization(const Operator &op)
{
    const std::vector<int64_t> axes = op.node->integers("axes");
    FusedLayer layer = op.layer(NORMKIT_LAYER, set_of(axes, op.x.rank()), 1e-9f);
    layer.options.epsilon_outside = 1;
    // The runtime has an older operator of this name, with other attributes.
    return op.node->since_version >= 9 ? Match(layer) : Match();
}

Match local_response_normalization(const Operator &op)
{
    FusedLayer layer = op.layer(NORMKIT_LOCAL_RESPONSE, only(1));
    layer.options.window_size = static_cast<int32_t>(op.node->integer("size", 0));
    layer.options.alpha = op.node->real("alpha", 1e-4f);
    layer.options.beta = op.node->real("beta", 0.75f);
    layer.options.kappa = op.node->real("bias", 1);
    return layer;
}

constexpr std::pair<std::string_view, Match (*)(const Operator &)> operators[] = {
    {"BatchNormalization", batch_normalization},
    {"InstanceNormalization", instance_normalization},
    {"GroupNormalization", group_normalization},
    {"LayerNormalization", trailing_axes<NORMKIT_LAYER>},
    {"RMSNormalization", trailing_axes<NORMKIT_RMS>},
    {"SimplifiedLayerNormalization", trailing_axes<NORMKIT_RMS>},
    {"com.microsoft.SkipLayerNormalization", skip_layer_normalization<NORMKIT_LAYER>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_layer_normalization<NORMKIT_RMS>},
    {"LpNormalization", lp_normalization},
    {"MeanVarianceNormalization", mean_variance_normalization},
    {"LRN", local_response_normalization},
};
} // namespace

Match match_operator(const Node &node)
{
    for (const auto &[type, match] : operators)
    {
        if (node.type == type)
        {
            const Term x = Term::of(node.input(0));
            const Term y = Term::of(node.output(0));
            return x.rank() > 0 && x.rank() == y.rank() ? match({{&node, y.axes}, x, y}) : Match();
        }
    }
    return {};
}
} // namespace normkit::ort
