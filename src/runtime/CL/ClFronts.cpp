#include "arm_compute/runtime/CL/ClFronts.h"

#include "arm_compute/core/CL/kernels/CLBatchNormalizationLayerKernel.h"
#include "arm_compute/runtime/CL/CLSubTensor.h"
#include "arm_compute/runtime/CL/CLTensor.h"
#include "arm_compute/runtime/CL/functions/CLBatchNormalizationLayer.h"
#include "src/core/CL/CallersBuffers.h"
#include "src/core/CL/ClBackend.h"
#include "src/core/CL/Kernel.h"
#include "src/runtime/CL/Errors.h"
#include "src/runtime/layers/FrontMembers.h"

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

std::unique_ptr<normkit::Backend> make_backend(const CLCompileContext &context)
{
    CLScheduler::get().initialise_once();
    return std::make_unique<normkit::opencl::ClBackend>(
        context.programs() != nullptr ? context.programs() : normkit::opencl::default_queue()->programs);
}

cl_mem buffer_of(const normkit::Description &layer, const char *name, const ITensor &tensor)
{
    const auto *cl_tensor = dynamic_cast<const ICLTensor *>(&tensor);
    if (cl_tensor == nullptr || tensor.buffer() != nullptr)
    {
        layer.refuse("%s %s", name, cl_tensor == nullptr ? "is not an OpenCL tensor" : "is mapped; unmap it first");
    }
    if (!announces_its_buffers(cl_tensor))
    {
        normkit::opencl::forget_buffers();
    }
    return cl_tensor->cl_buffer()();
}

class DeviceOperator final : public Operator
{
public:
    DeviceOperator(const CLCompileContext &context, const LayerDescriptor &layer, const ByOperand<ITensorInfo> &infos)
        : Operator(make_backend(context), layer, infos, {}, true),
          _backend(static_cast<const normkit::opencl::ClBackend &>(configured().backend()))
    {
    }

    std::unique_ptr<IMemoryManageable> make_tensor() const override { return std::make_unique<CLTensor>(); }

private:
    void locate(const normkit::Description &layer, const Tensors &tensors, const ByOperand<ITensorInfo> &infos,
                normkit::Locations &locations) const override
    {
        for (const normkit::Operand operand : normkit::OperandsIn(tensors.given))
        {
            locations[operand] = normkit::opencl::locate_operand(
                _backend.programs(), layer, operand, buffer_of(layer, layer.name_of(operand), tensors[operand]),
                infos[operand].offset_first_element_in_bytes());
        }
        normkit::opencl::join_aliases(layer, locations, nullptr);
    }

    normkit::Location locate_workspace(const normkit::Description &layer, const ITensor &workspace, size_t size,
                                       normkit::Locations &locations) const override
    {
        normkit::Location location =
            normkit::opencl::locate_workspace(_backend.programs(), layer, buffer_of(layer, "the workspace", workspace),
                                              workspace.info()->offset_first_element_in_bytes(), size);
        normkit::opencl::join_aliases(layer, locations, &location);
        return location;
    }

    void flush() const override { CHECKED(clFlush, _backend.queue_for(nullptr)); }

    const normkit::opencl::ClBackend &_backend;
};
} // namespace

template <>
struct detail::FrontTraits<ClBackend>
{
    static OperatorFactory operators(const CLCompileContext &context, const LayerDescriptor &layer)
    {
        return [&](const ByOperand<ITensorInfo> &infos)
        { return std::make_unique<DeviceOperator>(context, layer, infos); };
    }
    template <typename Body>
    static void guard(const Body &body)
    {
        with_cl_errors(body);
    }
};

template class detail::FunctionFront<ClBackend>;
template class detail::OperatorFront<ClBackend>;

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
    const OperatorFactory make = FrontTraits<ClBackend>::operators(compile_context, layer);
    with_cl_errors([&] { _bound = std::make_shared<BoundOperator>(layer, Tensors(layer, tensors), make); });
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
    with_cl_errors([&] { configured(_bound).run(context); });
}
} // namespace arm_compute
