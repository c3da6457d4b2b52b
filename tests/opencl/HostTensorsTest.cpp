// The C interface's host tensors, and their copies on the device.

#include "tests/opencl/CCalls.h"

#include <random>

#include <sys/mman.h>
#include <unistd.h>

namespace arm_compute::test
{
namespace
{
class HostTensors : public OnMock
{
protected:
    /// Rows of 8, `stride` elements apart, out of place.
    void set_rows(int64_t count, int64_t stride = 8)
    {
        rows.set(NORMKIT_INPUT, NORMKIT_HOST_POINTER, input.data(), {count, 8}, {stride, 1});
        rows.set(NORMKIT_OUTPUT, NORMKIT_HOST_POINTER, output.data(), {count, 8}, {stride, 1});
    }

    std::vector<float> input = std::vector<float>(8000, 1);
    std::vector<float> output = std::vector<float>(8000, 7);
    CLayer rows;
};

TEST_F(HostTensors, ASteadyRunCreatesNothingWithOrWithoutGaps)
{
    set_rows(20);
    ASSERT_OK(rows.create());
    for (int round = 0; round < 2; ++round)
    {
        mock.calls.clear();
        for (const auto &[count, stride] : {std::pair(20, 8), {3, 8}, {20, 11}})
        {
            set_rows(count, stride);
            ASSERT_OK(rows.run());
        }
    }
    EXPECT_EQ(creations(mock), 0);
    EXPECT_OK(rows.compute());
    EXPECT_EQ(mock.calls["clCreateBuffer"], 0);
}

TEST_F(HostTensors, ASequenceThatLengthensSeldomNeedsNewBuffers)
{
    CLScheduler::get().default_init();
    mock.calls.clear();
    for (int count = 100; count < 300; ++count)
    {
        set_rows(count);
        ASSERT_OK(rows.compute());
    }
    EXPECT_LE(mock.calls["clCreateBuffer"], 2 * 6);
}

TEST_F(HostTensors, AreMappedWhereTheDeviceSharesMemoryAndTransferredElsewhere)
{
    set_rows(20);
    for (const bool shares : {true, false})
    {
        reset_scheduler();
        mock.shares_host_memory = shares;
        mock.calls.clear();
        ASSERT_OK(rows.compute());
        EXPECT_EQ((mock.last_buffer_flags & CL_MEM_ALLOC_HOST_PTR) != 0, shares);
        EXPECT_EQ(mock.calls["clEnqueueMapBuffer"], shares ? 2 : 0);
        EXPECT_EQ(mock.calls["clEnqueueWriteBuffer"], shares ? 0 : 1);
        EXPECT_EQ(mock.calls["clEnqueueReadBuffer"], shares ? 0 : 1);
    }
}

TEST_F(HostTensors, AFailureBeforeTheResultIsFetchedWritesNothingAndTheNextTryWorks)
{
    set_rows(20, 11);
    const std::vector<float> before = output;
    int failures = 0;
    for (int index = 0; mock.calls_until_failure < 0; ++index)
    {
        reset_scheduler();
        output = before;
        mock.calls_until_failure = index;
        if (const normkit_status status = rows.compute())
        {
            ASSERT_TRUE(failed_with(status, mock.failed_call + " failed with", NORMKIT_BACKEND_ERROR));
            ASSERT_TRUE(output == before || mock.failed_call == "clEnqueueUnmapMemObject" ||
                        mock.failed_call == "clFlush")
                << mock.failed_call;
            ASSERT_OK(rows.compute());
            ++failures;
        }
    }
    mock.calls_until_failure = -1;
    EXPECT_GT(failures, 30);
}

TEST(HostTensorsOnDevice, TheGapsOfABroadcastViewAreNotEvenRead)
{
    // Two rows with a page between them that cannot be touched. With its repeats the view has more bytes than that.
    const int64_t page = sysconf(_SC_PAGESIZE);
    auto *pages =
        static_cast<char *>(mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
    for (char *row : {pages, pages + 2 * page})
    {
        std::copy_n(std::array{1.f, 5.f}.begin(), 2, reinterpret_cast<float *>(row));
    }
    std::vector<float> output(page * 4);
    CLayer layer;
    layer.set(NORMKIT_INPUT, NORMKIT_HOST_POINTER, pages, {page, 2, 2}, {0, page / 2, 1});
    layer.set(NORMKIT_OUTPUT, NORMKIT_HOST_POINTER, output.data(), {page, 2, 2});
    EXPECT_OK(layer.compute());
    EXPECT_TRUE(are_near({output.begin(), output.end()}, {-1, 1}));
    munmap(pages, 3 * page);
}

TEST(HostTensorsOnDevice, AnyViewGivesTheCpusBytesInItsElementsAndItsGaps)
{
    std::mt19937 random(5);
    const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
    for (int round = 0; round < 60; ++round)
    {
        const std::vector<int64_t> shape = {1 + below(3), 1 + below(4), 1 + below(4), 2 + below(3)};
        std::vector<size_t> order = {0, 1, 2, 3};
        std::shuffle(order.begin(), order.end(), random);
        // An input's axes may also repeat or overlap.
        const auto strides = [&](bool is_input)
        {
            std::vector<int64_t> result(shape.size());
            int64_t extent = 1;
            for (const size_t axis : order)
            {
                const int64_t choice = extent == 1 ? 0 : below(is_input ? 5 : 3);
                result[axis] = choice == 4 ? 0 : choice == 3 ? extent / 2 : extent + choice / 2 * 3;
                extent += result[axis] * (shape[axis] - 1);
            }
            return result;
        };
        std::vector<float> input(2000);
        std::generate(input.begin(), input.end(), [&] { return static_cast<float>(below(200) - 100); });
        std::array<std::vector<float>, 2> outputs;
        CLayer layer(NORMKIT_ACTIVATION);
        layer.options.activation = NORMKIT_RELU;
        layer.set(NORMKIT_INPUT, NORMKIT_HOST_POINTER, input.data(), shape, strides(true));
        normkit_tensor &output = layer.set(NORMKIT_OUTPUT, NORMKIT_HOST_POINTER, nullptr, shape, strides(false));
        for (const normkit_backend backend : {NORMKIT_BACKEND_CPU, NORMKIT_BACKEND_OPENCL})
        {
            outputs[backend].assign(2000, -7);
            output.data = outputs[backend].data();
            layer.options.backend = backend;
            ASSERT_OK(layer.compute());
        }
        ASSERT_EQ(outputs[0], outputs[1]) << "in round " << round;
    }
}
} // namespace
} // namespace arm_compute::test
