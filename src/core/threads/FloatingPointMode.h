#pragma once

#include <cfenv>
#include <cstdint>

namespace normkit
{
/// While it exists, this thread rounds to nearest, keeps subnormal numbers and traps on nothing, as the error bounds
/// assume. Apps and their thread pools often choose otherwise.
///
/// On Arm and x86-64 it reads the control register itself: `fegetenv` costs as much as a short row does.
class DefaultFloatingPointMode
{
public:
    DefaultFloatingPointMode(const DefaultFloatingPointMode &) = delete;
    DefaultFloatingPointMode &operator=(const DefaultFloatingPointMode &) = delete;

#if defined(__aarch64__) || defined(__ARM_FP) || defined(__x86_64__)
    DefaultFloatingPointMode() : _saved(read())
    {
        if (is_changed())
        {
            write((_saved & ~controls) | defaults);
        }
    }
    ~DefaultFloatingPointMode()
    {
        if (is_changed())
        {
            write(_saved);
        }
    }

private:
#if defined(__x86_64__)
    using Register = uint32_t;
    static constexpr Register controls = 0xffc0; ///< MXCSR, less its six exception flags.
    static constexpr Register defaults = 0x1f80; ///< Every exception is masked.
    static Register read()
    {
        return __builtin_ia32_stmxcsr();
    }
    static void write(Register value)
    {
        __asm__ volatile("ldmxcsr %0" : : "m"(value) : "memory");
    }
#elif defined(__aarch64__)
    using Register = uint64_t;
    static constexpr Register controls = ~Register{0}; ///< FPCR holds no flags.
    static constexpr Register defaults = 0;
    static Register read()
    {
        Register value;
        __asm__ volatile("mrs %0, fpcr" : "=r"(value));
        return value;
    }
    static void write(Register value)
    {
        __asm__ volatile("msr fpcr, %0" : : "r"(value) : "memory");
    }
#else
    using Register = uint32_t;
    static constexpr Register controls = 0x07c89f00; ///< FPSCR's AHP, DN, FZ, RMode, FZ16 and trap enables.
    static constexpr Register defaults = 0;
    static Register read()
    {
        Register value;
        __asm__ volatile("vmrs %0, fpscr" : "=r"(value));
        return value;
    }
    static void write(Register value)
    {
        __asm__ volatile("vmsr fpscr, %0" : : "r"(value) : "memory");
    }
#endif
    bool is_changed() const
    {
        return __builtin_expect((_saved & controls) != defaults, 0);
    }

    Register _saved;
#else
    DefaultFloatingPointMode()
    {
        std::fegetenv(&_saved);
        std::fesetenv(FE_DFL_ENV);
    }
    ~DefaultFloatingPointMode()
    {
        std::fesetenv(&_saved);
    }

private:
    std::fenv_t _saved;
#endif
};
} // namespace normkit
