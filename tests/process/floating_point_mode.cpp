// The caller's floating-point mode changes no bit of any result, and is as it was afterwards.
#include "tests/process/Probe.h"

#include <cfenv>

namespace
{
#ifdef __arm__
constexpr float least_magnitude = 1e-30F; // ARMv7's NEON reads subnormal floats as zero in every mode.
#else
constexpr float least_magnitude = 1e-39F;
#endif

void flush_subnormals_to_zero()
{
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); // FTZ and DAZ.
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(uint64_t{0x7080000})); // AHP, DN, FZ and FZ16.
#elif defined(__arm__)
    __asm__ volatile("vmsr fpscr, %0" : : "r"(0x7000000)); // AHP, DN and FZ.
#endif
}

/// Differs between the modes below, and raises no exception that they trap.
std::vector<int> fingerprint()
{
    volatile float tiny = 1e-38F;
    return {std::fegetround(), fegetexcept(), tiny / 4 == 0};
}
} // namespace

int main()
{
    const std::pair<const char *, void (*)()> modes[] = {
        {"flush to zero", flush_subnormals_to_zero},
        {"upward", [] { std::fesetround(FE_UPWARD); }},
        {"toward zero", [] { std::fesetround(FE_TOWARDZERO); }},
        {"traps", [] { feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW); }}};
    CHECK(normkit_set_num_threads(2) == NORMKIT_OK);
    for (const float magnitude : {1.F, least_magnitude, 1e30F})
    {
        for (probe::Call &call : probe::every_kind(probe::Library::linked(), magnitude))
        {
            if (magnitude != 1 && (call.tensors[0].type != NORMKIT_F32 || call.options.kind == NORMKIT_LOCAL_RESPONSE))
            {
                continue;
            }
            call.remember();
            for (const auto &[name, set_mode] : modes)
            {
                probe::set_subject(call.name + ", " + name + ", magnitude " + std::to_string(magnitude));
                set_mode();
                const std::vector<int> before = fingerprint();
                CHECK(call.works());
                CHECK(fingerprint() == before);
                std::fesetenv(FE_DFL_ENV);
            }
        }
    }
}
