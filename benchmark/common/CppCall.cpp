#include "benchmark/common/CppCall.h"

#include "arm_compute/runtime/NEON/NEFunctions.h"
#include "arm_compute/runtime/Tensor.h"
#include "benchmark/common/Calls.h"

#include <algorithm>
#include <stdexcept>

namespace bench
{
using namespace arm_compute;

namespace
{
/// A problem's buffers as tensors, and the function that is configured on them.
class Configured
{
public:
    explicit Configured(const Problem &problem) : _workload(problem.workload)
    {
        for (const auto &entry : problem.buffers)
        {
            _tensors[entry.first].allocator()->init(tensor_info(problem, entry.first));
        }
        if (!configure_as_in_acl())
        {
            configure_beyond_acl();
        }
    }

    void bind(const Problem &problem)
    {
        for (auto &[role, tensor] : _tensors)
        {
            if (tensor.buffer() != nullptr && tensor.buffer() != problem[role].data())
            {
                tensor.allocator()->free();
                tensor.allocator()->init(tensor_info(problem, role));
            }
            if (tensor.buffer() == nullptr)
            {
                tensor.allocator()->import_memory(problem[role].data()).throw_if_error();
            }
        }
    }

    void run() { _function->run(); }

private:
    ITensor *tensor(Role role) { return _tensors.count(role) != 0 ? &_tensors[role] : nullptr; }

    template <typename Function, typename... Arguments>
    bool configure(Arguments... arguments)
    {
        auto function = std::make_unique<Function>();
        function->configure(tensor(Role::Input), arguments...);
        _function = std::move(function);
        return true;
    }

    /// Returns false if ACL's signatures cannot express the workload.
    bool configure_as_in_acl()
    {
        const Workload &w = _workload;
        ITensor *output = tensor(Role::Output);
        const bool is_plain = w.parameters == Parameters::None && w.activation == Activation::Identity;
        // ACL's signatures have no fast_math. LRN has none in C++ at all, and so ignores it.
        if (w.residual != Residual::None || (w.fast_math && !w.is_local_response()))
        {
            return false;
        }
        switch (w.layer)
        {
        case Layer::Batch:
            return configure<NEBatchNormalizationLayer>(output, tensor(Role::Mean), tensor(Role::Variance),
                                                        tensor(Role::Beta), tensor(Role::Gamma), w.epsilon,
                                                        activation_info(w.activation));
        case Layer::Instance:
            return is_plain && configure<NEInstanceNormalizationLayer>(output, 1.f, 0.f, w.epsilon);
        case Layer::L2:
            return is_plain && w.l2_rule == L2Rule::MaxSquares && channel_dimension(w) < 3 &&
                   configure<NEL2NormalizeLayer>(output, channel_dimension(w), w.epsilon);
        case Layer::MeanStdDev:
            return configure<NEMeanStdDevNormalizationLayer>(output, w.epsilon);
        case Layer::LRN:
            return configure<NENormalizationLayer>(output, local_response_info(w));
        case Layer::Fold:
            return configure<NEFuseBatchNormalization>(
                tensor(Role::Mean), tensor(Role::Variance), output, tensor(Role::FusedBias), nullptr,
                tensor(Role::Beta), tensor(Role::Gamma), w.epsilon, FuseBatchNormalizationType::DEPTHWISECONVOLUTION);
        case Layer::Activation:
            return configure<NEActivationLayer>(output, activation_info(w.activation));
        case Layer::Multiply:
            return configure<NEPixelWiseMultiplication>(tensor(Role::ResidualBefore), output, 1.f,
                                                        ConvertPolicy::SATURATE, RoundingPolicy::TO_ZERO,
                                                        activation_info(w.activation));
        default:
            return false;
        }
    }

#ifdef BENCHMARK_AGAINST_ACL
    bool configure_beyond_acl()
    {
        throw std::invalid_argument("ACL has no function for " + _workload.description);
    }
#else
    template <typename Function, typename Info>
    bool configure_with_extras(Info info)
    {
        info.fast_math = _workload.fast_math;
        NormalizationExtras<ITensor> extras;
        extras.residual_before = tensor(Role::ResidualBefore);
        extras.sum = tensor(Role::Sum);
        extras.residual_after = tensor(Role::ResidualAfter);
        extras.mean = tensor(Role::Mean);
        extras.variance = tensor(Role::Variance);
        return configure<Function>(tensor(Role::Output), tensor(Role::Gamma), tensor(Role::Beta), info, extras);
    }

    bool configure_beyond_acl()
    {
        const Workload &w = _workload;
        RMSNormalizationLayerInfo over_channels(w.epsilon, 1, channel_dimension(w), activation_info(w.activation));
        over_channels.unit_offset = w.unit_offset;
        switch (w.layer)
        {
        case Layer::Batch:
        case Layer::BatchTraining:
            return configure_with_extras<NEBatchNormalizationLayer>(
                BatchNormalizationLayerInfo(w.epsilon, activation_info(w.activation)));
        case Layer::Instance:
            return configure_with_extras<NEInstanceNormalizationLayer>(
                InstanceNormalizationLayerInfo(w.epsilon, activation_info(w.activation)));
        case Layer::Group:
            return configure_with_extras<NEGroupNormalizationLayer>(
                GroupNormalizationLayerInfo(w.groups, w.epsilon, activation_info(w.activation)));
        case Layer::Layer:
            return configure_with_extras<NELayerNormalizationLayer>(over_channels);
        case Layer::RMS:
            return configure_with_extras<NERMSNormalizationLayer>(over_channels);
        case Layer::L2:
            return configure_with_extras<NEL2NormalizeLayer>(L2NormalizeLayerInfo(
                channel_dimension(w), w.epsilon, static_cast<L2EpsilonRule>(w.l2_rule), activation_info(w.activation)));
        case Layer::ComposedLRN:
            return configure<NENormalizationLayerEx>(tensor(Role::Output), local_response_info(w));
        case Layer::PlanarYUV:
            return configure<NENormalizePlanarYUVLayer>(tensor(Role::Output), tensor(Role::Mean),
                                                        tensor(Role::Variance));
        default:
            throw std::invalid_argument("this layer takes no residual and no fast_math: " + w.description);
        }
    }
#endif

    const Workload &_workload;
    std::map<Role, Tensor> _tensors;
    std::unique_ptr<IFunction> _function;
};

DataLayout data_layout(const Workload &w)
{
    if (w.layout == Layout::ChannelsFirst)
    {
        return w.shape.size() == 5 ? DataLayout::NCDHW : DataLayout::NCHW;
    }
    return w.shape.size() == 5 ? DataLayout::NDHWC : DataLayout::NHWC;
}
} // namespace

DataType data_type(Type type)
{
    const DataType all[] = {DataType::F32,     DataType::F16,     DataType::BFLOAT16, DataType::QASYMM8_SIGNED,
                            DataType::QASYMM8, DataType::QSYMM16, DataType::QASYMM16};
    return all[static_cast<size_t>(type)];
}

int channel_dimension(const Workload &w)
{
    return w.layout != Layout::ChannelsFirst ? 0 : w.shape.size() == 5 ? 3 : 2;
}

ActivationLayerInfo activation_info(Activation activation)
{
    using Function = ActivationLayerInfo::ActivationFunction;
    const ActivationLayerInfo all[] = {{},
                                       {Function::RELU},
                                       {Function::BOUNDED_RELU, 6.f},
                                       {Function::LEAKY_RELU, leaky_relu_slope},
                                       {Function::SWISH, 1.f},
                                       {Function::GELU},
                                       {Function::TANH, 1.f, 1.f}};
    return all[static_cast<size_t>(activation)];
}

NormalizationLayerInfo local_response_info(const Workload &w)
{
    const NormType types[] = {NormType::CROSS_MAP, NormType::IN_MAP_1D, NormType::IN_MAP_2D};
    return {types[static_cast<size_t>(w.window)], static_cast<uint32_t>(w.window_size), lrn_alpha, w.lrn_beta,
            lrn_kappa};
}

TensorInfo tensor_info(const Problem &problem, Role role)
{
    const Buffer &buffer = problem[role];
    Workload w = problem.workload;
    if (w.layout != Layout::Rows && w.shape.size() == 3)
    {
        w.shape.insert(w.shape.begin() + 2, 1); // The layout fixes the channels' dimension, so N,C,L needs a height.
    }
    const std::vector<size_t> extents = is_stream(role) ? w.stored_shape() : std::vector<size_t>{buffer.size()};
    const std::vector<size_t> steps = w.stored_strides(role == Role::Input);
    TensorShape shape;
    Strides strides;
    for (size_t dimension = 0; dimension < extents.size(); ++dimension)
    {
        shape.set(dimension, extents.rbegin()[dimension]);
        strides.set(dimension, steps.rbegin()[dimension] * size_of(buffer.type()));
    }

    TensorInfo info(shape, 1, data_type(buffer.type()));
    if (role == Role::Input && w.token_stride != 0)
    {
        info.init(shape, 1, info.data_type(), strides, 0, buffer.bytes());
    }
    if (buffer.is_quantized())
    {
        info.set_quantization_info(QuantizationInfo(buffer.scale(), buffer.zero_point()));
    }
    info.set_data_layout(data_layout(w));
    return info;
}

Call cpp_call(const Problem &problem, const Rehearsal &rehearsal)
{
    return rehearsed<Configured>(problem, rehearsal);
}
} // namespace bench
