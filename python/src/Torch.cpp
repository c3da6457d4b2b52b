#include "python/src/Torch.h"

#include <string_view>

namespace normkit::python
{
namespace
{
/// The start of `DLPackExchangeAPI`, in major version 1 of DLPack.
struct ExchangeApi
{
    uint32_t major_version;
    uint32_t minor_version;
    const void *earlier_api;
    void (*managed_tensor_functions[3])();
    int (*dltensor_from_py_object_no_sync)(void *object, nb::dlpack::dltensor *out); ///< May be null.
};

nb::object interned(const char *name)
{
    return nb::steal(PyUnicode_InternFromString(name));
}
} // namespace

Torch::Torch(nb::handle torch)
    : _module(nb::borrow(torch)), _tensor_type(torch.attr("Tensor")), _to_dlpack(torch.attr("_C").attr("_to_dlpack")),
      _empty_like(torch.attr("empty_like")), _contiguous_format(torch.attr("contiguous_format")),
      _is_grad_enabled(torch.attr("is_grad_enabled")), _is_neg(_tensor_type.attr("is_neg")),
      _get_tracing_state(torch.attr("_C").attr("_get_tracing_state")),
      _forward_ad(torch.attr("autograd").attr("forward_ad")),
      _increment_version(torch.attr("autograd").attr("graph").attr("increment_version")),
      _storage_offset(_tensor_type.attr("storage_offset")),
      _count_dispatch_modes(torch.attr("_C").attr("_len_torch_dispatch_stack")),
      _count_function_modes(torch.attr("_C").attr("_len_torch_function_stack")),
      _parameter_type(torch.attr("nn").attr("Parameter")), _internals(torch.attr("_C")),
      _requires_grad_name(interned("requires_grad")), _current_level_name(interned("_current_level")),
      _is_any_autocast_enabled(torch.attr("_C").attr("_is_any_autocast_enabled")),
      _threads(nb::str(torch.attr("_C").attr("__file__")).c_str()), _result_memory(torch)
{
    const nb::object capsule = nb::getattr(_tensor_type, "__dlpack_c_exchange_api__", nb::none());
    if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") != 0)
    {
        const auto *api = static_cast<const ExchangeApi *>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
        _describe = api->major_version == 1 ? api->dltensor_from_py_object_no_sync : nullptr;
    }
}

const Torch *Torch::loaded()
{
    // Guarded by the GIL, and never freed: its references must not be dropped after the interpreter has gone.
    static const Torch *instance = nullptr;
    if (instance == nullptr && PyDict_GetItemString(PyImport_GetModuleDict(), "torch") != nullptr)
    {
        // Importing waits for a thread that is in the middle of it.
        instance = new Torch(nb::module_::import_("torch"));
    }
    return instance;
}

bool Torch::is_tensor(nb::handle object) const
{
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject *>(_tensor_type.ptr())) != 0;
}

Torch::State Torch::state() const
{
    return {!_get_tracing_state().is_none() || has_modes(), _is_grad_enabled().is(Py_True),
            nb::cast<int>(nb::getattr(_forward_ad, _current_level_name)) >= 0};
}

bool Torch::has_modes() const
{
    for (int index = nb::cast<int>(_count_function_modes()); index-- > 0;)
    {
        // That of `torch.device` and `torch.set_default_device` only chooses where new tensors go.
        const nb::object mode = _internals.attr("_get_function_stack_at")(index);
        if (std::string_view(Py_TYPE(mode.ptr())->tp_name) != "DeviceContext" &&
            _internals.attr("_is_torch_function_mode_enabled")().is(Py_True))
        {
            return true;
        }
    }
    return nb::cast<int>(_count_dispatch_modes()) > 0;
}

/// Whether a subclass gives operators its own meaning: its memory, if it has any, need not hold its values.
bool Torch::is_overridden(nb::handle tensor) const
{
    if (is_plain(tensor))
    {
        return false;
    }
    for (const char *hook : {"__torch_dispatch__", "__torch_function__"})
    {
        // A class method is bound anew on each look-up.
        const auto function_of = [hook](nb::handle type)
        {
            const nb::object method = type.attr(hook);
            return nb::getattr(method, "__func__", method);
        };
        const nb::object own = function_of(tensor.type());
        if (!own.is(function_of(_tensor_type)) && !own.is(function_of(_parameter_type)))
        {
            return true;
        }
    }
    return false;
}

Route Torch::route_of(nb::handle tensor, State state) const
{
    if (state.records_forward && !_forward_ad.attr("unpack_dual")(tensor).attr("tangent").is_none())
    {
        return Route::Tangent;
    }
    if (state.is_traced || is_overridden(tensor))
    {
        return Route::Operators;
    }
    return state.records_backward && nb::getattr(tensor, _requires_grad_name).is(Py_True) ? Route::Autograd
                                                                                          : Route::Direct;
}

nb::object Torch::autocast_dtype() const
{
    // The first question needs no arguments parsed.
    const bool is_on = _is_any_autocast_enabled().is(Py_True) && _module.attr("is_autocast_enabled")("cpu").is(Py_True);
    return is_on ? _module.attr("get_autocast_dtype")("cpu") : nb::none();
}

bool Torch::is_negated(nb::handle tensor) const
{
    return _is_neg(tensor).is(Py_True);
}

uintptr_t Torch::storage_offset(nb::handle tensor) const
{
    return nb::cast<uintptr_t>(_storage_offset(tensor));
}

nb::object Torch::describe(nb::handle tensor, const char *name, nb::dlpack::dltensor &description) const
{
    try
    {
        return export_tensor(tensor, description);
    }
    catch (const nb::python_error &error)
    {
        // PyTorch's message names neither the argument nor what is asked of it, and goes on with a C++ backtrace.
        raise(error.type().ptr(), "%s is not a plain strided tensor in CPU memory: %S", name,
              nb::object(nb::str(error.value()).attr("partition")("\n")[0]).ptr());
    }
}

nb::object Torch::export_tensor(nb::handle tensor, nb::dlpack::dltensor &description) const
{
    if (_describe != nullptr)
    {
        if (_describe(tensor.ptr(), &description) != 0)
        {
            throw nb::python_error();
        }
        return {};
    }
    // A `DLManagedTensor` starts with its description, and a capsule that nobody consumes frees it.
    nb::object capsule = _to_dlpack(tensor);
    description = *static_cast<const nb::dlpack::dltensor *>(nb::borrow<nb::capsule>(capsule).data("dltensor"));
    return capsule;
}

nb::object Torch::empty_like(nb::handle tensor, bool keeps_order, const char *dtype) const
{
    if (dtype != nullptr)
    {
        return _empty_like(tensor, nb::arg("dtype") = _module.attr(dtype),
                           nb::arg("memory_format") =
                               keeps_order ? _module.attr("preserve_format") : _contiguous_format);
    }
    return keeps_order ? _empty_like(tensor) : _empty_like(tensor, nb::arg("memory_format") = _contiguous_format);
}

nb::object Torch::empty(nb::handle tensor, nb::handle shape, const char *dtype) const
{
    return _tensor_type.attr("new_empty")(tensor, shape, nb::arg("dtype") = _module.attr(dtype));
}

nb::object Torch::empty_strided(nb::handle tensor, const View &view) const
{
    nb::list shape;
    nb::list strides;
    for (int32_t axis = 0; axis < view.rank; ++axis)
    {
        shape.append(view.shape[axis]);
        strides.append(view.strides[axis] / view.element_size());
    }
    return _tensor_type.attr("new_empty_strided")(tensor, shape, strides,
                                                  nb::arg("dtype") = _module.attr(element_types[view.type].name));
}

void Torch::mark_written(nb::handle tensor) const
{
    _increment_version(tensor);
}
} // namespace normkit::python
