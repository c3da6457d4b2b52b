// What is asked of the driver, and what happens when it refuses.

#include "arm_compute/core/CL/CLDevices.h"
#include "tests/opencl/Fixtures.h"

#include <set>

namespace arm_compute::test
{
namespace
{
using DriverCalls = OnMock;

TEST_F(DriverCalls, AnErrorFromEachIsNamedOrHarmlessAndTheNextTryWorks)
{
    std::set<std::string> failed;
    for (int index = 0; mock.calls_until_failure < 0; ++index)
    {
        const TemporaryFolder empty;
        const ScopedVariable variable("NORMKIT_CL_CACHE", empty.path().c_str());
        mock.calls_until_failure = index;
        try
        {
            use_every_part();
        }
        catch (const CLError &error)
        {
            const std::string text = error.what();
            ASSERT_NE(text.find("failed with CL_OUT_OF_RESOURCES"), std::string::npos) << text;
            // The bindings do not say which kind of object they could not retain.
            ASSERT_NE(text.find(mock.failed_call.find("Retain") == 2 ? "Retain" : mock.failed_call), std::string::npos)
                << text;
            ASSERT_NO_THROW(use_every_part()) << "after " << text;
        }
        failed.insert(mock.failed_call);
        reset_scheduler();
        ASSERT_EQ(mock.live_objects, 0) << "after " << mock.failed_call;
    }
    for (const auto &[call, count] : mock.calls)
    {
        // The log is asked for only once a build has failed.
        EXPECT_TRUE(failed.count(call) == 1 || call == "clGetProgramBuildInfo") << call;
    }
    EXPECT_GE(failed.size(), 25U);
}

TEST_F(DriverCalls, ABuildErrorHasTheLogAndChangesNothing)
{
    CLTensor input = make_tensor(TensorShape(8U));
    CLTensor output;
    CLRMSNormalizationLayer function;
    mock.build_log = "normalize.cl:7: no such luck";
    EXPECT_ERROR(
        function.configure(&input, &output),
        "clBuildProgram failed with CL_BUILD_PROGRAM_FAILURE on Mali-G78 mock. Its log:\nnormalize.cl:7: no such");
    EXPECT_EQ(output.info()->num_dimensions(), 0U);
    EXPECT_ERROR(function.run(), "not configured");
    mock.build_log.clear();
    EXPECT_NO_THROW(function.configure(&input, &output));
}

TEST_F(DriverCalls, TensorsPastALimitAreRefused)
{
    EXPECT_ERROR(make_tensor(TensorShape(8U << 20, 2U)),
                 "67108864 bytes are past the allocation limit of Mali-G78 mock");
    CLTensor huge;
    huge.allocator()->init(
        TensorInfo(TensorShape(1U << 16, (1U << 15) + 1), 1, DataType::QASYMM8, QuantizationInfo(1.f)));
    EXPECT_ERROR(CLRMSNormalizationLayer().configure(&huge, nullptr), "the most is 2147483648");
    EXPECT_NO_THROW(Rows().function.run());
}

TEST_F(DriverCalls, TensorsAreInHostMemoryOnASharedMemoryGpu)
{
    make_tensor(TensorShape(8U));
    EXPECT_EQ(mock.last_buffer_flags, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR);
}

TEST_F(DriverCalls, ARunSetsOnlyWhatChangedAndNeverCreatesOrWaits)
{
    using Calls = std::map<std::string, int>;
    const auto calls_of = [&](IFunction &function)
    {
        mock.calls.clear();
        function.run();
        mock.calls.erase("clGetMemObjectInfo");
        return mock.calls;
    };
    Rows small;
    Rows split(TensorShape(20000U));
    small.function.run();
    split.function.run();
    EXPECT_EQ(calls_of(small.function), (Calls{{"clEnqueueNDRangeKernel", 1}, {"clFlush", 1}}));
    EXPECT_EQ(calls_of(split.function), (Calls{{"clEnqueueNDRangeKernel", 2}, {"clFlush", 1}}));

    // A new shape is planned once, and is then like the first.
    for (const unsigned int rows : {5, 6})
    {
        split.tensor.info()->set_tensor_shape(TensorShape(7U, rows));
        EXPECT_EQ(calls_of(split.function).count("clFinish"), 0U);
        EXPECT_EQ(calls_of(split.function), (Calls{{"clEnqueueNDRangeKernel", 1}, {"clFlush", 1}}));
    }

    // The new buffer may well have the old one's handle.
    small.tensor.allocator()->free();
    small.tensor.allocator()->allocate();
    EXPECT_GE(calls_of(small.function)["clSetKernelArg"], 2);
}

TEST_F(DriverCalls, ASmallImageWithManyChannelsTakesTwoLaunches)
{
    CLTensor image = make_tensor(TensorShape(16U, 160U, 160U), DataLayout::NHWC);
    CLInstanceNormalizationLayer function;
    function.configure(&image, nullptr);
    function.run();
    EXPECT_EQ(mock.calls["clEnqueueNDRangeKernel"], 2);
}

TEST_F(DriverCalls, AQueueThatCannotServeIsRefusedAndTheOldOneStays)
{
    Rows rows;
    const cl::Device device(default_cl_device().id);
    const cl::Context context(device);
    const cl::CommandQueue unordered(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    EXPECT_ERROR(CLScheduler::get().init(context, unordered, device), "in-order");
    EXPECT_ERROR(CLScheduler::get().init(context, CLScheduler::get().queue(), device), "not in the given context");
    EXPECT_NO_THROW(rows.function.run());
}
} // namespace
} // namespace arm_compute::test
