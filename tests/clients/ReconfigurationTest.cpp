// Tensors that differ from what `configure` saw are either handled or refused, never misread.

#include "arm_compute/runtime/NEON/NEFunctions.h"
#include "arm_compute/runtime/experimental/operators/CpuRMSNormalization.h"
#include "tests/runtime/Errors.h"
#include "tests/support/Reference.h"

#include <gtest/gtest.h>

#include <cmath>

namespace arm_compute::test
{
namespace
{
void allocate(Tensor &tensor, const TensorShape &shape, const Values &values, DataType type = DataType::F32)
{
    tensor.allocator()->init(TensorInfo(shape, 1, type));
    tensor.allocator()->allocate();
    write_values(tensor, values);
}

TEST(Reconfiguration, AnOutputMayBePaddedBeforeItIsInitialised)
{
    Tensor input;
    Tensor output;
    allocate(input, TensorShape(2, 3), {1, 3, 9, 5, -2, 2});
    output.info()->extend_padding(PaddingSize(0, 4, 0, 0));
    NEMeanStdDevNormalizationLayer norm;
    norm.configure(&input, &output, 0.f);
    output.allocator()->allocate();
    norm.run();
    EXPECT_EQ(read_values(output), (Values{-1, 1, 1, -1, -1, 1}));
}

TEST(Reconfiguration, ATensorInThePackMustHaveBeenConfigured)
{
    Tensor data;
    Tensor gamma;
    allocate(data, TensorShape(2), {3, 4});
    allocate(gamma, TensorShape(2), {100, 100});
    experimental::op::CpuRMSNormalization norm;
    norm.configure(data.info(), nullptr);
    ITensorPack pack{{ACL_SRC, &data}, {ACL_GAMMA, &gamma}};
    EXPECT_ERROR(norm.run(pack), "gamma is given to this run, but was not configured");
    EXPECT_EQ(read_values(data), (Values{3, 4}));
}

TEST(Reconfiguration, TheComposedResponseKeepsItsShape)
{
    Tensor data;
    allocate(data, TensorShape(1, 1, 4), {1, 2, 3, 4});
    NENormalizationLayerEx norm;
    norm.configure(&data, &data, NormalizationLayerInfo(NormType::CROSS_MAP));
    data.info()->set_tensor_shape(TensorShape(1, 1, 3));
    EXPECT_ERROR(norm.run(), "NENormalizationLayerEx: input has another shape");
}

TEST(Reconfiguration, AZeroKeepsItsSignBesideARowThatIsRescaled)
{
    for (const DataType type : {DataType::F32, DataType::BFLOAT16})
    {
        for (const double neighbour : {1.0, 1e30})
        {
            Tensor data;
            allocate(data, TensorShape(2, 2), {-0.0, 1, neighbour, neighbour}, type);
            NERMSNormalizationLayer norm;
            norm.configure(&data, nullptr);
            norm.run();
            EXPECT_TRUE(std::signbit(read_values(data)[0])) << neighbour;
        }
    }
}
} // namespace
} // namespace arm_compute::test
