#include "src/core/NEON/CpuPaths.h"

#include "src/core/NEON/ArmFeatures.h"
#include "src/core/NEON/Kernels.h"
#include "src/core/plan/Build.h"
#include "src/core/plan/Error.h"
#include "src/core/threads/Immortal.h"

#include <atomic>
#include <cstdlib>
#include <stdexcept>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__arm__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace normkit::cpu
{
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;
extern const Kernels neon_kernels;
extern const Kernels neon_vfpv4_kernels;
extern const Kernels portable_kernels;

// Each replaces the entries that its instructions improve.
void add_fp16_kernels(Kernels &kernels);
void add_dot_kernels(Kernels &kernels);
void add_fhm_kernels(Kernels &kernels);
void add_bf16_kernels(Kernels &kernels);
void add_sve256_kernels(Kernels &kernels);

namespace
{
#if defined(__aarch64__)
constexpr bool builds_fp16 = is_path_built("neon-fp16") && is_built(Storage::F16);
constexpr bool builds_dot = is_path_built("neon-dot") && (is_built(Storage::S8) || is_built(Storage::U8));
constexpr bool builds_fhm = is_path_built("neon-fhm") && is_built(Storage::F16);
constexpr bool builds_bf16 = is_path_built("neon-bf16") && is_built(Storage::BF16);
constexpr bool builds_sve256 = is_path_built("sve256");

/// Puts in front a path for each extension that the CPU has, which inherits all that the path behind it has.
void add_extensions(std::vector<CpuPath> &paths)
{
    const auto add_if = [&](bool is_supported, const char *name, void (*add_kernels)(Kernels &))
    {
        if (is_supported)
        {
            auto *const kernels = new Kernels(*paths.front().kernels);
            add_kernels(*kernels);
            paths.insert(paths.begin(), {name, kernels});
        }
    };
    const ArmFeatures features = detect_arm_features();
    add_if(builds_fp16 && features.has_fp16, "neon-fp16", add_fp16_kernels);
    add_if(builds_dot && features.has_dot, "neon-dot", add_dot_kernels);
    add_if(builds_fhm && features.has_fhm, "neon-fhm", add_fhm_kernels);
    add_if(builds_bf16 && features.has_bf16, "neon-bf16", add_bf16_kernels);
    add_if(builds_sve256 && features.sve_bits == 256, "sve256", add_sve256_kernels);
}
#endif

std::vector<CpuPath> detect_paths()
{
    std::vector<CpuPath> paths;
    const auto add_if = [&](bool is_supported, const char *name, const Kernels &kernels)
    {
        if (is_supported)
        {
            paths.push_back({name, &kernels});
        }
    };
#if defined(__x86_64__)
    constexpr bool builds_avx512 = is_path_built("avx512");
    constexpr bool builds_avx2 = is_path_built("avx2");
    __builtin_cpu_init();
    // Clang before 19 does not know F16C by name.
    unsigned int eax = 0, ebx = 0, ecx = 0, edx = 0;
    __get_cpuid(1, &eax, &ebx, &ecx, &edx);
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && (ecx & bit_F16C) != 0;
    add_if(builds_avx512 && has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"),
           "avx512", avx512_kernels);
    add_if(builds_avx2 && has_avx2, "avx2", avx2_kernels);
#elif defined(__arm__)
    constexpr bool builds_vfpv4 = is_path_built("neon-vfpv4");
    constexpr bool builds_neon = is_path_built("neon");
    const unsigned long features = getauxval(AT_HWCAP);
    add_if(builds_vfpv4 && (features & HWCAP_NEON) != 0 && (features & HWCAP_VFPv4) != 0, "neon-vfpv4",
           neon_vfpv4_kernels);
    add_if(builds_neon && (features & HWCAP_NEON) != 0, "neon", neon_kernels);
#endif
#if defined(__aarch64__)
    add_if(true, "neon", neon_kernels); // Whatever the build option says, since the others extend it.
    if (builds_fp16 || builds_dot || builds_fhm || builds_bf16 || builds_sve256)
    {
        add_extensions(paths);
    }
#else
    constexpr bool builds_portable = is_path_built("portable");
    add_if(builds_portable, "portable", portable_kernels);
#endif
    if (paths.empty())
    {
        throw Error(Error::Cause::Backend,
                    "this build of normkit has no path for this CPU; NORMKIT_CPU_PATHS is " NORMKIT_CPU_PATHS);
    }
    return paths;
}

const CpuPath &path_named(const std::string &name, const char *origin)
{
    std::string names;
    for (const CpuPath &path : available_paths())
    {
        if (name == path.name)
        {
            return path;
        }
        names += (names.empty() ? "" : ", ") + std::string(path.name);
    }
    throw std::runtime_error(origin + (" is \"" + name) + "\"; this CPU and build have " + names);
}

std::atomic<const CpuPath *> selected_path{nullptr};
} // namespace

const std::vector<CpuPath> &available_paths()
{
    static const Immortal<std::vector<CpuPath>> paths(detect_paths());
    return paths.value;
}

const CpuPath &active_path()
{
    if (const CpuPath *selected = selected_path.load())
    {
        return *selected;
    }
    const char *name = std::getenv("NORMKIT_CPU_PATH");
    return name != nullptr && *name != '\0' ? path_named(name, "NORMKIT_CPU_PATH") : available_paths().front();
}

void select_path(const std::string &name)
{
    selected_path = name.empty() ? nullptr : &path_named(name, "the CPU path");
}
} // namespace normkit::cpu
