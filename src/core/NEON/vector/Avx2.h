#pragma once

/// @file
/// AVX2 with FMA and F16C.

#include "src/core/NEON/vector/Elements.h"

#include <immintrin.h>

namespace normkit::cpu
{
namespace
{
constexpr size_t width = 8;
constexpr size_t unroll = 4;
constexpr bool has_banks = false;
constexpr int estimate_bits = 11;
using Vector = float __attribute__((vector_size(32)));
using Bits = uint32_t __attribute__((vector_size(32)));

inline Vector splat(float value)
{
    return _mm256_set1_ps(value);
}
inline Vector fma(Vector a, Vector b, Vector c)
{
    return _mm256_fmadd_ps(a, b, c);
}
inline Vector min(Vector a, Vector b)
{
    return _mm256_min_ps(a, b);
}
inline Vector max(Vector a, Vector b)
{
    return _mm256_max_ps(a, b);
}
inline Bits less(Vector a, Vector b)
{
    return Bits(a < b);
}
inline Vector divide(Vector a, Vector b)
{
    return a / b;
}
inline Vector quotient(Vector a, Vector b)
{
    return a / b;
}
inline Vector sqrt(Vector x)
{
    return _mm256_sqrt_ps(x);
}
inline Vector rsqrt_estimate(Vector x)
{
    return _mm256_rsqrt_ps(x);
}

inline bool any(Bits mask)
{
    return _mm256_movemask_ps(__m256(mask)) != 0;
}

using Doubles = double __attribute__((vector_size(32)));

inline void widen(Vector x, Doubles *to)
{
    to[0] = _mm256_cvtps_pd(_mm256_castps256_ps128(x));
    to[1] = _mm256_cvtps_pd(_mm256_extractf128_ps(x, 1));
}
inline Vector narrow(Doubles low, Doubles high)
{
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}
inline Doubles fma(Doubles a, Doubles b, Doubles c)
{
    return _mm256_fmadd_pd(a, b, c);
}
inline Doubles sqrt(Doubles x)
{
    return _mm256_sqrt_pd(x);
}
inline double total(Doubles x)
{
    const __m128d pair = _mm256_castpd256_pd128(x) + _mm256_extractf128_pd(x, 1);
    return pair[0] + pair[1];
}

inline Bits permutation(Bits indices)
{
    return indices;
}
inline Vector permute(Vector x, Bits lanes)
{
    return _mm256_permutevar8x32_ps(x, __m256i(lanes));
}
/// Each column takes its lanes from each of the vectors in turn.
template <size_t Lanes>
inline void load_dense_columns(const float *from, Vector *to, Count<Lanes> /*lanes*/)
{
    for_each_index<Lanes>(
        [&](size_t lane)
        {
            const Bits indices = Bits{0, 1, 2, 3, 4, 5, 6, 7} * uint32_t{Lanes} + static_cast<uint32_t>(lane);
            for_each_index<Lanes>(
                [&](size_t vector)
                {
                    const Vector picked = permute(read<Vector>(from + vector * width), indices);
                    to[lane] = vector == 0                                        ? picked
                               : indices >= static_cast<uint32_t>(vector * width) ? picked
                                                                                  : to[lane];
                });
        });
}
inline Vector load_quads(const float *from, size_t stride)
{
    return _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(from)), _mm_loadu_ps(from + stride), 1);
}
inline Vector zip_low(Vector a, Vector b)
{
    return _mm256_unpacklo_ps(a, b);
}
inline Vector zip_high(Vector a, Vector b)
{
    return _mm256_unpackhi_ps(a, b);
}

inline void store_totals(Vector a, Vector b, float *a_total, float *b_total)
{
    const __m256 both = _mm256_unpacklo_ps(a, b) + _mm256_unpackhi_ps(a, b);
    const __m128 half = _mm256_castps256_ps128(both) + _mm256_extractf128_ps(both, 1);
    const __m128 totals = half + _mm_movehl_ps(half, half);
    *a_total = totals[0];
    *b_total = totals[1];
}

inline Vector load(const float *from)
{
    return _mm256_loadu_ps(from);
}
inline Vector load(const F16 *from)
{
    return _mm256_cvtph_ps(read<__m128i>(from));
}
inline Vector load(const int8_t *from)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadu_si64(from)));
}
inline Vector load(const uint8_t *from)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
}
inline Vector load(const int16_t *from)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(read<__m128i>(from)));
}
inline Vector load(const uint16_t *from)
{
    return _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(read<__m128i>(from)));
}
inline Bits load_high(const void *from)
{
    // The broadcast is part of the load, and a byte index of 0x80 gives 0.
    const Bits spread = Bits{0, 1, 2, 3, 4, 5, 6, 7} * 0x02020000 + 0x01008080;
    return Bits(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(read<__m128i>(from)), __m256i(spread)));
}

inline void store(float *to, Vector x)
{
    _mm256_storeu_ps(to, x);
}
inline void store(F16 *to, Vector x)
{
    __m128i halves = _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
    // On Zen 3 the form that converts straight to memory runs at half the rate.
    asm("" : "+v"(halves));
    write(to, halves);
}

inline void store_high(void *to, Bits bits)
{
    const auto low = __m256i(bits >> 16);
    write(to, _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

inline void store_high_pair(void *to, Bits first, Bits second)
{
    write(to, _mm256_permute4x64_epi64(_mm256_packus_epi32(__m256i(first >> 16), __m256i(second >> 16)), 0xd8));
}

template <bool IsSigned>
inline void store_four_bytes(void *to, const Vector *x)
{
    // Packing saturates, but the conversion turns a large number into the most negative.
    const auto rounded = [&](int i) { return _mm256_cvtps_epi32(min(splat(255.f), x[i])); };
    const __m256i low = _mm256_packs_epi32(rounded(0), rounded(1));
    const __m256i high = _mm256_packs_epi32(rounded(2), rounded(3));
    const __m256i bytes = IsSigned ? _mm256_packs_epi16(low, high) : _mm256_packus_epi16(low, high);
    write(to, _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

inline void store_four(int8_t *to, const Vector *x)
{
    store_four_bytes<true>(to, x);
}
inline void store_four(uint8_t *to, const Vector *x)
{
    store_four_bytes<false>(to, x);
}

inline void store_low_bytes(void *to, Bits bits)
{
    const __m256i bytes = _mm256_shuffle_epi8(__m256i(bits), _mm256_set1_epi32(0x0c080400));
    write(to, _mm_cvtsi128_si64(_mm_unpacklo_epi32(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1))));
}

constexpr bool can_stream = true;

inline void stream(void *to, const void *from)
{
    _mm_stream_si128(static_cast<__m128i *>(to), read<__m128i>(from));
}

inline void end_streaming()
{
    _mm_sfence();
}

inline void prefetch(uintptr_t address)
{
#ifdef __clang__
    __builtin_prefetch(reinterpret_cast<const char *>(address));
#else
    // GCC 12 drops calls to a function that holds nothing but the builtin.
    asm volatile("prefetcht0 %a0" : : "p"(reinterpret_cast<const char *>(address)));
#endif
}
} // namespace
} // namespace normkit::cpu
