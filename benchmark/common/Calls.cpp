#include "benchmark/common/Calls.h"

#include "arm_compute/runtime/NEON/NEFunctions.h"
#include "arm_compute/runtime/Tensor.h"

namespace bench
{
using namespace arm_compute;

namespace
{
Tensor *imported(const Problem &p, Role role, Tensor &tensor)
{
    const Buffer &buffer = p[role];
    Shape sizes(buffer.shape.rbegin(), buffer.shape.rend());
    if (p.is_stream(role) && p.layout != Layout::Rows && sizes.size() == 3)
    {
        // The layout fixes the channels' dimension, so N,C,L needs a height.
        sizes.insert(sizes.begin() + (p.layout == Layout::ChannelsFirst ? 1 : 2), 1);
    }
    TensorShape shape;
    for (size_t dimension = 0; dimension < sizes.size(); ++dimension)
    {
        shape.set(dimension, sizes[dimension]);
    }
    TensorInfo info(shape, 1, data_type(buffer.type));
    info.set_quantization_info(buffer.is_quantized() ? QuantizationInfo(buffer.scale, buffer.zero_point)
                                                     : QuantizationInfo());
    info.set_data_layout(p.layout == Layout::ChannelsFirst ? DataLayout::NCHW : DataLayout::NHWC);
    tensor.allocator()->init(info);
    tensor.allocator()->import_memory(buffer.data()).throw_if_error();
    return &tensor;
}

template <typename Function, typename... Arguments>
std::shared_ptr<IFunction> configured(Arguments... arguments)
{
    auto function = std::make_shared<Function>();
    function->configure(arguments...);
    return function;
}

/// Null if ACL has no such class. `t` gives an operand's tensor.
std::shared_ptr<IFunction> function_of(const Problem &p, const std::function<Tensor *(Role)> &t)
{
    Tensor *x = t(Role::Input);
    Tensor *y = t(Role::Output);
    switch (p.kind)
    {
    case NORMKIT_BATCH:
        return configured<NEBatchNormalizationLayer>(x, y, t(Role::Mean), t(Role::Variance), t(Role::Beta),
                                                     t(Role::Gamma), p.epsilon,
                                                     activation_info(p.activation, p.activation_a, p.activation_b));
    case NORMKIT_INSTANCE:
        return configured<NEInstanceNormalizationLayer>(x, y, 1.f, 0.f, p.epsilon);
    case NORMKIT_L2:
        return configured<NEL2NormalizeLayer>(x, y, p.layout == Layout::ChannelsFirst ? 2 : 0, p.epsilon);
    case NORMKIT_MEAN_STDDEV:
        return configured<NEMeanStdDevNormalizationLayer>(x, y, p.epsilon);
    case NORMKIT_LOCAL_RESPONSE:
#ifndef BENCHMARK_AGAINST_ACL
        if (p.is_composed)
        {
            return configured<NENormalizationLayerEx>(x, y, local_response_info(p));
        }
#endif
        return configured<NENormalizationLayer>(x, y, local_response_info(p));
    default:
        return nullptr;
    }
}
} // namespace

DataType data_type(normkit_type type)
{
    const DataType all[] = {DataType::F32,     DataType::F16,     DataType::BFLOAT16, DataType::QASYMM8_SIGNED,
                            DataType::QASYMM8, DataType::QSYMM16, DataType::QASYMM16};
    return all[type];
}

ActivationLayerInfo activation_info(normkit_activation activation, float a, float b)
{
    // The orders differ only in that ACL has the identity after LINEAR.
    const auto function =
        static_cast<ActivationLayerInfo::ActivationFunction>(activation - int{activation <= NORMKIT_LINEAR});
    return activation == NORMKIT_IDENTITY ? ActivationLayerInfo() : ActivationLayerInfo(function, a, b);
}

NormalizationLayerInfo local_response_info(const Workload &w)
{
    const NormType types[] = {NormType::CROSS_MAP, NormType::IN_MAP_1D, NormType::IN_MAP_2D};
    return {types[w.window], static_cast<uint32_t>(w.window_size), w.alpha, w.beta, w.kappa};
}

Call cpp_call(const Problem &p)
{
    const auto tensors = std::make_shared<std::map<Role, Tensor>>();
    const auto tensor_of = [&](Role role) { return p.has(role) ? imported(p, role, (*tensors)[role]) : nullptr; };
    const bool is_dense = p.token_stride == 0 && p.layout <= Layout::Rows && p.shape.size() <= 4;
    const bool is_plain = (p.activation == NORMKIT_IDENTITY || p.kind == NORMKIT_BATCH) &&
                          p.l2_rule == NORMKIT_L2_MAX_SQUARES && p.norm == NORMKIT_NORM_L2;
    const auto function = is_dense && is_plain && !p.is_backward() ? function_of(p, tensor_of) : nullptr;
    if (function == nullptr || tensors->size() != p.operands.size())
    {
        throw std::invalid_argument("ACL's classes cannot express " + p.description);
    }
    return [tensors, function] { function->run(); };
}
} // namespace bench
