#include "arm_compute/runtime/CL/ClFronts.h"

#include "arm_compute/core/CL/kernels/CLBatchNormalizationLayerKernel.h"
#include "arm_compute/runtime/CL/functions/CLBatchNormalizationLayer.h"
#include "src/runtime/CL/ClExecutor.h"

namespace arm_compute
{
using namespace detail;

namespace
{
std::shared_ptr<const Operator> make_operator(const CLCompileContext &context, const LayerDescriptor &layer,
                                              const Operands<ITensorInfo> &infos)
{
    return std::make_shared<const Operator>(
        layer, infos, [&](const Pass &plan) { return std::make_unique<normkit::opencl::Executor>(context, plan); });
}
} // namespace

void ClFunction::bind(const Context &context, const LayerDescriptor &layer, const Operands<ICLTensor> &tensors)
{
    Operands<ITensor> plain{};
    std::copy(tensors.begin(), tensors.end(), plain.begin());
    _operator = make_operator(context, layer, infos_of(plain));
    _tensors = plain;
}

void ClFunction::run()
{
    configured(_operator).run(_tensors);
}

void ClOperator::bind(const Context &context, const LayerDescriptor &layer, const Operands<ITensorInfo> &infos)
{
    _operator = make_operator(context, layer, infos);
}

void ClOperator::run(ITensorPack &tensors)
{
    configured(_operator).run(tensors);
}

void CLBatchNormalizationLayerKernel::configure(ICLTensor *input, ICLTensor *output, const ICLTensor *mean,
                                                const ICLTensor *var, const ICLTensor *beta, const ICLTensor *gamma,
                                                float epsilon, ActivationLayerInfo act_info)
{
    configure(CLCompileContext(), input, output, mean, var, beta, gamma, epsilon, act_info);
}

void CLBatchNormalizationLayerKernel::configure(const CLCompileContext &compile_context, ICLTensor *input,
                                                ICLTensor *output, const ICLTensor *mean, const ICLTensor *var,
                                                const ICLTensor *beta, const ICLTensor *gamma, float epsilon,
                                                ActivationLayerInfo act_info)
{
    const auto tensors = with_statistics<ITensor>(operands<ITensor>(input, output, gamma, beta), mean, var);
    _operator = make_operator(compile_context, {LayerKind::Batch, epsilon, act_info}, infos_of(tensors));
    _tensors = tensors;
    IKernel::configure(Window());
}

Status CLBatchNormalizationLayerKernel::validate(const ITensorInfo *input, const ITensorInfo *output,
                                                 const ITensorInfo *mean, const ITensorInfo *var,
                                                 const ITensorInfo *beta, const ITensorInfo *gamma, float epsilon,
                                                 ActivationLayerInfo act_info)
{
    return CLBatchNormalizationLayer::validate(input, output, mean, var, beta, gamma, epsilon, act_info);
}

void CLBatchNormalizationLayerKernel::run(const Window & /*window*/, cl::CommandQueue &queue)
{
    LayerPlan scratch;
    Locations locations;
    const Pass &plan = configured(_operator).resolve(_tensors, scratch, locations).plan;
    if (plan.num_elements() != 0)
    {
        static_cast<const normkit::opencl::Executor &>(_operator->executor()).enqueue(plan, locations, queue());
    }
}
} // namespace arm_compute
