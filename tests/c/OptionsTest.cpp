// Each option that docs/c.md gives a kind changes its result as the float64 formulas say, alone and with all the
// others.

#include "tests/c/FormulaCall.h"

#include <functional>

using namespace arm_compute;
using detail::LayerKind;

namespace
{
using Change = std::function<void(FormulaCase &)>;

struct Option
{
    const char *name;
    std::vector<normkit_kind> kinds;
    Change change;
};

const std::vector<normkit_kind> over_axes = {NORMKIT_LAYER, NORMKIT_RMS, NORMKIT_L2, NORMKIT_MEAN_STDDEV};

std::vector<normkit_kind> also(std::vector<normkit_kind> kinds, const std::vector<normkit_kind> &more)
{
    kinds.insert(kinds.end(), more.begin(), more.end());
    return kinds;
}

const std::vector<normkit_kind> with_fusions = also(over_axes, {NORMKIT_BATCH, NORMKIT_INSTANCE, NORMKIT_GROUP});
const std::vector<normkit_kind> with_parameters = also(with_fusions, {NORMKIT_GLOBAL_RESPONSE});
const std::vector<normkit_kind> with_epilogue =
    also(with_parameters, {NORMKIT_PLANAR_YUV, NORMKIT_ACTIVATION, NORMKIT_MULTIPLY});

Change add(normkit_role role)
{
    return [=](FormulaCase &each)
    {
        each.roles.erase(std::remove(each.roles.begin(), each.roles.end(), role), each.roles.end());
        each.roles.push_back(role);
    };
}

/// The formulas take a window's options all at once.
template <typename Member, typename Value>
Change window(Member normkit_options::*member, Value value)
{
    return [=](FormulaCase &each)
    {
        normkit_options &o = each.options;
        o.*member = value;
        constexpr NormType types[] = {NormType::CROSS_MAP, NormType::IN_MAP_1D, NormType::IN_MAP_2D};
        each.layer.local_response = {types[o.window],
                                     static_cast<uint32_t>(o.window_size),
                                     o.alpha,
                                     o.beta,
                                     o.kappa,
                                     o.alpha_undivided == 0,
                                     o.convention == NORMKIT_PYTORCH ? EvenWindow::BEFORE : EvenWindow::AFTER};
    };
}

Change l2_rule(normkit_l2_rule rule, L2EpsilonRule same)
{
    return [=](FormulaCase &each)
    {
        each.options.l2_rule = rule;
        each.layer.l2_rule = same;
    };
}

Change norm(normkit_norm norm, VectorNorm same)
{
    return [=](FormulaCase &each)
    {
        each.options.norm = norm;
        each.layer.norm = same;
    };
}

void gate_first(FormulaCase &each)
{
    add(NORMKIT_GATE)(each);
    each.layer.gate_first = (each.options.gate_first = 1) != 0;
    each.over(1, 3); // Two products can be so near each other that their rounding shows.
}

void epsilon_outside(FormulaCase &each)
{
    each.layer.epsilon = each.options.epsilon = 9.f;
    each.layer.epsilon_outside = (each.options.epsilon_outside = 1) != 0;
}

void input_activation(FormulaCase &each)
{
    normkit_options &o = each.options;
    o.input_activation = NORMKIT_LINEAR;
    each.layer.input_activation = {ActivationFunction::LINEAR, o.input_activation_a = 0.75f,
                                   o.input_activation_b = -1.f};
}

Change activation(normkit_activation function, ActivationFunction same)
{
    return [=](FormulaCase &each)
    {
        each.options.activation = function;
        each.layer.activation = {same, each.options.activation_a = 0.75f, each.options.activation_b = -0.25f};
    };
}

const std::vector<Option> &options()
{
    using O = normkit_options;
    const std::vector<normkit_kind> lrn = {NORMKIT_LOCAL_RESPONSE};
    static const std::vector<Option> all = {
        {"epsilon", also(with_parameters, {NORMKIT_FUSE_BATCH}),
         [](FormulaCase &c) { c.layer.epsilon = c.options.epsilon = 9.f; }},
        {"scale", with_epilogue, [](FormulaCase &c) { c.layer.scale = c.options.scale = 3.f; }},
        {"a clamp", with_epilogue, activation(NORMKIT_LU_BOUNDED_RELU, ActivationFunction::LU_BOUNDED_RELU)},
        {"a line", with_epilogue, activation(NORMKIT_LINEAR, ActivationFunction::LINEAR)},
        {"a curve", with_epilogue, activation(NORMKIT_SWISH, ActivationFunction::SWISH)},
        {"axis", over_axes, [](FormulaCase &c) { c.over(2, 1); }},
        {"num_axes", over_axes, [](FormulaCase &c) { c.over(1, 3); }},
        {"groups", {NORMKIT_GROUP}, [](FormulaCase &c) { c.layer.num_groups = c.options.groups = 2; }},
        {"unit_offset", also(with_parameters, {NORMKIT_FUSE_BATCH}),
         [](FormulaCase &c) { c.layer.unit_offset = (c.options.unit_offset = 1) != 0; }},
        {"adding to the squares", {NORMKIT_L2}, l2_rule(NORMKIT_L2_ADD_SQUARES, L2EpsilonRule::ADD_SQUARES)},
        {"a least norm", {NORMKIT_L2}, l2_rule(NORMKIT_L2_MAX_NORM, L2EpsilonRule::MAX_NORM)},
        {"adding to the norm", {NORMKIT_L2}, l2_rule(NORMKIT_L2_ADD_NORM, L2EpsilonRule::ADD_NORM)},
        {"the max norm", {NORMKIT_L2}, norm(NORMKIT_NORM_MAX, VectorNorm::MAX)},
        {"the L1 norm", {NORMKIT_L2}, norm(NORMKIT_NORM_L1, VectorNorm::L1)},
        {"epsilon_outside",
         {NORMKIT_BATCH, NORMKIT_INSTANCE, NORMKIT_GROUP, NORMKIT_LAYER, NORMKIT_RMS, NORMKIT_MEAN_STDDEV,
          NORMKIT_FUSE_BATCH},
         epsilon_outside},
        {"input_activation", {NORMKIT_GLOBAL_RESPONSE}, input_activation},
        {"momentum", {NORMKIT_BATCH}, [](FormulaCase &c) { c.layer.momentum = c.options.momentum = 0.25f; }},
        {"convention",
         {NORMKIT_BATCH},
         [](FormulaCase &c)
         {
             c.options.convention = NORMKIT_PYTORCH;
             c.layer.running = RunningStatistics::PYTORCH;
         }},
        {"convention", lrn, window(&O::convention, NORMKIT_PYTORCH)},
        {"along the width", lrn, window(&O::window, NORMKIT_ALONG_WIDTH)},
        {"over the plane", lrn, window(&O::window, NORMKIT_OVER_PLANE)},
        {"window_size", lrn, window(&O::window_size, 3)},
        {"alpha", lrn, window(&O::alpha, 2.f)},
        {"alpha_undivided", lrn, window(&O::alpha_undivided, 1)},
        {"beta", lrn, window(&O::beta, 0.3f)},
        {"kappa", lrn, window(&O::kappa, 4.f)},
        {"beta", also(with_parameters, {NORMKIT_FUSE_BATCH}), add(NORMKIT_BETA)},
        {"residual_before", with_fusions, add(NORMKIT_RESIDUAL_BEFORE)},
        {"input_bias", with_fusions, add(NORMKIT_INPUT_BIAS)},
        {"gate", with_fusions, add(NORMKIT_GATE)},
        {"gate_first", with_fusions, gate_first},
        {"residual_after", with_parameters, add(NORMKIT_RESIDUAL_AFTER)}};
    return all;
}

/// Each kind, set so that every option shows.
std::vector<FormulaCase> plain_cases(normkit_backend backend)
{
    std::vector<FormulaCase> all;
    const auto add = [&](normkit_kind kind, LayerKind same, std::vector<normkit_role> roles)
    {
        FormulaCase &each = all.emplace_back(FormulaCase{"", options_for(kind, backend), {same}, std::move(roles)});
        each.layer.epsilon = each.options.epsilon = kind == NORMKIT_L2 ? 4.f : 1e-5f;
        each.layer.weights = FuseBatchNormalizationType::DEPTHWISECONVOLUTION;
        each.options.axis = kind == NORMKIT_FUSE_BATCH ? 1 : each.options.axis;
        each.options.alpha = 0.5f;
        window(&normkit_options::window_size, 2)(each);
    };
    add(NORMKIT_BATCH, LayerKind::BatchTraining, {NORMKIT_GAMMA, NORMKIT_RUNNING_MEAN, NORMKIT_RUNNING_VARIANCE});
    add(NORMKIT_BATCH, LayerKind::Batch, {NORMKIT_GAMMA, NORMKIT_MEAN, NORMKIT_VARIANCE});
    add(NORMKIT_INSTANCE, LayerKind::Instance, {NORMKIT_GAMMA});
    add(NORMKIT_GROUP, LayerKind::Group, {NORMKIT_GAMMA});
    add(NORMKIT_LAYER, LayerKind::Layer, {NORMKIT_GAMMA});
    add(NORMKIT_RMS, LayerKind::RMS, {NORMKIT_GAMMA});
    add(NORMKIT_L2, LayerKind::L2, {NORMKIT_GAMMA});
    add(NORMKIT_MEAN_STDDEV, LayerKind::Layer, {NORMKIT_GAMMA});
    add(NORMKIT_LOCAL_RESPONSE, LayerKind::LocalResponse, {});
    add(NORMKIT_PLANAR_YUV, LayerKind::PlanarYUV, {NORMKIT_MEAN, NORMKIT_VARIANCE});
    add(NORMKIT_FUSE_BATCH, LayerKind::FuseBatch, {NORMKIT_GAMMA, NORMKIT_MEAN, NORMKIT_VARIANCE, NORMKIT_FUSED_BIAS});
    add(NORMKIT_ACTIVATION, LayerKind::Activation, {});
    add(NORMKIT_MULTIPLY, LayerKind::Multiplication, {NORMKIT_FACTOR});
    add(NORMKIT_GLOBAL_RESPONSE, LayerKind::GlobalResponse, {NORMKIT_GAMMA});
    return all;
}

/// Runs and checks a case, and returns all that it wrote.
std::vector<double> checked_results(const FormulaCase &each, const std::vector<size_t> &order)
{
    FormulaCall call(each, {2, 4, 2, 3, 2}, order, 0);
    EXPECT_EQ(compute(each.options, call.tensors()), NORMKIT_OK) << normkit_last_error();
    call.check();
    return call.results();
}
} // namespace

TEST_P(OnBackend, EveryOptionOfAKindChangesItsResultAsTheFormulasSay)
{
    for (const FormulaCase &plain : plain_cases(GetParam()))
    {
        for (const std::vector<size_t> &order : {std::vector<size_t>{0, 1, 2, 3, 4}, {0, 2, 3, 4, 1}})
        {
            SCOPED_TRACE("kind " + std::to_string(plain.options.kind) + testing::PrintToString(order));
            const std::vector<double> unchanged = checked_results(plain, order);
            FormulaCase with_all = plain;
            for (const Option &option : options())
            {
                const bool is_for_training = option.kinds == std::vector{normkit_kind{NORMKIT_BATCH}};
                if (std::count(option.kinds.begin(), option.kinds.end(), plain.options.kind) != 0 &&
                    (!is_for_training || plain.layer.kind != LayerKind::Batch))
                {
                    SCOPED_TRACE(option.name);
                    FormulaCase alone = plain;
                    option.change(alone);
                    EXPECT_NE(checked_results(alone, order), unchanged);
                    option.change(with_all);
                }
            }
            checked_results(with_all, order);
        }
    }
}
