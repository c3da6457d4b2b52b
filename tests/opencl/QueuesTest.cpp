// The caller's own queue in a C context.

#include "arm_compute/core/CL/CLDevices.h"
#include "tests/opencl/CCalls.h"

#include <thread>

namespace arm_compute::test
{
namespace
{
constexpr int64_t row = 6000;

/// Layer normalization in place in a buffer. Gamma has gaps, so each run passes it through the workspace.
struct OnQueue : CLayer
{
    explicit OnQueue(const cl::CommandQueue &queue, float scale = 1)
        : queue(queue), gamma(2 * row, scale),
          gamma_buffer(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_COPY_HOST_PTR, 2 * row * sizeof(float), gamma.data()),
          buffer(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_WRITE, row * sizeof(float))
    {
        context.opencl_queue = queue();
        set(NORMKIT_INPUT, NORMKIT_CL_MEM, buffer(), {1, row});
        set(NORMKIT_GAMMA, NORMKIT_CL_MEM, gamma_buffer(), {row}, {2});
    }

    testing::AssertionResult runs_right(const normkit_layer *any) const
    {
        const Values input = repeated({1, 5}, row);
        std::vector<float> values(input.begin(), input.end());
        queue.enqueueWriteBuffer(buffer, CL_TRUE, 0, row * sizeof(float), values.data());
        if (run_of(any) != NORMKIT_OK)
        {
            return testing::AssertionFailure() << normkit_last_error();
        }
        queue.enqueueReadBuffer(buffer, CL_TRUE, 0, row * sizeof(float), values.data());
        return are_near({values.begin(), values.end()}, {-gamma[0], gamma[0]});
    }

    cl::CommandQueue queue;
    std::vector<float> gamma;
    cl::Buffer gamma_buffer;
    cl::Buffer buffer;
};

class Queues : public OnMock
{
protected:
    cl::CommandQueue new_queue(cl_command_queue_properties properties = 0) const
    {
        return {context, device, properties};
    }

    const cl::Device device{list_cl_devices().front().id}; ///< Not the default one.
    const cl::Context context{device};
};

TEST_F(Queues, ALayerIsBuiltForItsQueueWithoutTheDefaultDevice)
{
    const ScopedVariable unusable("NORMKIT_CL_DEVICE", "no such device");
    OnQueue own(new_queue());
    mock.calls.clear();
    size_t size = 0;
    EXPECT_OK(normkit_get_workspace_size(&own.context, &own.options, own.tensors.data(), own.tensors.size(), &size));
    ASSERT_OK(own.create());
    EXPECT_OK(own.run());
    EXPECT_OK(own.compute());
    for (const char *call : {"clGetDeviceIDs", "clCreateContext", "clCreateCommandQueue", "clRetainCommandQueue"})
    {
        EXPECT_EQ(mock.calls[call], 0) << call;
    }
    EXPECT_EQ(mock.launched_buffers.size(), 1U);
    EXPECT_EQ(mock.launched_buffers[own.queue()].count(own.buffer()), 1U);
    EXPECT_FALSE(CLScheduler::get().is_initialised());
}

TEST_F(Queues, OneThatCannotServeIsRefusedByName)
{
    OnQueue own(new_queue());
    ASSERT_OK(own.create());
    const cl::Device other_device(default_cl_device().id);
    const std::pair<cl::CommandQueue, const char *> cases[] = {
        {new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), "the queue runs out of order"},
        {cl::CommandQueue(cl::Context(device), device),
         "in another OpenCL context than that of the queue that is given"},
        {cl::CommandQueue(context, other_device), "on another OpenCL device than that of the queue that is given"},
        {cl::CommandQueue(), "no OpenCL queue is given, and the default one is not initialised"}};
    for (const auto &[queue, text] : cases)
    {
        own.context.opencl_queue = queue();
        EXPECT_TRUE(failed_with(own.run(), text));
    }
    CLScheduler::get().default_init();
    EXPECT_TRUE(failed_with(own.run(), "in another OpenCL context than that of the default queue"));
    EXPECT_EQ(mock.calls["clEnqueueNDRangeKernel"], 0);

    EXPECT_TRUE(failed_with(OnQueue(cases[0].first).create(), "the queue runs out of order"));
    mock.version = "OpenCL 1.1 mock";
    EXPECT_TRUE(failed_with(OnQueue(cases[2].first).create(), "Mali-G78 mock cannot be used: it has OpenCL 1.1",
                            NORMKIT_BACKEND_ERROR));
}

TEST_F(Queues, LayersOfOneContextShareProgramsAndItsNextOnesBuildNothing)
{
    const ScopedVariable no_cache("NORMKIT_CL_CACHE", "off");
    mock.driver_version = "one that no other test has";
    {
        OnQueue first(new_queue());
        OnQueue second(new_queue());
        ASSERT_OK(first.create());
        EXPECT_GT(source_builds(), 0);
        mock.calls.clear();
        ASSERT_OK(second.create());
        EXPECT_EQ(mock.calls["clBuildProgram"], 0);
    }
    EXPECT_OK(OnQueue(new_queue()).compute());
    EXPECT_EQ(source_builds(), 0);
}

TEST_F(Queues, EachHasItsOwnWorkspaceWhichGoesWithTheLastLayer)
{
    OnQueue first(new_queue());
    OnQueue second(new_queue());
    const int callers_objects = mock.live_objects;
    ASSERT_OK(first.create());
    for (int round = 0; round < 2; ++round)
    {
        mock.calls.clear();
        EXPECT_OK(first.run());
        EXPECT_OK(second.run_of(first.layer));
    }
    EXPECT_EQ(creations(mock), 0);
    for (void *buffer : mock.launched_buffers[first.queue()])
    {
        EXPECT_EQ(mock.launched_buffers[second.queue()].count(buffer), 0U);
    }
    normkit_destroy(std::exchange(first.layer, nullptr));
    EXPECT_EQ(mock.live_objects, callers_objects);
    EXPECT_OK(first.compute());
    EXPECT_EQ(mock.live_objects, callers_objects);
}

TEST_F(Queues, ALayerKeepsWorkspaceForOnlyItsLatestQueues)
{
    OnQueue own(new_queue());
    ASSERT_OK(own.create());
    std::vector<cl::CommandQueue> queues;
    std::vector<int> live_buffers;
    for (int round = 0; round < 40; ++round)
    {
        own.context.opencl_queue = queues.emplace_back(new_queue())();
        ASSERT_OK(own.run());
        live_buffers.push_back(mock.live_buffers);
    }
    EXPECT_EQ(live_buffers[39], live_buffers[15]);
}

TEST_F(Queues, TheSchedulerFollowsTheDefaultQueueOfAStaticallyLinkedCInterface)
{
    const cl::CommandQueue queue = new_queue();
    CLScheduler::get().default_init();
    ASSERT_OK(normkit_set_opencl_queue(queue()));
    EXPECT_EQ(CLScheduler::get().queue()(), queue());
    EXPECT_EQ(CLKernelLibrary::get().context()(), context());
    Rows().function.run();
    EXPECT_EQ(mock.launched_buffers.count(queue()), 1U);
}

TEST(QueuesOnDevice, ThreadsShareALayerOnQueuesOfTheirOwnAndOnCommonOnes)
{
    const cl::Device device(default_cl_device().id);
    const cl::Context context(device);
    const std::array<cl::CommandQueue, 3> queues = {{{context, device}, {context, device}, {context, device}}};
    OnQueue first(queues[0]);
    ASSERT_OK(first.create());
    std::array<std::thread, 6> threads;
    for (size_t index = 0; index < threads.size(); ++index)
    {
        threads[index] = std::thread(
            [&, index]
            {
                const OnQueue own(queues[index % queues.size()], static_cast<float>(index + 1));
                for (int round = 0; round < 20; ++round)
                {
                    EXPECT_TRUE(own.runs_right(first.layer));
                }
            });
    }
    for (std::thread &thread : threads)
    {
        thread.join();
    }
}

TEST(QueuesOnDevice, OneThatIsHeldUpDelaysNoOtherAndOutlastsItsLayer)
{
    const cl::Device device(default_cl_device().id);
    const cl::Context context(device);
    OnQueue held(cl::CommandQueue(context, device), 2);
    const OnQueue other(cl::CommandQueue(context, device), 3);
    ASSERT_OK(held.create());
    const Values input = repeated({1, 5}, row);
    std::vector<float> values(input.begin(), input.end());
    held.queue.enqueueWriteBuffer(held.buffer, CL_TRUE, 0, row * sizeof(float), values.data());
    cl::UserEvent gate(context);
    const std::vector<cl::Event> gates = {gate};
    held.queue.enqueueBarrierWithWaitList(&gates);
    EXPECT_OK(held.run());
    EXPECT_TRUE(other.runs_right(held.layer));
    normkit_destroy(std::exchange(held.layer, nullptr));
    gate.setStatus(CL_COMPLETE);
    held.queue.enqueueReadBuffer(held.buffer, CL_TRUE, 0, row * sizeof(float), values.data());
    EXPECT_TRUE(are_near({values.begin(), values.end()}, {-2, 2}));
}

TEST(QueuesOnDevice, TheCallersWorkspaceIsUsedWithinItsBounds)
{
    const cl::Device device(default_cl_device().id);
    const cl::Context context(device);
    OnQueue own(cl::CommandQueue(context, device), 2);
    size_t size = 0;
    ASSERT_OK(normkit_get_workspace_size(&own.context, &own.options, own.tensors.data(), own.tensors.size(), &size));
    ASSERT_OK(own.create());
    constexpr size_t margin = 101;
    std::string bytes(size + 2 * margin, '#');
    const cl::Buffer workspace(context, CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data());
    own.context.workspace = workspace();
    own.context.workspace_offset = margin;
    own.context.workspace_size = size;
    EXPECT_TRUE(own.runs_right(own.layer));
    own.queue.enqueueReadBuffer(workspace, CL_TRUE, 0, bytes.size(), bytes.data());
    EXPECT_GE(bytes.find_first_not_of('#'), margin);
    EXPECT_LT(bytes.find_last_not_of('#'), margin + size);

    own.context.workspace_size = size - 1;
    EXPECT_TRUE(failed_with(own.run(), "these tensors need " + std::to_string(size)));
    own.context.workspace_size = bytes.size();
    EXPECT_TRUE(failed_with(own.run(), "the workspace has a buffer that is too small"));
    own.context.workspace_size = size;
    own.set(NORMKIT_INPUT, NORMKIT_CL_MEM, workspace(), {1, row});
    EXPECT_TRUE(failed_with(own.run(), "the workspace overlaps input"));
}
} // namespace
} // namespace arm_compute::test
