// What only the C interface can get wrong about a backward call. LayersTest.cpp and AxesTest.cpp check the values.

#include "tests/c/HostArray.h"

namespace
{
const Shape shape = {2, 4, 3};

/// Tensors of the input's shape, unless they are for each channel.
std::vector<HostArray> arrays_for(const std::vector<normkit_role> &roles)
{
    std::vector<HostArray> arrays = {{NORMKIT_INPUT, shape}};
    for (const normkit_role role : roles)
    {
        const bool is_flat = role == NORMKIT_MEAN || role == NORMKIT_VARIANCE || role == NORMKIT_GAMMA_GRADIENT;
        arrays.emplace_back(role, is_flat ? Shape{4} : shape);
    }
    return arrays;
}
} // namespace

TEST_P(OnBackend, BadBackwardCallsAreRefusedAndWriteNothing)
{
    const auto is_refused = [&](normkit_kind kind, const std::vector<normkit_role> &roles, const char *text)
    {
        std::vector<HostArray> arrays = arrays_for(roles);
        const normkit_status status = compute(options_for(kind, GetParam()), tensors_of(arrays));
        for (size_t index = 0; index < arrays.size(); ++index)
        {
            EXPECT_EQ(arrays[index].values(), arrays_for(roles)[index].values()) << text;
        }
        return failed_with(status, text);
    };
    constexpr normkit_role dy = NORMKIT_OUTPUT_GRADIENT;
    constexpr normkit_role dx = NORMKIT_INPUT_GRADIENT;
    // Without the output's gradient, these would be forward calls in place.
    EXPECT_TRUE(is_refused(NORMKIT_LAYER, {dx}, "output_gradient"));
    EXPECT_TRUE(is_refused(NORMKIT_BATCH, {NORMKIT_GAMMA_GRADIENT}, "output_gradient"));
    EXPECT_TRUE(is_refused(NORMKIT_RMS, {NORMKIT_SUM_GRADIENT}, "output_gradient"));
    EXPECT_TRUE(is_refused(NORMKIT_LAYER, {dy}, "no gradient is asked for"));
    EXPECT_TRUE(is_refused(NORMKIT_LAYER, {dy, dx, NORMKIT_OUTPUT}, "output is given"));
    EXPECT_TRUE(is_refused(NORMKIT_LAYER, {dy, NORMKIT_INPUT_BIAS_GRADIENT}, "input_bias"));
    EXPECT_TRUE(is_refused(NORMKIT_PLANAR_YUV, {dy, dx, NORMKIT_MEAN, NORMKIT_VARIANCE}, "has no backward pass"));
    EXPECT_TRUE(is_refused(NORMKIT_MULTIPLY, {dy, dx, NORMKIT_FACTOR, NORMKIT_OUTPUT}, "has no backward pass"));
}

TEST_P(OnBackend, TheGradientOfASumIsOneElementWithStridesOfZero)
{
    const float one = 1.f;
    const Shape zeros(shape.size());
    normkit_tensor incoming = normkit_dense(NORMKIT_OUTPUT_GRADIENT, NORMKIT_F32, &one, 3, shape.data());
    incoming.strides = zeros.data();
    HostArray input(NORMKIT_INPUT, shape);
    HostArray beta_gradient(NORMKIT_BETA_GRADIENT, {4});
    ASSERT_OK(compute(options_for(NORMKIT_BATCH, GetParam()), {input.tensor(), incoming, beta_gradient.tensor()}));
    EXPECT_EQ(beta_gradient.values(), std::vector<double>(4, 6));

    // It cannot also receive the input's gradient.
    normkit_tensor in_place = incoming;
    in_place.role = NORMKIT_INPUT_GRADIENT;
    EXPECT_TRUE(failed_with(compute(options_for(NORMKIT_BATCH, GetParam()), {input.tensor(), incoming, in_place}),
                            "input_gradient has strides under which its elements overlap"));
}
