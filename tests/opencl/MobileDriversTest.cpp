// What mobile drivers need of the kernels and their launches, and what a layer has them build.

#include "src/core/CL/LaunchTable.h"
#include "tests/opencl/Fixtures.h"
#include "tests/support/Target.h"

#include <regex>

namespace arm_compute::test
{
namespace
{
class MobileDrivers : public OnMock
{
protected:
    /// Between them, these have every kernel file, and teams of awkward sizes.
    static void run_layers()
    {
        CLTensor planes = make_tensor(TensorShape(13U, 757U, 3U));
        CLTensor pixels = make_tensor(TensorShape(51U, 90U, 70U), DataLayout::NHWC);
        CLTensor statistics = make_tensor(TensorShape(3U));
        CLBatchNormalizationLayer batch;
        batch.configure(&planes, nullptr, &statistics, &statistics);
        batch.run();
        CLGroupNormalizationLayer group;
        group.configure(&pixels, nullptr, nullptr, nullptr, GroupNormalizationLayerInfo(17));
        group.run();
        CLNormalizationLayer response;
        response.configure(&planes, &planes, NormalizationLayerInfo(NormType::CROSS_MAP));
        response.run();
        for (const unsigned int length : {3, 68, 204, 5000})
        {
            Rows(TensorShape(length, 7U)).function.run();
        }
        const Case rows = Case(LayerKind::Layer).with({Gamma, Beta});
        const Case instance = Case(LayerKind::Instance).with({Gamma, Beta});
        for (const Case &spec :
             {rows.shaped({8192, 3}).types(DataType::F16, DataType::F16).backward(), rows.shaped({768, 40}).backward(),
              instance.image(DataLayout::NHWC, 1, 24, 40, 40).backward(),
              local_response({NormType::CROSS_MAP}).image(DataLayout::NCHW, 1, 19, 4, 6).backward(),
              rows.shaped({8192, 3}).with(Scales, sizes_from({512, 3})).types(DataType::F32, DataType::QSYMM8),
              test::pixels(4, DataLayout::NHWC, 1, 64, 64)})
        {
            SCOPED_TRACE(spec.text());
            run(spec);
        }
    }

    static void run(const Case &spec)
    {
        const CaseTensors tensors(spec);
        opencl_targets().front()->configure(spec, tensors.all())(tensors.all());
    }

    /// The kernel's, each after a space.
    static std::string parameters_of(const std::string &source)
    {
        const std::string start = "#define PARAMETERS";
        const size_t first = source.find(start + " ") + start.size();
        return source.substr(first, source.find('\n', first) - first);
    }

    /// In the programs so far, outside comments.
    std::set<std::string> words() const
    {
        std::set<std::string> all;
        for (const std::string &source : mock.sources)
        {
            std::istringstream lines(source);
            for (std::string line; std::getline(lines, line);)
            {
                line.resize(std::min(line.find("//"), line.size()));
                std::replace_if(
                    line.begin(), line.end(), [](char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
                std::istringstream stream(line);
                all.insert(std::istream_iterator<std::string>(stream), {});
            }
        }
        return all;
    }
};

TEST_F(MobileDrivers, ProgramsUseNoExtensionReservedWordOrKnownCrash)
{
    run_layers();
    // A dynamic output's atomic_max, on 32 bits of local memory, needs no extension since OpenCL 1.1.
    const std::regex forbidden("EXTENSION|.*sub_group.*|(?!atomic_max$).*atomic.*|double\\d*|half\\d+|"
                               // OpenCL C 1.2's reserved data types, and later versions' keywords.
                               "bool\\d+|quad\\d*|complex|imaginary|(float|double)\\d+x\\d+|ulonglong\\d*|"
                               "pipe|generic|uniform|"
                               // Adreno's compiler is reported to crash on mul_hi of this and an argument.
                               "get_local_size");
    const std::set<std::string> all = words();
    EXPECT_EQ(all.count("base_carefully") + all.count("gather_partials") + all.count("activate"), 3U);
    for (const std::string &word : all)
    {
        EXPECT_FALSE(std::regex_match(word, forbidden)) << word;
    }
}

TEST_F(MobileDrivers, NoArgumentIsAStruct)
{
    run_layers();
    const std::regex built_in(" ((global|local) \\w+ \\* ?|(uchar|uint|ulong|int|float)(2|4|8|16)? )\\w+");
    for (const std::string &source : mock.sources)
    {
        std::istringstream parameters(parameters_of(source));
        for (std::string parameter; std::getline(parameters, parameter, ',');)
        {
            EXPECT_TRUE(std::regex_match(parameter, built_in)) << parameter;
        }
    }
}

TEST_F(MobileDrivers, NoKernelHasMoreArgumentsThanAnyDeviceMustTake)
{
    // A CPU gets the general programs, which have the most.
    const ScopedVariable device("NORMKIT_CL_DEVICE", "Slow CPU");
    run_layers();
    for (const std::string &source : mock.sources)
    {
        const std::string parameters = parameters_of(source);
        EXPECT_LE(std::count(parameters.begin(), parameters.end(), ',') + 1, 128) << source.substr(0, 40);
    }
}

TEST_F(MobileDrivers, WorkGroupsAreMultiplesOfThePreferredSizeWithinTheKernelsLimit)
{
    std::vector<normkit::opencl::LaunchEntry> entries = normkit::opencl::launch_table();
    for (const unsigned int work_group : {3, 27, 204})
    {
        entries.emplace_back(entries.front()).shape.work_group = work_group;
    }
    for (const normkit::opencl::LaunchEntry &entry : entries)
    {
        normkit::opencl::force_launch_entry(&entry);
        run_layers();
    }
    normkit::opencl::force_launch_entry(nullptr);
    for (const size_t size : mock.work_groups)
    {
        EXPECT_EQ(size % 8, 0U) << size;
    }
    EXPECT_EQ(mock.largest_work_group, 48U);
}

TEST_F(MobileDrivers, LaunchesFitLocalMemoryWithTheTunersLargestWorkGroups)
{
    mock.max_work_items = mock.kernel_work_items = 1024;
    for (const size_t bytes : {32768, 4096})
    {
        mock.local_memory = bytes;
        reset_scheduler();
        for (normkit::opencl::LaunchEntry entry : normkit::opencl::launch_table())
        {
            entry.shape.work_group = 512;
            normkit::opencl::force_launch_entry(&entry);
            EXPECT_NO_THROW(run_layers()) << entry.name << " with " << bytes << " bytes";
        }
    }
    normkit::opencl::force_launch_entry(nullptr);
    EXPECT_EQ(mock.largest_work_group, 512U);
}

TEST_F(MobileDrivers, ALayerBuildsWhatItLaunchesAndNothingForAnotherBatch)
{
    Rows rows(TensorShape(768U, 512U));
    EXPECT_EQ(mock.sources.size(), 1U);
    for (const unsigned int tokens : {512, 1, 77})
    {
        rows.tensor.info()->set_tensor_shape(TensorShape(768U, tokens));
        rows.function.run();
    }
    EXPECT_EQ(mock.sources.size(), 1U);

    for (const DataLayout layout : {DataLayout::NCHW, DataLayout::NHWC})
    {
        CLTensor images = make_tensor(TensorShape(8U, 8U, 8U, 3U), layout);
        CLTensor channels = make_tensor(TensorShape(8U));
        CLInstanceNormalizationLayer instance;
        instance.configure(&images, nullptr, &channels, &channels);
        const size_t built = mock.sources.size();
        images.info()->set_tensor_shape(TensorShape(8U, 8U, 8U));
        instance.run();
        EXPECT_EQ(mock.sources.size(), built);
    }
}

TEST_F(MobileDrivers, AnEmbeddedProfileWithout64BitIntegersWorks)
{
    mock.profile = "EMBEDDED_PROFILE";
    mock.address_bits = 32;
    run_layers();
    for (const std::string &word : words())
    {
        EXPECT_FALSE(std::regex_match(word, std::regex("u?long\\d*|\\w*\\dU?L"))) << word;
    }
}

TEST_F(MobileDrivers, OnlyAnEmbeddedProfileConvertsSubnormalF16ByHand)
{
    for (const bool is_embedded : {false, true})
    {
        reset_scheduler();
        mock.profile = is_embedded ? "EMBEDDED_PROFILE" : "FULL_PROFILE";
        run(Case(LayerKind::Layer).shaped({8, 3}).types(DataType::F16, DataType::F16));
        EXPECT_EQ(mock.sources.back().find("#define MAY_FLUSH_F16 1") != std::string::npos, is_embedded);
    }
}

TEST_F(MobileDrivers, ABigEndianDeviceIsRefusedByName)
{
    mock.is_little_endian = false;
    EXPECT_ERROR(Rows(), "Mali-G78 mock: it is big-endian");
}

TEST_F(MobileDrivers, WhatAnEmbeddedProfileCannotRunIsRefusedByName)
{
    mock.profile = "EMBEDDED_PROFILE";
    mock.address_bits = 32;
    mock.max_parameter_size = 256;
    EXPECT_NO_THROW(Rows().function.run());
    CLTensor image = make_tensor(TensorShape(51U, 90U, 70U), DataLayout::NHWC);
    CLTensor channels = make_tensor(TensorShape(51U));
    EXPECT_ERROR(
        CLGroupNormalizationLayer().configure(&image, nullptr, &channels, &channels, GroupNormalizationLayerInfo(17)),
        "bytes of arguments; Mali-G78 mock takes 256");

    reset_scheduler();
    mock.max_parameter_size = mock.local_memory = 1024;
    const Case dynamic = Case(LayerKind::Layer).shaped({8192, 3}).with(Scales, sizes_from({512, 3}));
    EXPECT_ERROR(run(dynamic.types(DataType::F32, DataType::QSYMM8)), "bytes of local memory; Mali-G78 mock has 1024");

    reset_scheduler();
    mock.float_features = CL_FP_ROUND_TO_ZERO;
    EXPECT_ERROR(Rows(), "Mali-G78 mock has the embedded profile without rounding to nearest");
}
} // namespace
} // namespace arm_compute::test
