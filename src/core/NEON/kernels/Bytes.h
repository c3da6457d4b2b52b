#pragma once

/// @file
/// AArch64's kernels that take 8-bit elements sixteen at a time, without making floats of them.

#include "src/core/NEON/Kernels.h"
#include "src/core/NEON/vector/Neon.h"
#include "src/core/NEON/vector/Pack.h"

namespace normkit::cpu
{
namespace
{
template <typename T>
inline Stored<T> load(const T *from, As<Stored<T>> /*type*/)
{
    return {vld1q_u8(reinterpret_cast<const uint8_t *>(from))};
}

inline void store(uint8_t *to, Stored<uint8_t> x)
{
    vst1q_u8(to, x.bits);
}

/// The table fills banks 2 to 5, and each instruction looks in one of them. Other indices leave a byte as it is.
__attribute__((flatten)) inline void look_up(const uint8_t *input, uint8_t *output, size_t count, const uint8_t *table)
{
    using Codes = Stored<uint8_t>;
    const uint8x16x4_t quarters[] = {vld1q_u8_x4(table), vld1q_u8_x4(table + 64), vld1q_u8_x4(table + 128),
                                     vld1q_u8_x4(table + 192)};
    Cursor<const uint8_t> from(input);
    Cursor<uint8_t> to(output);
    const auto get = [&](auto size, auto where)
    {
        constexpr size_t n = size.value;
        auto codes = take<n, 0, Codes>(from, where);
        auto values = pack_of<n>([&](size_t i) { return Codes{vqtbl4q_u8(quarters[0], codes[i].bits)}; });
        NORMKIT_FOR_EACH(quarter, 3)
        {
            NORMKIT_FOR_EACH(i, n)
            {
                codes[i].bits -= 64;
                values[i].bits = vqtbx4q_u8(values[i].bits, quarters[quarter + 1], codes[i].bits);
            }
        }
        return values;
    };
    transform<4, 16>(count, get, [&](auto where, const auto &values) { put<1>(to, where, values); });
}

#ifdef __ARM_FEATURE_DOTPROD
inline int32x4_t add_products(int32x4_t sum, Stored<int8_t> a, Register b)
{
    return vdotq_s32(sum, vreinterpretq_s8_u8(a.bits), vreinterpretq_s8_u8(b));
}
inline int32x4_t add_products(int32x4_t sum, Stored<uint8_t> a, Register b)
{
    return vreinterpretq_s32_u32(vdotq_u32(vreinterpretq_u32_s32(sum), a.bits, b));
}

/// The sums are exact integers, so the pivot is taken away afterwards.
template <typename In, Terms T>
__attribute__((flatten)) void sum_byte_rows(const Summation &arguments)
{
    static_assert(max_summed_lanes * 255 * 255 <= INT32_MAX);
    Summation s = arguments;
    const Register ones = vdupq_n_u8(1);
    const Register indices = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const Register tail_lanes = vcgeq_u8(indices, vdupq_n_u8(static_cast<uint8_t>(16 - s.lanes % 16)));
    Cursor<const In> input(s.input.data, s.input.stride, s.lanes / 16 * 16);
    for (size_t row = 0; row != s.rows; ++row, next_row(input))
    {
        int32x4_t sums[2] = {};
        int32x4_t squares[2] = {};
        const auto add = [&](size_t chain, Stored<In> x)
        {
            sums[chain] = add_products(sums[chain], x, ones);
            squares[chain] = add_products(squares[chain], x, x.bits);
        };
        add(1, {load(input.at + s.lanes - 16, As<Stored<In>>{}).bits & tail_lanes});
        for_each_pack<unroll, 16>(s.lanes,
                                  [&](auto size)
                                  {
                                      constexpr size_t n = size.value;
                                      auto x = take<n, 0, Stored<In>>(input, Next{});
                                      NORMKIT_FOR_EACH(i, n)
                                      {
                                          add(i % 2, x[i]);
                                      }
                                  });
        double sum = vaddvq_s32(sums[0] + sums[1]);
        double square = vaddvq_s32(squares[0] + squares[1]);
        if constexpr (T == Terms::Shifted)
        {
            // Around the nearest integer every term is exact, and what is left of the pivot is too small to cancel.
            const double pivot = s.pivots[row * s.step];
            const double nearest = __builtin_rint(pivot);
            const double parts[] = {nearest, pivot - nearest};
            for (const double part : parts)
            {
                const double shifted = sum - part * static_cast<double>(s.lanes);
                square -= part * (sum + shifted);
                sum = shifted;
            }
        }
        if constexpr (T != Terms::Squares)
        {
            s.sums[row] = static_cast<float>(sum);
        }
        s.squares[row] = static_cast<float>(square) + s.floor;
    }
}
#endif
} // namespace
} // namespace normkit::cpu
