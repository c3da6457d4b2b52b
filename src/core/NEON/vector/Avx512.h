#pragma once

/// @file
/// AVX-512 F, BW, DQ and VL.

#include "src/core/NEON/vector/Elements.h"

// GCC 12 warns about the intrinsics' own deliberately undefined operands (its bug 105593).
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

namespace normkit::cpu
{
namespace
{
constexpr size_t width = 16;
constexpr size_t unroll = 4;
constexpr bool has_banks = false;
constexpr int estimate_bits = 14;
using Vector = float __attribute__((vector_size(64)));
using Bits = uint32_t __attribute__((vector_size(64)));

inline Vector splat(float value)
{
    return _mm512_set1_ps(value);
}
inline Vector fma(Vector a, Vector b, Vector c)
{
    return _mm512_fmadd_ps(a, b, c);
}
inline Vector min(Vector a, Vector b)
{
    return _mm512_min_ps(a, b);
}
inline Vector max(Vector a, Vector b)
{
    return _mm512_max_ps(a, b);
}
inline Bits less(Vector a, Vector b)
{
    return Bits(a < b);
}
inline Vector if_less(Vector a, Vector b, Vector chosen, Vector otherwise)
{
    return _mm512_mask_mov_ps(otherwise, _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), chosen);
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
    return _mm512_sqrt_ps(x);
}
inline Vector rsqrt_estimate(Vector x)
{
    return _mm512_rsqrt14_ps(x);
}

inline bool any(Bits mask)
{
    return _mm512_movepi32_mask(__m512i(mask)) != 0;
}

using Doubles = double __attribute__((vector_size(64)));

inline void widen(Vector x, Doubles *to)
{
    to[0] = _mm512_cvtps_pd(_mm512_castps512_ps256(x));
    to[1] = _mm512_cvtps_pd(_mm512_extractf32x8_ps(x, 1));
}
inline Vector narrow(Doubles low, Doubles high)
{
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1);
}
inline Doubles fma(Doubles a, Doubles b, Doubles c)
{
    return _mm512_fmadd_pd(a, b, c);
}
inline Doubles sqrt(Doubles x)
{
    return _mm512_sqrt_pd(x);
}
inline double total(Doubles x)
{
    return _mm512_reduce_add_pd(x);
}

inline Bits permutation(Bits indices)
{
    return indices;
}
inline Vector permute(Vector x, Bits lanes)
{
    return _mm512_permutexvar_ps(__m512i(lanes), x);
}
/// Each column picks from the first two vectors, and then from the others.
template <size_t Lanes>
inline void load_dense_columns(const float *from, Vector *to, Count<Lanes> /*lanes*/)
{
    const Bits rows = Bits{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * uint32_t{Lanes};
    const auto vector = [&](size_t index) { return _mm512_loadu_ps(from + index * width); };
    for_each_index<Lanes>(
        [&](size_t lane)
        {
            const auto indices = __m512i(rows + static_cast<uint32_t>(lane));
            const __m512 first = _mm512_permutex2var_ps(vector(0), indices, vector(1));
            const auto is_later = static_cast<__mmask16>(0xffff << (2 * width - lane + Lanes - 1) / Lanes);
            to[lane] = Lanes == 2 ? first
                       : Lanes == 3
                           ? _mm512_mask_permutexvar_ps(first, is_later, indices, vector(2))
                           : _mm512_mask_mov_ps(first, is_later, _mm512_permutex2var_ps(vector(2), indices, vector(3)));
        });
}
inline Vector load_quads(const float *from, size_t stride)
{
    __m512 x = _mm512_broadcast_f32x4(_mm_loadu_ps(from));
    x = _mm512_insertf32x4(x, _mm_loadu_ps(from + stride), 1);
    x = _mm512_insertf32x4(x, _mm_loadu_ps(from + 2 * stride), 2);
    return _mm512_insertf32x4(x, _mm_loadu_ps(from + 3 * stride), 3);
}
inline Vector zip_low(Vector a, Vector b)
{
    return _mm512_unpacklo_ps(a, b);
}
inline Vector zip_high(Vector a, Vector b)
{
    return _mm512_unpackhi_ps(a, b);
}

inline void store_totals(Vector a, Vector b, float *a_total, float *b_total)
{
    const __m512 both = _mm512_unpacklo_ps(a, b) + _mm512_unpackhi_ps(a, b);
    const __m256 half = _mm512_castps512_ps256(both) + _mm512_extractf32x8_ps(both, 1);
    const __m128 quarter = _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
    const __m128 totals = quarter + _mm_movehl_ps(quarter, quarter);
    *a_total = totals[0];
    *b_total = totals[1];
}

inline Vector load(const float *from)
{
    return _mm512_loadu_ps(from);
}
inline Vector load(const F16 *from)
{
    return _mm512_cvtph_ps(read<__m256i>(from));
}
inline Vector load(const int8_t *from)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(read<__m128i>(from)));
}
inline Vector load(const uint8_t *from)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(read<__m128i>(from)));
}
inline Vector load(const int16_t *from)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(read<__m256i>(from)));
}
inline Vector load(const uint16_t *from)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepu16_epi32(read<__m256i>(from)));
}
inline Bits load_high(const void *from)
{
    const Bits spread = Bits{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} << 16;
    return Bits(
        _mm512_maskz_permutexvar_epi16(0xaaaaaaaa, __m512i(spread), _mm512_castsi256_si512(read<__m256i>(from))));
}

inline void store(float *to, Vector x)
{
    _mm512_storeu_ps(to, x);
}
inline void store(F16 *to, Vector x)
{
    __m256i halves = _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT);
    // Kept apart from the store, as for AVX2.
    asm("" : "+v"(halves));
    write(to, halves);
}
inline void store_high(void *to, Bits bits)
{
    write(to, _mm512_cvtepi32_epi16(__m512i(bits >> 16)));
}
inline void store_high_pair(void *to, Bits first, Bits second)
{
    const Bits odd_halves = Bits{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x40004 + 0x30001;
    write(to, _mm512_permutex2var_epi16(__m512i(first), __m512i(odd_halves), __m512i(second)));
}
inline Bits round_to_high(Vector x)
{
    const __m512i bits = _mm512_castps_si512(x);
    const __mmask16 is_odd = _mm512_test_epi32_mask(bits, _mm512_set1_epi32(0x10000));
    const __m512i half = _mm512_mask_blend_epi32(is_odd, _mm512_set1_epi32(0x7fff), _mm512_set1_epi32(0x8000));
    return Bits(_mm512_mask_add_epi32(bits, _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q), bits, half));
}
inline void store_low_bytes(void *to, Bits bits)
{
    write(to, _mm512_cvtepi32_epi8(__m512i(bits)));
}

/// One shuffle takes the place of a shift and a mask.
inline Vector pick_bytes(Vector x, Bits indices)
{
    const Bits places = Bits{0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12} + indices % 4;
    return Vector(_mm512_mask_shuffle_epi8(__m512i(splat(0x1p23f)), 0x1111111111111111,
                                           __m512i(permute(x, indices / 4)), __m512i(places)));
}

/// Packing saturates, but the conversion turns a large number into the most negative.
inline __m512i round_for_packing(Vector x)
{
    return _mm512_cvtps_epi32(min(splat(65535.f), x));
}

template <typename T>
inline void store_four_integers(T *to, const Vector *x)
{
    const auto pair = [&](size_t i)
    {
        const __m512i first = round_for_packing(x[i]);
        const __m512i second = round_for_packing(x[i + 1]);
        return std::is_same_v<T, uint16_t> ? _mm512_packus_epi32(first, second) : _mm512_packs_epi32(first, second);
    };
    if constexpr (sizeof(T) == 1)
    {
        const __m512i bytes =
            std::is_signed_v<T> ? _mm512_packs_epi16(pair(0), pair(2)) : _mm512_packus_epi16(pair(0), pair(2));
        write(to, _mm512_permutexvar_epi32(__m512i(Bits{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}), bytes));
    }
    else
    {
        const __m512i order = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
        write(to, _mm512_permutexvar_epi64(order, pair(0)));
        write(to + 2 * width, _mm512_permutexvar_epi64(order, pair(2)));
    }
}

inline void store_four(int8_t *to, const Vector *x)
{
    store_four_integers(to, x);
}
inline void store_four(uint8_t *to, const Vector *x)
{
    store_four_integers(to, x);
}
inline void store_four(int16_t *to, const Vector *x)
{
    store_four_integers(to, x);
}
inline void store_four(uint16_t *to, const Vector *x)
{
    store_four_integers(to, x);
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
