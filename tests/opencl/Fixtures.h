#pragma once

#include "arm_compute/runtime/CL/CLFunctions.h"
#include "arm_compute/runtime/CL/CLTensor.h"
#include "src/core/CL/Driver.h"
#include "tests/opencl/mock/MockState.h"
#include "tests/runtime/Errors.h"
#include "tests/support/Values.h"

#include <optional>

namespace arm_compute::test
{
/// Sets an environment variable, or with null removes it, for as long as it exists.
class ScopedVariable
{
public:
    ScopedVariable(const char *name, const char *value);
    ScopedVariable(const ScopedVariable &) = delete;
    ScopedVariable &operator=(const ScopedVariable &) = delete;
    ~ScopedVariable();

private:
    const char *_name;
    std::optional<std::string> _before;
};

/// A new folder, with a space and a quote in its name, that is removed with all that it holds.
class TemporaryFolder
{
public:
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder &) = delete;
    TemporaryFolder &operator=(const TemporaryFolder &) = delete;
    ~TemporaryFolder();

    const std::string &path() const { return _path; }

private:
    std::string _path;
};

std::vector<std::string> files_in(const std::string &folder);
std::string contents_of(const std::string &path);
void overwrite(const std::string &path, const std::string &contents);

/// Leaves CLScheduler as a new process has it.
void reset_scheduler();

/// A library that the build put beside the test program: see this folder's CMakeLists.txt.
std::string mock_library(const std::string &name);

/// Its tests have the mock library for a driver and a cache folder of their own, and must leave no object behind.
class OnMock : public testing::Test
{
protected:
    OnMock();
    ~OnMock() override;

    /// Takes effect at the next OpenCL call.
    static void use_libraries(const std::vector<std::string> &libraries);

    int source_builds() { return mock.calls["clCreateProgramWithSource"]; }

    MockState &mock;
    const TemporaryFolder folder;
    const std::string cache = folder.path() + "/new/cache";

private:
    const ScopedVariable _cache_variable{"NORMKIT_CL_CACHE", cache.c_str()};
    const ScopedVariable _device_variable{"NORMKIT_CL_DEVICE", nullptr};
    const normkit::opencl::Driver _real_driver = normkit::opencl::driver();
};

/// An F32 tensor with memory.
CLTensor make_tensor(const TensorShape &shape, DataLayout layout = DataLayout::NCHW);
CLTensor make_tensor(const TensorShape &shape, const Values &values);

void upload(ICLTensor &tensor, const Values &values);
Values download(ICLTensor &tensor);

/// `count` values that take turns.
Values repeated(const Values &values, size_t count);

/// Within the accuracy contract.
testing::AssertionResult are_near(const Values &actual, const Values &right);

/// Mean-and-deviation normalization of a tensor in place, on rows that alternate between 1 and 5. It gives -1 and 1.
struct Rows
{
    explicit Rows(const TensorShape &shape = TensorShape(8U, 3U));

    /// Fills the tensor, runs, and checks.
    testing::AssertionResult runs_right();

    CLTensor tensor;
    CLMeanStdDevNormalizationLayer function;
};

/// Uses every part of the C++ runtime once.
void use_every_part();
} // namespace arm_compute::test
