#include "python/src/Call.h"

#include "python/src/Gil.h"
#include "python/src/LayerCache.h"

#include <algorithm>
#include <string_view>

namespace normkit::python
{
namespace
{
constexpr const char *type_names[] = {"float32", "float16", "bfloat16"};

/// What a `normkit_tensor` points to.
struct Geometry
{
    std::array<int64_t, NORMKIT_MAX_RANK> shape;
    std::array<int64_t, NORMKIT_MAX_RANK> strides;

    void read(const View &view, uint32_t last_axes)
    {
        size_t next = 0;
        for (const uint32_t is_moved : {0U, 1U})
        {
            for (int32_t axis = 0; axis < view.rank; ++axis)
            {
                if ((last_axes >> axis & 1) == is_moved)
                {
                    shape[next] = view.shape[axis];
                    strides[next++] = view.type == NORMKIT_F32 ? view.strides[axis] / 4 : view.strides[axis] / 2;
                }
            }
        }
    }
};

/// For a layer that has no activation of its own, so that a second pass applies it in place. The two need not accept
/// the same strides, so the second is configured first: a refusal, which leads to a retry, must come before any write.
normkit_status compute_then_activate(normkit_options options, const normkit_tensor *tensors, size_t count)
{
    normkit_options activation = options;
    activation.kind = NORMKIT_ACTIVATION;
    options.activation = NORMKIT_IDENTITY;
    normkit_tensor result = tensors[1];
    result.role = NORMKIT_INPUT;

    normkit_layer *created = nullptr;
    normkit_status status = normkit_create(&activation, &result, 1, &created);
    const OwnedLayer second(created, normkit_destroy);
    status = status != NORMKIT_OK ? status : compute_with_cache(options, tensors, count);
    return status != NORMKIT_OK ? status : normkit_run(second.get(), &result, 1);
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

void Call::Operand::use_copy()
{
    if (!is_copied)
    {
        is_copied = true;
        copy = *given;
        memory = allocate(copy);
        if (role != NORMKIT_OUTPUT)
        {
            copy_elements(*given, copy);
        }
    }
}

Call::Call(normkit_kind kind, nb::handle input, const Extras &extras)
    : _input(input, "input", Access::Read, _recording), _is_output_given(!extras.out.is_none())
{
    check(normkit_options_init(&_options, sizeof(_options), kind));
    _options.backend = backend_named(extras.backend);
    _options.convention = NORMKIT_PYTORCH;
    if (extras.activation)
    {
        check(normkit_options_set_activation(&_options, *extras.activation));
    }
    if (_is_output_given)
    {
        _written[_written_count++] = &_output.emplace(extras.out, "out", Access::Write, _recording);
    }
    add(NORMKIT_INPUT, _input.view(), "input", false);
    add(NORMKIT_OUTPUT, _is_output_given ? _output->view() : _input.view(), "out", true);
}

void Call::add(normkit_role role, const View &view, const char *name, bool is_written)
{
    Operand &operand = _operands.at(_count++);
    operand.role = role;
    operand.name = name;
    operand.is_written = is_written;
    operand.given = &view;
}

void Call::add(normkit_role role, nb::handle object, const char *name)
{
    if (object.is_none())
    {
        return;
    }
    const bool is_written = role == NORMKIT_RUNNING_MEAN || role == NORMKIT_RUNNING_VARIANCE;
    const Array &array =
        _vectors.at(_count - 2).emplace(object, name, is_written ? Access::Write : Access::Read, _recording);
    if (is_written)
    {
        keep_apart(array);
    }
    const View &view = array.view();
    const normkit_type type = _input.view().type;
    if (view.type != type && view.type != NORMKIT_F32)
    {
        raise(PyExc_TypeError, "%s has dtype %s; it must have input's, %s%s", name, type_names[view.type],
              type_names[type], type == NORMKIT_F32 ? "" : ", or float32");
    }
    add(role, view, name, is_written);
}

void Call::keep_apart(const Array &written)
{
    std::for_each_n(_written.begin(), _written_count, [&](const Array *other) { other->refuse_overlap(written); });
    _written.at(_written_count++) = &written;
}

void Call::copy_input()
{
    Operand &input = _operands[0];
    const View &output = *_operands[1].given;
    if (input.is_copied || _is_output_given || !output.is_dense())
    {
        input.use_copy();
        return;
    }
    // A new result has room for the copy, and the layer can run in place there.
    input.is_copied = true;
    input.copy = output;
    copy_elements(*input.given, output);
}

void Call::make_output(bool keeps_order)
{
    _operands[1].given = &_output.emplace(_input.empty_like(keeps_order), "out", Access::Fill, _recording).view();
}

normkit_status Call::compute()
{
    std::array<Geometry, max_operands> geometries;
    std::array<normkit_tensor, max_operands> tensors;
    for (size_t index = 0; index < _count; ++index)
    {
        Operand &operand = _operands[index];
        const bool is_stream = index < 2;
        if (!operand.given->is_regular() || (!is_stream && !operand.given->is_dense()))
        {
            operand.use_copy();
        }
        const View &view = operand.view();
        geometries[index].read(view, is_stream ? _last_axes : 0);
        tensors[index] = normkit_dense(operand.role, view.type, view.data, view.rank, geometries[index].shape.data());
        tensors[index].strides = geometries[index].strides.data();
        tensors[index].name = operand.name;
    }
    if (_options.kind != NORMKIT_LOCAL_RESPONSE || _options.activation == NORMKIT_IDENTITY)
    {
        return compute_with_cache(_options, tensors.data(), _count);
    }
    return compute_then_activate(_options, tensors.data(), _count);
}

/// Copies as little as it can: first only the streams whose rows are not contiguous, then those with any gaps.
normkit_status Call::compute_with_copies()
{
    normkit_status status = NORMKIT_UNSUPPORTED_STRIDES;
    for (const auto is_walkable : {&View::has_contiguous_rows, &View::is_dense})
    {
        if (status == NORMKIT_UNSUPPORTED_STRIDES)
        {
            if (!(_operands[0].given->*is_walkable)())
            {
                copy_input();
            }
            if (!(_operands[1].given->*is_walkable)())
            {
                _operands[1].use_copy();
            }
            status = compute();
        }
    }
    return status;
}

normkit_status Call::without_gil(normkit_status (Call::*method)())
{
    const GilRelease release;
    const normkit_status status = (this->*method)();
    for (size_t index = 0; index < _count && status == NORMKIT_OK; ++index)
    {
        const Operand &operand = _operands[index];
        if (operand.is_written && operand.is_copied)
        {
            copy_elements(operand.copy, *operand.given);
        }
    }
    return status;
}

nb::object Call::run()
{
    // Code that was written for PyTorch goes on to `view` the result, and so depends on the strides that it gives.
    const View &input = _input.view();
    const bool has_torch_strides =
        _input.is_torch_tensor() && (_options.kind == NORMKIT_LAYER || _options.kind == NORMKIT_RMS);
    const bool stays_channels_last =
        _input.is_torch_tensor() && _options.kind != NORMKIT_LAYER && input.is_channels_last();
    // The kernels walk the input and the output along one contiguous axis. Where that can be the last, the result is
    // dense.
    const bool keeps_order = stays_channels_last || (!has_torch_strides && !input.has_contiguous_rows() &&
                                                     input.has_stride(input.element_size()) && input.is_regular());
    if (!_is_output_given)
    {
        make_output(keeps_order);
    }
    normkit_status status = without_gil(&Call::compute);
    if (status == NORMKIT_UNSUPPORTED_STRIDES)
    {
        if (!_is_output_given && keeps_order && !stays_channels_last)
        {
            make_output(false);
        }
        status = without_gil(&Call::compute_with_copies);
    }
    check(status);

    const Array &output = *_output; // NOLINT(bugprone-unchecked-optional-access)
    if (!_is_output_given)
    {
        return _input.adopt(nb::borrow(output.object()));
    }
    output.mark_written();
    return nb::borrow(output.object());
}
} // namespace normkit::python
