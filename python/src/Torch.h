#pragma once

#include "python/src/ResultMemory.h"
#include "python/src/TorchThreads.h"

#include <nanobind/ndarray.h>

namespace normkit::python
{
/// The way that a call on PyTorch's tensors has to take. Of several, the last one holds.
enum class Route
{
    Direct,    ///< Nothing watches it.
    Autograd,  ///< Autograd must record it.
    Operators, ///< A tracer, a mode or a subclass must see it as an operator.
    Tangent    ///< Forward-mode differentiation would have to see it.
};

/// What the module uses of PyTorch, which it never imports itself.
class Torch
{
public:
    /// Null until the program has imported PyTorch.
    static const Torch *loaded();

    bool is_tensor(nb::handle object) const;

    /// Whether it is a `Tensor` or a `Parameter`, and of no subclass.
    bool is_plain(nb::handle object) const
    {
        return object.type().is(_tensor_type) || object.type().is(_parameter_type);
    }

    /// What is in force on this thread.
    struct State
    {
        bool is_traced; ///< By a tracer or any other mode that watches operators.
        bool records_backward;
        bool records_forward;
    };
    State state() const;
    Route route_of(nb::handle tensor, State state) const;

    /// The dtype of autocast on the CPU, or None if that is off.
    nb::object autocast_dtype() const;

    const TorchThreads &threads() const { return _threads; }
    ResultMemory &result_memory() const { return _result_memory; }

    /// Whether the tensor stands for the negatives of the values in its memory, as `z.conj().imag` does.
    bool is_negated(nb::handle tensor) const;

    /// In elements.
    uintptr_t storage_offset(nb::handle tensor) const;

    /// Unlike `__dlpack__`, this takes parameters, and runs no Python code. The description lasts as long as both the
    /// tensor and the returned object.
    nb::object describe(nb::handle tensor, const char *name, nb::dlpack::dltensor &description) const;

    /// With the tensor's own order of axes in memory, or else contiguous; and with its dtype, if the name is null.
    nb::object empty_like(nb::handle tensor, bool keeps_order, const char *dtype) const;
    /// A contiguous tensor on the same device.
    nb::object empty(nb::handle tensor, nb::handle shape, const char *dtype) const;
    /// The same with the view's type, shape and strides.
    nb::object empty_strided(nb::handle tensor, const View &view) const;

    /// Lets autograd notice that a tensor which it saved has been overwritten.
    void mark_written(nb::handle tensor) const;

private:
    explicit Torch(nb::handle torch);

    bool has_modes() const;
    bool is_overridden(nb::handle tensor) const;
    nb::object export_tensor(nb::handle tensor, nb::dlpack::dltensor &description) const;

    nb::object _module;
    nb::object _tensor_type;
    int (*_describe)(void *tensor, nb::dlpack::dltensor *description) = nullptr; ///< Only recent versions have it.
    nb::object _to_dlpack;
    nb::object _empty_like;
    nb::object _contiguous_format;
    nb::object _is_grad_enabled;
    nb::object _is_neg;
    nb::object _get_tracing_state; ///< `Module.__call__` has just asked it too, so its code is in the cache.
    nb::object _forward_ad;
    nb::object _increment_version;
    nb::object _storage_offset;
    nb::object _count_dispatch_modes;
    nb::object _count_function_modes;
    nb::object _parameter_type;
    nb::object _internals;
    nb::object _requires_grad_name;
    nb::object _current_level_name;
    nb::object _is_any_autocast_enabled;
    TorchThreads _threads;
    mutable ResultMemory _result_memory;
};
} // namespace normkit::python
