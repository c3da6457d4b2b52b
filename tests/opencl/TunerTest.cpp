#include "arm_compute/runtime/CL/CLTuner.h"
#include "src/runtime/CL/TunerFile.h"
#include "tests/opencl/Fixtures.h"

#include <filesystem>

#include <sys/stat.h>

namespace arm_compute::test
{
namespace
{
constexpr CLLaunchShape standard{64, 64, 8};
const std::string file_text =
    "normkit-tuner 1\ndevice A GPU\n0a-1 32 64 8\n0b-2 128 256 4\ndevice B\n0a-1 1 2 3\nend\n";

TEST(TunerSearch, EachModeFindsWhatIsWithinItsReach)
{
    // Each choice counts on its own, and one far corner is best of all.
    const CLLaunchShape corner{512, 32, 64};
    size_t trials = 0;
    const auto trial = [&](const CLLaunchShape &shape)
    {
        ++trials;
        return shape == corner ? 1 : 9 - (shape.work_group == 128) - (shape.segment_bytes == 512);
    };
    const std::tuple<CLTunerMode, CLLaunchShape, size_t> modes[] = {{CLTunerMode::RAPID, {128, 64, 8}, 7},
                                                                    {CLTunerMode::NORMAL, {128, 512, 8}, 14},
                                                                    {CLTunerMode::EXHAUSTIVE, corner, 150}};
    for (const auto &[mode, best, candidates] : modes)
    {
        CLTuner tuner;
        tuner.set_tuner_mode(mode);
        trials = 0;
        EXPECT_EQ(tuner.choose("GPU", "0", standard, trial), best);
        EXPECT_EQ(tuner.choose("GPU", "0", standard, trial), best);
        EXPECT_EQ(trials, candidates + 6);
    }
}

TEST(TunerSearch, ASmallOrLuckyGainKeepsTheStandardShape)
{
    CLTuner tuner;
    EXPECT_EQ(tuner.choose("GPU", "0", standard, [](const auto &shape) { return shape == standard ? 1 : 0.98; }),
              standard);
    int trials = 0;
    EXPECT_EQ(tuner.choose("GPU", "1", standard, [&](const auto &) { return ++trials == 3 ? 0.5 : 1; }), standard);
}

TEST(TunerFile, ReadsTheSameAsEditorsSaveIt)
{
    std::string edited = "\xEF\xBB\xBF# Tuned on the board\r\n\r\n";
    for (const char c : file_text)
    {
        edited += c == '\n' ? std::string(" \t\r\n") : std::string(1, c);
    }
    for (const std::string &text : {file_text, edited, file_text.substr(0, file_text.size() - 1)})
    {
        EXPECT_EQ(normkit::opencl::format_tunings(normkit::opencl::parse_tunings(text)), file_text);
    }
}

TEST(TunerFile, DamageIsRefusedWithItsLine)
{
    const std::string start = "normkit-tuner 1\ndevice A\n";
    const std::pair<std::string, const char *> cases[] = {
        {"", "line 1: the file is cut short"},
        {"kernel;1;2;3\n", "line 1: this is not a file of normkit's tuner"},
        {"\nnormkit-tuner 2\nend\n", "line 2: the file is of another version"},
        {"normkit-tuner 1\n0a 1 2 3\nend\n", "line 2: this is neither"},
        {start + "0a 0 2 3\nend\n", "line 3: the work-group size must be a number from 1 to 65536"},
        {start + "\n0a 1 -2 3\nend\n", "line 4: the segment size"},
        {start + "0a 1 2 99999999999\nend\n", "line 3: the count of work-groups"},
        {start + "0a 1 2\nend\n", "line 3: the count of work-groups"},
        {start + "0a 1 2 3 4\nend\n", "line 3: a layer has three numbers"},
        {start + "end\n0a 1 2 3\n", "line 4: more follows"}};
    for (const auto &each : cases)
    {
        EXPECT_ERROR(normkit::opencl::parse_tunings(each.first), each.second);
    }
    for (size_t size = 0; size + 1 < file_text.size(); ++size)
    {
        EXPECT_ERROR(normkit::opencl::parse_tunings(file_text.substr(0, size)), "line ");
    }
}

using Tuner = OnMock;

TEST_F(Tuner, AFailedLoadOrSaveNamesTheFileAndLosesNothing)
{
    const std::string path = folder.path() + "/tuned.txt";
    CLTuner tuner;
    EXPECT_ERROR(tuner.load_from_file(path), "cannot read " + path);
    EXPECT_ERROR(tuner.save_to_file(path + "/inside"), "cannot write " + path);
    overwrite(path, file_text);
    tuner.load_from_file(path);
    overwrite(path, "normkit-tuner 1\ndevice B\n0a-1 9 9 9\nrubbish\nend\n");
    EXPECT_ERROR(tuner.load_from_file(path), path + ", line 4");
    EXPECT_TRUE(tuner.save_to_file(path));
    EXPECT_EQ(contents_of(path), file_text);
    EXPECT_EQ(files_in(folder.path()).size(), 1U);
}

TEST_F(Tuner, SavingFollowsALinkKeepsThePermissionsAndReplacesOnlyAFile)
{
    namespace fs = std::filesystem;
    const fs::path base = folder.path();
    overwrite(base / "file", file_text);
    fs::permissions(base / "file", fs::perms::owner_read | fs::perms::owner_write);
    fs::create_symlink("file", base / "link");
    EXPECT_TRUE(CLTuner().save_to_file(base / "link"));
    EXPECT_TRUE(fs::is_symlink(base / "link"));
    EXPECT_EQ(contents_of(base / "file"), "normkit-tuner 1\nend\n");
    EXPECT_EQ(fs::status(base / "file").permissions(), fs::perms::owner_read | fs::perms::owner_write);

    ASSERT_EQ(mkfifo((base / "pipe").c_str(), 0600), 0);
    EXPECT_ERROR(CLTuner().save_to_file(base / "pipe"), "cannot write");
    EXPECT_TRUE(fs::is_fifo(base / "pipe"));
}

TEST_F(Tuner, OneThatIsDestroyedIsNoLongerAsked)
{
    // The second takes the first's place in memory, but the scheduler was never given it.
    std::optional<CLTuner> tuner;
    CLScheduler::get().default_init(&tuner.emplace());
    tuner.emplace();
    const Rows rows;
    EXPECT_EQ(mock.calls["clEnqueueNDRangeKernel"], 0);
}

TEST_F(Tuner, ItsChoiceIsUsedAndSavedForThatDeviceAndThoseSizes)
{
    const auto work_group_of = [&](Rows &rows)
    {
        mock.largest_work_group = 0;
        rows.function.run();
        return mock.largest_work_group;
    };
    const std::string path = folder.path() + "/tuned.txt";
    mock.fastest_work_group = 16; // Short rows get half of the size that is chosen.
    CLTuner tuner;
    CLScheduler::get().default_init(&tuner);
    const TensorShape shape(8U, 64U);
    Rows tuned(shape);
    EXPECT_EQ(work_group_of(tuned), 16U);
    tuner.save_to_file(path);

    CLTuner loaded(false);
    loaded.load_from_file(path);
    CLScheduler::get().set_tuner(&loaded);
    mock.calls.clear();
    Rows known(shape);
    Rows unknown(TensorShape(8U, 65U));
    EXPECT_EQ(mock.calls["clEnqueueNDRangeKernel"], 0);
    EXPECT_EQ(work_group_of(known), 16U);
    EXPECT_EQ(work_group_of(unknown), 32U);
    known.tensor.info()->set_tensor_shape(TensorShape(8U, 63U));
    EXPECT_EQ(work_group_of(known), 32U);

    reset_scheduler();
    const ScopedVariable device("NORMKIT_CL_DEVICE", "CPU");
    CLScheduler::get().default_init(&loaded);
    Rows elsewhere(shape);
    EXPECT_EQ(work_group_of(elsewhere), 48U);
}

TEST_F(Tuner, ModelsOfOneNameHaveChoicesOfTheirOwnWhateverTheDriversRelease)
{
    CLTuner tuner;
    const auto is_timed_on = [&](const char *name, const char *version, unsigned int compute_units)
    {
        reset_scheduler();
        mock.name = name;
        mock.version = version;
        mock.driver_version += "1";
        mock.compute_units = compute_units;
        mock.calls.clear();
        CLScheduler::get().default_init(&tuner);
        const Rows rows;
        return mock.calls["clEnqueueNDRangeKernel"] != 0;
    };
    EXPECT_TRUE(is_timed_on("QUALCOMM Adreno(TM)", "OpenCL 2.0 Adreno(TM) 630", 2));
    EXPECT_TRUE(is_timed_on("QUALCOMM Adreno(TM)", "OpenCL 2.0 Adreno(TM) 640", 2));
    EXPECT_FALSE(is_timed_on("QUALCOMM Adreno(TM)", "OpenCL 3.0 Adreno(TM) 630", 2));
    EXPECT_TRUE(is_timed_on("Mali-G78 r0p1", "OpenCL 2.1 v1.r26p0", 14));
    EXPECT_TRUE(is_timed_on("Mali-G78 r0p1", "OpenCL 2.1 v1.r26p0", 24));
    EXPECT_FALSE(is_timed_on("Mali-G78 r0p1", "OpenCL 3.0 v1.r38p1", 14));

    const std::string path = folder.path() + "/tuned.txt";
    tuner.save_to_file(path);
    EXPECT_NE(contents_of(path).find("\ndevice QUALCOMM Adreno(TM) [Adreno(TM) 640, 2 units]\n"), std::string::npos);
    EXPECT_EQ(normkit::opencl::parse_tunings(contents_of(path)).size(), 4U);
}

TEST(TunerOnDevice, LeavesTheClientsDataAlone)
{
    const TemporaryFolder folder;
    CLTensor tensor = make_tensor(TensorShape(600U, 9U), {1, 5});
    CLTuner tuner;
    CLScheduler::get().default_init(&tuner);
    CLMeanStdDevNormalizationLayer function;
    function.configure(&tensor);
    CLScheduler::get().set_tuner(nullptr);
    EXPECT_TRUE(are_near(download(tensor), {1, 5}));
    function.run();
    EXPECT_TRUE(are_near(download(tensor), {-1, 1}));
    tuner.save_to_file(folder.path() + "/tuned.txt");
    EXPECT_NE(contents_of(folder.path() + "/tuned.txt").find("-9-1-600-600 "), std::string::npos);
}
} // namespace
} // namespace arm_compute::test
