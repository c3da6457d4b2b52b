// Which of the caller's buffers reach the kernels: those of tensors, and those of workspace.

#include "arm_compute/runtime/CL/CLBufferAllocator.h"
#include "arm_compute/runtime/MemoryManagerOnDemand.h"
#include "arm_compute/runtime/experimental/operators/ClMeanStdDevNormalization.h"
#include "tests/opencl/Fixtures.h"

namespace arm_compute::test
{
namespace
{
cl::Buffer new_buffer(size_t size, cl_mem_flags flags = CL_MEM_READ_WRITE)
{
    CLScheduler::get().default_init();
    return {CLScheduler::get().context(), flags, size};
}

cl::Buffer part_of(cl::Buffer &whole, size_t start, size_t size)
{
    const cl_buffer_region region{start, size};
    return whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

/// 64 elements, `offset` bytes into a buffer.
CLTensor tensor_in(const cl::Buffer &buffer, size_t offset = 0)
{
    TensorInfo info;
    info.init(TensorShape(64U), 1, DataType::F32, Strides(4), offset, offset + 256);
    CLTensor tensor;
    tensor.allocator()->init(info);
    tensor.allocator()->import_memory(buffer).throw_if_error();
    return tensor;
}

class CallersBuffers : public OnMock
{
protected:
    const std::set<void *> &launched_by(const std::function<void()> &run)
    {
        mock.launched_buffers.clear();
        run();
        return mock.launched_buffers[CLScheduler::get().queue()()];
    }

    /// Those of the candidates that RMS normalization hands to its kernels.
    std::set<void *> launched_of(const std::set<void *> &candidates, CLTensor input, CLTensor output, CLTensor gamma)
    {
        CLRMSNormalizationLayer function;
        function.configure(&input, &output, &gamma);
        std::set<void *> found;
        for (void *buffer : launched_by([&] { function.run(); }))
        {
            if (candidates.count(buffer) != 0)
            {
                found.insert(buffer);
            }
        }
        return found;
    }
};

TEST_F(CallersBuffers, SubBuffersReachTheKernelsUnlessAWrittenOneAliasesAnother)
{
    using Set = std::set<void *>;
    cl::Buffer whole = new_buffer(4096);
    const cl::Buffer low = part_of(whole, 0, 1024);
    const cl::Buffer middle = part_of(whole, 512, 1024);
    const cl::Buffer high = part_of(whole, 2048, 1024);
    const Set all = {whole(), low(), middle(), high()};
    // Apart; the same one twice; and overlapping, but only read.
    EXPECT_EQ(launched_of(all, tensor_in(low), tensor_in(high), tensor_in(low, 256)), (Set{low(), high()}));
    EXPECT_EQ(launched_of(all, tensor_in(low), tensor_in(low), tensor_in(high)), (Set{low(), high()}));
    EXPECT_EQ(launched_of(all, tensor_in(low), tensor_in(high), tensor_in(middle)), (Set{low(), middle(), high()}));
    // The buffers overlap though the elements do not, or the elements are the same.
    EXPECT_EQ(launched_of(all, tensor_in(low), tensor_in(middle), tensor_in(high)), Set{whole()});
    EXPECT_EQ(launched_of(all, tensor_in(whole, 512), tensor_in(middle), tensor_in(high)), Set{whole()});
    EXPECT_ERROR(launched_of(all, tensor_in(low, 516), tensor_in(middle), tensor_in(high)), "output overlaps input");
}

TEST_F(CallersBuffers, OneThatKernelsMayNotUseSoIsRefused)
{
    const cl::Buffer any = new_buffer(256);
    const cl::Buffer read_only = new_buffer(256, CL_MEM_READ_ONLY);
    const cl::Buffer write_only = new_buffer(256, CL_MEM_WRITE_ONLY);
    EXPECT_NO_THROW(launched_of({}, tensor_in(read_only), tensor_in(write_only), tensor_in(read_only)));
    EXPECT_ERROR(launched_of({}, tensor_in(any), tensor_in(read_only), tensor_in(any)),
                 "output is written, but its buffer is CL_MEM_READ_ONLY");
    EXPECT_ERROR(launched_of({}, tensor_in(any), tensor_in(any), tensor_in(write_only)),
                 "gamma is read, but its buffer is CL_MEM_WRITE_ONLY");
    CLTensor constant = tensor_in(read_only);
    CLMeanStdDevNormalizationLayer in_place;
    in_place.configure(&constant);
    EXPECT_ERROR(in_place.run(), "input is written, but its buffer is CL_MEM_READ_ONLY");
}

TEST(CallersBuffersOnDevice, SubBuffersThatAliasGiveTheRightResult)
{
    CLScheduler::get().default_init();
    const size_t step = std::max<size_t>(CLScheduler::get().device().getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 8, 256);
    cl::Buffer whole = new_buffer(3 * step);
    CLTensor input = tensor_in(part_of(whole, 0, 2 * step));
    CLTensor output = tensor_in(part_of(whole, step, 2 * step), step);
    upload(input, {1, 5});
    CLMeanStdDevNormalizationLayer function;
    function.configure(&input, &output);
    function.run();
    EXPECT_TRUE(are_near(download(output), {-1, 1}));
    EXPECT_TRUE(are_near(download(input), {1, 5}));
}

/// One long row is split over work-groups, whose partial statistics need workspace.
const TensorShape long_row(200000U);

TEST_F(CallersBuffers, FunctionsWithOneManagerShareItsWorkspace)
{
    const auto manager = MemoryManagerOnDemand::make_default();
    CLTensor tensor = make_tensor(long_row);
    CLMeanStdDevNormalizationLayer first(manager);
    CLRMSNormalizationLayer second(manager);
    first.configure(&tensor);
    second.configure(&tensor, nullptr);
    EXPECT_EQ(mock.live_buffers, 1);
    CLBufferAllocator allocator;
    manager->populate(allocator, 1);
    EXPECT_EQ(mock.live_buffers, 2);
    for (int round = 0; round < 2; ++round)
    {
        mock.calls.clear();
        EXPECT_EQ(launched_by([&] { first.run(); }).size(), 2U);
        EXPECT_EQ(launched_by([&] { second.run(); }).size(), 2U);
        EXPECT_EQ(mock.calls["clCreateBuffer"], 0);
    }
    EXPECT_EQ(mock.calls["clCreateSubBuffer"], 0); // The first runs have made their parts of the pool.
}

TEST_F(CallersBuffers, AnOperatorTakesWorkspaceFromThePackIfThatHasEnough)
{
    CLTensor tensor = make_tensor(long_row);
    experimental::op::ClMeanStdDevNormalization op;
    op.configure(tensor.info());
    const experimental::MemoryInfo wanted = op.workspace().at(0);
    for (const size_t size : {wanted.size, size_t{1}})
    {
        CLTensor workspace;
        workspace.allocator()->init(TensorInfo(TensorShape(size), 1, DataType::U8));
        workspace.allocator()->allocate();
        ITensorPack pack{{ACL_SRC, &tensor}, {wanted.slot, &workspace}};
        mock.calls.clear();
        EXPECT_EQ(launched_by([&] { op.run(pack); }).count(workspace.cl_buffer()()), size == wanted.size ? 1U : 0U);
        EXPECT_EQ(mock.calls["clCreateBuffer"], 0);
    }
}

TEST_F(CallersBuffers, HostMemoryThatKernelsWouldAccessUnalignedIsRefused)
{
    CLTensor tensor = make_tensor(long_row);
    experimental::op::ClMeanStdDevNormalization op;
    op.configure(tensor.info());
    const experimental::MemoryInfo wanted = op.workspace().at(0);
    std::vector<cl_uint4> host(wanted.size + 256);
    const auto over_host = [&](size_t skipped, size_t size)
    {
        return cl::Buffer(CLScheduler::get().context(), CL_MEM_USE_HOST_PTR, size,
                          reinterpret_cast<char *>(host.data()) + skipped);
    };
    const cl::Buffer any = new_buffer(256);
    EXPECT_NO_THROW(launched_of({}, tensor_in(over_host(4, 256)), tensor_in(any), tensor_in(new_buffer(256))));
    EXPECT_ERROR(launched_of({}, tensor_in(over_host(2, 256)), tensor_in(any), tensor_in(new_buffer(256))),
                 "input has a buffer over host memory that is not aligned to 4 bytes");

    CLTensor workspace;
    workspace.allocator()->init(TensorInfo(TensorShape(wanted.size), 1, DataType::U8));
    workspace.allocator()->import_memory(over_host(8, wanted.size)).throw_if_error();
    ITensorPack pack{{ACL_SRC, &tensor}, {wanted.slot, &workspace}};
    EXPECT_ERROR(op.run(pack), "the workspace has a buffer over host memory that is not aligned to 16 bytes");
}

TEST(CallersBuffersOnDevice, AMemoryGroupsWorkspaceAndAPacksGiveTheRightResult)
{
    const auto manager = MemoryManagerOnDemand::make_default();
    CLTensor tensor = make_tensor(long_row, {1, 5});
    CLMeanStdDevNormalizationLayer function(manager);
    function.configure(&tensor);
    CLBufferAllocator allocator;
    manager->populate(allocator, 1);
    function.run();
    EXPECT_TRUE(are_near(download(tensor), {-1, 1}));

    experimental::op::ClMeanStdDevNormalization op;
    op.configure(tensor.info());
    const experimental::MemoryInfo wanted = op.workspace().at(0);
    CLTensor workspace = make_tensor(TensorShape(wanted.size), {7});
    ITensorPack pack{{ACL_SRC, &tensor}, {wanted.slot, &workspace}};
    upload(tensor, {9, 3});
    op.run(pack);
    EXPECT_TRUE(are_near(download(tensor), {1, -1}));
    EXPECT_FALSE(are_near(download(workspace), {7}));
}
} // namespace
} // namespace arm_compute::test
