#include "src/core/NEON/ArmFeatures.h"

#if defined(__aarch64__) && defined(__linux__)
#include "src/core/threads/Guards.h"

#include <cstring>
#include <sys/auxv.h>
#include <sys/prctl.h>
#endif
#ifdef __ANDROID__
// Bionic's own, from sys/system_properties.h. It is weak so that Android's branches also link against glibc, for tests.
extern "C" __attribute__((weak)) int __system_property_get(const char *name, char *value);
#endif

namespace normkit::cpu
{
namespace
{
// The bits of Linux's asm/hwcap.h for arm64, some of which older headers lack.
constexpr unsigned long scalar_fp16 = 1UL << 9;
constexpr unsigned long vector_fp16 = 1UL << 10;
constexpr unsigned long dot_product = 1UL << 20;
constexpr unsigned long fhm = 1UL << 23;
constexpr unsigned long bf16_in_hwcap2 = 1UL << 14;

/// Samsung's cores up to the Exynos M3 are ARMv8.0.
bool lists_old_samsung_core(std::FILE *cpuinfo)
{
    constexpr unsigned samsung = 0x53;
    constexpr unsigned exynos_m3 = 0x002;
    unsigned implementer = 0;
    unsigned part = 0;
    for (char line[128]; std::fgets(line, sizeof(line), cpuinfo) != nullptr;)
    {
        // NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion): the kernel writes three digits at most.
        if (std::sscanf(line, "CPU implementer : %x", &implementer) != 1 &&
            std::sscanf(line, "CPU part : %x", &part) == 1 && implementer == samsung && part <= exynos_m3)
        {
            return true;
        }
        // NOLINTEND(bugprone-unchecked-string-to-number-conversion)
    }
    return false;
}
} // namespace

ArmFeatures arm_features_of(unsigned long hwcap, unsigned long hwcap2, std::FILE *cpuinfo)
{
    if (cpuinfo != nullptr && lists_old_samsung_core(cpuinfo))
    {
        return {};
    }
    const bool has_fp16 = (hwcap & scalar_fp16) != 0 && (hwcap & vector_fp16) != 0;
    return {has_fp16, (hwcap & dot_product) != 0, has_fp16 && (hwcap & fhm) != 0, (hwcap2 & bf16_in_hwcap2) != 0};
}

ArmFeatures detect_arm_features()
{
#if defined(__aarch64__) && defined(__linux__)
#ifdef __ANDROID__
    // /proc/cpuinfo leaves out cores that are offline just now.
    constexpr size_t longest_property = 92;
    char chip[longest_property] = {};
    constexpr char exynos_9810[] = "exynos9810";
    if (&__system_property_get != nullptr && __system_property_get("ro.arch", chip) > 0 &&
        std::memcmp(chip, exynos_9810, sizeof(exynos_9810) - 1) == 0)
    {
        return {};
    }
#endif
    const CancellationDeferred deferred;
    std::FILE *const cpuinfo = std::fopen("/proc/cpuinfo", "re");
    ArmFeatures features = arm_features_of(getauxval(AT_HWCAP), getauxval(AT_HWCAP2), cpuinfo);
    if (cpuinfo != nullptr)
    {
        std::fclose(cpuinfo);
    }
    // PR_SVE_GET_VL and PR_SVE_VL_LEN_MASK of linux/prctl.h, which give the length in bytes.
    constexpr unsigned long sve = 1UL << 22;
    constexpr int get_vector_length = 51;
    constexpr int length_mask = 0xffff;
    if (const int length = (getauxval(AT_HWCAP) & sve) != 0 ? prctl(get_vector_length, 0, 0, 0, 0) : 0; length > 0)
    {
        features.sve_bits = static_cast<unsigned>(length & length_mask) * 8;
    }
    return features;
#else
    return {};
#endif
}
} // namespace normkit::cpu
