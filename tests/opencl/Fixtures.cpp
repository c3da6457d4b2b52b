#include "tests/opencl/Fixtures.h"

#include "arm_compute/runtime/CL/CLTuner.h"
#include "src/core/CL/BinaryCache.h"
#include "src/core/CL/LaunchTable.h"
#include "tests/support/Contract.h"
#include "tests/support/TensorValues.h"

#include <filesystem>
#include <fstream>

#include <dlfcn.h>

namespace arm_compute::test
{
namespace
{
void set_variable(const char *name, const char *value)
{
    value != nullptr ? setenv(name, value, 1) : unsetenv(name);
}

MockState &open_mock()
{
    void *library = dlopen(mock_library("driver").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr)
    {
        throw std::runtime_error(dlerror());
    }
    return *reinterpret_cast<MockState *(*)()>(dlsym(library, "mock_state"))() = {};
}
} // namespace

ScopedVariable::ScopedVariable(const char *name, const char *value) : _name(name)
{
    if (const char *before = std::getenv(name))
    {
        _before = before;
    }
    set_variable(name, value);
}

ScopedVariable::~ScopedVariable()
{
    set_variable(_name, _before ? _before->c_str() : nullptr);
}

TemporaryFolder::TemporaryFolder() : _path(testing::TempDir() + "normkit's test XXXXXX")
{
    if (mkdtemp(_path.data()) == nullptr)
    {
        throw std::runtime_error("cannot make " + _path);
    }
}

TemporaryFolder::~TemporaryFolder()
{
    std::filesystem::remove_all(_path);
}

std::vector<std::string> files_in(const std::string &folder)
{
    std::vector<std::string> files;
    std::error_code missing;
    for (const auto &entry : std::filesystem::directory_iterator(folder, missing))
    {
        files.push_back(entry.path());
    }
    return files;
}

std::string contents_of(const std::string &path)
{
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

void overwrite(const std::string &path, const std::string &contents)
{
    std::ofstream(path, std::ios::binary) << contents;
}

void reset_scheduler()
{
    CLScheduler::get().init(cl::Context(), cl::CommandQueue(), cl::Device());
}

std::string mock_library(const std::string &name)
{
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "mocks" / ("lib" + name + ".so");
}

OnMock::OnMock() : mock(open_mock())
{
    normkit::opencl::force_launch_entry(nullptr);
    use_libraries({mock_library("driver")});
}

OnMock::~OnMock()
{
    mock.on_call = nullptr;
    reset_scheduler();
    normkit::opencl::force_launch_entry(nullptr);
    normkit::opencl::driver() = _real_driver;
    EXPECT_EQ(mock.live_objects, 0);
    EXPECT_EQ(mock.violations, std::vector<std::string>());
}

void OnMock::use_libraries(const std::vector<std::string> &libraries)
{
    reset_scheduler();
    normkit::opencl::driver() = normkit::opencl::open_driver(libraries);
}

CLTensor make_tensor(const TensorShape &shape, DataLayout layout)
{
    CLTensor tensor;
    tensor.allocator()->init(TensorInfo(shape, 1, DataType::F32, layout));
    tensor.allocator()->allocate();
    return tensor;
}

CLTensor make_tensor(const TensorShape &shape, const Values &values)
{
    CLTensor tensor = make_tensor(shape);
    upload(tensor, values);
    return tensor;
}

void upload(ICLTensor &tensor, const Values &values)
{
    tensor.map(CLScheduler::get().queue());
    write_values(tensor, repeated(values, tensor.info()->tensor_shape().total_size()));
    tensor.unmap(CLScheduler::get().queue());
}

Values download(ICLTensor &tensor)
{
    tensor.map(CLScheduler::get().queue());
    Values values = read_values(tensor);
    tensor.unmap(CLScheduler::get().queue());
    return values;
}

Values repeated(const Values &values, size_t count)
{
    Values result(count);
    for (size_t index = 0; index < count; ++index)
    {
        result[index] = values[index % values.size()];
    }
    return result;
}

testing::AssertionResult are_near(const Values &actual, const Values &right)
{
    std::vector<Expected> expected;
    for (const double value : repeated(right, actual.size()))
    {
        expected.push_back(Expected::near(value));
    }
    const std::string fault = compare(expected, actual, {DataType::F32}).fault;
    return testing::AssertionResult(!actual.empty() && fault.empty()) << fault;
}

Rows::Rows(const TensorShape &shape) : tensor(make_tensor(shape))
{
    function.configure(&tensor);
}

testing::AssertionResult Rows::runs_right()
{
    upload(tensor, {1, 5});
    function.run();
    return are_near(download(tensor), {-1, 1});
}

void use_every_part()
{
    CLTuner tuner;
    tuner.set_tuner_mode(CLTunerMode::RAPID);
    CLScheduler::get().default_init();
    Rows split(TensorShape(100000U));
    split.function.run();
    CLKernelLibrary::get().clear_programs_cache();
    CLScheduler::get().set_tuner(&tuner);
    CLTensor image = make_tensor(TensorShape(3U, 3U, 5U));
    CLNormalizationLayer response;
    response.configure(&image, &image, NormalizationLayerInfo(NormType::CROSS_MAP));
    CLScheduler::get().set_tuner(nullptr);
    split.function.configure(&split.tensor);
    response.run();
    image.map();
    image.unmap();
    CLScheduler::get().sync();
}
} // namespace arm_compute::test
