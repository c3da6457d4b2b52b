// The small types and macros that clients write their own functions with.
#define ARM_COMPUTE_ASSERTS_ENABLED

#include "arm_compute/core/ITensorPack.h"
#include "arm_compute/core/Validate.h"
#include "arm_compute/runtime/Tensor.h"
#include "tests/runtime/Errors.h"

#include <cmath>

namespace arm_compute::test
{
namespace
{
/// Each finite value converts back to itself, and each midpoint between neighbours to the even one.
template <typename T>
void check_rounding(uint16_t infinity)
{
    for (uint16_t bits = 0; bits + 1 < infinity; ++bits)
    {
        const float low = T::from_bits(bits);
        const float midpoint = low + (T::from_bits(bits + 1) - low) / 2;
        ASSERT_EQ(T(-low).bits(), bits | 0x8000);
        ASSERT_EQ(T(std::nextafter(midpoint, 0.F)).bits(), bits);
        ASSERT_EQ(T(midpoint).bits(), bits + bits % 2);
        ASSERT_EQ(T(std::nextafter(midpoint, INFINITY)).bits(), bits + 1);
    }
    EXPECT_EQ(T(INFINITY).bits(), infinity);
    EXPECT_EQ(T::from_bits(infinity), INFINITY);
    EXPECT_TRUE(std::isnan(T(detail::bit_cast<float>(0x7f800001U))));
}

TEST(Half, RoundsToNearestEven)
{
    check_rounding<half>(0x7c00);
    EXPECT_EQ(half::from_bits(0x3c00), 1.F);
    EXPECT_EQ(half::from_bits(1), 0x1p-24F);
    EXPECT_EQ(half(65519.F), 65504.F);
    EXPECT_EQ(half(65520.F), INFINITY);
}

TEST(Bfloat16, RoundsToNearestEven)
{
    check_rounding<bfloat16>(0x7f80);
    EXPECT_EQ(bfloat16::from_bits(0x3f80), 1.F);
}

Status validate_pair(const ITensorInfo *first, const ITensorInfo *second)
{
    ARM_COMPUTE_RETURN_ERROR_ON_NULLPTR(first, second);
    ARM_COMPUTE_RETURN_ERROR_ON_MISMATCHING_SHAPES(first, second);
    ARM_COMPUTE_RETURN_ERROR_ON_MISMATCHING_DATA_TYPES(first, second);
    ARM_COMPUTE_RETURN_ERROR_ON(first->num_dimensions() > 2);
    return {};
}

TEST(ErrorMacros, NameTheFunctionAndTheValues)
{
    const TensorInfo matrix(TensorShape(3, 2), Format::F32);
    const TensorInfo halves(TensorShape(3, 2), Format::F16);
    const TensorInfo cube(TensorShape(3, 2, 2), Format::F32);
    EXPECT_TRUE(validate_pair(&matrix, &matrix));
    EXPECT_EQ(validate_pair(&matrix, nullptr).error_code(), ErrorCode::RUNTIME_ERROR);
    EXPECT_EQ(validate_pair(&matrix, nullptr).error_description(), "validate_pair: pointer 2 of 2 is null");
    EXPECT_ERROR(validate_pair(&matrix, &cube).throw_if_error(), "tensor 2 is (3,2,2), but tensor 1 is (3,2)");
    EXPECT_ERROR(ARM_COMPUTE_THROW_ON_ERROR(validate_pair(&matrix, &halves)), "tensor 2 is F16");
    EXPECT_ERROR(ARM_COMPUTE_ERROR_THROW_ON(validate_pair(&cube, &cube)), "num_dimensions() > 2");
    EXPECT_THROW(ARM_COMPUTE_ERROR_ON_NULLPTR(&matrix, nullptr), std::runtime_error);
    EXPECT_ERROR(throw_if(true, "100%s"), "throw_if: 100%s");
}

TEST(ITensorPack, KeepsConstTensorsConstAndReplacesById)
{
    Tensor first;
    const Tensor second;
    ITensorPack pack{{ACL_SRC, &second}, {ACL_DST, &first}};
    EXPECT_EQ(pack.get_tensor(ACL_SRC), nullptr);
    EXPECT_EQ(pack.get_const_tensor(ACL_SRC), &second);
    EXPECT_EQ(pack.get_const_tensor(ACL_DST), &first);
    EXPECT_EQ(pack.get_const_tensor(ACL_SRC_1), nullptr);

    pack.add_tensor(ACL_SRC, &first);
    EXPECT_EQ(pack.size(), 2U);
    EXPECT_EQ(pack.get_tensor(ACL_SRC), &first);
    pack.remove_tensor(ACL_SRC);
    EXPECT_EQ(pack.get_const_tensor(ACL_SRC), nullptr);
    EXPECT_EQ(pack.get_tensor(ACL_DST), &first);

    for (int id = 1; pack.size() < ITensorPack::capacity; ++id)
    {
        pack.add_tensor(id, &first);
    }
    EXPECT_ERROR(pack.add_tensor(ACL_INT, &first), "at most 20");
}
} // namespace
} // namespace arm_compute::test
