// The fused forms through the C interface, with the shapes that the models which use them have in NumPy.

#include "tests/c/HostArray.h"
#include "tests/support/Target.h"

using namespace arm_compute;
using namespace arm_compute::test;

namespace
{
/// A case's tensors, as the C interface sees the same memory.
class FormCall
{
public:
    /// An operand that `shapes` leaves out has the input's shape.
    FormCall(const Case &spec, const std::map<Operand, Shape> &shapes) : _spec(spec), _tensors(spec), _shapes(shapes) {}

    /// In elements. The reference still reads the case's own layout.
    FormCall &with_strides(Operand operand, const Shape &strides)
    {
        _strides[operand] = strides;
        return *this;
    }

    normkit_status compute(const normkit_options &options) const
    {
        const std::map<DataType, normkit_type> types = {
            {DataType::F32, NORMKIT_F32},     {DataType::F16, NORMKIT_F16}, {DataType::BFLOAT16, NORMKIT_BF16},
            {DataType::S8, NORMKIT_S8},       {DataType::U8, NORMKIT_U8},   {DataType::QSYMM16, NORMKIT_S16},
            {DataType::QASYMM16, NORMKIT_U16}};
        std::vector<normkit_tensor> tensors;
        for (const Operand operand : normkit::OperandsIn(_spec.operands))
        {
            const Shape &shape = _shapes.at(_shapes.count(operand) != 0 ? operand : Input);
            const ElementType element = element_type_of(*_tensors[operand].info());
            normkit_tensor &tensor = tensors.emplace_back(
                normkit_dense(normkit::operand_rules[operand].role, types.at(element.type),
                              _tensors[operand].ptr_to_element({}), static_cast<int32_t>(shape.size()), shape.data()));
            tensor.scale = static_cast<float>(element.scale);
            tensor.zero_point = static_cast<int32_t>(element.offset);
            tensor.strides = _strides.count(operand) != 0 ? _strides.at(operand).data() : nullptr;
        }
        return ::compute(options, tensors);
    }

    void check(const normkit_options &options) const
    {
        SCOPED_TRACE(_spec.text());
        const CaseTensors::Snapshot before = _tensors.snapshot();
        const Reference reference(_spec.layer, _tensors.operands());
        ASSERT_OK(compute(options));
        EXPECT_EQ(reference.compare(_tensors.operands()).fault, "");
        EXPECT_EQ(_tensors.changes_since(before, true), "");
    }

private:
    Case _spec;
    CaseTensors _tensors;
    std::map<Operand, Shape> _shapes;
    std::map<Operand, Shape> _strides;
};

constexpr DataType F32 = DataType::F32;
constexpr DataType F16 = DataType::F16;

/// A model's size, or less of it under an emulator.
uint16_t up_to(uint16_t size)
{
    return by_level(2, size / 16 + 1, size, size);
}

Case broadcasting(LayerKind kind)
{
    Case spec(kind);
    spec.layer.broadcasts_parameters = true;
    return spec;
}
} // namespace

TEST_P(OnBackend, FormsWithParametersThatBroadcast)
{
    normkit_options options = options_for(NORMKIT_LAYER, GetParam());
    const uint16_t tokens = up_to(256);
    Case adaptive = broadcasting(LayerKind::Layer).shaped({1152, tokens, 2});
    adaptive.layer.unit_offset = (options.unit_offset = 1) != 0;
    FormCall(adaptive.with(Gamma, adaptive.sizes_along(0b101)).with(Beta, adaptive.sizes_along(0b101)),
             {{Input, {2, tokens, 1152}}, {Gamma, {2, 1, 1152}}, {Beta, {2, 1, 1152}}})
        .check(options);

    const Case heads = broadcasting(LayerKind::RMS).shaped({320, 6, 4});
    options = options_for(NORMKIT_RMS, GetParam());
    FormCall(heads.with(Gamma, sizes_from({320, 6})), {{Input, {4, 6, 320}}, {Gamma, {6, 320}}}).check(options);
    for (const Shape &scalar : {Shape{}, Shape{1}, Shape{1, 1, 1}})
    {
        FormCall(heads.with(Gamma, sizes_from({1})).with(Beta, sizes_from({320})),
                 {{Input, {4, 6, 320}}, {Gamma, scalar}, {Beta, {320}}})
            .check(options);
    }

    // A flat gamma belongs to the normalized axis, though it would also broadcast along the last.
    options.axis = 0;
    FormCall(Case(LayerKind::RMS).shaped({5, 5}).over(1).with({Gamma}), {{Input, {5, 5}}, {Gamma, {5}}}).check(options);
}

TEST_P(OnBackend, FormsWithParametersForEachSampleOrGroup)
{
    const uint16_t length = up_to(900);
    const Case styled = Case(LayerKind::Instance).image(DataLayout::NCHW, 2, 128, 1, length);
    FormCall(styled.with(Gamma, sizes_from({128, 2})).with(Beta, sizes_from({128, 2})),
             {{Input, {2, 128, length}}, {Gamma, {2, 128}}, {Beta, {2, 128, 1}}})
        .check(options_for(NORMKIT_INSTANCE, GetParam()));

    normkit_options options = options_for(NORMKIT_GROUP, GetParam());
    options.groups = 4;
    options.axis = -1;
    FormCall(group(4).image(DataLayout::NHWC, 3, 24, 5, 7).with(Gamma, sizes_from({4})).with(Beta, sizes_from({4, 3})),
             {{Input, {3, 5, 7, 24}}, {Gamma, {4}}, {Beta, {3, 4}}})
        .check(options);
}

TEST_P(OnBackend, FormsWithABiasBefore)
{
    normkit_options options = options_for(NORMKIT_GROUP, GetParam());
    options.groups = 32;
    const uint16_t side = up_to(64);
    const Case planar = group(32).image(DataLayout::NCHW, 2, 320, side, side);
    const std::map<Operand, Shape> shapes = {{Input, {2, 320, side, side}}, {InputBias, {2, 320, 1, 1}}};
    FormCall(planar.with(InputBias, planar.sizes_along(0b1100)), shapes).check(options);

    const Case last = group(32).image(DataLayout::NHWC, 2, 320, 5, 7);
    const Shape strides = {11200, 1, 2240, 320};
    FormCall(last.with(InputBias, last.sizes_along(0b1001)), {{Input, {2, 320, 5, 7}}, {InputBias, {2, 320, 1, 1}}})
        .with_strides(Input, strides)
        .with_strides(Output, strides)
        .check(options);

    const Case skip = Case(LayerKind::Layer).shaped({768, 7, 2}).with({ResidualBefore, Sum}).types(F16, F16);
    FormCall(skip.with(InputBias, sizes_from({768})), {{Input, {2, 7, 768}}, {InputBias, {768}}})
        .check(options_for(NORMKIT_LAYER, GetParam()));
}

TEST_P(OnBackend, FormsWithAnF32ResidualStream)
{
    const normkit_options options = options_for(NORMKIT_RMS, GetParam());
    const Case spec =
        Case(LayerKind::RMS).shaped({2048, 9}).types(F16, F16).sum_over(ResidualBefore).typed(ResidualBefore, F32);
    FormCall(spec, {{Input, {9, 2048}}}).check(options);
    EXPECT_TRUE(failed_with(FormCall(spec, {{Input, {9, 2048}}, {ResidualBefore, {2048}}}).compute(options),
                            "residual_before has shape (2048,); it must have shape (9, 2048)"));
}

TEST_P(OnBackend, FormsWithAGate)
{
    normkit_options options = options_for(NORMKIT_RMS, GetParam());
    const uint16_t tokens = up_to(512);
    Case spec = broadcasting(LayerKind::RMS).shaped({128, 16, tokens}).with(Gamma, sizes_from({128, 16})).with({Gate});
    for (const int32_t is_first : {0, 1})
    {
        spec.layer.gate_first = (options.gate_first = is_first) != 0;
        FormCall(spec, {{Input, {tokens, 16, 128}}, {Gamma, {16, 128}}}).check(options);
    }
}

TEST_P(OnBackend, FormsWithADynamicOutput)
{
    const normkit_options options = options_for(NORMKIT_RMS, GetParam());
    const uint16_t rows = up_to(512);
    const Case spec = Case(LayerKind::RMS).shaped({2048, rows}).types(F32, DataType::S8).with({Gamma});
    for (const uint16_t blocks : {64, 1})
    {
        FormCall(spec.with(Scales, sizes_from({blocks, rows})),
                 {{Input, {rows, 2048}}, {Gamma, {2048}}, {Scales, {rows, blocks}}})
            .check(options);
    }
    EXPECT_TRUE(failed_with(
        FormCall(spec.with({Scales}), {{Input, {rows, 2048}}, {Gamma, {2048}}, {Scales, {rows}}}).compute(options),
        "scales_out has shape"));
}

TEST_P(OnBackend, FormsWithBlocksAlongAnAxisThatIsNotTheFastest)
{
    for (const std::vector<size_t> &order : {std::vector<size_t>{0, 1, 2}, {0, 2, 1}, {2, 1, 0}})
    {
        const Shape shape = {5, 70, 192};
        std::vector<HostArray> arrays = {{NORMKIT_SCALES, {5, 70, 6}, order},
                                         HostArray(NORMKIT_OUTPUT, shape, order).as_bytes(NORMKIT_S8),
                                         {NORMKIT_INPUT, shape, order},
                                         {NORMKIT_MEAN, {70}},
                                         {NORMKIT_VARIANCE, {70}}};
        ASSERT_OK(compute(options_for(NORMKIT_PLANAR_YUV, GetParam()), tensors_of(arrays)));
        PlainCall plain{sizes_from({192, 1, 70, 5}), DataLayout::NCHW, F32, DataType::S8};
        plain.values[Input] = arrays[2].values();
        plain.values[Mean] = arrays[3].values();
        plain.values[Variance] = arrays[4].values();
        plain.shapes[Scales] = sizes_from({6, 1, 70, 5});
        const Results expected = expect({LayerKind::PlanarYUV}, plain);
        EXPECT_EQ(compare(expected[Scales], arrays[0].values(), F32).fault, "");
        EXPECT_EQ(compare(dynamic_codes(expected, arrays[0].values()), arrays[1].values(), DataType::S8).fault, "");
    }
}

TEST_P(OnBackend, FormsOfGlobalResponse)
{
    normkit_options options = options_for(NORMKIT_GLOBAL_RESPONSE, GetParam());
    EXPECT_EQ(options.epsilon, 1e-6f);
    const uint16_t side = up_to(56);
    Case spec = Case(LayerKind::GlobalResponse).epsilon(1e-6f).with({Gamma, Beta});
    FormCall(spec.image(DataLayout::NCHW, 2, 2560, 2, 7), {{Input, {2, 2560, 2, 7}}, {Gamma, {2560}}, {Beta, {2560}}})
        .check(options);
    options.axis = -1;
    ASSERT_OK(normkit_options_set_input_activation(&options, "gelu"));
    spec.layer.input_activation = ActivationFunction::GELU;
    FormCall(spec.image(DataLayout::NHWC, 1, 320, side, side),
             {{Input, {1, side, side, 320}}, {Gamma, {1, 1, 1, 320}}, {Beta, {1, 1, 1, 320}}})
        .check(options);

    options.kind = NORMKIT_INSTANCE;
    EXPECT_TRUE(failed_with(FormCall(Case(LayerKind::Instance), {{Input, {1, 1, 1}}}).compute(options),
                            "only global response normalization applies one"));
}

TEST_P(OnBackend, FormsOfOtherNorms)
{
    normkit_options options = options_for(NORMKIT_L2, GetParam());
    options.norm = NORMKIT_NORM_L1;
    options.epsilon = 0.f;
    const Shape shape = {2, 2};
    std::array<float, 4> x = {3e38f, -3e38f, 0.f, 0.f};
    const normkit_tensor tensor = normkit_dense(NORMKIT_INPUT, NORMKIT_F32, x.data(), 2, shape.data());
    ASSERT_OK(compute(options, {tensor}));
    EXPECT_NEAR(x[0], 0.5, 1e-6);
    EXPECT_NEAR(x[1], -0.5, 1e-6);
    EXPECT_TRUE(x[2] == 0 && x[3] == 0);
    options.norm = 3;
    EXPECT_TRUE(failed_with(compute(options, {tensor}), "norm is 3; it must be from 0 to 2"));
}

TEST_P(OnBackend, FormsOfMixedAndIntegerTypes)
{
    FormCall(Case(LayerKind::Layer).shaped({768, 5}).with({Gamma}).types(F32, F32, DataType::BFLOAT16),
             {{Input, {5, 768}}, {Gamma, {768}}})
        .check(options_for(NORMKIT_LAYER, GetParam()));
    const normkit_options options = options_for(NORMKIT_INSTANCE, GetParam());
    const Case image = Case(LayerKind::Instance).image(DataLayout::NCHW, 2, 6, 5, 9);
    const std::map<Operand, Shape> shapes = {{Input, {2, 6, 5, 9}}, {InputScales, {6}}, {OutputScales, {1, 6, 1, 1}}};
    FormCall(image.types(DataType::QSYMM16, DataType::QASYMM16), shapes).check(options);
    FormCall(image.types(DataType::S8, DataType::QSYMM16).with({InputScales, OutputScales}), shapes).check(options);
}

TEST_P(OnBackend, FormsOfCameraFrames)
{
    normkit_options options = options_for(NORMKIT_PIXELS, GetParam());
    const uint16_t height = up_to(720);
    const auto shapes = [](const Shape &input, const Shape &output) {
        return std::map<Operand, Shape>{{Input, input}, {Output, output}, {Mean, {3}}, {Variance, {3}}};
    };
    Case interleaved = pixels(3, DataLayout::NHWC, 2, 5, 37).types(DataType::U8, DataType::S8);
    interleaved.layer.reverses_channels = (options.reverses_channels = 1) != 0;
    FormCall(interleaved, shapes({2, 5, 37, 3}, {2, 5, 37, 3})).check(options);

    // Planes may also be given by strides alone.
    options.reverses_channels = 0;
    FormCall(pixels(4, DataLayout::NCHW, 1, 5, 37), shapes({5, 37, 4}, {5, 37, 3}))
        .with_strides(Output, {37, 1, 185})
        .check(options);
    options.axis = -3;
    FormCall(pixels(4, DataLayout::NCHW, 1, height, 1280).types(DataType::U8, F16),
             shapes({height, 1280, 4}, {3, height, 1280}))
        .check(options);
}
