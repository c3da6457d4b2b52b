#include "python/src/Routing.h"

#include "python/src/Torch.h"

#include <algorithm>
#include <optional>
#include <structmember.h>

namespace normkit::python
{
namespace
{
struct Function
{
    PyObject base;
    vectorcallfunc call;
    PyObject *native;
    PyObject *attributes;
};

Route route_of(PyObject *const *arguments, size_t count)
{
    const Torch *torch = Torch::loaded();
    std::optional<Torch::State> state;
    Route route = Route::Direct;
    for (size_t index = 0; index < count && torch != nullptr; ++index)
    {
        if (torch->is_tensor(arguments[index]))
        {
            route = std::max(route, torch->route_of(arguments[index], state ? *state : state.emplace(torch->state())));
        }
    }
    return route;
}

PyObject *call_function(PyObject *self, PyObject *const *arguments, size_t flagged_count, PyObject *keywords)
{
    Route route = Route::Direct;
    try
    {
        route = route_of(arguments,
                         PyVectorcall_NARGS(flagged_count) + (keywords != nullptr ? PyTuple_GET_SIZE(keywords) : 0));
    }
    catch (nb::python_error &error)
    {
        error.restore();
        return nullptr;
    }
    const nb::object target = route == Route::Direct ? nb::borrow(reinterpret_cast<Function *>(self)->native)
                                                     : nb::steal(PyObject_GetAttrString(self, "__call__"));
    return target ? PyObject_Vectorcall(target.ptr(), arguments, flagged_count, keywords) : nullptr;
}

// There are only a few functions, which last as long as the process, so nothing frees their members.
PyObject *new_function(PyTypeObject *type, PyObject *arguments, PyObject * /*keywords*/)
{
    PyObject *native = nullptr;
    PyObject *self = PyArg_ParseTuple(arguments, "O", &native) != 0 ? type->tp_alloc(type, 0) : nullptr;
    if (self != nullptr)
    {
        reinterpret_cast<Function *>(self)->call = call_function;
        reinterpret_cast<Function *>(self)->native = Py_NewRef(native);
    }
    return self;
}

nb::object function_type(nb::handle call)
{
    static PyMemberDef members[] = {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Function, call), READONLY, nullptr},
                                    {"__dictoffset__", T_PYSSIZET, offsetof(Function, attributes), READONLY, nullptr},
                                    {}};
    static PyGetSetDef accessors[] = {{"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
    PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void *>(new_function)},
                           {Py_tp_call, reinterpret_cast<void *>(PyVectorcall_Call)},
                           {Py_tp_members, members},
                           {Py_tp_getset, accessors},
                           {}};
    PyType_Spec spec{"normkit.Function", sizeof(Function), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL, slots};
    nb::object result = nb::steal(PyType_FromSpec(&spec));
    auto *type = reinterpret_cast<PyTypeObject *>(result.ptr());
    // Setting the attribute would replace the native call too.
    if (type == nullptr || PyDict_SetItemString(type->tp_dict, "__call__", call.ptr()) != 0)
    {
        throw nb::python_error();
    }
    PyType_Modified(type);
    return result;
}
} // namespace

void bind_routing(nb::module_ &module)
{
    module.def("route", [](const nb::args &arguments)
               { return static_cast<int>(route_of(PySequence_Fast_ITEMS(arguments.ptr()), arguments.size())); });
    module.def("function_type", function_type);
}
} // namespace normkit::python
