#include "src/core/NEON/vector/Neon.h"

namespace normkit::cpu
{
namespace
{
template <>
struct SummedAs<BF16, Vector>
{
    using Type = Stored<BF16>;
    static constexpr size_t chains = 1;
};

/// BFDOT rounds to odd, with twice the usual error, but takes two elements a step. It reads subnormals as 0, and a
/// group for which that matters is measured again, rescaled, by other kernels.
inline void add_terms(Stored<BF16> x, Vector *sums, Vector *squares)
{
    const bfloat16x8_t elements = vreinterpretq_bf16_u8(x.bits);
    // GCC 12 would load a constant of BF16 ones as F16 ones, so it must not see that they are constant.
    uint16x8_t ones = vdupq_n_u16(0x3f80);
    asm("" : "+w"(ones));
    *sums = vbfdotq_f32(*sums, elements, vreinterpretq_bf16_u16(ones));
    *squares = vbfdotq_f32(*squares, elements, elements);
}
} // namespace
} // namespace normkit::cpu

#include "src/core/NEON/kernels/Table.h"

namespace normkit::cpu
{
void add_bf16_kernels(Kernels &kernels)
{
    add_writing_kernels<BF16>(kernels);
    add_row_sums<BF16, false>(kernels);
    add_row_sums<BF16, true>(kernels);
}
} // namespace normkit::cpu
