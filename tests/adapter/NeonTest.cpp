#include "arm_compute/runtime/BlobLifetimeManager.h"
#include "arm_compute/runtime/MemoryManagerOnDemand.h"
#include "arm_compute/runtime/PoolManager.h"
#include "tests/adapter/Forms.h"

#include <dirent.h>

#ifdef CL_VERSION_1_0
#error "A client of the NE classes must need no OpenCL header"
#endif

namespace adapter
{
INSTANTIATE_TYPED_TEST_SUITE_P(Neon, Adapter, OnCpu);
INSTANTIATE_TYPED_TEST_SUITE_P(Neon, AdapterForms, OnCpu);

namespace
{
/// Reports several threads, and runs each step of a window by itself, last first.
class CountingScheduler : public IScheduler
{
public:
    void set_num_threads(unsigned int num_threads) override { _num_threads = num_threads; }
    unsigned int num_threads() const override { return _num_threads; }
    void schedule(ICPPKernel *kernel, const Hints &hints) override
    {
        most_steps = kernel->window().num_iterations(hints.split_dimension());
        for (size_t step = most_steps; step-- > 0;)
        {
            kernel->run(kernel->window().split_window(hints.split_dimension(), step, most_steps), {});
        }
    }
    void schedule_op(ICPPKernel *, const Hints &, const Window &, ITensorPack &) override { FAIL(); }
    void run_workloads(std::vector<Workload> &) override { FAIL(); }

    size_t most_steps = 0;

private:
    unsigned int _num_threads = 3;
};

class SpyingAllocator : public IAllocator
{
public:
    void *allocate(size_t size, size_t alignment) override { return _plain.allocate(size, alignment); }
    void free(void *memory) override { _plain.free(memory); }
    std::unique_ptr<IMemoryRegion> make_region(size_t size, size_t alignment) override
    {
        std::unique_ptr<IMemoryRegion> region = _plain.make_region(size, alignment);
        _regions.emplace_back(static_cast<char *>(region->buffer()), size);
        return region;
    }

    size_t num_regions() const { return _regions.size(); }
    /// Whether any of its memory is written while @p action runs.
    bool is_written_by(const std::function<void()> &action) const
    {
        const auto &region = _regions.at(0);
        std::fill_n(region.first, region.second, 'x');
        action();
        return std::any_of(region.first, region.first + region.second, [](char byte) { return byte != 'x'; });
    }

private:
    Allocator _plain;
    std::vector<std::pair<char *, size_t>> _regions;
};

size_t count_threads()
{
    size_t count = 0;
    DIR *tasks = opendir("/proc/self/task");
    while (tasks != nullptr && readdir(tasks) != nullptr)
    {
        ++count;
    }
    return tasks != nullptr && closedir(tasks) == 0 ? count : 0;
}

class NeonRuntime : public testing::Test
{
protected:
    void SetUp() override { Scheduler::set(scheduler); }
    void TearDown() override { Scheduler::set(_previous); }

    Scheduler::Type _previous = Scheduler::get_type();
    std::shared_ptr<CountingScheduler> scheduler = std::make_shared<CountingScheduler>();
    Tensors<OnCpu> tensors;
};

TEST_F(NeonRuntime, RunsOnTheSchedulerOfTheMomentAndStartsNoThread)
{
    const size_t threads = count_threads();
    Tensor *input = tensors.make(floats(TensorShape(768U, 256U)));
    Tensor *output = tensors.make();
    ours::NELayerNormalizationLayer function;
    function.configure(input, output);
    tensors.allocate();
    const Values wanted = normalized(tensors.values_of(input), true, [](size_t i) { return i / 768; });
    for (const unsigned int count : {3, 2})
    {
        scheduler->set_num_threads(count);
        function.run();
        EXPECT_EQ(scheduler->most_steps, count);
        EXPECT_TRUE(are_close(tensors.values_of(output), wanted));
    }
    EXPECT_EQ(count_threads(), threads);
}

TEST_F(NeonRuntime, FunctionsShareTheManagersMemoryUntilTheyOutgrowIt)
{
    const auto manager = std::make_shared<MemoryManagerOnDemand>(std::make_shared<BlobLifetimeManager>(),
                                                                 std::make_shared<PoolManager>());
    Tensor *input = tensors.make(floats(TensorShape(64U, 64U, 24U)));
    Tensor *outputs[] = {tensors.make(), tensors.make(), tensors.make()};
    ours::NENormalizationLayer functions[] = {{manager}, {manager}, {}};
    for (int i = 0; i < 3; ++i)
    {
        functions[i].configure(input, outputs[i], {NormType::IN_MAP_2D, 5, 0.3f});
    }
    SpyingAllocator allocator;
    manager->populate(allocator, 1);
    tensors.allocate();
    ASSERT_EQ(allocator.num_regions(), 1U);

    EXPECT_FALSE(allocator.is_written_by([&] { functions[2].run(); }));
    EXPECT_TRUE(allocator.is_written_by([&] { functions[0].run(); }));
    EXPECT_TRUE(are_close(tensors.values_of(outputs[0]), tensors.values_of(outputs[2]), 0));

    scheduler->set_num_threads(5);
    EXPECT_FALSE(allocator.is_written_by([&] { functions[1].run(); }));
    EXPECT_EQ(scheduler->most_steps, 5U);
    EXPECT_TRUE(are_close(tensors.values_of(outputs[1]), tensors.values_of(outputs[2]), 0));
}

TEST_F(NeonRuntime, MemoryAndSizesChangeBetweenRuns)
{
    Tensor tokens;
    tokens.allocator()->init(floats(TensorShape(4U)));
    ours::NERMSNormalizationLayer function;
    function.configure(&tokens, nullptr);
    for (const size_t rows : {1, 3, 1})
    {
        std::vector<float> values(4 * rows, 7.f);
        tokens.allocator()->init(floats(TensorShape(4U, rows)));
        tokens.allocator()->import_memory(values.data()).throw_if_error();
        function.run();
        tokens.allocator()->free();
        EXPECT_TRUE(are_close({values.begin(), values.end()}, Values(values.size(), 1)));
    }
}
} // namespace
} // namespace adapter
