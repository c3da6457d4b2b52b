#include "tests/layers/Forms.h"

#include "arm_compute/runtime/NEON/NEScheduler.h"

#include <cfloat>

namespace arm_compute::test
{
namespace
{
struct HardInput
{
    Data data;
    float epsilon;
};

std::vector<HardInput> hard_inputs()
{
    const auto in_odd_groups = [](double value)
    {
        return Data{"odd groups hold " + testing::PrintToString(value), [=](const Point &p)
                    { return p.group % 2 == 1 && p.index == (p.group - 1) * 7 % p.count ? value : p.noise; }};
    };
    const Data outlier{"one of 1e6", [](const Point &p) { return p.index == p.group % p.count ? 1e6 : p.noise; }};
    const Data constants{"constants and zeros", [](const Point &p) { return 1000.1 * (p.group % 3); }};
    return {{noise(100, 1), 1e-5f},
            {noise(-1e4, 1), 1e-5f},
            {noise(1e6, 1), 1e-14f},
            {noise(0, 1e19), 1e-5f},
            {noise(0, 1e30), 1e-5f},
            {noise(1e30, 1e25), 1e-5f},
            {noise(0, 1e-22), 0.f},
            {noise(0, 1e-30), 0.f},
            {noise(0, 1e-30), 1e-5f},
            {outlier, 1e-5f},
            {constants, 0.f},
            {in_odd_groups(NAN), 1e-5f},
            {in_odd_groups(HUGE_VAL), 1e-5f}};
}

/// At times makes some operands views, and writes the output over an input of its type.
Case placed(Case spec, Draw &draw)
{
    spec.strided_operands = draw.one_in(3) ? draw.below(size_t{1} << num_operands) : 0;
    if (spec.has(OutputGradient))
    {
        const bool fits = spec.has(InputGradient) && spec.type_of(InputGradient) == spec.type_of(OutputGradient) &&
                          spec.own_strides.count(OutputGradient) == 0;
        return fits && draw.one_in(3) ? spec.output_over(OutputGradient) : spec;
    }
    const auto place = draw.one_of<Operand>({Input, Output, ResidualBefore, ResidualAfter});
    const Operand host = place == Output ? Input : place;
    const bool lacks_scales = place == Output && spec.has(InputScales) && !spec.has(OutputScales) && !spec.has(Scales);
    const bool fits = spec.has(host) && host != spec.sum_place && spec.type_of(host) == spec.output_type;
    return fits && !lacks_scales && draw.one_in(2) ? spec.output_over(place) : spec;
}
} // namespace

Cases large_layers()
{
    const size_t n = by_level(4'096, 70'001, 200'001, 1'000'003);
    Cases cases;
    append(cases,
           {layer.shaped({n / 64 * 64}), layer.shaped({320, n / 320}), rms.shaped({2048, n / 2048}),
            rms.shaped({n / 96 * 32, 3}), layer.shaped({96, n / 288, 3}), layer.shaped({n / 192, 96, 2}).over(1),
            l2.shaped({n / 100, 100}).over(1), instance.image(NCHW, 1, 5, 1, n / 5),
            instance.image(NHWC, 3, 20, 1, n / 60), group(3).image(NHWC, 2, 30, 1, n / 60),
            group(4).image(NCHW, 3, 8, n / 768, 32), training.image(NCHW, n / 150, 3, 5, 10),
            batch.image(NHWC, 2, 24, n / 480, 10), batch.image(NCHW, 2, 7, n / 448, 32)},
           [](const Case &c) {
               return c.with({Gamma, Beta});
           });
    return cases;
}

Case with_any_shape(const Case &spec, Operand operand, Draw &draw)
{
    const auto shapes = Grouping(spec.layer, spec.sizes, spec.layout).channel_shapes(operand < InputScales);
    return spec.layer.broadcasts_parameters ? spec.with(operand, spec.sizes_along(draw.below(16)))
           : shapes.empty()                 ? spec.with({operand})
                                            : spec.with(operand, draw.one_of(shapes));
}

Case with_any_parameters(Case spec, Draw &draw)
{
    spec.layer.broadcasts_parameters = spec.layer.kind == LayerKind::Layer || spec.layer.kind == LayerKind::RMS;
    spec = with_any_shape(spec, Gamma, draw);
    const bool are_alike = spec.own_shapes.count(Gamma) != 0 && draw.one_in(2);
    return are_alike ? spec.with(Beta, spec.own_shapes.at(Gamma)) : with_any_shape(spec, Beta, draw);
}

void Forms::SetUp()
{
    Layers::SetUp();
    NEScheduler::get().set_num_threads(3);
}

void Forms::TearDown()
{
    NEScheduler::get().set_num_threads(0);
}

void Forms::sweep(const Form &form, const Geometries &geometries, const Cases &large) const
{
    Cases cases;
    const auto add = [&](Case spec, const HardInput *hard)
    {
        Draw draw(cases.size());
        draw.is_hard = hard != nullptr;
        const DataType input = draw.float_type();
        const DataType output =
            draw.is_hard ? F32 : draw.one_of<DataType>({input, input, input, F32, F32, F16, S8, U8});
        spec = spec.types(input, output, draw.is_hard || draw.one_in(2) ? F32 : input);
        if (hard != nullptr)
        {
            // Instance normalization refuses 0.
            const float least = spec.layer.kind == LayerKind::Instance ? FLT_MIN : 0.f;
            spec = spec.filled(hard->data).epsilon(std::max(hard->epsilon, least));
        }
        cases.push_back(placed(form(spec, draw), draw));
    };
    for (const size_t length : {1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 45, 63, 64, 65, 127, 129, 256, 257, 1025})
    {
        for (const Case &spec : geometries(length))
        {
            add(spec, nullptr);
        }
    }
    const std::vector<HardInput> inputs = hard_inputs();
    for (const HardInput &hard : inputs)
    {
        for (const size_t length : {7, 45, 600})
        {
            for (const Case &spec : geometries(length))
            {
                // The longest take most of the time, and each input meets a third of them.
                if (length < 600 || Draw(cases.size() + spec.num_elements()).one_in(3))
                {
                    add(spec, &hard);
                }
            }
        }
    }
    for (const Case &spec : large)
    {
        add(spec, nullptr);
        if (Draw draw(cases.size()); draw.one_in(2))
        {
            add(spec, &inputs[draw.below(inputs.size())]);
        }
    }
    check_sample(cases);
}

void Forms::expect_output(const Case &spec, const std::map<Operand, Values> &inputs, const Values &answers) const
{
    const Values output = output_of(spec, inputs);
    ASSERT_EQ(output.size(), answers.size());
    for (size_t i = 0; i < output.size(); ++i)
    {
        EXPECT_NEAR(output[i], answers[i], 1e-6 * (1 + std::fabs(answers[i]))) << "at " << i << " of " << spec.text();
    }
}
} // namespace arm_compute::test
