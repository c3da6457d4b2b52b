// The C interface's host tensors, and their copies on the device.

#include "tests/opencl/CCalls.h"

#include <random>
#include <thread>

#include <sys/mman.h>
#include <unistd.h>

namespace arm_compute::test
{
namespace
{
constexpr int64_t large = 1 << 17;

class Pages
{
public:
    explicit Pages(size_t size)
        : _size(size), _start(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))
    {
    }
    Pages(const Pages &) = delete;
    Pages &operator=(const Pages &) = delete;
    ~Pages() { munmap(_start, _size); }

    float *floats() const { return static_cast<float *>(_start); }

private:
    size_t _size;
    void *_start;
};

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

TEST_F(HostTensors, CopiesAreMappedWhereTheDeviceSharesMemoryAndTransferredElsewhere)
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

TEST_F(HostTensors, LargeOnesAreNotCopiedWhereTheDeviceCanUseThemInPlace)
{
    const Pages pages(4 * large * sizeof(float));
    // How many tensors are borrowed, and how many copied. Their places are in elements.
    const auto ways_of = [&](size_t input, size_t output, int64_t size = large, int64_t stride = 1)
    {
        CLayer layer(NORMKIT_ACTIVATION);
        layer.set(NORMKIT_INPUT, NORMKIT_HOST_POINTER, pages.floats() + input, {size, 1}, {stride, 1});
        layer.set(NORMKIT_OUTPUT, NORMKIT_HOST_POINTER, pages.floats() + output, {size, 1});
        EXPECT_OK(layer.compute());
        const int kept = mock.live_buffers;
        mock.calls.clear();
        EXPECT_OK(layer.compute());
        EXPECT_EQ(mock.live_buffers, kept);
        const int wrapped = mock.calls["clCreateBuffer"];
        return std::pair(wrapped + mock.calls["clImportMemoryARM"], mock.calls["clEnqueueMapBuffer"] - wrapped);
    };
    EXPECT_EQ(ways_of(0, 2 * large), std::pair(0, 2)); // This GPU's driver might copy them itself.

    mock.extensions = "cl_arm_import_memory cl_arm_import_memory_host";
    EXPECT_EQ(ways_of(0, 2 * large), std::pair(2, 0));
    EXPECT_EQ(ways_of(16, 16), std::pair(1, 0));
    EXPECT_EQ(ways_of(0, 2 * large, 1024), std::pair(0, 2));
    EXPECT_EQ(ways_of(4, 2 * large), std::pair(1, 1));            // The input is not aligned to a cache line.
    EXPECT_EQ(ways_of(0, 2 * large, large - 1), std::pair(1, 1)); // The output ends within one.
    EXPECT_EQ(ways_of(16, large + 16), std::pair(1, 1));          // They share a page.
    EXPECT_EQ(ways_of(0, 2 * large, large, 2), std::pair(1, 1));  // The input has gaps.

    reset_scheduler();
    mock.extensions.clear();
    const ScopedVariable device("NORMKIT_CL_DEVICE", "CPU");
    EXPECT_EQ(ways_of(4, large + 4), std::pair(2, 0));
    EXPECT_EQ(ways_of(1, large + 4), std::pair(1, 1));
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
    const Pages memory(3 * page);
    auto *pages = reinterpret_cast<char *>(memory.floats());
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
}

TEST(HostTensorsOnDevice, ThreadsShareALargeReadOnlyInputAndWorkInPlaceBesideIt)
{
    const Pages input(large * sizeof(float));
    const Values values = repeated({1, 5}, large);
    std::copy(values.begin(), values.end(), input.floats());
    ASSERT_EQ(mprotect(input.floats(), large * sizeof(float), PROT_READ), 0);
    const auto work = [&](float own)
    {
        std::vector<float> sum(large + 8, own);
        std::vector<float> output(large);
        CLayer layer;
        layer.set(NORMKIT_INPUT, NORMKIT_HOST_POINTER, input.floats(), {large / 512, 512});
        layer.set(NORMKIT_RESIDUAL_BEFORE, NORMKIT_HOST_POINTER, &sum[4], {large / 512, 512});
        layer.set(NORMKIT_SUM, NORMKIT_HOST_POINTER, &sum[4], {large / 512, 512});
        layer.set(NORMKIT_OUTPUT, NORMKIT_HOST_POINTER, output.data(), {large / 512, 512});
        for (int round = 0; round < 2; ++round)
        {
            EXPECT_OK(layer.compute());
        }
        EXPECT_TRUE(are_near({sum.begin() + 4, sum.end() - 4}, {own + 2, own + 10}));
        EXPECT_EQ(std::count(sum.begin(), sum.end(), own), 8);
        EXPECT_TRUE(are_near({output.begin(), output.end()}, {-1, 1}));
    };
    std::thread other(work, 3.f);
    work(4.f);
    other.join();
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
