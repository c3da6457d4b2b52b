// Bad arguments give a status and a message that names the cause, and nothing is written.

#include "tests/c/HostArray.h"

namespace
{
/// A valid layer normalization, for a test to spoil.
struct Call
{
    explicit Call(normkit_backend backend) : options(options_for(NORMKIT_LAYER, backend)) {}

    normkit_options options;
    std::vector<HostArray> arrays = {{NORMKIT_INPUT, {2, 3, 4}}, {NORMKIT_OUTPUT, {2, 3, 4}}, {NORMKIT_GAMMA, {4}}};
    std::vector<normkit_tensor> tensors = tensors_of(arrays);
    normkit_tensor &input = tensors[0];
    normkit_tensor &output = tensors[1];
    normkit_tensor &gamma = tensors[2];
};

struct Refusal
{
    const char *text;
    void (*spoil)(Call &);
    normkit_status status = NORMKIT_INVALID_ARGUMENT;
};

constexpr int64_t other_shape[] = {3, 2, 4};
constexpr int64_t negative[] = {12, -4, 1};
constexpr int64_t huge[] = {INT64_MAX / 2, 4, 1};
constexpr int64_t stepped[] = {24, 8, 2};
constexpr int64_t overlapping[] = {4, 4, 1};

const Refusal bad_tensors[] = {
    {"its size is given as 0", [](Call &call) { call.input.struct_size = 0; }},
    {"its size is given as 4000000000", [](Call &call) { call.gamma.struct_size = 4000000000; }},
    {"tensors[2] has role 29", [](Call &call) { call.gamma.role = 29; }},
    {"tensors[2] repeats the role output", [](Call &call) { call.gamma.role = NORMKIT_OUTPUT; }},
    {"gamma has type -1", [](Call &call) { call.gamma.type = -1; }},
    {"gamma has type S16", [](Call &call) { call.gamma.type = NORMKIT_S16; }},
    {"input has memory 3", [](Call &call) { call.input.memory = 3; }},
    {"input sets its reserved member", [](Call &call) { call.input.reserved = 1; }},
    {"input has rank 17", [](Call &call) { call.input.rank = 17; }},
    {"input has rank -1", [](Call &call) { call.input.rank = -1; }},
    {"output has rank 3 and a null shape", [](Call &call) { call.output.shape = nullptr; }},
    {"size -4 along axis 1; a size cannot be negative", [](Call &call) { call.input.shape = negative; }},
    {"overflows", [](Call &call) { call.input.shape = huge; }},
    {"overflows", [](Call &call) { call.input.strides = huge; }},
    {"overflows", [](Call &call) { call.input.offset = SIZE_MAX; }},
    {"output has shape (3, 2, 4); it must have shape (2, 3, 4)", [](Call &call) { call.output.shape = other_shape; }},
    {"LayerNormalization: weight has shape (3,); it must have shape (4,)",
     [](Call &call)
     {
         call.gamma.shape = other_shape;
         call.gamma.name = "weight";
     }},
    {"gamma has no memory", [](Call &call) { call.gamma.data = nullptr; }},
    {"input is not aligned", [](Call &call) { call.input.offset = 1; }},
    {"output overlaps gamma", [](Call &call) { call.gamma.data = call.output.data; }},
    {"its elements overlap", [](Call &call) { call.output.strides = overlapping; }},
    {"negative stride along axis 1", [](Call &call) { call.input.strides = negative; }, NORMKIT_UNSUPPORTED_STRIDES},
    {"no common axis of stride 1", [](Call &call) { call.input.strides = stepped; }, NORMKIT_UNSUPPORTED_STRIDES},
};

const Refusal bad_layers[] = {
    {"normkit_options: its size is given as 4", [](Call &call) { call.options.struct_size = 4; }},
    {"kind is 0", [](Call &call) { call.options.kind = 0; }},
    {"backend is 2", [](Call &call) { call.options.backend = 2; }},
    {"activation is 16", [](Call &call) { call.options.activation = 16; }},
    {"convention is -1", [](Call &call) { call.options.convention = -1; }},
    {"axis is 3; for shape (2, 3, 4) it must be from -3 to 2", [](Call &call) { call.options.axis = 3; }},
    {"num_axes is 2", [](Call &call) { call.options.num_axes = 2; }},
    {"epsilon is -1", [](Call &call) { call.options.epsilon = -1; }},
    {"no tensor has the role input", [](Call &call) { call.input.role = NORMKIT_RESIDUAL_AFTER; }},
    {"no tensor has the role input2", [](Call &call) { call.options.kind = NORMKIT_MULTIPLY; }},
    {"gamma is given, but", [](Call &call) { call.options.kind = NORMKIT_ACTIVATION; }},
    {"residual_before is given, but",
     [](Call &call)
     {
         call.options.kind = NORMKIT_LOCAL_RESPONSE;
         call.output.role = NORMKIT_RESIDUAL_BEFORE;
     }},
    {"applies neither",
     [](Call &call)
     {
         call.options.kind = NORMKIT_LOCAL_RESPONSE;
         call.options.activation = NORMKIT_RELU;
     }},
};

void expect_refusal(const Refusal &refusal, normkit_backend backend, const normkit_layer *layer)
{
    Call call(backend);
    refusal.spoil(call);
    const normkit_status status =
        layer != nullptr ? normkit_run(layer, call.tensors.data(), 3) : compute(call.options, call.tensors);
    EXPECT_TRUE(failed_with(status, refusal.text, refusal.status)) << "wanted: " << refusal.text;
    EXPECT_EQ(call.arrays[1].values(), Call(backend).arrays[1].values());
}
} // namespace

TEST_P(OnBackend, BadTensorsAreRefusedByComputeAndByRun)
{
    const Call valid(GetParam());
    normkit_layer *layer = nullptr;
    ASSERT_OK(normkit_create(&valid.options, valid.tensors.data(), 3, &layer));
    for (const Refusal &refusal : bad_tensors)
    {
        expect_refusal(refusal, GetParam(), nullptr);
        expect_refusal(refusal, GetParam(), layer);
    }
    EXPECT_TRUE(
        failed_with(normkit_run(layer, valid.tensors.data(), 2), "gamma was configured, but is missing from this run"));
    EXPECT_EQ(normkit_run(layer, valid.tensors.data(), 3), NORMKIT_OK);
    normkit_destroy(layer);
}

TEST_P(OnBackend, BadLayersAreRefused)
{
    for (const Refusal &refusal : bad_layers)
    {
        expect_refusal(refusal, GetParam(), nullptr);
    }
}

TEST(Refusals, ALayerKeepsItsTypesWhenTheNormalizedAxisMovesInMemory)
{
    const normkit_options options = options_for(NORMKIT_RMS);
    HostArray rows(NORMKIT_INPUT, {2, 4});
    HostArray columns(NORMKIT_INPUT, {2, 4}, {1, 0});
    normkit_tensor tensor = rows.tensor();
    normkit_layer *layer = nullptr;
    ASSERT_OK(normkit_create(&options, &tensor, 1, &layer));
    tensor = columns.tensor();
    tensor.type = NORMKIT_F16;
    EXPECT_TRUE(failed_with(normkit_run(layer, &tensor, 1), "input has type F16"));
    normkit_destroy(layer);
}

TEST(Refusals, TheCpuTakesNoClMem)
{
    Call call(NORMKIT_BACKEND_CPU);
    call.gamma.memory = NORMKIT_CL_MEM;
    EXPECT_TRUE(failed_with(compute(call.options, call.tensors), "gamma is a cl_mem"));
}

TEST(Refusals, NullPointers)
{
    Call call(NORMKIT_BACKEND_CPU);
    auto *layer = reinterpret_cast<normkit_layer *>(&call);
    EXPECT_TRUE(failed_with(normkit_create(nullptr, call.tensors.data(), 3, &layer), "options is null"));
    EXPECT_EQ(layer, nullptr);
    EXPECT_TRUE(failed_with(normkit_create(&call.options, nullptr, 3, &layer), "the array is null"));
    EXPECT_TRUE(failed_with(normkit_create(&call.options, call.tensors.data(), 3, nullptr), "layer is null"));
    EXPECT_TRUE(failed_with(normkit_run(nullptr, call.tensors.data(), 3), "layer is null"));
    EXPECT_TRUE(failed_with(normkit_options_init(nullptr, sizeof(normkit_options), NORMKIT_RMS), "options is null"));
    EXPECT_TRUE(failed_with(normkit_options_set_activation(&call.options, nullptr), "name is null"));
    EXPECT_TRUE(failed_with(normkit_get_num_threads(nullptr), "count is null"));
    size_t count = 0;
    EXPECT_TRUE(failed_with(normkit_list_devices(NORMKIT_BACKEND_CPU, nullptr, 1, &count), "devices is null"));
    normkit_destroy(nullptr);
}
