#pragma once

#include "arm_compute/normkit.h"

#include <nanobind/nanobind.h>

namespace normkit::python
{
namespace nb = nanobind;

/// Raises a Python exception. The format is that of `PyUnicode_FromFormat`.
template <typename... Values>
[[noreturn, gnu::cold]] void raise(PyObject *type, const char *format, Values... values)
{
    PyErr_Format(type, format, values...);
    throw nb::python_error();
}

/// Raises the exception that stands for a status of the C interface, unless it is `NORMKIT_OK`.
inline void check(normkit_status status)
{
    if (status != NORMKIT_OK)
    {
        PyObject *type = status == NORMKIT_BACKEND_ERROR   ? PyExc_RuntimeError
                         : status == NORMKIT_OUT_OF_MEMORY ? PyExc_MemoryError
                                                           : PyExc_ValueError;
        raise(type, "%s", normkit_last_error());
    }
}
} // namespace normkit::python
