#pragma once

/// @file
/// AArch64's loads and stores of four registers at once, and the conversions of whole registers. Neon.h includes it.

#define NORMKIT_HAS_NEON_BANKS

namespace normkit::cpu
{
namespace
{
using Register = uint8x16_t;
using BankBytes = char[4 * sizeof(Register)];

// LD1 and ST1 need neighbouring registers. Given the intrinsics, GCC 12 spends more on moves than they save, so the
// registers are named here. The asm is volatile to keep the kernels' order, which suits in-order cores. Registers 8 to
// 15 are left out, since a function must save them.
#define NORMKIT_BANK(index, a, b, c, d)                                                                                \
    inline const void *load_bank(const void *from, Register *to, Bank<index>)                                          \
    {                                                                                                                  \
        register Register r0 asm(#a), r1 asm(#b), r2 asm(#c), r3 asm(#d);                                              \
        asm volatile("ld1 {%0.16b, %1.16b, %2.16b, %3.16b}, [%4], #64"                                                 \
                     : "=w"(r0), "=w"(r1), "=w"(r2), "=w"(r3), "+r"(from)                                              \
                     : "Q"(*static_cast<const BankBytes *>(from)));                                                    \
        to[0] = r0, to[1] = r1, to[2] = r2, to[3] = r3;                                                                \
        return from;                                                                                                   \
    }                                                                                                                  \
    inline void reload_bank(const void *from, Register *to, Bank<index>)                                               \
    {                                                                                                                  \
        register Register r0 asm(#a), r1 asm(#b), r2 asm(#c), r3 asm(#d);                                              \
        asm volatile("ld1 {%0.16b, %1.16b, %2.16b, %3.16b}, %4"                                                        \
                     : "=w"(r0), "=w"(r1), "=w"(r2), "=w"(r3)                                                          \
                     : "Q"(*static_cast<const BankBytes *>(from)));                                                    \
        to[0] = r0, to[1] = r1, to[2] = r2, to[3] = r3;                                                                \
    }                                                                                                                  \
    inline void *store_bank(void *to, const Register *from, Bank<index>)                                               \
    {                                                                                                                  \
        register Register r0 asm(#a) = from[0], r1 asm(#b) = from[1], r2 asm(#c) = from[2], r3 asm(#d) = from[3];      \
        asm volatile("st1 {%2.16b, %3.16b, %4.16b, %5.16b}, [%0], #64"                                                 \
                     : "+r"(to), "=Q"(*static_cast<BankBytes *>(to))                                                   \
                     : "w"(r0), "w"(r1), "w"(r2), "w"(r3));                                                            \
        return to;                                                                                                     \
    }
NORMKIT_BANK(0, v0, v1, v2, v3)
NORMKIT_BANK(1, v4, v5, v6, v7)
NORMKIT_BANK(2, v16, v17, v18, v19)
NORMKIT_BANK(3, v20, v21, v22, v23)
NORMKIT_BANK(4, v24, v25, v26, v27)
NORMKIT_BANK(5, v28, v29, v30, v31)
#undef NORMKIT_BANK

inline void unpack(Register x, As<float> /*type*/, Vector *to)
{
    to[0] = vreinterpretq_f32_u8(x);
}
inline Register repack(const Vector *x, As<float> /*type*/)
{
    return vreinterpretq_u8_f32(x[0]);
}

inline void unpack(Register x, As<F16> /*type*/, Vector *to)
{
    to[0] = vcvt_f32_f16(vget_low_f16(vreinterpretq_f16_u8(x)));
    to[1] = vcvt_high_f32_f16(vreinterpretq_f16_u8(x));
}
inline Register repack(const Vector *x, As<F16> /*type*/)
{
    return vreinterpretq_u8_f16(vcvt_high_f16_f32(vcvt_f16_f32(x[0]), x[1]));
}

inline void unpack(Register x, As<BF16> /*type*/, Vector *to)
{
    to[0] = vreinterpretq_f32_u32(vshll_n_u16(vget_low_u16(vreinterpretq_u16_u8(x)), 16));
    to[1] = vreinterpretq_f32_u32(vshll_high_n_u16(vreinterpretq_u16_u8(x), 16));
}

inline Register repack(const Vector *x, As<BF16> /*type*/)
{
#ifdef __ARM_FEATURE_BF16_VECTOR_ARITHMETIC
    // The intrinsic for the lower half clears the upper one with a second instruction, in GCC 12.
    Register result;
    asm("bfcvtn %0.4h, %1.4s" : "=w"(result) : "w"(x[0].lanes));
    asm("bfcvtn2 %0.8h, %1.4s" : "+w"(result) : "w"(x[1].lanes));
    return result;
#else
    const uint16x8_t low = vuzp1q_u16(vreinterpretq_u16_f32(x[0]), vreinterpretq_u16_f32(x[1]));
    const uint16x8_t high = vuzp2q_u16(vreinterpretq_u16_f32(x[0]), vreinterpretq_u16_f32(x[1]));
    // An odd upper half breaks a tie upwards. A NaN with a full payload must not round up, into the sign.
    const uint16x8_t half = vdupq_n_u16(0x8000);
    const uint16x8_t is_full = vceqq_u16(high | half, vdupq_n_u16(0xffff));
    return vreinterpretq_u8_u16(high - vcgtq_u16(low | (high & 1), half | is_full));
#endif
}

/// Moves each of four bytes to byte `Place` of a lane of zeros.
template <int Place>
inline Register spread_bytes(Register x, uint32_t first)
{
    const Bits indices = (Bits{0, 1, 2, 3} + first) << 8 * Place | ~(0xffU << 8 * Place);
    return vqtbl1q_u8(x, Register(indices));
}

inline void unpack(Register x, As<int8_t> /*type*/, Vector *to)
{
    for_each_index<4>([&](size_t i) { to[i] = vcvtq_n_f32_s32(vreinterpretq_s32_u8(spread_bytes<3>(x, 4 * i)), 24); });
}

inline void unpack(Register x, As<uint8_t> /*type*/, Vector *to)
{
    for_each_index<4>([&](size_t i) { to[i] = vcvtq_f32_u32(vreinterpretq_u32_u8(spread_bytes<0>(x, 4 * i))); });
}

inline int16x8_t round_and_narrow(Vector low, Vector high)
{
    return vqmovn_high_s32(vqmovn_s32(vcvtnq_s32_f32(low)), vcvtnq_s32_f32(high));
}
inline Register repack(const Vector *x, As<uint8_t> /*type*/)
{
    return vqmovun_high_s16(vqmovun_s16(round_and_narrow(x[0], x[1])), round_and_narrow(x[2], x[3]));
}
inline Register repack(const Vector *x, As<int8_t> /*type*/)
{
    return vreinterpretq_u8_s8(vqmovn_high_s16(vqmovn_s16(round_and_narrow(x[0], x[1])), round_and_narrow(x[2], x[3])));
}

inline void unpack(Register x, As<int16_t> /*type*/, Vector *to)
{
    to[0] = vcvtq_f32_s32(vmovl_s16(vget_low_s16(vreinterpretq_s16_u8(x))));
    to[1] = vcvtq_f32_s32(vmovl_high_s16(vreinterpretq_s16_u8(x)));
}
inline Register repack(const Vector *x, As<int16_t> /*type*/)
{
    return vreinterpretq_u8_s16(round_and_narrow(x[0], x[1]));
}

inline void unpack(Register x, As<uint16_t> /*type*/, Vector *to)
{
    to[0] = vcvtq_f32_u32(vmovl_u16(vget_low_u16(vreinterpretq_u16_u8(x))));
    to[1] = vcvtq_f32_u32(vmovl_high_u16(vreinterpretq_u16_u8(x)));
}
inline Register repack(const Vector *x, As<uint16_t> /*type*/)
{
    return vreinterpretq_u8_u16(vqmovn_high_u32(vqmovn_u32(vcvtnq_u32_f32(x[0])), vcvtnq_u32_f32(x[1])));
}

/// A register of elements as they are stored.
template <typename T>
struct Stored
{
    Register bits;
};
template <typename T>
struct VectorTraits<Stored<T>>
{
    using Element = T;
};
template <typename T>
inline void unpack(Register x, As<T> /*type*/, Stored<T> *to)
{
    to->bits = x;
}
template <typename T>
inline Register repack(const Stored<T> *x, As<T> /*type*/)
{
    return x->bits;
}

template <typename V>
__attribute__((always_inline)) inline void finish_four(const V *x)
{
    auto &[a] = x[0];
    auto &[b] = x[1];
    auto &[c] = x[2];
    auto &[d] = x[3];
    asm volatile("" : : "w"(a), "w"(b), "w"(c), "w"(d));
}

/// Four vectors that are stored as they are.
template <size_t Index, typename V>
inline void reload_four(const void *from, V *to, Bank<Index> bank)
{
    Register registers[4];
    reload_bank(from, registers, bank);
    for_each_index<4>([&](size_t i) { unpack(registers[i], As<Element<V>>{}, to + i); });
}

/// GCC would take three instructions.
template <typename T, typename V>
inline V splat_and_move(const T *&from, size_t bytes, As<V> /*type*/)
{
    Register x;
    if constexpr (sizeof(T) == sizeof(float)) // NOLINT(bugprone-branch-clone): the assembly differs.
    {
        asm("ld1r {%0.4s}, [%1], %2" : "=w"(x), "+r"(from) : "r"(bytes), "Q"(*from));
    }
    else
    {
        asm("ld1r {%0.8h}, [%1], %2" : "=w"(x), "+r"(from) : "r"(bytes), "Q"(*from));
    }
    V value;
    unpack(x, As<T>{}, &value);
    return value;
}

/// Reads N vectors through the banks from `First` on, and moves `from` past them.
template <size_t N, size_t First, typename V, typename T>
__attribute__((always_inline)) inline void read_banked(const T *&from, V *to, Count<N> /*vectors*/,
                                                       Bank<First> /*first*/)
{
    constexpr size_t count = N * width_of<V> * sizeof(T) / sizeof(Register);
    Register registers[count];
    const void *at = from;
    for_each_index<count / 4>([&](auto bank)
                              { at = load_bank(at, registers + 4 * bank.value, Bank<First + bank.value>{}); });
    for_each_index<count % 4>(
        [&](size_t i)
        {
            registers[i] = vld1q_u8(static_cast<const uint8_t *>(at));
            at = static_cast<const Register *>(at) + 1;
        });
    from = static_cast<const T *>(at);
    if constexpr (count > N)
    {
        for_each_index<N>([&](size_t i) { unpack(registers[2 * i], registers[2 * i + 1], to + i); });
    }
    else
    {
        for_each_index<count>([&](size_t i) { unpack(registers[i], As<T>{}, to + i * (N / count)); });
    }
}

template <size_t N, size_t First, typename V, typename T>
__attribute__((always_inline)) inline void write_banked(T *&to, const V *from, Count<N> /*vectors*/,
                                                        Bank<First> /*first*/)
{
    constexpr size_t count = N * width_of<V> * sizeof(T) / sizeof(Register);
    Register registers[count];
    for_each_index<count>([&](size_t i) { registers[i] = repack(from + i * (N / count), As<T>{}); });
    void *at = to;
    for_each_index<count / 4>([&](auto bank)
                              { at = store_bank(at, registers + 4 * bank.value, Bank<First + bank.value>{}); });
    for_each_index<count % 4>(
        [&](size_t i)
        {
            vst1q_u8(static_cast<uint8_t *>(at), registers[i]);
            at = static_cast<Register *>(at) + 1;
        });
    to = static_cast<T *>(at);
}
} // namespace
} // namespace normkit::cpu
