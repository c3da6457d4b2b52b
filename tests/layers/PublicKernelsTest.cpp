// The kernels that clients schedule themselves.

#include "tests/layers/Suite.h"

#include "arm_compute/core/NEON/kernels/NENormalizationLayerExKernel.h"
#include "arm_compute/core/NEON/kernels/NEPixelWiseMultiplicationKernel.h"

namespace arm_compute::test
{
namespace
{
/// Runs the window in three parts, the last first.
void run_backwards(ICPPKernel &kernel)
{
    for (size_t part = 3; part-- > 0;)
    {
        kernel.run(kernel.window().split_window(Window::DimY, part, 3), {});
    }
}

TEST_P(CpuLayers, PublicKernelsTakeAClientsSquaresAndAnySplit)
{
    Cases cases = windows(4, 5, 3, 19);
    append(cases, windows(3, 20, 17, 50), [](const Case &c) { return c.output_over(Input); });
    for (const Case &base : cases)
    {
        for (const DataType type : {F32, F16})
        {
            // The squares cannot be padded, so the window must be clipped.
            const Case spec = base.types(type, type).with({ResidualBefore});
            const CaseTensors tensors(spec);
            tensors[ResidualBefore].info()->set_is_resizable(false);
            NEPixelWiseMultiplicationKernel multiply;
            multiply.configure(&tensors[Input], &tensors[Input], &tensors[ResidualBefore], 0.5f,
                               ConvertPolicy::SATURATE, RoundingPolicy::TO_ZERO);
            run_backwards(multiply);
            std::vector<Expected> squares;
            for (const double x : read_values(tensors[Input]))
            {
                squares.push_back(Expected::near(x * x / 2));
            }
            EXPECT_EQ(compare(squares, read_values(tensors[ResidualBefore]), type).fault, "");

            NENormalizationLayerExKernel normalize;
            normalize.configure(&tensors[Input], &tensors[ResidualBefore], &tensors[Output], spec.layer.local_response);
            EXPECT_TRUE(normalize.border_size().empty());
            const Reference reference(spec.layer, tensors.operands());
            run_backwards(normalize);
            EXPECT_EQ(reference.compare(tensors.operands()).fault, "") << spec.text();
        }
    }
}
} // namespace
} // namespace arm_compute::test
