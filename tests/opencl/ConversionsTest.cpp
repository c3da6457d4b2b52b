// The kernels' conversions on a driver that does no more than OpenCL's embedded profile asks.

#include "arm_compute/core/CL/OpenCL.h"
#include "arm_compute/core/Half.h"
#include "src/core/CL/ProgramSource.h"
#include "tests/opencl/Fixtures.h"

#include <cmath>

namespace arm_compute::test
{
namespace
{
constexpr const char *flushing_driver = R"(
float flushed(float value)
{
    return fabs(value) < 0x1p-14f ? 0.f : value;
}
float load_flushed(const half *from)
{
    return flushed(vload_half(0, from));
}
void store_flushed(float value, half *to)
{
    vstore_half_rte(flushed(value), 0, to);
}
#undef vload_half
#undef vstore_half_rte
#define vload_half(offset, from) load_flushed(from)
#define vstore_half_rte(value, offset, to) store_flushed(value, to)

#define MAY_FLUSH_F16 1
#define WIDTH 1
#define POSITION uint4
#define NUM_BUFFERS 1
#define NUM_FEATURE_VECTORS 1
#define NUM_LOOPS 1
)";

constexpr const char *round_trip = R"(
kernel void compute(global float *values)
{
    values[get_global_id(0)] = decode(encode(values[get_global_id(0)], F16), 0, F16, 0.f);
}
)";

TEST(Conversions, KeepSubnormalF16WhereTheDriverFlushesIt)
{
    // Quarters of F16's least step, to well into its normal numbers.
    Values values;
    for (int quarters = -5000; quarters < 5000; ++quarters)
    {
        values.push_back(std::ldexp(quarters, -26));
    }
    CLTensor tensor = make_tensor(TensorShape(values.size()), values);
    const normkit::opencl::ProgramSource source{flushing_driver, {"common.cl", "vector.cl"}};
    cl::Program program(CLScheduler::get().context(), source.text() + round_trip);
    program.build(source.options().c_str());
    cl::Kernel kernel(program, "compute");
    kernel.setArg(0, tensor.cl_buffer());
    CLScheduler::get().queue().enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange(values.size()));

    const Values results = download(tensor);
    for (size_t index = 0; index < values.size(); ++index)
    {
        ASSERT_EQ(results[index], float{half(static_cast<float>(values[index]))}) << values[index];
    }
}
} // namespace
} // namespace arm_compute::test
