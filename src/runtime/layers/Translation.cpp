#include "src/runtime/layers/Translation.h"

#include "arm_compute/core/Half.h"
#include "arm_compute/core/Utils.h"
#include "src/core/plan/Steps.h"
#include "src/core/plan/Validation.h"

#include <cinttypes>

namespace arm_compute::detail
{
using normkit::axes_from;
using normkit::Description;
using normkit::Input;
using normkit::Kind;
using normkit::KindRule;
using normkit::Operand;
using normkit::Output;
using normkit::Storage;
using normkit::View;

static_assert(static_cast<Kind>(LayerKind::Pixels) == Kind::Pixels &&
                  static_cast<normkit::Norm>(VectorNorm::MAX) == normkit::Norm::Max &&
                  static_cast<int>(ActivationFunction::GELU) == static_cast<int>(normkit::Activation::Function::Gelu) &&
                  static_cast<normkit::L2Rule>(L2EpsilonRule::ADD_NORM) == normkit::L2Rule::AddNorm &&
                  static_cast<normkit::Convention>(RunningStatistics::PYTORCH) == normkit::Convention::PyTorch,
              "These enumerations are in the same order as the engine's");

namespace
{
const char *name_of(DataType type)
{
    return string_from_data_type(type).c_str();
}

normkit::Activation activation_of(const ActivationLayerInfo &info)
{
    return {static_cast<normkit::Activation::Function>(info.activation()), info.a(), info.b()};
}

size_t count_spatial(DataLayout data_layout)
{
    return data_layout == DataLayout::NCDHW || data_layout == DataLayout::NDHWC ? 3 : 2;
}

Storage storage_of(const Description &description, const View &view, DataType type)
{
    switch (type)
    {
    case DataType::F32:
        return Storage::F32;
    case DataType::F16:
        return Storage::F16;
    case DataType::BFLOAT16:
        return Storage::BF16;
    case DataType::S8:
    case DataType::QSYMM8:
    case DataType::QSYMM8_PER_CHANNEL:
    case DataType::QASYMM8_SIGNED:
        return Storage::S8;
    case DataType::U8:
    case DataType::QASYMM8:
        return Storage::U8;
    case DataType::S16:
    case DataType::QSYMM16:
        return Storage::S16;
    case DataType::U16:
    case DataType::QASYMM16:
        return Storage::U16;
    default:
        description.refuse("%s has type %s; it must be F32, F16, BFLOAT16, or an integer of 8 or 16 bits",
                           description.name_of(view.operand), view.type_name);
    }
}

void describe_quantization(const Description &description, const ITensorInfo &info, View &view)
{
    const QuantizationInfo &quantization = info.quantization_info();
    const UniformQuantizationInfo uniform = quantization.uniform();
    const DataType type = info.data_type();
    if (quantization.scale().size() > 1 || quantization.offset().size() > 1)
    {
        description.refuse(
            "%s has %zu scales and %zu offsets in its info; it may have one of each, and scales for each "
            "channel go in the tensors input_scales and output_scales",
            description.name_of(view.operand), quantization.scale().size(), quantization.offset().size());
    }
    const bool is_symmetric =
        type == DataType::QSYMM8 || type == DataType::QSYMM8_PER_CHANNEL || type == DataType::QSYMM16;
    if (is_symmetric && uniform.offset != 0)
    {
        description.refuse("%s has quantization offset %d; %s is symmetric, so it must be 0",
                           description.name_of(view.operand), uniform.offset, view.type_name);
    }
    const bool is_plain_integer = !is_data_type_quantized(type) && quantization.scale().empty();
    view.encoding.scale = is_plain_integer ? 1.f : uniform.scale;
    view.encoding.offset = static_cast<float>(uniform.offset);
}

Description validated(const LayerDescriptor &layer, const ByOperand<ITensorInfo> &infos)
{
    Description description;
    normkit::Steps steps;
    InfoCall(layer, infos).describe(description);
    plan_steps(description, steps);
    return description;
}

void initialise(ITensorInfo &info, const TensorShape &shape, DataType type, const ITensorInfo &like)
{
    info.set_data_type(type).set_num_channels(1).set_data_layout(like.data_layout()).set_tensor_shape(shape);
    if (type == like.data_type())
    {
        info.set_quantization_info(like.quantization_info());
    }
}
} // namespace

normkit::AxisSet named_axes(const LayerDescriptor &layer, DataLayout data_layout)
{
    // Shapes drop their trailing ones, so the layout alone places the axes.
    const bool is_channels_last = data_layout == DataLayout::NHWC || data_layout == DataLayout::NDHWC;
    const NormType window = layer.local_response.type();
    if (normkit::rule_of(static_cast<Kind>(layer.kind)).axes == KindRule::Reduced)
    {
        return axes_from(layer.first_axis, layer.num_axes);
    }
    if (layer.kind == LayerKind::LocalResponse && window != NormType::CROSS_MAP)
    {
        return axes_from(is_channels_last ? 1 : 0, window == NormType::IN_MAP_2D ? 2 : 1);
    }
    const bool is_convolution =
        layer.kind == LayerKind::FuseBatch && layer.weights == FuseBatchNormalizationType::CONVOLUTION;
    return axes_from(is_convolution ? 3 : is_channels_last ? 0 : count_spatial(data_layout), 1);
}

uint64_t InfoCall::quantization_of(const ITensorInfo &info)
{
    return bit_cast<uint64_t>(std::array{bit_cast<int32_t>(info.quantization_info().uniform().scale),
                                         info.quantization_info().uniform().offset});
}

decltype(normkit::ResponseWindow::border) InfoCall::border() const
{
    BorderSize border = _layer.border;
    if ((_infos.given & normkit::set_of(normkit::Squares)) != 0)
    {
        border.limit(_infos[normkit::Squares].padding());
    }
    return {{{border.left, border.right}, {border.top, border.bottom}}};
}

void InfoCall::describe(Description &description) const
{
    describe_options(description);
    // Without it the engine would see a forward call, and overwrite the input.
    if (_layer.is_backward && (_infos.given & normkit::set_of(normkit::OutputGradient)) == 0)
    {
        description.refuse("%s is null; this call needs it", description.name_of(normkit::OutputGradient));
    }
    description.reserve(_infos.count + ((_infos.given & normkit::set_of(Output)) == 0 ? 1 : 0));
    const ITensorInfo *const *info = _infos.all.data();
    for (const Operand operand : normkit::OperandsIn(_infos.given))
    {
        describe_tensor(operand, **info++, description);
    }
    if (description.has(Input))
    {
        describe_axes(description);
    }
}

void InfoCall::describe_options(Description &description) const
{
    const LayerDescriptor &layer = _layer;
    normkit::Options &options = description.options;
    description.style = layer.broadcasts_parameters ? normkit::ShapeStyle::AclBroadcasting : normkit::ShapeStyle::Acl;
    options.kind = layer.takes_squares ? Kind::LocalResponseOfSquares : static_cast<Kind>(layer.kind);
    options.epsilon = layer.epsilon;
    options.scale = layer.scale;
    options.activation = activation_of(layer.activation);
    options.input_activation = activation_of(layer.input_activation);
    options.gate_first = layer.gate_first;
    options.epsilon_outside = layer.epsilon_outside;
    options.reverses_channels = layer.reverses_channels;
    options.norm = static_cast<normkit::Norm>(layer.norm);
    options.gamma = layer.gamma;
    options.beta = layer.beta;
    options.unit_offset = layer.unit_offset;
    options.fast_math = layer.fast_math;
    options.num_groups = layer.num_groups;
    options.l2_rule = static_cast<normkit::L2Rule>(layer.l2_rule);
    options.convention = static_cast<normkit::Convention>(layer.running);
    options.momentum = layer.momentum;
    if (layer.kind == LayerKind::FuseBatch)
    {
        require_enumerator(description, "fbn_type", layer.weights, FuseBatchNormalizationType::DEPTHWISECONVOLUTION);
    }
    if (layer.kind == LayerKind::LocalResponse)
    {
        const NormalizationLayerInfo &info = layer.local_response;
        require_enumerator(description, "the window's type", info.type(), NormType::CROSS_MAP);
        options.window = {info.norm_size(), info.alpha(),     info.beta(),
                          info.kappa(),     info.is_scaled(), info.type() == NormType::IN_MAP_2D,
                          border()};
        options.convention =
            info.even_window() == EvenWindow::BEFORE ? normkit::Convention::PyTorch : normkit::Convention::Onnx;
    }
}

void InfoCall::describe_axes(Description &description) const
{
    constexpr auto rank = static_cast<int64_t>(MAX_DIMS);
    if (_layer.first_axis < 0 || _layer.first_axis >= rank)
    {
        description.refuse("%s is %" PRId64 "; it must be from 0 to %" PRId64,
                           _layer.kind == LayerKind::L2 ? "axis" : "first_axis", _layer.first_axis, rank - 1);
    }
    if (_layer.num_axes < 1 || _layer.num_axes > rank - _layer.first_axis)
    {
        description.refuse("num_axes is %" PRId64 "; from axis %" PRId64 " it must be from 1 to %" PRId64,
                           _layer.num_axes, _layer.first_axis, rank - _layer.first_axis);
    }
    // Pixels are interleaved whatever their info says, and it is the output's channels that have a choice.
    const bool follows_output = _layer.kind == LayerKind::Pixels && description.has(Output);
    const DataLayout data_layout = _infos[follows_output ? Output : Input].data_layout();
    const KindRule::Axes meaning = description.rule().axes;
    const bool reads_layout = meaning != KindRule::Reduced && meaning != KindRule::None;
    if (reads_layout && data_layout == DataLayout::UNKNOWN)
    {
        description.refuse("%s has layout UNKNOWN; it must be NCHW, NHWC, NCDHW or NDHWC", description.name_of(Input));
    }
    // These are the layers whose layouts ACL compares.
    const bool compares_layouts = (reads_layout && _layer.kind != LayerKind::PlanarYUV) || _layer.kind == LayerKind::L2;
    if (compares_layouts && description.has(Output) && !description[Output].is_open &&
        _infos[Output].data_layout() != data_layout)
    {
        description.refuse("%s has layout %s; %s has %s", description.name_of(Output),
                           string_from_data_layout(_infos[Output].data_layout()).c_str(), description.name_of(Input),
                           string_from_data_layout(data_layout).c_str());
    }
    // Whatever follows the channels and the spatial axes is the batch.
    description.set_axes(named_axes(_layer, data_layout), ~axes_from(0, count_spatial(data_layout) + 1), MAX_DIMS);
}

void InfoCall::describe_tensor(Operand operand, const ITensorInfo &info, Description &description) const
{
    View &view = description.add(operand);
    if (!info.is_initialised())
    {
        if (normkit::operand_rules[operand].direction != normkit::OperandRule::Written)
        {
            description.refuse("%s is not initialised; it needs a shape and a type", description.name_of(operand));
        }
        view.is_open = true;
        view.type_name = name_of(DataType::F32);
        return;
    }
    view.type_name = name_of(info.data_type());
    view.encoding = {storage_of(description, view, info.data_type())};
    view.signature[0] = type_and_layout(info);
    if (info.num_channels() != 1)
    {
        description.refuse("%s has %zu components per element; it must have 1", description.name_of(operand),
                           info.num_channels());
    }
    std::memcpy(view.shape.sizes.data(), &info.tensor_shape()[0], MAX_DIMS * sizeof(size_t));
    std::memcpy(view.strides.data(), &info.strides_in_bytes()[0], MAX_DIMS * sizeof(size_t));
    size_t rank = MAX_DIMS;
    for (; rank > 1 && info.dimension(rank - 1) == 1; --rank)
    {
    }
    view.shape.rank = rank;
    if (view.is_float())
    {
        return;
    }
    view.signature[1] = quantization_of(info);
    const bool borrows_scale = _layer.kind == LayerKind::PlanarYUV && operand == Output && description.has(Input) &&
                               view.type_name == description[Input].type_name && info.quantization_info().empty();
    describe_quantization(description, borrows_scale ? _infos[Input] : info, view);
}

OpenOutputs::OpenOutputs(const LayerDescriptor &layer, ByOperand<ITensorInfo> &infos)
{
    const Description description = validated(layer, infos);
    for (const View &view : description.views())
    {
        if (view.is_open)
        {
            // The engine has named the type of another operand, or else F32.
            DataType type = DataType::F32;
            for (const Operand other : normkit::OperandsIn(infos.given & normkit::read_operands))
            {
                type = description[other].type_name == view.type_name ? infos[other].data_type() : type;
            }
            // `configure` takes its outputs as non-const.
            auto *original = const_cast<ITensorInfo *>(&infos[view.operand]);
            ITensorInfo &copy = *_originals_and_copies.emplace_back(original, original->clone()).second;
            const normkit::Shape &sizes = view.shape;
            initialise(copy, {sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5]}, type,
                       layer.kind == LayerKind::Pixels ? *original : infos[Input]);
            infos.all[infos.position_of(view.operand)] = &copy;
        }
    }
}

void OpenOutputs::commit() const
{
    for (const auto &[original, copy] : _originals_and_copies)
    {
        initialise(*original, copy->tensor_shape(), copy->data_type(), *copy);
    }
}

Status validate_layer(const LayerDescriptor &layer, const Operands<ITensorInfo> &infos)
{
    try
    {
        validated(layer, {layer, infos});
        return {};
    }
    catch (const normkit::Error &refusal)
    {
        return {ErrorCode::RUNTIME_ERROR, refusal.what()};
    }
}
} // namespace arm_compute::detail
