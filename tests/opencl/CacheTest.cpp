#include "src/core/CL/BinaryCache.h"
#include "tests/opencl/Fixtures.h"

#include <sys/stat.h>

namespace arm_compute::test
{
namespace
{
class Cache : public OnMock
{
protected:
    /// How many programs a new process would build for a layer.
    int builds_after_restart()
    {
        reset_scheduler();
        const int before = source_builds();
        Rows().function.run();
        return source_builds() - before;
    }
};

mode_t permissions_of(const std::string &path)
{
    struct stat status = {};
    stat(path.c_str(), &status);
    return status.st_mode & 0777;
}

TEST_F(Cache, ShapesAndEpsilonsShareAFewPrograms)
{
    size_t built = 0;
    for (unsigned int shape = 1; shape <= 50; ++shape)
    {
        CLTensor tensor = make_tensor(TensorShape(shape * shape * 3, 51 - shape));
        for (const float epsilon : {1e-5f, 1e-6f, 1e-12f})
        {
            CLRMSNormalizationLayer function;
            function.configure(&tensor, nullptr, nullptr, nullptr, RMSNormalizationLayerInfo(epsilon));
            function.run();
            built = epsilon == 1e-5f ? mock.sources.size() : built;
            EXPECT_EQ(mock.sources.size(), built);
        }
    }
    // For each width of vector and each way of holding a row.
    EXPECT_LE(built, 12U);
}

TEST_F(Cache, AWarmOneSavesTheBuildAndIsPrivate)
{
    EXPECT_EQ(builds_after_restart(), 1);
    EXPECT_EQ(builds_after_restart(), 0);
    ASSERT_EQ(files_in(cache).size(), 1U);
    EXPECT_EQ(permissions_of(cache), 0700U);
    EXPECT_EQ(permissions_of(files_in(cache)[0]), 0600U);
}

TEST_F(Cache, ADamagedFileIsBuiltAgainAndReplaced)
{
    builds_after_restart();
    const std::string file = files_in(cache).at(0);
    const std::string intact = contents_of(file);
    std::string flipped = intact;
    flipped.back() ^= 1;
    for (const std::string &damaged : {std::string(), intact.substr(0, 30), intact.substr(0, intact.size() - 1),
                                       intact + '\0', flipped, "x" + intact.substr(1)})
    {
        overwrite(file, damaged);
        EXPECT_EQ(builds_after_restart(), 1);
        EXPECT_EQ(contents_of(file), intact);
    }
    EXPECT_EQ(mock.calls["clCreateProgramWithBinary"], 0);
}

TEST_F(Cache, AFileThatOthersMayWriteOrAPipeIsNotRead)
{
    builds_after_restart();
    const std::string file = files_in(cache).at(0);
    ASSERT_EQ(chmod(file.c_str(), 0666), 0);
    EXPECT_EQ(builds_after_restart(), 1);
    ASSERT_EQ(std::remove(file.c_str()), 0);
    ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
    EXPECT_EQ(builds_after_restart(), 1);
    EXPECT_EQ(builds_after_restart(), 0);
}

TEST_F(Cache, AnotherDriverOrDeviceBuildsAgain)
{
    builds_after_restart();
    mock.driver_version = "r33p0";
    EXPECT_EQ(builds_after_restart(), 1);
    mock.refuses_binaries = true;
    EXPECT_EQ(builds_after_restart(), 1);
    mock.refuses_binaries = false;
    const ScopedVariable device("NORMKIT_CL_DEVICE", "CPU");
    EXPECT_EQ(builds_after_restart(), 1);
    EXPECT_EQ(files_in(cache).size(), 3U);
}

TEST_F(Cache, OneThatIsOffOrCannotBeWrittenCostsOnlyTheBuild)
{
    overwrite(folder.path() + "/file", "");
    for (const std::string &setting : {folder.path() + "/file/cache", std::string("off"), std::string()})
    {
        const ScopedVariable variable("NORMKIT_CL_CACHE", setting.c_str());
        EXPECT_EQ(builds_after_restart(), 1);
        EXPECT_EQ(builds_after_restart(), 1);
    }
    EXPECT_EQ(files_in(folder.path()).size(), 1U);
}

TEST_F(Cache, TheEnvironmentComesBeforeTheAppsFolderAndThatBeforeTheUsers)
{
    // In a process of its own, since an app's choice cannot be undone.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto folders = []
    {
        std::string all;
        for (const char *name : {"NORMKIT_CL_CACHE", "XDG_CACHE_HOME", "HOME"})
        {
            unsetenv(name);
        }
        for (const char *name : {"HOME", "XDG_CACHE_HOME"})
        {
            all += normkit::opencl::cache_folder() + ",";
            setenv(name, name[0] == 'H' ? "/home" : "/xdg", 1);
        }
        all += normkit::opencl::cache_folder() + ",";
        CLKernelLibrary::get().set_cache_folder("/app");
        all += normkit::opencl::cache_folder() + ",";
        setenv("NORMKIT_CL_CACHE", "/chosen", 1);
        return all + normkit::opencl::cache_folder();
    };
    EXPECT_EXIT((std::fputs(folders().c_str(), stderr), folder.~TemporaryFolder(), std::_Exit(0)),
                testing::ExitedWithCode(0), "^,/home/.cache/normkit,/xdg/normkit,/app,/chosen$");
}

TEST(CacheOnDevice, ASecondProcessBuildsNothingFromSource)
{
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    ASSERT_NE(normkit::opencl::cache_folder(), "") << "this test needs a cache folder";
    const auto runs_without_compiler = []
    {
        normkit::opencl::driver()
            .functions[static_cast<size_t>(normkit::opencl::EntryPoint::clCreateProgramWithSource)] = nullptr;
        return static_cast<bool>(Rows().runs_right());
    };
    EXPECT_EXIT(std::_Exit(Rows().runs_right() ? 0 : 1), testing::ExitedWithCode(0), "");
    EXPECT_EXIT(std::_Exit(runs_without_compiler() ? 0 : 1), testing::ExitedWithCode(0), "");
}
} // namespace
} // namespace arm_compute::test
