// The accuracy contract under launch shapes that the shared suite's tensors are too small to get, or that only the
// tuner picks.

#include "arm_compute/core/CL/OpenCL.h"
#include "src/core/CL/LaunchTable.h"
#include "tests/opencl/Fixtures.h"
#include "tests/support/Target.h"

#include <set>

namespace arm_compute::test
{
namespace
{
constexpr DataLayout NCHW = DataLayout::NCHW;
constexpr DataLayout NHWC = DataLayout::NHWC;

const Case layer = Case(LayerKind::Layer).with({Gamma, Beta});
const Case instance = Case(LayerKind::Instance).with({Gamma, Beta});
const Case batch = Case(LayerKind::Batch).with({Mean, Variance, Gamma, Beta});
const Case training = Case(LayerKind::BatchTraining).with({Gamma, Beta, SavedMean, SavedVariance, RunningMean});
const Case across_channels = local_response({NormType::CROSS_MAP, 5, 2.f, 0.75f});

/// Counts the launches of each run.
class Launches : public testing::Test
{
protected:
    Launches()
    {
        CLScheduler::get().default_init();
        enqueue = reinterpret_cast<decltype(enqueue)>(_entry_point);
        const decltype(enqueue) counting = [](auto... arguments) { return ++count, enqueue(arguments...); };
        _entry_point = reinterpret_cast<void *>(counting);
    }
    ~Launches() override
    {
        _entry_point = reinterpret_cast<void *>(enqueue);
        normkit::opencl::force_launch_entry(nullptr);
        reset_scheduler();
    }

    /// Returns the launches that it took.
    static size_t check(const Case &spec, const normkit::opencl::LaunchEntry &entry)
    {
        const auto target = opencl_targets().front();
        target->select();
        normkit::opencl::force_launch_entry(&entry);
        count = 0;
        EXPECT_EQ(target->check(spec, CaseTensors(spec)).fault, "")
            << spec.text() << " with " << entry.name << ", work-groups of " << entry.shape.work_group
            << ", segments of " << entry.shape.segment_bytes << " bytes and " << entry.shape.groups_per_unit
            << " for each unit";
        return count;
    }

    /// `size` scales the groups, and is a multiple of 8 or odd.
    static std::vector<Case> reductions(size_t size)
    {
        return {layer.shaped({size * 23, 2}).with({ResidualBefore, Sum}).sum_over(ResidualBefore).output_over(Input),
                layer.image(NCHW, 2, size * 2, 1, size % 16 + 8).over(2),
                instance.image(NHWC, 1, size % 16 + 8, size, 7).with({SavedMean, SavedVariance}),
                group(4).with({Gamma, Beta}).image(NHWC, 2, 24, size, 1),
                group(2).with({Gamma}).image(NCHW, 1, 6, 3, size).strided({Input}),
                training.image(NCHW, 7, 2, 1, size),
                Case(LayerKind::L2).shaped({size * 11}).strided({Output})};
    }

private:
    static inline decltype(&clEnqueueNDRangeKernel) enqueue;
    static inline size_t count;
    void *&_entry_point =
        normkit::opencl::driver().functions[static_cast<size_t>(normkit::opencl::EntryPoint::clEnqueueNDRangeKernel)];
};

TEST_F(Launches, SplitReductionsMeetTheContractOnHardNumbers)
{
    const Data outlier{"an outlier first", [](const Point &at) { return at.index == 0 ? 1e6 : at.noise; }};
    const Data growing{"from 1e-30 to 1e30",
                       [](const Point &at) { return at.noise * std::pow(10.0, 60.0 * at.index / at.count - 30); }};
    const Data one_nan{"a NaN in one group", [](const Point &at) { return at.group + at.index == 0 ? NAN : at.noise; }};
    std::vector<Data> data = {noise(1e6, 1), outlier, growing, one_nan, repeating({1000.1}), noise(0, 1e-30)};
    data.resize(by_level(1, 6, 6, 6));
    std::set<size_t> counts;
    normkit::opencl::LaunchEntry entry = normkit::opencl::launch_table().back();
    entry.shape = {2, 16, 1000};
    for (const Data &values : data)
    {
        // Too many tiles for one part, and too many groups for a work-group to merge the parts itself.
        EXPECT_EQ(check(instance.image(NHWC, 1, 8, 2300, 1).with({SavedVariance}).filled(values), entry), 3U);
    }
    for (const unsigned int work_group : {2, 12})
    {
        entry.shape = {work_group, 32, 1000};
        for (const size_t size : {by_level(64, 256, 256, 256), by_level(37, 201, 201, 201)})
        {
            for (const Case &spec : reductions(size))
            {
                for (const Data &values : data)
                {
                    counts.insert(check(spec.filled(values), entry));
                }
            }
        }
    }
    EXPECT_EQ(counts.count(2), 1U);
}

// The desktop's entry goes on from a sample whose mean is near, and starts again after any other.
TEST_F(Launches, SplitFormsMeetTheContractAtNearAndFarMeans)
{
    const Data step{"a step", [](const Point &at) { return at.noise + (3 * at.index < at.count ? 0 : 1e3); }};
    std::vector<Data> data = {noise(1e5, 1), noise(0, 1), step, repeating({1000.1})};
    data.resize(by_level(2, 4, 4, 4));
    normkit::opencl::LaunchEntry entry = normkit::opencl::launch_table().front();
    entry.shape = {6, 32, 1000};
    const size_t size = 450;
    const Case grouped = group(4).with({SavedMean, SavedVariance}).image(NHWC, 1, 24, size, 1);
    for (const Data &values : data)
    {
        for (Case spec : {grouped, instance.image(NHWC, 1, 8, size, 1), layer.shaped({size * 8, 2})})
        {
            spec = spec.filled(values);
            EXPECT_EQ(check(spec, entry), 2U);
            check(spec.with(InputBias, spec.sizes_along(1)).with({Sum}), entry);
            spec.layer.gate_first = true;
            check(spec.with({Gate}).filled(Gate, repeating({-1.7})), entry);
        }
    }
}

TEST_F(Launches, ScalesByChannelAndParametersByGroupTakeNoneOfTheirOwn)
{
    const normkit::opencl::LaunchEntry &entry = normkit::opencl::launch_table().front();
    const Case codes = instance.types(DataType::QASYMM8_SIGNED, DataType::QASYMM8_SIGNED);
    for (const DataLayout layout : {NCHW, NHWC})
    {
        EXPECT_EQ(check(codes.image(layout, 3, 16, 4, 4).with({InputScales, OutputScales}), entry), 1U);
        const Case grouped = group(4).image(layout, 3, 24, 4, 4);
        EXPECT_EQ(check(grouped.with(Gamma, sizes_from({4})).with(Beta, sizes_from({4})), entry), 1U);
    }
}

// Such windows are summed from memory, in strips whose length follows from the entry.
TEST_F(Launches, WideWindowsMeetTheContract)
{
    const Data spikes{"spikes of 1e6", [](const Point &at) { return at.index % 97 == 5 ? 1e6 : at.noise; }};
    for (const normkit::opencl::LaunchEntry &entry : normkit::opencl::launch_table())
    {
        for (const auto &[size, data] :
             {std::pair(18U, spikes), {19U, noise(0, 1e30)}, {33U, noise(0, 1)}, {1001U, repeating({100.173})}})
        {
            const auto window = [&, size = size, data = data](NormType type) {
                return local_response({type, size, 0.8f, 0.75f, 1e-3f}).filled(data);
            };
            for (const DataLayout layout : {NCHW, NHWC})
            {
                check(window(NormType::CROSS_MAP).image(layout, 1, size / 4 * 4 + 24, 1, 4), entry);
                check(window(NormType::IN_MAP_2D).image(layout, 1, 4, 23, 20), entry);
            }
        }
    }
}

TEST_F(Launches, SplitGradientsMeetTheContractOnHardNumbers)
{
    const Data step{"a step", [](const Point &at) { return 3 * at.index < at.count ? 0.3 : 1000.7; }};
    std::vector<std::pair<Data, Data>> data = {{noise(1e6, 1), repeating({1})},
                                               {step, repeating({0.1})},
                                               {noise(0, 1e30), noise(0, 1e20)},
                                               {noise(0, 1e-30), noise(0, 1)}};
    data.resize(by_level(1, 4, 4, 4));
    const Case plain_training = Case(LayerKind::BatchTraining).with({Gamma, Beta});
    Case max_norm = Case(LayerKind::L2).with({Gamma});
    max_norm.layer.norm = VectorNorm::MAX;
    normkit::opencl::LaunchEntry entry = normkit::opencl::launch_table().back();
    std::set<size_t> counts;
    size_t turn = 0;
    for (const auto &[work_group, size] :
         {std::pair(2U, by_level(64, 512, 512, 512)), {12U, by_level(37, 201, 201, 201)}})
    {
        entry.shape = {work_group, 32, 1000};
        for (const Case &spec :
             {layer.shaped({size * 23, 2}).with({SumGradient}), layer.shaped({24, size * 3}),
              layer.image(NCHW, 2, size * 2, 1, size % 16 + 8).over(2), instance.image(NHWC, 1, size % 16 + 8, size, 7),
              instance.image(NCHW, 2, 2, 11, size).activated({ActivationFunction::SWISH, 1.f}),
              group(4).with({Gamma, Beta}).image(NHWC, 2, 24, size, 1),
              group(2).with({Gamma}).image(NCHW, 1, 6, 3, size).strided({Input}),
              plain_training.image(NCHW, 7, 2, 1, size), batch.image(NHWC, 2, 8, size, 3),
              max_norm.shaped({size * 11})})
        {
            for (const auto &[values, incoming] : data)
            {
                // A simulator takes each layer under one of the two shapes.
                if (++turn % 2 == work_group / 12 && by_level(1, 0, 0, 0) == 1)
                {
                    continue;
                }
                const Case backward = spec.filled(values).filled(OutputGradient, incoming).backward();
                counts.insert(check(turn % 3 != 0 ? backward : backward.output_over(OutputGradient), entry));
            }
        }
    }
    EXPECT_GE(*counts.rbegin(), 5U);
}

TEST_F(Launches, AGradientOfRowsTakesOneWithoutParameters)
{
    const normkit::opencl::LaunchEntry &entry = normkit::opencl::launch_table().front();
    EXPECT_EQ(check(layer.shaped({768, 9}).backward({InputGradient}), entry), 1U);
    EXPECT_EQ(check(instance.image(NCHW, 2, 3, 8, 8).backward(), entry), 2U);
    EXPECT_EQ(check(across_channels.image(NCHW, 1, 19, 4, 6).backward(), entry), 1U);
}

TEST_F(Launches, ADynamicOutputOfRowsTakesOne)
{
    normkit::opencl::LaunchEntry entry = normkit::opencl::launch_table().back();
    entry.shape = {32, 64, 1000}; // Any other layer's long rows would be split.
    for (const auto &[length, blocks] : {std::pair<size_t, size_t>{16, 1}, {96, 3}, {16384, 1}, {16384, 1024}})
    {
        const Case spec = layer.shaped({length, 3}).with(Scales, sizes_from({blocks, 3}));
        EXPECT_EQ(check(spec.types(DataType::F32, DataType::QSYMM8), entry), 1U);
    }
}

TEST_F(Launches, EveryShapeThatTheTunerTriesMeetsTheContract)
{
    std::vector<Case> cases = reductions(88);
    cases.insert(cases.end(), {batch.image(NCHW, 5, 16, 7, 7), batch.image(NHWC, 2, 24, 9, 9),
                               across_channels.image(NCHW, 1, 19, 4, 6), instance.image(NCHW, 2, 9, 11, 13),
                               layer.shaped({600, 40}).backward(), instance.image(NHWC, 2, 24, 30, 30).backward()});
    normkit::opencl::LaunchEntry entry =
        normkit::opencl::launch_entry_for(CLScheduler::get().device().getInfo<CL_DEVICE_VENDOR>());
    size_t turn = 0;
    for (unsigned int work_group = 32; work_group <= 512; work_group *= 2)
    {
        for (unsigned int segment = 32; segment <= 512; segment *= 2)
        {
            for (unsigned int groups = 2; groups <= 64; groups *= 2)
            {
                entry.shape = {work_group, segment, groups};
                for (size_t repeat = 0; repeat < by_level(1, 2, cases.size(), cases.size()); ++repeat)
                {
                    check(cases[turn++ % cases.size()].filled(noise(1e5, 1)), entry);
                }
            }
        }
    }
}

TEST_F(Launches, LocalResponsesGradientInPlaceRunsBesideAStagedInput)
{
    // The input's copy in F32 is in the queue's workspace while the pass borrows memory for its factors.
    const Case spec = across_channels.image(NCHW, 1, 9, 2, 4).types(DataType::F16, DataType::F16).backward();
    const Case mixed = spec.typed(OutputGradient, DataType::F32).typed(InputGradient, DataType::F32);
    EXPECT_EQ(check(mixed.output_over(OutputGradient), normkit::opencl::launch_table().back()), 3U);
}
} // namespace
} // namespace arm_compute::test
