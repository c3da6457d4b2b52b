// What the C interface adds to the layers: broadcasting, types, threads, devices and the growth of its structs.

#include "tests/c/HostArray.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <thread>

namespace
{
const int64_t two = 2;

void expect_near(const std::vector<double> &actual, const std::vector<double> &expected)
{
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t index = 0; index < actual.size(); ++index)
    {
        EXPECT_NEAR(actual[index], expected[index], 2e-5 * (1 + std::fabs(expected[index]))) << "at " << index;
    }
}
} // namespace

TEST_P(OnBackend, FactorsBroadcastAsInNumPy)
{
    HostArray column(NORMKIT_INPUT, {2, 3, 1});
    HostArray row(NORMKIT_FACTOR, {5});
    HostArray product(NORMKIT_OUTPUT, {2, 3, 5});
    normkit_options options = options_for(NORMKIT_MULTIPLY, GetParam());
    options.scale = 0.5f;
    ASSERT_OK(compute(options, {column.tensor(), row.tensor(), product.tensor()}));
    std::vector<double> expected;
    for (const double left : column.values())
    {
        for (const double right : row.values())
        {
            expected.push_back(left * right / 2);
        }
    }
    expect_near(product.values(), expected);
}

TEST_P(OnBackend, ChannelsLastShapesAndSixteenAxesRunInPlace)
{
    HostArray first(NORMKIT_INPUT, {2, 4, 32}, {0, 2, 1});
    normkit_options options = options_for(NORMKIT_INSTANCE, GetParam());
    HostArray second = first;
    ASSERT_OK(compute(options, {first.tensor()}));
    EXPECT_NE(first.values(), second.values());

    const Shape shape = {2, 2, 1, 2, 1, 1, 2, 1, 1, 2, 1, 1, 1, 2, 1, 4};
    options.axis = -1;
    ASSERT_OK(compute(options, {normkit_dense(NORMKIT_INPUT, NORMKIT_F32, second.tensor().data, 16, shape.data())}));
    EXPECT_EQ(first.values(), second.values());
}

TEST_P(OnBackend, HalfTypesAndOffsets)
{
    const uint16_t f16[] = {0xffff, 0x3c00, 0x4200}; // Unused, 1 and 3.
    uint16_t bf16[] = {0, 0, 0};
    normkit_tensor input = normkit_dense(NORMKIT_INPUT, NORMKIT_F16, f16, 1, &two);
    input.offset = 2;
    ASSERT_OK(compute(options_for(NORMKIT_LAYER, GetParam()),
                      {input, normkit_dense(NORMKIT_OUTPUT, NORMKIT_BF16, bf16, 1, &two)}));
    EXPECT_EQ(std::vector<int>(bf16, bf16 + 3), (std::vector<int>{0xbf80, 0x3f80, 0})); // -1 and 1.
}

TEST_P(OnBackend, AnAxisOfOneElementMayHaveANegativeStride)
{
    float x[] = {1, 3};
    const int64_t shape[] = {1, 2};
    const int64_t reversed[] = {-2, 1}; // As in NumPy's x[::-1].
    normkit_tensor input = normkit_dense(NORMKIT_INPUT, NORMKIT_F32, x, 2, shape);
    input.strides = reversed;
    ASSERT_OK(compute(options_for(NORMKIT_LAYER, GetParam()), {input}));
    expect_near({x[0], x[1]}, {-1, 1});
}

TEST_P(OnBackend, EightBitScalesMayChangeBetweenRuns)
{
    const uint8_t x[] = {13, 14};
    int8_t y[2];
    normkit_tensor tensors[] = {normkit_dense(NORMKIT_INPUT, NORMKIT_U8, x, 1, &two),
                                normkit_dense(NORMKIT_OUTPUT, NORMKIT_S8, y, 1, &two)};
    tensors[0].zero_point = 10;
    tensors[1].scale = 1.f / 128;
    const normkit_options options = options_for(NORMKIT_L2, GetParam());
    normkit_layer *layer = nullptr;
    ASSERT_OK(normkit_create(&options, tensors, 2, &layer));
    ASSERT_OK(normkit_run(layer, tensors, 2));
    EXPECT_EQ(std::vector<int>(y, y + 2), (std::vector<int>{77, 102}));

    tensors[1].scale = 0.1f;
    tensors[1].zero_point = -7;
    ASSERT_OK(normkit_run(layer, tensors, 2));
    EXPECT_EQ(std::vector<int>(y, y + 2), (std::vector<int>{-1, 1}));
    normkit_destroy(layer);
}

TEST_P(OnBackend, EightThreadsShareOneLayer)
{
    const normkit_options options = options_for(NORMKIT_LAYER, GetParam());
    const Shape shape = {4, 48};
    const normkit_tensor created = normkit_dense(NORMKIT_INPUT, NORMKIT_F32, nullptr, 2, shape.data());
    normkit_layer *layer = nullptr;
    ASSERT_OK(normkit_create(&options, &created, 1, &layer));
    std::vector<std::thread> threads;
    threads.reserve(8);
    for (int64_t rows = 1; rows <= 8; ++rows)
    {
        threads.emplace_back(
            [&, rows]
            {
                const HostArray original(NORMKIT_INPUT, {rows, 48});
                HostArray expected = original;
                ASSERT_OK(compute(options, {expected.tensor()}));
                for (int repeat = 0; repeat < 20; ++repeat)
                {
                    HostArray actual = original;
                    normkit_tensor tensor = actual.tensor();
                    ASSERT_OK(normkit_run(layer, &tensor, 1));
                    ASSERT_EQ(actual.values(), expected.values());
                    tensor.type = 100 + rows;
                    ASSERT_TRUE(failed_with(normkit_run(layer, &tensor, 1), "type " + std::to_string(100 + rows)));
                }
            });
    }
    for (std::thread &thread : threads)
    {
        thread.join();
    }
    normkit_destroy(layer);
}

TEST_P(OnBackend, ExactlyOneListedDeviceIsActive)
{
    size_t count = 0;
    ASSERT_OK(normkit_list_devices(GetParam(), nullptr, 0, &count));
    std::vector<normkit_device> devices(count + 1);
    ASSERT_OK(normkit_list_devices(GetParam(), devices.data(), devices.size(), &count));
    EXPECT_EQ(std::count_if(devices.begin(), devices.end(), [](const auto &each) { return each.is_active != 0; }), 1);
    EXPECT_STRNE(devices[count - 1].name, "");
    EXPECT_STREQ(devices[count].name, "");
}

TEST(Interface, TheNumberOfThreadsCanBeSetAndReset)
{
    int32_t initial = 0;
    int32_t count = 0;
    ASSERT_OK(normkit_get_num_threads(&initial));
    for (const int32_t wanted : {3, 0})
    {
        ASSERT_OK(normkit_set_num_threads(wanted));
        ASSERT_OK(normkit_get_num_threads(&count));
        EXPECT_EQ(count, wanted != 0 ? wanted : initial);
    }
}

TEST(Interface, TheFirstVersionsOptionsWorkWhateverFollowsThem)
{
    constexpr size_t first_size = 84;
    normkit_options options;
    std::memset(&options, 0x55, sizeof(options));
    ASSERT_OK(normkit_options_init(&options, first_size, NORMKIT_L2));
    EXPECT_EQ(options.axes, 0x55555555U);
    ASSERT_OK(normkit_options_set_activation(&options, "square"));

    float x[] = {3, 4};
    ASSERT_OK(compute(options, {normkit_dense(NORMKIT_INPUT, NORMKIT_F32, x, 1, &two)}));
    expect_near({x[0], x[1]}, {0.36, 0.64});
    EXPECT_TRUE(failed_with(normkit_options_init(&options, first_size - 4, NORMKIT_L2), "its size is given as 80"));
}

TEST(Interface, ANameIsNotReadAfterItsCall)
{
    float x[3] = {};
    auto name = std::make_unique<std::string>("a name that is too long to be stored inline");
    normkit_tensor tensors[] = {normkit_dense(NORMKIT_INPUT, NORMKIT_F32, x, 1, &two),
                                normkit_dense(NORMKIT_OUTPUT, NORMKIT_F32, x + 1, 1, &two)};
    tensors[0].name = name->c_str();
    const normkit_options options = options_for(NORMKIT_L2);
    normkit_layer *layer = nullptr;
    ASSERT_OK(normkit_create(&options, tensors, 2, &layer));
    name.reset();
    tensors[0].name = nullptr;
    EXPECT_TRUE(failed_with(normkit_run(layer, tensors, 2), "output overlaps input"));
    EXPECT_TRUE(failed_with(normkit_run(layer, tensors, 0), "input was configured, but is missing"));
    normkit_destroy(layer);
}

TEST(Interface, LaterStructsWorkWhileTheirNewMembersAreZero)
{
    struct
    {
        normkit_options known;
        int32_t added = 7;
    } options;
    ASSERT_OK(normkit_options_init(&options.known, sizeof(options), NORMKIT_L2));
    EXPECT_EQ(options.added, 0);

    const float x[] = {3, 4};
    float y[2];
    struct
    {
        normkit_tensor known;
        void *added;
    } tensors[] = {{normkit_dense(NORMKIT_INPUT, NORMKIT_F32, x, 1, &two), nullptr},
                   {normkit_dense(NORMKIT_OUTPUT, NORMKIT_F32, y, 1, &two), nullptr}};
    tensors[0].known.struct_size = tensors[1].known.struct_size = sizeof(tensors[0]);
    ASSERT_OK(normkit_compute(&options.known, &tensors[0].known, 2));
    expect_near({y[0], y[1]}, {0.6, 0.8});

    options.added = 1;
    EXPECT_TRUE(failed_with(normkit_compute(&options.known, &tensors[0].known, 2), "normkit_options: it sets members"));
    options.added = 0;
    tensors[1].added = y;
    EXPECT_TRUE(failed_with(normkit_compute(&options.known, &tensors[0].known, 2), "normkit_tensor: it sets members"));
}

#ifndef NORMKIT_OPENCL
TEST(Interface, ABuildWithoutOpenClSaysSo)
{
    HostArray x(NORMKIT_INPUT, {4});
    const normkit_status status = compute(options_for(NORMKIT_RMS, NORMKIT_BACKEND_OPENCL), {x.tensor()});
    EXPECT_TRUE(failed_with(status, "has no OpenCL back end", NORMKIT_BACKEND_ERROR));
}
#endif
