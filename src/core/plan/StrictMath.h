#pragma once

/// @file
/// Stops a build whose flags would break the error bounds, which count every rounding and rely on NaN and infinity.
/// CMake and SCons undo such flags; this catches other build systems, and wrappers that add flags after ours.

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__)
#error "normkit would give wrong results with -ffast-math, -Ofast or their parts. End its flags with -fno-fast-math."
#endif

#if defined(__x86_64__) && !defined(__SSE2_MATH__)
#error "normkit needs SSE arithmetic on x86-64. Compile it without -mfpmath=387."
#endif

static_assert(sizeof(0.1) == sizeof(double), "normkit would give wrong results with -fsingle-precision-constant");
