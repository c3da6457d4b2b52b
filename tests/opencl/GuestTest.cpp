// What a host process can do to the back end: fork, and run out of memory. tests/process has more, on a real driver.

#include "arm_compute/core/CL/CLDevices.h"
#include "arm_compute/runtime/CL/CLBufferAllocator.h"
#include "tests/opencl/CCalls.h"

#include <atomic>
#include <cstring>

#include <dlfcn.h>
#include <unwind.h>

namespace
{
/// Counts down to the allocation that fails. It is negative while none is to.
std::atomic<long> allocations_until_failure{-1};

/// The mock driver's code, through which no exception may pass.
uintptr_t mock_start = 0;
uintptr_t mock_end = 0;

bool is_in_mock_driver()
{
    bool is_found = false;
    _Unwind_Backtrace(
        [](_Unwind_Context *frame, void *result)
        {
            const uintptr_t address = _Unwind_GetIP(frame);
            const bool is_mock = *static_cast<bool *>(result) = mock_start <= address && address < mock_end;
            return is_mock ? _URC_END_OF_STACK : _URC_NO_REASON;
        },
        &is_found);
    return is_found;
}
} // namespace

void *operator new(size_t size)
{
    const bool counts = allocations_until_failure >= 0 && !is_in_mock_driver();
    void *memory = counts && allocations_until_failure-- == 0 ? nullptr : std::malloc(std::max<size_t>(size, 1));
    return memory != nullptr ? memory : throw std::bad_alloc();
}

void operator delete(void *memory) noexcept
{
    std::free(memory);
}

void operator delete(void *memory, size_t /*size*/) noexcept
{
    std::free(memory);
}

namespace arm_compute::test
{
namespace
{
using Guest = OnMock;

TEST_F(Guest, AForkedChildIsRefusedAndDestroysEverythingWithoutTheDriver)
{
    auto rows = std::make_unique<Rows>();
    auto mapped = std::make_unique<CLTensor>(make_tensor(TensorShape(8U)));
    mapped->map();
    CLBufferAllocator allocator;
    void *buffer = allocator.allocate(64, 0);
    const auto in_child = [&]
    {
        const std::function<void()> actions[] = {[&] { rows->function.run(); },
                                                 [&] { CLRMSNormalizationLayer().configure(&rows->tensor, nullptr); },
                                                 [&] { rows->tensor.map(); },
                                                 [&] { mapped->unmap(); },
                                                 [] { make_tensor(TensorShape(8U)); },
                                                 [] { CLScheduler::get().sync(); },
                                                 [] { CLScheduler::get().default_init(); },
                                                 [] { list_cl_devices(); }};
        size_t refusals = 0;
        for (const std::function<void()> &action : actions)
        {
            try
            {
                action();
            }
            catch (const CLError &error)
            {
                refusals += std::strstr(error.what(), "fork") != nullptr ? 1 : 0;
            }
        }
        const bool is_refused = refusals == std::size(actions) && !opencl_is_available() &&
                                clFinish(CLScheduler::get().queue()()) == CL_INVALID_OPERATION;
        rows.reset();
        mapped.reset();
        allocator.free(buffer);
        reset_scheduler();
        return is_refused;
    };
    // The mock aborts if a child calls it.
    GTEST_FLAG_SET(death_test_style, "fast");
    EXPECT_EXIT(std::_Exit(in_child() ? 0 : 1), testing::ExitedWithCode(0), "");
    allocator.free(buffer);
    EXPECT_NO_THROW(rows->function.run());
}

TEST_F(Guest, EachAllocationMayFailWithoutALeakAndTheNextTryWorks)
{
    mock.extensions = "cl_arm_import_memory cl_arm_import_memory_host";
    alignas(64) std::array<float, 64> imported_values{};
    std::array<float, 64> values{};
    const normkit_external_memory external{
        sizeof(external), NORMKIT_EXTERNAL_HOST, 0, 0, 0, 0, imported_values.data(), 256};
    CLayer layer;
    layer.set(NORMKIT_INPUT, NORMKIT_HOST_POINTER, values.data(), {4, 8}, {11, 1});
    layer.set(NORMKIT_GAMMA, NORMKIT_HOST_POINTER, values.data(), {8}, {2});
    normkit_tensor &output = layer.set(NORMKIT_OUTPUT, NORMKIT_IMPORT, nullptr, {4, 8});
    const auto use = [&]
    {
        normkit_import *imported = nullptr;
        normkit_status status = normkit_import_memory(nullptr, &external, &imported);
        output.data = imported;
        status = status != NORMKIT_OK ? status : layer.create();
        status = status != NORMKIT_OK ? status : layer.run();
        normkit_destroy(std::exchange(layer.layer, nullptr));
        normkit_release_import(imported);
        return status;
    };
    Dl_info library{};
    ASSERT_NE(dladdr(&mock, &library), 0);
    mock_start = reinterpret_cast<uintptr_t>(library.dli_fbase);
    mock_end = reinterpret_cast<uintptr_t>(&mock); // A library's data follow its code.
    long index = 0;
    for (bool has_failed = true; has_failed; ++index)
    {
        allocations_until_failure = index;
        const normkit_status status = use();
        has_failed = allocations_until_failure.exchange(-1) < 0;
        ASSERT_EQ(status, has_failed ? NORMKIT_OUT_OF_MEMORY : NORMKIT_OK) << index << ": " << normkit_last_error();
        ASSERT_OK(use());
        reset_scheduler();
        ASSERT_EQ(mock.live_objects, 0) << index;
    }
    EXPECT_GT(index, 50);
}
} // namespace
} // namespace arm_compute::test
