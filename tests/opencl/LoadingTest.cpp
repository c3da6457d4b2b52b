#include "arm_compute/core/CL/CLDevices.h"
#include "arm_compute/runtime/NEON/functions/NEMeanStdDevNormalizationLayer.h"
#include "arm_compute/runtime/Tensor.h"
#include "src/core/CL/LaunchTable.h"
#include "tests/opencl/Fixtures.h"
#include "tests/support/TensorValues.h"

#include <dlfcn.h>

namespace arm_compute::test
{
namespace
{
using Loading = OnMock;

TEST_F(Loading, TheErrorListsEachLibraryThatWasTriedAndWhy)
{
    use_libraries({folder.path() + "/absent.so", mock_library("without_platforms"), mock_library("without_symbols")});
    EXPECT_FALSE(opencl_is_available());
    for (const char *phrase : {"no device was found", "absent.so: ", "without_platforms.so: it has no platform",
                               "without_symbols.so: it lacks clSetKernelArg"})
    {
        EXPECT_ERROR(list_cl_devices(), phrase);
        EXPECT_ERROR(CLScheduler::get().default_init(), phrase);
    }
    EXPECT_THROW(make_tensor(TensorShape(4U)), CLError);
    EXPECT_FALSE(CLScheduler::get().is_initialised());
}

TEST_F(Loading, WithoutOpenCLValidationAndTheCpuStillWork)
{
    use_libraries({});
    const TensorInfo info(TensorShape(2U), 1, DataType::F32);
    EXPECT_TRUE(CLMeanStdDevNormalizationLayer::validate(&info));

    Tensor tensor;
    tensor.allocator()->init(info);
    tensor.allocator()->allocate();
    write_values(tensor, {1, 5});
    NEMeanStdDevNormalizationLayer function;
    function.configure(&tensor);
    function.run();
    EXPECT_TRUE(are_near(read_values(tensor), {-1, 1}));
}

TEST_F(Loading, AMissingEntryPointReturnsAnError)
{
    cl_int code = CL_SUCCESS;
    EXPECT_EQ(clCreateUserEvent(nullptr, &code), nullptr);
    EXPECT_EQ(code, CL_INVALID_OPERATION);
    use_libraries({});
    EXPECT_EQ(clFinish(nullptr), CL_PLATFORM_NOT_FOUND_KHR);
    EXPECT_THROW(cl::Context(cl_device_type{CL_DEVICE_TYPE_GPU}), cl::Error);
}

TEST_F(Loading, AFlawedLibraryIsPassedOver)
{
    use_libraries({mock_library("without_platforms"), mock_library("without_symbols"), mock_library("driver")});
    EXPECT_EQ(normkit::opencl::driver().library, mock_library("driver"));
}

TEST_F(Loading, APixelsLibraryIsSwitchedOnAndAsked)
{
    use_libraries({mock_library("pixel")});
    Rows().function.run();
    EXPECT_EQ(mock.calls["clEnqueueNDRangeKernel"], 1);
}

TEST_F(Loading, ALibraryThatLacksAnyFunctionThatIsCalledIsPassedOver)
{
    use_every_part();
    reset_scheduler();
    std::set<std::string> called = mock.releases;
    for (const auto &[call, count] : mock.calls)
    {
        called.insert(call);
    }
    EXPECT_GE(called.size(), 33U);
    for (const std::string &call : called)
    {
        const ScopedVariable lacks("MOCK_LACKS", call.c_str());
        use_libraries({mock_library("pixel")});
        EXPECT_FALSE(opencl_is_available()) << call;
        EXPECT_ERROR(list_cl_devices(), "it lacks " + call);
    }
}

TEST_F(Loading, AVendorsLibraryIsFoundInAndroidsSphalNamespace)
{
    // No folder that dlopen searches has it, under a name by which it is not yet loaded.
    const std::string hidden = "../mocks/libdriver.so";
    EXPECT_EQ(normkit::opencl::open_driver({hidden}).library, "");
    EXPECT_EQ(normkit::opencl::open_driver({hidden}, "libabsent.so").library, "");
    normkit::opencl::driver() =
        normkit::opencl::open_driver({"libabsent.so", hidden}, mock_library("vendor_support").c_str());
    EXPECT_NE(normkit::opencl::driver().tried.find("nor is it in the sphal namespace"), std::string::npos);
    Rows().function.run();
    EXPECT_EQ(mock.calls["clEnqueueNDRangeKernel"], 1);
}

TEST_F(Loading, TheLastResortIsWhatTheProcessHasLoaded)
{
    // In a process of its own, since a library cannot be made local again.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto finds_it = [&]
    {
        dlopen(mock_library("driver").c_str(), RTLD_NOW | RTLD_GLOBAL);
        use_libraries({"libabsent.so", normkit::opencl::own_process});
        return default_cl_device().name == "Mali-G78 mock";
    };
    EXPECT_EXIT(std::_Exit((folder.~TemporaryFolder(), finds_it()) ? 0 : 1), testing::ExitedWithCode(0), "");
}

TEST_F(Loading, TheDefaultIsAGpuOfOpenCL12WhicheverPlatformIsFirst)
{
    const std::vector<CLDeviceDescription> devices = list_cl_devices();
    ASSERT_EQ(devices.size(), 2U);
    EXPECT_EQ(devices[0].type, "CPU");
    EXPECT_EQ(default_cl_device().name, "Mali-G78 mock");
    CLScheduler::get().default_init();
    EXPECT_EQ(CLScheduler::get().device()(), devices[1].id);
}

TEST_F(Loading, TheEnvironmentPicksADevice)
{
    for (const char *wish : {"0", "slow cpu", "FIRST"})
    {
        const ScopedVariable variable("NORMKIT_CL_DEVICE", wish);
        EXPECT_EQ(default_cl_device().name, "Slow CPU") << wish;
    }
    for (const char *wish : {"2", "Adreno", "Old GPU"})
    {
        const ScopedVariable variable("NORMKIT_CL_DEVICE", wish);
        EXPECT_ERROR(default_cl_device(), "picks none of:\n  0: Slow CPU (First)\n  1: Mali-G78 mock (Third)");
    }
}

TEST_F(Loading, DevicesGetTheirFamilysEntry)
{
    EXPECT_EQ(normkit::opencl::launch_entry_for("NVIDIA H100 NVIDIA Corporation").name, "desktop");
    EXPECT_EQ(normkit::opencl::launch_entry_for("QUALCOMM Adreno(TM) QUALCOMM").name, "adreno");
    EXPECT_EQ(normkit::opencl::launch_entry_for("Mali-G78 r0p0 ARM").name, "mali");
    EXPECT_EQ(normkit::opencl::launch_entry_for("Unheard of").name, "mali");
}

TEST(ErrorNames, AreThoseOfTheHeader)
{
#define EXPECT_NAMED(code) EXPECT_EQ(normkit::opencl::error_name(code), #code)
    EXPECT_NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    EXPECT_NAMED(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    EXPECT_NAMED(CL_INVALID_VALUE);
    EXPECT_NAMED(CL_INVALID_WORK_GROUP_SIZE);
    EXPECT_NAMED(CL_INVALID_DEVICE_PARTITION_COUNT);
    EXPECT_EQ(normkit::opencl::error_name(-25), "error -25");
    EXPECT_EQ(normkit::opencl::error_name(7), "error 7");
}
} // namespace
} // namespace arm_compute::test
