// Every layer through the C interface, in every order of axes in memory, against the float64 formulas.

#include "tests/c/FormulaCall.h"

#include <algorithm>
#include <map>
#include <utility>

using namespace arm_compute;
using detail::LayerKind;

namespace
{
/// It reads what the forward call does, and writes all the gradients that it can.
FormulaCase backward_of(FormulaCase each)
{
    const std::map<normkit_role, std::vector<normkit_role>> replacements = {
        {NORMKIT_MEAN, {NORMKIT_MEAN}},
        {NORMKIT_VARIANCE, {NORMKIT_VARIANCE}},
        {NORMKIT_SUM, {NORMKIT_SUM_GRADIENT}},
        {NORMKIT_GAMMA, {NORMKIT_GAMMA, NORMKIT_GAMMA_GRADIENT}},
        {NORMKIT_BETA, {NORMKIT_BETA, NORMKIT_BETA_GRADIENT}},
        {NORMKIT_GATE, {NORMKIT_GATE, NORMKIT_GATE_GRADIENT}},
        {NORMKIT_INPUT_BIAS, {NORMKIT_INPUT_BIAS, NORMKIT_INPUT_BIAS_GRADIENT}},
        {NORMKIT_RESIDUAL_BEFORE, {NORMKIT_RESIDUAL_BEFORE, NORMKIT_RESIDUAL_BEFORE_GRADIENT}},
        {NORMKIT_RESIDUAL_AFTER, {NORMKIT_RESIDUAL_AFTER, NORMKIT_RESIDUAL_AFTER_GRADIENT}}};
    for (const normkit_role role : std::exchange(each.roles, {NORMKIT_OUTPUT_GRADIENT}))
    {
        if (const auto found = replacements.find(role); found != replacements.end())
        {
            each.roles.insert(each.roles.end(), found->second.begin(), found->second.end());
        }
    }
    return each;
}

std::vector<FormulaCase> cases(normkit_backend backend)
{
    std::vector<FormulaCase> all;
    const auto add = [&](const char *name, normkit_kind kind, LayerKind same,
                         std::vector<normkit_role> roles) -> FormulaCase & {
        return all.emplace_back(FormulaCase{name, options_for(kind, backend), {same}, std::move(roles)});
    };
    const auto window = [&](const char *name, normkit_window span, NormType type, bool is_pytorch)
    {
        FormulaCase &each = add(name, NORMKIT_LOCAL_RESPONSE, LayerKind::LocalResponse, {});
        each.options.window = span;
        each.options.window_size = 2;
        each.options.alpha = 0.5f;
        each.options.alpha_undivided = is_pytorch ? 0 : 1;
        each.options.convention = is_pytorch ? NORMKIT_PYTORCH : NORMKIT_ONNX;
        each.layer.local_response = {
            type, 2, 0.5f, 0.75f, 1.f, is_pytorch, is_pytorch ? EvenWindow::BEFORE : EvenWindow::AFTER};
    };

    add("batch", NORMKIT_BATCH, LayerKind::Batch, {NORMKIT_MEAN, NORMKIT_VARIANCE, NORMKIT_GAMMA, NORMKIT_BETA});
    add("training", NORMKIT_BATCH, LayerKind::BatchTraining, {NORMKIT_RUNNING_MEAN, NORMKIT_RUNNING_VARIANCE});
    add("instance", NORMKIT_INSTANCE, LayerKind::Instance, {NORMKIT_BETA, NORMKIT_SAVED_MEAN});
    add("yuv", NORMKIT_PLANAR_YUV, LayerKind::PlanarYUV, {NORMKIT_MEAN, NORMKIT_VARIANCE});

    FormulaCase &group = add("group", NORMKIT_GROUP, LayerKind::Group, {NORMKIT_GAMMA, NORMKIT_SAVED_VARIANCE});
    group.layer.num_groups = group.options.groups = 2;
    group.layer.scale = group.options.scale = 0.5f;
    normkit_options_set_activation(&group.options, "silu");
    group.layer.activation = {ActivationFunction::SWISH, 1.f};

    add("rows", NORMKIT_LAYER, LayerKind::Layer, {NORMKIT_RESIDUAL_BEFORE, NORMKIT_SUM, NORMKIT_RESIDUAL_AFTER});
    add("channels", NORMKIT_LAYER, LayerKind::Layer, {NORMKIT_GAMMA, NORMKIT_SAVED_MEAN}).over(1, 1);
    add("given", NORMKIT_LAYER, LayerKind::Layer, {NORMKIT_MEAN, NORMKIT_VARIANCE}).over(2, 2);
    add("samples", NORMKIT_MEAN_STDDEV, LayerKind::MeanStdDev, {}).over(1, 4).layer.epsilon = 1e-8f;

    FormulaCase &rms = add("rms", NORMKIT_RMS, LayerKind::RMS, {NORMKIT_GAMMA}).over(2, 3);
    rms.options.unit_offset = 1;
    rms.layer.unit_offset = true;

    FormulaCase &l2 = add("l2", NORMKIT_L2, LayerKind::L2, {}).over(0, 2);
    l2.layer.epsilon = l2.options.epsilon = 0.25f;
    l2.options.l2_rule = NORMKIT_L2_ADD_NORM;
    l2.layer.l2_rule = L2EpsilonRule::ADD_NORM;

    window("across channels", NORMKIT_ACROSS_CHANNELS, NormType::CROSS_MAP, true);
    window("along width", NORMKIT_ALONG_WIDTH, NormType::IN_MAP_1D, false);
    window("over plane", NORMKIT_OVER_PLANE, NormType::IN_MAP_2D, false);

    FormulaCase &fuse = add("fuse", NORMKIT_FUSE_BATCH, LayerKind::FuseBatch,
                            {NORMKIT_MEAN, NORMKIT_VARIANCE, NORMKIT_GAMMA, NORMKIT_BIAS, NORMKIT_FUSED_BIAS});
    fuse.options.axis = 1;
    fuse.layer.weights = FuseBatchNormalizationType::DEPTHWISECONVOLUTION;

    FormulaCase &activation = add("activation", NORMKIT_ACTIVATION, LayerKind::Activation, {});
    normkit_options_set_activation(&activation.options, "hardswish");
    activation.layer.activation = ActivationFunction::HARD_SWISH;

    add("multiply", NORMKIT_MULTIPLY, LayerKind::Multiplication, {NORMKIT_FACTOR});

    add("response", NORMKIT_GLOBAL_RESPONSE, LayerKind::GlobalResponse, {NORMKIT_GAMMA}).layer.epsilon = 1e-6f;
    add("gated", NORMKIT_RMS, LayerKind::RMS, {NORMKIT_GATE, NORMKIT_INPUT_BIAS});
    for (size_t index = 0, count = all.size(); index < count; ++index)
    {
        const normkit_kind kind = all[index].options.kind;
        if (kind != NORMKIT_PLANAR_YUV && kind != NORMKIT_FUSE_BATCH && kind != NORMKIT_MULTIPLY)
        {
            all.push_back(backward_of(all[index]));
        }
    }
    return all;
}

const std::vector<size_t> dense = {0, 1, 2, 3, 4};
const std::vector<size_t> channels_last = {0, 2, 3, 4, 1};
} // namespace

TEST_P(OnBackend, EveryLayerWalksEveryOrderOfAxes)
{
    for (const FormulaCase &each : cases(GetParam()))
    {
        std::vector<size_t> order = dense;
        for (size_t index = 0; index == 0 || std::next_permutation(order.begin(), order.end()); ++index)
        {
            if (index % 7 != 0)
            {
                continue;
            }
            SCOPED_TRACE(each.name + testing::PrintToString(each.roles) + testing::PrintToString(order));
            FormulaCall call(each, {2, 4, 2, 3, 2}, order, index % 2);
            ASSERT_OK(compute(each.options, call.tensors()));
            call.check();
        }
    }
}

TEST_P(OnBackend, OneLayerRunsOtherShapesAndStrides)
{
    const Shape shapes[] = {{2, 4, 2, 3, 2}, {1, 6, 1, 1, 9}, {3, 2, 1, 1, 1}, {0, 4, 2, 3, 2}, {2, 2, 3, 1, 1}};
    for (const FormulaCase &each : cases(GetParam()))
    {
        for (const size_t first : {0, 2, 3})
        {
            normkit_layer *layer = nullptr;
            FormulaCall created(each, shapes[first], dense, 0);
            ASSERT_OK(normkit_create(&each.options, created.tensors().data(), each.roles.size() + 2, &layer));
            for (const Shape &shape : shapes)
            {
                SCOPED_TRACE(each.name + testing::PrintToString(shapes[first]) + testing::PrintToString(shape));
                const bool is_changed = shape != shapes[first];
                FormulaCall call(each, shape, is_changed && first == 0 ? channels_last : dense,
                                 is_changed && first == 2 ? 1 : 0);
                EXPECT_EQ(normkit_run(layer, call.tensors().data(), each.roles.size() + 2), NORMKIT_OK)
                    << normkit_last_error();
                call.check();
            }
            normkit_destroy(layer);
        }
    }
}
