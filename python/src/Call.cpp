#include "python/src/Call.h"

#include "python/src/Gil.h"
#include "python/src/ModuleCall.h"

#include <algorithm>
#include <string_view>

namespace normkit::python
{
namespace
{
struct Gradient
{
    const char *argument;
    const char *name;
    normkit_role role;
};
constexpr Gradient gradients_by_argument[] = {
    {"sum_out", "sum_out's gradient", NORMKIT_SUM_GRADIENT},
    {"input", "input's gradient", NORMKIT_INPUT_GRADIENT},
    {"residual", "residual's gradient", NORMKIT_RESIDUAL_BEFORE_GRADIENT},
    {"residual_after", "residual_after's gradient", NORMKIT_RESIDUAL_AFTER_GRADIENT},
    {"input_bias", "input_bias's gradient", NORMKIT_INPUT_BIAS_GRADIENT},
    {"gate", "gate's gradient", NORMKIT_GATE_GRADIENT},
    {"weight", "weight's gradient", NORMKIT_GAMMA_GRADIENT},
    {"bias", "bias's gradient", NORMKIT_BETA_GRADIENT}};

Types types_of(normkit_kind kind)
{
    return kind == NORMKIT_LOCAL_RESPONSE || kind == NORMKIT_GLOBAL_RESPONSE ? Types::Floats : Types::All;
}
} // namespace

normkit_backend backend_named(const char *name)
{
    const std::string_view text = name;
    if (text != "cpu" && text != "opencl")
    {
        raise(PyExc_ValueError, "backend is '%s'; it must be 'cpu' or 'opencl'", name);
    }
    return text == "cpu" ? NORMKIT_BACKEND_CPU : NORMKIT_BACKEND_OPENCL;
}

void compute(Operands &operands, const normkit_options &options, const Array &input, bool is_output_new)
{
    const Torch *torch = input.is_torch_tensor() ? Torch::loaded() : nullptr;
    const auto without_gil = [&]
    {
        const GilRelease release;
        return operands.compute(torch != nullptr ? torch->threads().context() : normkit_default_context(), options,
                                is_output_new);
    };
    check(without_gil());
}

Call::Call(normkit_kind kind, nb::handle input, nb::handle out, const Extras &extras)
    : _request(extras.request), _input(input, "input", Access::Read, types_of(kind))
{
    check(normkit_options_init(&_options, sizeof(_options), kind));
    _options.backend = backend_named(extras.backend);
    _options.convention = NORMKIT_PYTORCH;
    _options.fast_math = extras.fast_math;
    if (extras.activation)
    {
        check(normkit_options_set_activation(&_options, *extras.activation));
    }
    if (!out.is_none())
    {
        _output = &_others.emplace_back(out, "out", Access::Write, types_of(kind));
        keep_apart(*_output);
    }
    _operands.add(NORMKIT_INPUT, _input.view(), "input", false);
    if (nb::isinstance<nb::dict>(_request))
    {
        add_gradients(_request);
        add_fusions(extras);
        return;
    }
    _operands.add(NORMKIT_OUTPUT, (_output != nullptr ? *_output : _input).view(), "out", true);
    choose_result_type(extras);
    if (kind == NORMKIT_PIXELS && _input.view().type != NORMKIT_U8)
    {
        raise(PyExc_TypeError, "input has dtype %s; it must be uint8", element_types[_input.view().type].name);
    }
    if (!extras.input_scale.is_none() || !extras.input_zero_point.is_none())
    {
        quantize(_operands.input(), _input.view().type, extras.input_scale, extras.input_zero_point);
    }
    if (!extras.output_scale.is_none() || !extras.output_zero_point.is_none())
    {
        quantize(_operands.output(), _result_type, extras.output_scale, extras.output_zero_point);
    }
    add_fusions(extras);
    _marked_count = _written_count;
}

void Call::add_gradients(nb::handle gradients)
{
    _output = &_others.emplace_back(nb::object(gradients["out"]), "the result's gradient", Access::Read, Types::Floats);
    _operands.add(NORMKIT_OUTPUT_GRADIENT, _output->view(), "the result's gradient", false);
    for (const auto &[argument, name, role] : gradients_by_argument)
    {
        if (const nb::handle gradient = PyDict_GetItemString(gradients.ptr(), argument))
        {
            add(role, gradient, name, role == NORMKIT_SUM_GRADIENT ? Access::Read : Access::Fill);
        }
    }
}

void Call::add_fusions(const Extras &extras)
{
    if (!extras.sum_out.is_none() && extras.residual.is_none() && extras.input_bias.is_none())
    {
        raise(PyExc_ValueError, "sum_out is given, but there is no residual or input_bias to add");
    }
    _options.gate_first = extras.gate_first;
    _options.unit_offset = extras.unit_offset;
    _options.epsilon_outside = extras.eps_outside;
    add(NORMKIT_INPUT_BIAS, extras.input_bias, "input_bias");
    add(NORMKIT_RESIDUAL_BEFORE, extras.residual, "residual");
    add(NORMKIT_SUM, extras.sum_out, "sum_out", Access::Write);
    add(NORMKIT_GATE, extras.gate, "gate");
    add(NORMKIT_RESIDUAL_AFTER, extras.residual_after, "residual_after");
    add(NORMKIT_SCALES, extras.scales_out, "scales_out", Access::Write);
}

/// Normalized values would be lost in integers at an arbitrary scale, so such a result needs one to be named.
void Call::choose_result_type(const Extras &extras)
{
    const normkit_type input = _input.view().type;
    const bool has_scale = !extras.output_scale.is_none();
    const bool is_dynamic = !extras.scales_out.is_none();
    const normkit_type usual = _output != nullptr                ? _output->view().type
                               : is_dynamic                      ? NORMKIT_S8
                               : is_integer(input) && !has_scale ? NORMKIT_F32
                                                                 : input;
    _result_type =
        extras.out_dtype.is_none() ? usual : Array::type_named(extras.out_dtype, "out_dtype", types_of(_options.kind));
    const char *name = element_types[_result_type].name;
    if (_output != nullptr && _result_type != usual)
    {
        raise(PyExc_TypeError, "out_dtype is %s, but out has dtype %s", name, element_types[usual].name);
    }
    if (has_scale && is_dynamic)
    {
        raise(PyExc_ValueError, "output_scale and scales_out are both given; the scales are either read or written");
    }
    if (is_integer(_result_type) && !has_scale && !is_dynamic)
    {
        raise(PyExc_TypeError, "out has dtype %s, so it needs output_scale%s", name,
              _options.kind == NORMKIT_PIXELS ? "" : " or scales_out");
    }
}

void Call::quantize(Operand &operand, normkit_type type, nb::handle scale, nb::handle zero_point)
{
    const bool is_input = operand.role == NORMKIT_INPUT;
    const char *scale_name = is_input ? "input_scale" : "output_scale";
    const char *zero_point_name = is_input ? "input_zero_point" : "output_zero_point";
    if (!is_integer(type))
    {
        raise(PyExc_TypeError, "%s is given, but %s has dtype %s; only integers take one%s",
              scale.is_none() ? zero_point_name : scale_name, operand.name, element_types[type].name,
              is_input || _output != nullptr ? "" : ", so name their type in out_dtype");
    }
    if (!zero_point.is_none() &&
        (PyIndex_Check(zero_point.ptr()) == 0 || !nb::try_cast(zero_point, operand.zero_point)))
    {
        raise(PyExc_TypeError, "%s is %R; it must be one int, which all channels share", zero_point_name,
              zero_point.ptr());
    }
    if (_options.kind != NORMKIT_PIXELS && nb::hasattr(scale, "__dlpack__"))
    {
        add(is_input ? NORMKIT_INPUT_SCALES : NORMKIT_OUTPUT_SCALES, scale, scale_name);
    }
    else if (!scale.is_none() && !nb::try_cast(scale, operand.scale))
    {
        raise(PyExc_TypeError, "%s is %R; it must be a float%s", scale_name, scale.ptr(),
              _options.kind == NORMKIT_PIXELS ? "" : " or a float32 array");
    }
}

void Call::add(normkit_role role, const View &view, const char *name, Access access)
{
    _operands.add(role, view, name, access != Access::Read);
}

void Call::add_array(normkit_role role, nb::handle object, const char *name, Access access)
{
    const Array &array = _others.emplace_back(object, name, access, Types::Floats);
    if (access == Access::Write)
    {
        keep_apart(array);
    }
    add(role, array.view(), name, access);
}

void Call::keep_apart(const Array &written)
{
    std::for_each_n(_written.begin(), _written_count, [&](const Array *other) { other->refuse_overlap(written); });
    _written.at(_written_count++) = &written;
}

void Call::reshape(const View &input, const View &result)
{
    _operands.input().given = &input;
    _result_shape = &result;
}

bool Call::result_keeps_order() const
{
    // Code that was written for PyTorch goes on to `view` the result, and so depends on the strides that it gives.
    const View &input = _input.view();
    if (_input.is_torch_tensor() && _options.kind != NORMKIT_LAYER && input.is_channels_last())
    {
        return true;
    }
    const bool has_torch_strides =
        _input.is_torch_tensor() && (_options.kind == NORMKIT_LAYER || _options.kind == NORMKIT_RMS);
    // The kernels walk the input and the output along one contiguous axis. Where that can be the last, the result is
    // dense.
    return !has_torch_strides && !input.has_contiguous_rows() && input.contiguous_axis() != 0 && input.is_regular();
}

nb::object Call::run()
{
    const bool is_output_new = _output == nullptr;
    if (is_output_new)
    {
        const nb::object result = _result_shape != nullptr ? _input.empty(*_result_shape, _result_type)
                                                           : _input.empty_like(result_keeps_order(), _result_type);
        _output = &_others.emplace_back(result, "out", Access::Fill, Types::All);
        _operands.output().given = &_output->view();
    }
    compute(_operands, _options, _input, is_output_new);
    if (!_request.is_none() && nb::isinstance<ModuleCall>(_request))
    {
        nb::cast<ModuleCall &>(_request).take_over(_options, _operands);
    }
    for (size_t index = 0; index < _marked_count; ++index)
    {
        _written[index]->mark_written();
    }
    nb::object result = nb::borrow(_output->object());
    return is_output_new ? _input.adopt(std::move(result)) : result;
}
} // namespace normkit::python
