#include "arm_compute/core/Utils.h"
#include "src/core/plan/Aliasing.h"
#include "src/core/plan/Refusal.h"
#include "src/core/plan/Validation.h"

#include <algorithm>

namespace arm_compute::detail
{
namespace
{
Shape without_ones(Shape shape)
{
    std::fill(std::remove(shape.begin(), shape.end(), size_t{1}), shape.end(), 1);
    return shape;
}

/// Checks one layer's operands, each against the input.
class OperandChecker
{
public:
    OperandChecker(const LayerDescriptor &layer, const Operands<ITensorInfo> &infos, Layouts &layouts, Roles &roles)
        : _layer(layer), _rules(rules_of(layer.kind)), _infos(infos), _layouts(layouts), _roles(roles)
    {
        for (size_t operand = 0; operand < num_operands; ++operand)
        {
            _given |= infos[operand] != nullptr ? 1U << operand : 0;
        }
    }

    Status check()
    {
        ARM_COMPUTE_RETURN_ON_ERROR(check_presence());
        ARM_COMPUTE_RETURN_ON_ERROR(check_input());
        if (has(ResidualBefore))
        {
            ARM_COMPUTE_RETURN_ON_ERROR(check_second());
        }
        for (const Operand operand : OperandsIn((_given | set_of(Output)) & ~set_of(Input, ResidualBefore)))
        {
            ARM_COMPUTE_RETURN_ON_ERROR(operand < num_streams ? check_stream(operand) : check_vector(operand));
        }
        if (has(Bias) && !has(FusedBias))
        {
            _layouts.add(FusedBias) = _layouts[Bias];
        }
        return {};
    }

private:
    bool has(Operand operand) const { return (_given & set_of(operand)) != 0; }
    const char *name(Operand operand) const { return operand_name(_layer, operand); }
    const char *first_name(uint32_t set) const { return name(first_of(set)); }
    const char *type_name(Operand operand) const { return string_from_data_type(_layouts[operand].type).c_str(); }
    const TensorLayout &input() const { return _layouts[Input]; }
    bool has_float_input() const { return is_float(input().encoding.storage); }

    Status check_presence() const
    {
        const uint32_t allowed = _rules.required | _rules.optional | set_of(Input, Output);
        uint32_t required = _rules.required | set_of(Input) | (has(Sum) ? set_of(ResidualBefore) : 0);
        if ((_given & given_statistics & allowed) != 0)
        {
            required |= given_statistics & allowed;
        }
        if (_layer.kind == LayerKind::BatchTraining && has(Mean))
        {
            required |= set_of(Variance);
        }
        if (const uint32_t missing = required & ~_given)
        {
            return refuse(_layer, "%s is null; this call needs it", first_name(missing));
        }
        if (const uint32_t extra = _given & ~allowed)
        {
            return refuse(_layer, "%s is given, but this form of the layer has no use for it", first_name(extra));
        }
        if (has(Variance) && (_given & saved_statistics) != 0)
        {
            return refuse(_layer, "%s is given, but statistics that are inputs cannot be saved",
                          first_name(_given & saved_statistics));
        }
        if (_layer.kind == LayerKind::FuseBatch && !has(Bias) && !has(FusedBias))
        {
            return refuse(_layer, "input_bias and fused_bias are both null; one of them must receive the bias");
        }
        return {};
    }

    Status check_input()
    {
        ARM_COMPUTE_RETURN_ON_ERROR(read(Input));
        ARM_COMPUTE_RETURN_ON_ERROR(check_float_if(_rules.is_float_only, Input));
        if (_rules.reads_data_layout && input().data_layout == DataLayout::UNKNOWN)
        {
            return refuse(_layer, "%s has layout UNKNOWN; it must be NCHW, NHWC, NCDHW or NDHWC", name(Input));
        }
        _roles = roles_of(_layer, input().data_layout);
        _shape = input().shape;

        const size_t channels = _shape[_roles.channel];
        if (_roles.num_groups != 0 && (channels == 0 || channels % _roles.num_groups != 0))
        {
            return refuse(_layer, "num_groups is %zu; it must divide the %zu channels", _roles.num_groups, channels);
        }
        if ((_given & running_statistics) != 0 && _layer.running == RunningStatistics::PYTORCH && channels != 0 &&
            input().count == channels)
        {
            return refuse(_layer, "input has 1 value per channel; PyTorch's running variance needs more");
        }
        return {};
    }

    Status check_second()
    {
        ARM_COMPUTE_RETURN_ON_ERROR(read(ResidualBefore));
        ARM_COMPUTE_RETURN_ON_ERROR(check_float_if(true, Input));
        ARM_COMPUTE_RETURN_ON_ERROR(check_type(ResidualBefore, _layer.kind == LayerKind::LocalResponse));
        const TensorLayout &second = _layouts[ResidualBefore];
        if (_layer.kind != LayerKind::Multiplication)
        {
            return check_shape(ResidualBefore);
        }
        for (size_t dimension = 0; dimension < max_dimensions; ++dimension)
        {
            if (_shape[dimension] == 1)
            {
                _shape[dimension] = second.shape[dimension];
            }
            else if (second.shape[dimension] != 1 && second.shape[dimension] != _shape[dimension])
            {
                return refuse(_layer, "input2 has shape %s, which does not broadcast with input1's %s",
                              shape_text(second).c_str(), shape_text(input()).c_str());
            }
        }
        return {};
    }

    /// The output, the sum, or the residual that is added after.
    Status check_stream(Operand operand)
    {
        if (!has(operand))
        {
            _layouts.add(operand) = input();
        }
        else if (is_left_to_the_layer(operand))
        {
            return initialise(operand, input(), _shape);
        }
        else
        {
            const bool lends_scale =
                _layer.kind == LayerKind::PlanarYUV && _infos[operand]->quantization_info().empty();
            ARM_COMPUTE_RETURN_ON_ERROR(read(operand, lends_scale ? &input() : nullptr));
        }
        const TensorLayout &layout = _layouts[operand];
        ARM_COMPUTE_RETURN_ON_ERROR(check_shape(operand));
        ARM_COMPUTE_RETURN_ON_ERROR(check_float_if(_rules.is_float_only, operand));
        if (operand == Sum || (_rules.is_float_only && _layer.kind != LayerKind::Multiplication))
        {
            ARM_COMPUTE_RETURN_ON_ERROR(check_type(operand, false));
        }
        const bool compares_layouts =
            (_rules.reads_data_layout && _layer.kind != LayerKind::PlanarYUV) || _layer.kind == LayerKind::L2;
        if (compares_layouts && operand == Output && layout.data_layout != input().data_layout)
        {
            return refuse(_layer, "%s has layout %s; %s has %s", name(operand),
                          string_from_data_layout(layout.data_layout).c_str(), name(Input),
                          string_from_data_layout(input().data_layout).c_str());
        }
        if (operand != ResidualAfter && may_overlap_itself(layout))
        {
            return refuse(_layer, "%s has strides under which its elements overlap or interleave", name(operand));
        }
        return {};
    }

    /// Parameters, statistics and biases.
    Status check_vector(Operand operand)
    {
        const bool is_parameter = operand == Gamma || operand == Beta;
        const bool is_saved = (set_of(operand) & saved_statistics) != 0;
        const Shape shape = is_parameter ? parameter_shape(_roles, _shape) : statistics_shape(_roles, _shape);
        if (is_left_to_the_layer(operand))
        {
            TensorLayout like = is_saved ? input() : _layouts[Mean];
            like.type = is_saved ? DataType::F32 : like.type;
            like.encoding = is_saved ? Encoding{} : like.encoding;
            return initialise(operand, like, shape);
        }
        const bool may_be_quantized = _layer.kind == LayerKind::PlanarYUV;
        ARM_COMPUTE_RETURN_ON_ERROR(read(operand, may_be_quantized ? &input() : nullptr));
        const TensorLayout &layout = _layouts[operand];
        if (is_saved || (!has_float_input() && !may_be_quantized))
        {
            if (layout.type != DataType::F32)
            {
                return refuse(_layer, "%s has type %s; it must be F32", name(operand), type_name(operand));
            }
        }
        ARM_COMPUTE_RETURN_ON_ERROR(check_type(operand, true));

        TensorLayout wanted = layout;
        wanted.shape = shape;
        wanted.make_dense();
        if (layout.count != wanted.count)
        {
            return refuse(_layer, "%s has %zu elements; it must have %zu, one for each %s", name(operand), layout.count,
                          wanted.count, what_indexes(is_parameter));
        }
        const bool is_flat = layout.count == *std::max_element(layout.shape.begin(), layout.shape.end());
        if (!is_flat && layout.count != 0 && without_ones(layout.shape) != without_ones(shape))
        {
            return refuse(_layer, "%s has shape %s; it must have shape %s, or be flat", name(operand),
                          shape_text(layout).c_str(), shape_text(wanted).c_str());
        }
        if (!layout.is_dense())
        {
            return refuse(_layer, "%s has gaps between its elements; it must be dense", name(operand));
        }
        return {};
    }

    const char *what_indexes(bool is_parameter) const
    {
        if (is_parameter)
        {
            return _roles.parameters == _roles.reduced ? "element of the normalized axes" : "channel";
        }
        return _rules.required != 0 || _layer.kind == LayerKind::BatchTraining ? "channel" : "normalized group";
    }

    Status read(Operand operand, const TensorLayout *quantized_like = nullptr)
    {
        return read_layout(_layer, operand, *_infos[operand], _layouts.add(operand), quantized_like);
    }

    bool is_left_to_the_layer(Operand operand) const
    {
        return (set_of(operand) & written_operands & ~running_statistics) != 0 && !is_initialised(*_infos[operand]);
    }

    Status initialise(Operand operand, const TensorLayout &like, const Shape &shape)
    {
        TensorLayout &layout = _layouts.add(operand) = like;
        layout.shape = shape;
        if (!layout.make_dense())
        {
            return refuse(_layer, "%s would have shape %s, whose size in bytes overflows", name(operand),
                          shape_text(layout).c_str());
        }
        return {};
    }

    Status check_shape(Operand operand) const
    {
        if (_layouts[operand].shape == _shape)
        {
            return {};
        }
        TensorLayout wanted = input();
        wanted.shape = _shape;
        return refuse(_layer, "%s has shape %s; it must have shape %s", name(operand),
                      shape_text(_layouts[operand]).c_str(), shape_text(wanted).c_str());
    }

    Status check_type(Operand operand, bool may_be_f32) const
    {
        const DataType type = _layouts[operand].type;
        if (type == input().type || (may_be_f32 && type == DataType::F32))
        {
            return {};
        }
        return refuse(_layer, "%s has type %s; it must have %s's type, %s%s", name(operand), type_name(operand),
                      name(Input), type_name(Input), may_be_f32 && input().type != DataType::F32 ? ", or F32" : "");
    }

    Status check_float_if(bool is_required, Operand operand) const
    {
        if (!is_required || is_float(_layouts[operand].encoding.storage))
        {
            return {};
        }
        return refuse(_layer, "%s has type %s; it must be F32, F16 or BFLOAT16%s", name(operand), type_name(operand),
                      _rules.is_float_only ? "" : " to take residual_before");
    }

    const LayerDescriptor &_layer;
    const Rules _rules;
    const Operands<ITensorInfo> &_infos;
    Layouts &_layouts;
    Roles &_roles;
    uint32_t _given = 0;
    Shape _shape{}; ///< The output's.
};
} // namespace

Status validate_operands(const LayerDescriptor &layer, const Operands<ITensorInfo> &infos, Layouts &layouts,
                         Roles &roles)
{
    return OperandChecker(layer, infos, layouts, roles).check();
}
} // namespace arm_compute::detail
