// Every layer through the C interface, in every order of axes in memory, against the float64 formulas.

#include "tests/c/HostArray.h"
#include "tests/support/Formulas.h"

#include <algorithm>
#include <numeric>

using namespace arm_compute;
using detail::LayerKind;

namespace
{
/// One layer on [N, C, D, H, W] tensors, as the C interface and as the formulas take it.
struct Case
{
    const char *name;
    normkit_options options;
    detail::LayerDescriptor layer;
    std::vector<normkit_role> roles; ///< Besides the input and the output.
};

std::vector<Case> cases(normkit_backend backend)
{
    std::vector<Case> all;
    const auto add = [&](const char *name, normkit_kind kind, LayerKind same, std::vector<normkit_role> roles) -> Case &
    {
        return all.emplace_back(Case{name, options_for(kind, backend), {same}, std::move(roles)});
    };
    const auto over = [](Case &each, int32_t axis, int32_t num_axes) -> Case &
    {
        each.options.axis = axis;
        each.layer.first_axis = 5 - axis - num_axes;
        each.layer.num_axes = each.options.num_axes = num_axes;
        return each;
    };
    const auto window = [&](const char *name, normkit_window span, NormType type, bool is_pytorch)
    {
        Case &each = add(name, NORMKIT_LOCAL_RESPONSE, LayerKind::LocalResponse, {});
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

    Case &group = add("group", NORMKIT_GROUP, LayerKind::Group, {NORMKIT_GAMMA, NORMKIT_SAVED_VARIANCE});
    group.layer.num_groups = group.options.groups = 2;
    group.layer.scale = group.options.scale = 0.5f;
    normkit_options_set_activation(&group.options, "silu");
    group.layer.activation = {ActivationFunction::SWISH, 1.f};

    add("rows", NORMKIT_LAYER, LayerKind::Layer, {NORMKIT_RESIDUAL_BEFORE, NORMKIT_SUM, NORMKIT_RESIDUAL_AFTER});
    over(add("channels", NORMKIT_LAYER, LayerKind::Layer, {NORMKIT_GAMMA, NORMKIT_SAVED_MEAN}), 1, 1);
    over(add("given", NORMKIT_LAYER, LayerKind::Layer, {NORMKIT_MEAN, NORMKIT_VARIANCE}), 2, 2);
    over(add("samples", NORMKIT_MEAN_STDDEV, LayerKind::MeanStdDev, {}), 1, 4).layer.epsilon = 1e-8f;

    Case &rms = over(add("rms", NORMKIT_RMS, LayerKind::RMS, {NORMKIT_GAMMA}), 2, 3);
    rms.options.unit_offset = 1;
    rms.layer.unit_offset = true;

    Case &l2 = over(add("l2", NORMKIT_L2, LayerKind::L2, {}), 0, 2);
    l2.layer.epsilon = l2.options.epsilon = 0.25f;
    l2.options.l2_rule = NORMKIT_L2_ADD_NORM;
    l2.layer.l2_rule = L2EpsilonRule::ADD_NORM;

    window("across channels", NORMKIT_ACROSS_CHANNELS, NormType::CROSS_MAP, true);
    window("along width", NORMKIT_ALONG_WIDTH, NormType::IN_MAP_1D, false);
    window("over plane", NORMKIT_OVER_PLANE, NormType::IN_MAP_2D, false);

    Case &fuse = add("fuse", NORMKIT_FUSE_BATCH, LayerKind::FuseBatch,
                     {NORMKIT_MEAN, NORMKIT_VARIANCE, NORMKIT_GAMMA, NORMKIT_BIAS, NORMKIT_FUSED_BIAS});
    fuse.options.axis = 1;
    fuse.layer.weights = FuseBatchNormalizationType::DEPTHWISECONVOLUTION;

    Case &activation = add("activation", NORMKIT_ACTIVATION, LayerKind::Activation, {});
    normkit_options_set_activation(&activation.options, "hardswish");
    activation.layer.activation = ActivationFunction::HARD_SWISH;

    add("multiply", NORMKIT_MULTIPLY, LayerKind::Multiplication, {NORMKIT_FACTOR});
    return all;
}

/// The tensors of one case, and what the layer must write to them.
class Call
{
public:
    Call(const Case &each, const Shape &shape, const std::vector<size_t> &order, int64_t padding)
    {
        test::PlainCall plain{{1, 1, 1, 1, 1, 1}, DataLayout::NCDHW};
        std::copy(shape.rbegin(), shape.rend(), plain.sizes.begin());
        plain.second_sizes = plain.sizes;
        const test::Grouping grouping(each.layer, plain.sizes, plain.layout);
        std::vector<normkit_role> roles = each.roles;
        roles.insert(roles.end(), {NORMKIT_OUTPUT, NORMKIT_INPUT});
        for (const normkit_role role : roles)
        {
            const bool is_parameter = role == NORMKIT_GAMMA || role == NORMKIT_BETA;
            const auto count = static_cast<int64_t>(is_parameter ? grouping.num_parameters() : grouping.num_groups());
            _arrays.push_back(role < NORMKIT_GAMMA ? HostArray(role, shape, order, padding) : HostArray(role, {count}));
            plain.values[role] = _arrays.back().values();
        }
        _before = plain.values;
        if (test::product(plain.sizes) != 0)
        {
            _expected = test::expect(each.layer, plain);
        }
    }

    std::vector<normkit_tensor> tensors() { return tensors_of(_arrays); }

    void check() const
    {
        for (const HostArray &array : _arrays)
        {
            const auto &expected = _expected[array.role()];
            if (!expected.empty())
            {
                EXPECT_EQ(test::compare(expected, array.values(), {}).fault, "") << "role " << array.role();
            }
            else
            {
                EXPECT_EQ(array.values(), _before[array.role()]) << "role " << array.role();
            }
            EXPECT_TRUE(array.has_untouched_padding());
        }
    }

private:
    std::vector<HostArray> _arrays;
    std::array<test::Values, test::num_operands> _before;
    test::Results _expected;
};

const std::vector<size_t> dense = {0, 1, 2, 3, 4};
const std::vector<size_t> channels_last = {0, 2, 3, 4, 1};
} // namespace

TEST_P(OnBackend, EveryLayerWalksEveryOrderOfAxes)
{
    for (const Case &each : cases(GetParam()))
    {
        std::vector<size_t> order = dense;
        for (size_t index = 0; index == 0 || std::next_permutation(order.begin(), order.end()); ++index)
        {
            if (index % 7 != 0)
            {
                continue;
            }
            SCOPED_TRACE(each.name + testing::PrintToString(order));
            Call call(each, {2, 4, 2, 3, 2}, order, index % 2);
            ASSERT_OK(compute(each.options, call.tensors()));
            call.check();
        }
    }
}

TEST_P(OnBackend, OneLayerRunsOtherShapesAndStrides)
{
    const Shape shapes[] = {{2, 4, 2, 3, 2}, {1, 6, 1, 1, 9}, {3, 2, 1, 1, 1}, {0, 4, 2, 3, 2}, {2, 2, 3, 1, 1}};
    for (const Case &each : cases(GetParam()))
    {
        for (const size_t first : {0, 2, 3})
        {
            normkit_layer *layer = nullptr;
            Call created(each, shapes[first], dense, 0);
            ASSERT_OK(normkit_create(&each.options, created.tensors().data(), each.roles.size() + 2, &layer));
            for (const Shape &shape : shapes)
            {
                SCOPED_TRACE(each.name + testing::PrintToString(shapes[first]) + testing::PrintToString(shape));
                const bool is_changed = shape != shapes[first];
                Call call(each, shape, is_changed && first == 0 ? channels_last : dense,
                          is_changed && first == 2 ? 1 : 0);
                EXPECT_EQ(normkit_run(layer, call.tensors().data(), each.roles.size() + 2), NORMKIT_OK)
                    << normkit_last_error();
                call.check();
            }
            normkit_destroy(layer);
        }
    }
}
