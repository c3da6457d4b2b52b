#include "src/core/plan/Aliasing.h"
#include "src/core/plan/Build.h"
#include "src/core/plan/Validation.h"

#include <algorithm>

namespace normkit
{
namespace
{
class OperandChecker
{
public:
    OperandChecker(Description &layer, Indexings &indexings, const Description *configured)
        : _layer(layer), _rule(layer.rule()), _indexings(indexings), _configured(configured)
    {
    }

    void check()
    {
        _layer.given = _layer.present();
        _layer.num_given = _layer.views().size();
        _layer.is_backward = (_layer.given & gradient_operands) != 0;
        _configured != nullptr ? check_like_configured() : check_presence();
        check_input();
        // In the operands' order, an implied or open output comes after the one that it takes after.
        const OperandSet implied = _layer.is_backward ? 0 : implied_operands;
        for (const Operand operand : OperandsIn((_layer.given | implied) & ~set_of(Input)))
        {
            if (_layer.has(operand) || imply(operand))
            {
                check_operand(_layer[operand]);
            }
        }
    }

private:
    const View &input() const { return _layer[Input]; }
    const char *name(const View &view) const { return _layer.name_of(view.operand); }

    void check_presence() const
    {
        const OperandSet given = _layer.given;
        if (_layer.is_backward)
        {
            check_has_backward();
        }
        const OperandSet allowed = _layer.is_backward ? _rule.allowed_backward() : _rule.allowed();
        OperandSet required = _rule.required | set_of(Input) | (allowed & set_of(OutputGradient));
        for (const Operand operand : OperandsIn(given))
        {
            required |= operand_rules[operand].needs & allowed;
        }
        if (_layer.options.kind == Kind::BatchTraining && _layer.has(Mean))
        {
            required |= set_of(Variance);
        }
        if ((given & allowed & set_of(Sum)) != 0 && !_layer.has(InputBias))
        {
            required |= set_of(ResidualBefore) & _rule.allowed();
        }
        if (const OperandSet missing = required & ~given)
        {
            const char *operand = _layer.name_of(first_of(missing));
            _layer.style == ShapeStyle::NumPy ? _layer.refuse("no tensor has the role %s; this layer needs it", operand)
                                              : _layer.refuse("%s is null; this call needs it", operand);
        }
        if (const OperandSet extra = given & ~allowed)
        {
            _layer.refuse("%s is given, but %s has no use for it", _layer.name_of(first_of(extra)),
                          _layer.is_backward ? "the layer's backward pass" : "this form of the layer");
        }
        if (_layer.is_backward && (given & written_operands) == 0)
        {
            _layer.refuse("output_gradient is given, but no gradient is asked for");
        }
        if (_layer.has(Variance) && (given & saved_statistics) != 0)
        {
            _layer.refuse("%s is given, but statistics that are inputs cannot be saved",
                          _layer.name_of(first_of(given & saved_statistics)));
        }
        if (_layer.has(OutputScales) && _layer.has(Scales))
        {
            _layer.refuse(
                "output_scales and scales_out are both given; the output's scales are either read or written");
        }
        if (_layer.options.kind == Kind::FuseBatch && (given & set_of(Bias, FusedBias)) == 0)
        {
            _layer.refuse("input_bias and fused_bias are both null; one of them must receive the bias");
        }
    }

    void check_has_backward() const
    {
        const char *gradient = _layer.name_of(first_of(_layer.given & gradient_operands));
        if (_rule.has(KindRule::HasNoBackward))
        {
            _layer.refuse("%s is given, but this layer has no backward pass", gradient);
        }
        if (!has_backward)
        {
            _layer.refuse("%s is given, but this build of normkit leaves the backward passes out; NORMKIT_LAYERS "
                          "is " NORMKIT_LAYERS,
                          gradient);
        }
    }

    /// The back end has chosen its kernels for the configured operands and types.
    void check_like_configured() const
    {
        if (const OperandSet missing = _configured->given & ~_layer.given)
        {
            _layer.refuse("%s was configured, but is missing from this run", _layer.name_of(first_of(missing)));
        }
        if (const OperandSet extra = _layer.given & ~_configured->present())
        {
            _layer.refuse("%s is given to this run, but was not configured", _layer.name_of(first_of(extra)));
        }
        for (const View &view : _layer.views())
        {
            if (view.is_open)
            {
                _layer.refuse("%s is not initialised; it needs a shape and a type", name(view));
            }
            if (const char *type = (*_configured)[view.operand].type_name; view.type_name != type)
            {
                _layer.refuse("%s has type %s; it was configured with %s", name(view), view.type_name, type);
            }
        }
    }

    void check_input()
    {
        measure(_layer[Input]);
        check_encoding(_layer[Input]);
        _layer.shape = input().shape;
        if (_rule.operation == Operation::Multiply)
        {
            broadcast_with(_layer[Factor]);
        }
        if (_rule.operation == Operation::Pixels)
        {
            place_pixels_channels();
        }
        const Options &options = _layer.options;
        const size_t channels = _layer.channels != 0 ? count_channels(_layer) : 1;
        if (options.kind == Kind::Group && (channels == 0 || channels % options.num_groups != 0))
        {
            _layer.refuse("num_groups is %zu; it must divide the %zu channels", options.num_groups, channels);
        }
        if ((_layer.given & running_statistics) != 0 && options.convention == Convention::PyTorch && channels != 0 &&
            input().count == channels)
        {
            _layer.refuse("input has 1 value per channel; PyTorch's running variance needs more");
        }
    }

    void broadcast_with(const View &factor)
    {
        _layer.shape.rank = std::max(input().shape.rank, factor.shape.rank);
        for (size_t axis = 0; axis < _layer.shape.rank; ++axis)
        {
            const size_t own = input().shape[axis];
            const size_t other = factor.shape[axis];
            if (own != other && own != 1 && other != 1)
            {
                _layer.refuse("%s has shape %s, which does not broadcast with %s's %s", name(factor),
                              _layer.text_of(factor.shape).c_str(), name(input()),
                              _layer.text_of(input().shape).c_str());
            }
            _layer.shape.sizes[axis] = own == 1 ? other : own;
        }
    }

    /// The output has three channels, wherever the caller named them, and the input's other axes.
    void place_pixels_channels()
    {
        if (input().encoding.storage != Storage::U8 || (input().shape[0] != 3 && input().shape[0] != 4))
        {
            _layer.refuse("input has type %s and shape %s; it must be unsigned bytes, 3 or 4 to a pixel",
                          input().type_name, _layer.text_of(input().shape).c_str());
        }
        const size_t channel_axis = __builtin_ctz(_layer.channels);
        _layer.shape.rank = std::max(input().shape.rank, channel_axis + 1);
        for (size_t axis = 0; axis < _layer.shape.rank; ++axis)
        {
            _layer.shape.sizes[axis] = axis == channel_axis ? 3 : input().shape[axis + (axis < channel_axis)];
        }
        _layer.tidy(_layer.shape);
    }

    /// Adds a missing output as the input that it replaces, if the layer has that.
    bool imply(Operand output)
    {
        const Operand replaced = first_of(operand_rules[output].replaces);
        if (_layer.has(replaced))
        {
            View &view = _layer.add(output);
            view = _layer[replaced];
            view.operand = output;
        }
        return _layer.has(output);
    }

    /// Gives an open output its type and shape. A front has named F32 as its type.
    void close(View &view) const
    {
        const OperandRule &rule = operand_rules[view.operand];
        if (rule.primal != 0)
        {
            return close_gradient(view, first_of(rule.primal));
        }
        const View &like = _layer[rule.shape == OperandRule::LikeStatistics && _layer.has(Mean) ? Mean : Input];
        const bool is_f32 = rule.types == OperandRule::OnlyF32 || _rule.operation == Operation::Pixels ||
                            (rule.types == OperandRule::OfSum && _layer.sum_storage() == Storage::F32);
        view.encoding = is_f32 ? Encoding{} : like.encoding;
        view.type_name = is_f32 ? view.type_name : like.type_name;
        view.shape = rule.shape == OperandRule::LikeStatistics ? statistics_shape(_layer) : _layer.shape;
        if (rule.shape == OperandRule::LikeBlocks)
        {
            view.shape.sizes[0] = 1;
        }
        view.is_dense = true;
    }

    void close_gradient(View &view, Operand primal) const
    {
        view.is_dense = true;
        if (_layer.has(primal))
        {
            view.encoding = _layer[primal].encoding;
            view.type_name = _layer[primal].type_name;
        }
        view.shape = _layer.has(primal) ? _layer[primal].shape : parameter_shape(_layer);
    }

    void check_like_primal(const View &view) const
    {
        const OperandSet primal = operand_rules[view.operand].primal & _layer.given;
        if (primal != 0 && !(view.shape == _layer[first_of(primal)].shape))
        {
            _layer.refuse("%s has shape %s; it must have shape %s, as %s has", name(view),
                          _layer.text_of(view.shape).c_str(), _layer.text_of(_layer[first_of(primal)].shape).c_str(),
                          _layer.name_of(first_of(primal)));
        }
    }

    void check_operand(View &view)
    {
        if (view.is_open)
        {
            close(view);
        }
        measure(view);
        if (has_backward && _layer.is_backward)
        {
            check_like_primal(view);
        }
        check_shape(view);
        check_encoding(view);
        if (operand_rules[view.operand].direction != OperandRule::Read && !view.is_dense && may_overlap_itself(view))
        {
            _layer.refuse("%s has strides under which its elements overlap or interleave", name(view));
        }
    }

    void check_shape(const View &view) const
    {
        const Shape &output = _layer.shape;
        const auto refuse = [&](const char *rule)
        {
            _layer.refuse("%s has shape %s; it must %s %s", name(view), _layer.text_of(view.shape).c_str(), rule,
                          _layer.text_of(output).c_str());
        };
        bool fits = true;
        switch (operand_rules[view.operand].shape)
        {
        case OperandRule::LikeOutput:
            fits = view.shape == output || (view.operand == Factor && _rule.operation == Operation::Multiply);
            return fits ? void() : refuse("have shape");
        case OperandRule::Broadcast:
            for (size_t axis = 0; axis < view.shape.rank; ++axis)
            {
                fits &= view.shape[axis] == 1 || view.shape[axis] == output[axis];
            }
            return fits ? void() : refuse("broadcast to");
        case OperandRule::LikeBlocks:
            fits = output.rank < max_rank && (view.shape[0] != 0 ? output[0] % view.shape[0] : output[0]) == 0;
            for (size_t axis = 1; axis < max_rank; ++axis)
            {
                fits &= view.shape[axis] == output[axis];
            }
            return fits ? void()
                        : refuse("have a number of blocks that divides a row, in place of the row's length in");
        default:
            return find_indexing(_layer, view, _indexings[view.operand]);
        }
    }

    /// Past this, no product or sum of the view's sizes and strides can overflow.
    void measure(View &view) const
    {
        const size_t element_size = view.element_size = size_of(view.encoding.storage);
        const bool fills_strides = view.is_dense;
        size_t bytes = element_size;
        bool is_empty = false;
        view.is_dense = true;
        for (size_t axis = 0, rank = view.shape.rank; axis < rank; ++axis)
        {
            const size_t size = view.shape.sizes[axis];
            if (fills_strides)
            {
                view.strides[axis] = bytes;
            }
            else if (size > 1 && view.strides[axis] != bytes)
            {
                view.is_dense = false;
            }
            if (size == 0)
            {
                is_empty = true;
            }
            else if (__builtin_mul_overflow(bytes, size, &bytes))
            {
                refuse_overflow(view);
            }
        }
        const size_t span = view.is_dense ? bytes : strided_span(view);
        if ((span | bytes) > PTRDIFF_MAX)
        {
            refuse_overflow(view);
        }
        view.count = is_empty ? 0 : bytes / element_size;
        view.span = is_empty ? 0 : span;
    }

    size_t strided_span(const View &view) const
    {
        size_t span = view.element_size;
        for (size_t axis = 0; axis < view.shape.rank; ++axis)
        {
            const size_t stride = view.stride(axis);
            if (size_t reach = 0; __builtin_mul_overflow(stride, view.shape[axis] - 1, &reach) ||
                                  __builtin_add_overflow(span, reach, &span))
            {
                refuse_overflow(view);
            }
            if (stride % view.element_size != 0)
            {
                _layer.refuse("%s has a stride of %zu bytes in dimension %zu; it must be a multiple of %zu", name(view),
                              stride, axis, view.element_size);
            }
        }
        return span;
    }

    [[noreturn]] void refuse_overflow(const View &view) const
    {
        _layer.refuse("%s has shape %s, whose size in bytes overflows with its strides", name(view),
                      _layer.text_of(view.shape).c_str());
    }

    /// Only the scales of integers can differ from the configured ones.
    void check_encoding(View &view) const
    {
        if (_configured == nullptr || !view.is_float())
        {
            validate_type(_layer, view);
        }
    }

    Description &_layer;
    const KindRule &_rule;
    Indexings &_indexings;
    const Description *_configured;
};
} // namespace

void validate(Description &layer, Indexings &indexings, const Description *configured)
{
    if (configured == nullptr)
    {
        validate_options(layer);
    }
    OperandChecker(layer, indexings, configured).check();
}
} // namespace normkit
