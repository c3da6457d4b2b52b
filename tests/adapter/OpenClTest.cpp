#ifdef NORMKIT_OPENCL
// The adapter comes first, as it does among sorted includes.
#include "tests/adapter/Forms.h"

#include "arm_compute/core/CL/CLKernelLibrary.h"
#include "arm_compute/runtime/CL/CLScheduler.h"
#include "arm_compute/runtime/CL/CLTensor.h"

namespace adapter
{
struct OnOpenCl
{
    using Tensor = CLTensor;
    using Argument = ICLTensor;
    using Batch = ours::CLBatchNormalizationLayer;
    using Fuse = ours::CLFuseBatchNormalization;
    using Instance = ours::CLInstanceNormalizationLayer;
    using LocalResponse = ours::CLNormalizationLayer;
    using L2 = ours::CLL2NormalizeLayer;
    using MeanStdDev = ours::CLMeanStdDevNormalizationLayer;
    using PlanarYUV = ours::CLNormalizePlanarYUVLayer;
    using Group = ours::CLGroupNormalizationLayer;
    using Layer = ours::CLLayerNormalizationLayer;
    using RMS = ours::CLRMSNormalizationLayer;
    using GlobalResponse = ours::CLGlobalResponseNormalizationLayer;
    using Pixels = ours::CLNormalizePixelsLayer;

    static void start() { CLScheduler::get().default_init(); }
    static void access(Tensor &tensor, const std::function<void()> &action)
    {
        tensor.map();
        action();
        tensor.unmap();
    }
};

INSTANTIATE_TYPED_TEST_SUITE_P(OpenCl, Adapter, OnOpenCl);
INSTANTIATE_TYPED_TEST_SUITE_P(OpenCl, AdapterForms, OnOpenCl);

namespace
{
/// As much of ACL's CLRuntimeContext as the adapter uses.
struct RuntimeContext
{
    CLScheduler *gpu_scheduler()
    {
        was_asked = true;
        return &CLScheduler::get();
    }
    bool was_asked = false;
};

TEST(OpenClRuntime, TakesACompileContextAndARuntimeContext)
{
    OnOpenCl::start();
    Tensors<OnOpenCl> tensors;
    CLTensor *input = tensors.make(floats(TensorShape(9U, 7U, 3U)));
    RuntimeContext context;
    ours::CLInstanceNormalizationLayer function(&context);
    function.configure(CLKernelLibrary::get().get_compile_context(), input, nullptr, 1.f, 0.f, 1e-5f, false);
    tensors.allocate();
    const Values wanted = normalized(tensors.values_of(input), true, [](size_t i) { return i / 63; });
    function.run();
    EXPECT_TRUE(context.was_asked);
    EXPECT_TRUE(are_close(tensors.values_of(input), wanted));
}
} // namespace
} // namespace adapter

// Every member compiles, used or not.
template class normkit::acl::detail::Batch<normkit::acl::detail::Gpu<>>;
template class normkit::acl::detail::FuseBatch<normkit::acl::detail::Gpu<>>;
template class normkit::acl::detail::LocalResponse<normkit::acl::detail::Gpu<>>;
template class normkit::acl::detail::L2<normkit::acl::detail::Gpu<>>;
template class normkit::acl::detail::MeanStdDev<normkit::acl::detail::Gpu<>>;
template class normkit::acl::detail::PlanarYUV<normkit::acl::detail::Gpu<>>;
template class normkit::acl::detail::Normalization<normkit::acl::detail::Gpu<>, NORMKIT_RMS,
                                                   normkit::acl::RMSNormalizationLayerInfo>;
#endif
