#pragma once

#include <cstdio>

namespace normkit::cpu
{
/// The extensions of AArch64 that every core has.
struct ArmFeatures
{
    bool has_fp16 = false;
    bool has_dot = false;
    bool has_fhm = false;
    bool has_bf16 = false;
    unsigned sve_bits = 0; ///< In a vector, or 0 without SVE. New threads inherit it.
};

/// From Linux's AT_HWCAP and AT_HWCAP2, and the text of /proc/cpuinfo if it could be opened. It leaves SVE to the
/// caller.
///
/// Exynos 9810's kernel reports what its little cores have, though its big ones are ARMv8.0. Some old kernels leave
/// out what the cores do have, and then nothing is assumed.
ArmFeatures arm_features_of(unsigned long hwcap, unsigned long hwcap2, std::FILE *cpuinfo);

/// Of this CPU. They are all false on another architecture or system.
ArmFeatures detect_arm_features();
} // namespace normkit::cpu
