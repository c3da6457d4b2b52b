#include "arm_compute/runtime/CL/ClFronts.h"

#include "arm_compute/core/CL/kernels/CLBatchNormalizationLayerKernel.h"
#include "arm_compute/runtime/CL/CLSubTensor.h"
#include "arm_compute/runtime/CL/CLTensor.h"
#include "arm_compute/runtime/CL/functions/CLBatchNormalizationLayer.h"
#include "src/runtime/CL/ClBackend.h"
#include "src/runtime/layers/Operator.h"

namespace arm_compute
{
using namespace detail;

namespace
{
/// The library's own tensors say when they get a buffer. A client's class may hand out a new one at any time.
bool announces_its_buffers(const ICLTensor *tensor)
{
    while (typeid(*tensor) == typeid(CLSubTensor))
    {
        tensor = static_cast<const CLSubTensor *>(tensor)->parent();
    }
    return typeid(*tensor) == typeid(CLTensor);
}

class DeviceOperator final : public Operator
{
public:
    DeviceOperator(const CLCompileContext &context, const LayerDescriptor &layer, const ByOperand<ITensorInfo> &infos)
        : Operator(std::make_unique<normkit::opencl::ClBackend>(context), layer, infos, {}, true),
          _backend(static_cast<const normkit::opencl::ClBackend &>(configured().backend()))
    {
    }

    std::unique_ptr<IMemoryManageable> make_tensor() const override { return std::make_unique<CLTensor>(); }

private:
    normkit::Location locate(const normkit::Description &layer, const char *name, const ITensor &tensor,
                             size_t size) const
    {
        const auto *cl_tensor = dynamic_cast<const ICLTensor *>(&tensor);
        normkit::Location location{};
        const char *problem = cl_tensor == nullptr ? "is not an OpenCL tensor"
                              : tensor.buffer() != nullptr
                                  ? "is mapped; unmap it first"
                                  : _backend.locate(cl_tensor->cl_buffer()(),
                                                    tensor.info()->offset_first_element_in_bytes(), size, location);
        if (problem != nullptr)
        {
            layer.refuse("%s %s", name, problem);
        }
        if (!announces_its_buffers(cl_tensor))
        {
            normkit::opencl::forget_buffers();
        }
        return location;
    }

    void locate(const normkit::Description &layer, const Tensors &tensors, const ByOperand<ITensorInfo> & /*infos*/,
                normkit::Locations &locations) const override
    {
        for (const normkit::Operand operand : normkit::OperandsIn(tensors.given))
        {
            locations[operand] = locate(layer, layer.name_of(operand), tensors[operand], layer[operand].span);
        }
    }

    normkit::Location locate_workspace(const normkit::Description &layer, const ITensor &workspace,
                                       size_t size) const override
    {
        return locate(layer, "the workspace", workspace, size);
    }

    void flush() const override { CHECKED(clFlush, CLScheduler::get().queue()()); }

    const normkit::opencl::ClBackend &_backend;
};

OperatorFactory cl_operators(const CLCompileContext &context, const LayerDescriptor &layer)
{
    return [&](const ByOperand<ITensorInfo> &infos) { return std::make_unique<DeviceOperator>(context, layer, infos); };
}
} // namespace

void ClFunction::bind(const Context &context, const LayerDescriptor &layer, const Operands<ICLTensor> &tensors)
{
    _bound =
        std::make_shared<BoundOperator>(layer, Tensors(layer, tensors), cl_operators(context, layer), _memory_manager);
}

void ClOperator::bind(const Context &context, const LayerDescriptor &layer, const Operands<ITensorInfo> &infos)
{
    _operator = configure_operator(layer, {layer, infos}, cl_operators(context, layer));
}

experimental::MemoryRequirements ClOperator::workspace() const
{
    return _operator != nullptr ? _operator->workspace() : experimental::MemoryRequirements{};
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
    const LayerDescriptor layer{LayerKind::Batch, epsilon, act_info};
    _bound = std::make_shared<BoundOperator>(layer, Tensors(layer, tensors), cl_operators(compile_context, layer));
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
    normkit::Context context;
    context.resources.queue = queue();
    configured(_bound).run(context);
}
} // namespace arm_compute
