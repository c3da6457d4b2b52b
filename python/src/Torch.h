#pragma once

#include "python/src/Errors.h"

#include <nanobind/ndarray.h>

namespace normkit::python
{
/// What the module uses of PyTorch, which it never imports itself.
class Torch
{
public:
    /// Null until the program has imported PyTorch.
    static const Torch *loaded();

    bool is_tensor(nb::handle object) const;

    /// What autograd is recording on this thread.
    struct Recording
    {
        bool backward;
        bool forward;
    };

    /// Raises under a tracer or any other mode that watches operators: it would see only that the result is allocated.
    Recording recording() const;

    /// Refuses a subclass that gives operators its own meaning: its memory, if it has any, need not hold its values.
    void refuse_if_overridden(nb::handle tensor, const char *name) const;

    /// Refuses a tensor whose use autograd would have to record.
    void refuse_if_recorded(nb::handle tensor, const char *name, Recording recording) const;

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

    /// Lets autograd notice that a tensor which it saved has been overwritten.
    void mark_written(nb::handle tensor) const;

private:
    explicit Torch(nb::handle torch);

    void refuse_modes() const;
    nb::object export_tensor(nb::handle tensor, nb::dlpack::dltensor &description) const;

    nb::object _module;
    nb::object _tensor_type;
    int (*_describe)(void *tensor, nb::dlpack::dltensor *description) = nullptr; ///< Only recent versions have it.
    nb::object _to_dlpack;
    nb::object _empty_like;
    nb::object _contiguous_format;
    nb::object _is_grad_enabled;
    nb::object _is_neg;
    nb::object _is_tracing;
    nb::object _forward_ad;
    nb::object _increment_version;
    nb::object _storage_offset;
    nb::object _count_dispatch_modes;
    nb::object _count_function_modes;
    nb::object _parameter_type;
    nb::object _internals;
    nb::object _requires_grad_name;
    nb::object _current_level_name;
};
} // namespace normkit::python
