// A tuner's file as version 0.1.0 wrote it loads whole, and each of its lines still applies to the same layer.

#include "arm_compute/runtime/CL/CLTuner.h"
#include "tests/opencl/Fixtures.h"

#include <deque>

namespace arm_compute::test
{
namespace
{
/// What 0.1.0's RAPID tuner saved after `configure_many_layers` on the mock driver.
const std::string old_file = R"(normkit-tuner 1
device Mali-G78 mock
0000000000000009-2-24-140-1 32 64 16
0000000000000009-280-1-24-24 32 64 16
00000c0000000009-2-16-768-1 32 64 16
00000c0000000012-2-16-768-1 32 64 16
00000c0000008009-32-1-768-768 32 64 16
00000c0000010012-32-1-768-768 64 64 16
00000f0000000009-1-1-24576-24576 64 64 16
00000f0000000012-1-1-24576-24576 64 64 16
0022200000000009-2-24-140-1 32 64 16
0022200000000009-280-1-24-24 32 64 16
0100020001248009-1-280-24-1 64 64 16
0100020001248009-48-1-140-140 64 64 16
01000c0000000009-2-140-24-1 32 64 16
01000c0000000009-32-1-768-768 32 64 16
01000c0000000009-48-1-140-140 64 64 16
01000c0000000012-32-1-768-768 64 64 16
01000c0000048009-12-4-140-140 64 128 16
01000c0000048009-2-140-24-4 32 64 16
01000c0000048009-32-1-768-768 32 64 16
01000c000004802d-2-140-24-1 32 64 16
01000c000004802d-48-1-140-140 64 64 16
01000c0000090012-32-1-768-768 64 64 16
03000c0001200009-1-280-24-1 64 64 16
03000c0001200009-48-1-140-140 64 64 16
04000c0000000049-1-32-768-768 64 64 16
04000c0000000092-1-32-768-768 64 64 16
08000c0000008249-32-1-768-768 32 64 16
08000c0000010492-32-1-768-768 32 64 16
3011100000000009-2-140-24-1 32 64 16
3011100000000009-48-10-14-14 32 64 16
end
)";

void configure_many_layers()
{
    std::deque<CLTensor> tensors;
    const auto make = [&](const TensorShape &shape, DataType type, DataLayout layout = DataLayout::NCHW)
    {
        TensorInfo info(shape, 1, type, QuantizationInfo(0.1f, 3));
        info.set_data_layout(layout);
        tensors.emplace_back().allocator()->init(info);
        return &tensors.back();
    };
    const ActivationLayerInfo relu(ActivationFunction::RELU);
    for (const DataType type : {DataType::F32, DataType::F16})
    {
        const auto row = [&] { return make(TensorShape(768U), type); };
        const auto rows = [&] { return make(TensorShape(768U, 16U, 2U), type); };
        CLLayerNormalizationLayer().configure(rows(), rows(), row(), row());
        CLRMSNormalizationLayer().configure(rows(), nullptr, row());
        CLMeanStdDevNormalizationLayer().configure(rows());
        CLL2NormalizeLayer().configure(rows(), rows(), 1);
        CLPixelWiseMultiplication().configure(rows(), row(), rows(), 0.5f, ConvertPolicy::SATURATE,
                                              RoundingPolicy::TO_ZERO);
        CLActivationLayer().configure(rows(), rows(), ActivationLayerInfo(ActivationFunction::GELU));

        RMSNormalizationLayerInfo gemma;
        gemma.unit_offset = true;
        NormalizationExtras<ICLTensor> extras;
        extras.residual_before = rows();
        extras.sum = rows();
        CLRMSNormalizationLayer().configure(rows(), rows(), row(), nullptr, gemma, extras);
    }
    for (const DataLayout layout : {DataLayout::NCHW, DataLayout::NHWC})
    {
        const TensorShape shape =
            layout == DataLayout::NCHW ? TensorShape(14U, 10U, 24U, 2U) : TensorShape(24U, 14U, 10U, 2U);
        const auto image = [&](DataType type = DataType::F32) { return make(shape, type, layout); };
        const auto channels = [&] { return make(TensorShape(24U), DataType::F32); };
        CLBatchNormalizationLayer().configure(image(), image(), channels(), channels(), channels(), channels(), 1e-3f,
                                              relu);
        CLInstanceNormalizationLayer().configure(image(), image(), 2.f, 1.f);
        CLInstanceNormalizationLayer().configure(image(DataType::QASYMM8), image(DataType::QASYMM8), channels(),
                                                 channels());
        CLGroupNormalizationLayer().configure(image(), image(), channels(), channels(), GroupNormalizationLayerInfo(6));
        CLNormalizePlanarYUVLayer().configure(image(), image(), channels(), channels());
        CLNormalizationLayer().configure(image(), image(),
                                         NormalizationLayerInfo(NormType::CROSS_MAP, 5, 1e-4f, 0.75f));
        CLNormalizationLayer().configure(image(), image(), NormalizationLayerInfo(NormType::CROSS_MAP, 21));
        CLNormalizationLayer().configure(image(), image(),
                                         NormalizationLayerInfo(NormType::IN_MAP_2D, 3, 1.f, 0.5f, 0.f));
    }
}

/// Lists its answers as the lines of a file.
class ListingTuner : public CLTuner
{
public:
    CLLaunchShape choose(const std::string &device, const std::string &layer, const CLLaunchShape &standard,
                         const Trial &trial) override
    {
        const CLLaunchShape shape = CLTuner::choose(device, layer, standard, trial);
        lines.insert(layer + " " + std::to_string(shape.work_group) + " " + std::to_string(shape.segment_bytes) + " " +
                     std::to_string(shape.groups_per_unit) + "\n");
        return shape;
    }

    std::set<std::string> lines;
};

using OldTunerFile = OnMock;

TEST_F(OldTunerFile, EveryLineAppliesAndIsSavedAgain)
{
    const std::string path = folder.path() + "/tuned.txt";
    overwrite(path, old_file);
    ListingTuner tuner;
    tuner.load_from_file(path);
    CLScheduler::get().default_init(&tuner);
    configure_many_layers();
    EXPECT_EQ(mock.calls["clEnqueueNDRangeKernel"], 0);

    std::string answers = "normkit-tuner 1\ndevice Mali-G78 mock\n";
    for (const std::string &line : tuner.lines)
    {
        answers += line;
    }
    EXPECT_EQ(answers + "end\n", old_file);
    tuner.save_to_file(path);
    EXPECT_EQ(contents_of(path), old_file);
}

TEST_F(OldTunerFile, ItsShapeIsLaunchedUnlessTheModelHasItsOwn)
{
    const auto work_group_with = [&](const std::string &devices)
    {
        const std::string path = folder.path() + "/tuned.txt";
        overwrite(path, "normkit-tuner 1\n" + devices + "end\n");
        CLTuner tuner(false);
        tuner.load_from_file(path);
        CLScheduler::get().default_init(&tuner);
        mock.largest_work_group = 0;
        Rows(TensorShape(768U, 16U, 2U)).function.run();
        return mock.largest_work_group;
    };
    const std::string old = "device Mali-G78 mock\n01000c0000000009-32-1-768-768 16 64 16\n";
    EXPECT_EQ(work_group_with(old), 16U);
    EXPECT_EQ(work_group_with(old + "device Mali-G78 mock [8 units]\n01000c0000000009-32-1-768-768 8 64 16\n"), 8U);
    EXPECT_EQ(work_group_with(old + "device Mali-G78 mock [9 units]\n01000c0000000009-32-1-768-768 8 64 16\n"), 16U);
}
} // namespace
} // namespace arm_compute::test
