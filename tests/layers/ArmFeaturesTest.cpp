#include "src/core/NEON/ArmFeatures.h"

#include <gtest/gtest.h>

#include <memory>
#include <string>

namespace normkit::cpu
{
namespace
{
/// As Linux gives them on Cortex-A55 and Neoverse N1: with FP16 and dot products.
constexpr unsigned long armv8_2 = 0x10119fff;
constexpr unsigned long fhm = 1UL << 23;
constexpr unsigned long bf16 = 1UL << 14;

std::string core(const char *implementer, const char *part)
{
    return std::string("processor\t: 0\nFeatures\t: fp asimd ") + std::string(200, 'x') +
           "\nCPU implementer\t: " + implementer + "\nCPU architecture: 8\nCPU variant\t: 0x1\nCPU part\t: " + part +
           "\nCPU revision\t: 0\n\n";
}

std::string features_of(unsigned long hwcap, unsigned long hwcap2, std::string cpuinfo)
{
    const std::unique_ptr<std::FILE, int (*)(std::FILE *)> file(
        cpuinfo.empty() ? nullptr : fmemopen(cpuinfo.data(), cpuinfo.size(), "r"), std::fclose);
    const ArmFeatures features = arm_features_of(hwcap, hwcap2, file.get());
    return std::string(features.has_fp16 ? " fp16" : "") + (features.has_dot ? " dot" : "") +
           (features.has_fhm ? " fhm" : "") + (features.has_bf16 ? " bf16" : "");
}

TEST(ArmFeatures, FollowTheKernelsBits)
{
    EXPECT_EQ(features_of(0xff, 0, core("0x41", "0xd03")), "");
    EXPECT_EQ(features_of(armv8_2, 0, core("0x41", "0xd05")), " fp16 dot");
    EXPECT_EQ(features_of(armv8_2 | fhm, bf16, ""), " fp16 dot fhm bf16");
    // The kernels for FHM use F16 arithmetic too.
    EXPECT_EQ(features_of(0xff | fhm, 0, ""), "");
}

TEST(ArmFeatures, AreNotBelievedBesideAnExynosM3)
{
    const std::string little = core("0x41", "0xd05");
    EXPECT_EQ(features_of(armv8_2, 0, little + little + core("0x53", "0x002")), "");
    EXPECT_EQ(features_of(armv8_2, 0, little + core("0x53", "0x003")), " fp16 dot");
    EXPECT_EQ(features_of(armv8_2, 0, core("0x53", "0x003") + core("0x51", "0x001")), " fp16 dot");
}
} // namespace
} // namespace normkit::cpu
