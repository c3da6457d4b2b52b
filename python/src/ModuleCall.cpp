#include "python/src/ModuleCall.h"

#include "python/src/Call.h"

#include <nanobind/stl/optional.h>

#include <algorithm>
#include <numeric>

namespace normkit::python
{
namespace
{
View view_of(nb::handle tensor)
{
    return Array(tensor, "a module's tensor", Access::Read, Types::Floats).view();
}

nb::object attributes_of(nb::handle object)
{
    nb::object attributes = nb::steal(PyObject_GenericGetDict(object.ptr(), nullptr));
    if (!attributes)
    {
        throw nb::python_error();
    }
    return attributes;
}

/// An expectation is a list of a type, a length and then keys and expectations in turn, which describes a dict or an
/// object's attributes. Anything else is a value to equal.
bool meets(nb::handle value, nb::handle expectation)
{
    if (!PyList_CheckExact(expectation.ptr()) || PyList_GET_SIZE(expectation.ptr()) < 2 ||
        !PyType_Check(PyList_GET_ITEM(expectation.ptr(), 0)))
    {
        return value.is(expectation) || (value.type().is(expectation.type()) && value.equal(expectation));
    }
    PyObject *const *items = PySequence_Fast_ITEMS(expectation.ptr());
    if (!value.type().is(items[0]))
    {
        return false;
    }
    const nb::object entries = PyDict_Check(value.ptr()) ? nb::borrow(value) : attributes_of(value);
    bool is_met = PyDict_GET_SIZE(entries.ptr()) == PyLong_AsSsize_t(items[1]);
    for (Py_ssize_t index = 2; is_met && index < PyList_GET_SIZE(expectation.ptr()); index += 2)
    {
        const nb::object entry = nb::borrow(PyDict_GetItem(entries.ptr(), items[index]));
        is_met = entry && meets(entry, items[index + 1]);
    }
    return is_met;
}

/// The stride of an axis of one element does not count.
bool has_same_form(const View &a, const View &b)
{
    bool is_same = a.type == b.type && a.rank == b.rank && a.is_negated == b.is_negated;
    for (int32_t axis = 0; is_same && axis < a.rank; ++axis)
    {
        is_same = a.shape[axis] == b.shape[axis] && (a.shape[axis] == 1 || a.strides[axis] == b.strides[axis]);
    }
    return is_same;
}

/// Python goes on to the module's own code, which takes what normkit does not, or says what is wrong with it.
template <typename Function>
nb::object or_none(const Function &function)
{
    try
    {
        return function();
    }
    catch (const nb::python_error &error)
    {
        if (!error.matches(PyExc_Exception))
        {
            throw;
        }
        return nb::none();
    }
}
} // namespace

ModuleCall::Layout::Layout(const View &view) : type(view.type), rank(view.rank)
{
    std::array<int32_t, NORMKIT_MAX_RANK> axes;
    std::iota(axes.begin(), axes.end(), 0);
    const auto place = [&](int32_t axis) { return std::tuple(view.strides[axis], view.shape[axis] != 1, -axis); };
    std::sort(axes.begin(), axes.begin() + rank, [&](int32_t a, int32_t b) { return place(a) < place(b); });
    int64_t reach = view.element_size();
    for (int32_t index = 0; index < rank; ++index)
    {
        const int32_t axis = axes[index];
        const int64_t stride = view.strides[axis];
        order |= uint64_t(axis) << 4 * index;
        single |= uint32_t{view.shape[axis] == 1} << axis;
        gapped |= uint32_t{stride != reach} << axis;
        broadcast |= uint32_t{stride == 0} << axis;
        reach = stride != 0 && view.shape[axis] != 1 ? stride * view.shape[axis] : reach;
    }
}

bool ModuleCall::Layout::operator==(const Layout &other) const
{
    return type == other.type && rank == other.rank && order == other.order && single == other.single &&
           gapped == other.gapped && broadcast == other.broadcast;
}

ModuleCall::ModuleCall(nb::object recipe, nb::object expectations, nb::handle example, uint32_t fixed_axes,
                       const nb::list &tensors)
    : _recipe(std::move(recipe)), _expectations(std::move(expectations)), _example(view_of(example)), _layout(_example),
      _fixed_axes(fixed_axes)
{
    _autocast = Torch::loaded()->autocast_dtype();
    if (tensors.size() > max_tensors)
    {
        raise(PyExc_ValueError, "a module may have %zu tensors; this one has %zu", max_tensors, tensors.size());
    }
    for (const nb::handle tensor : tensors)
    {
        _parameters.push_back({tensor[0], tensor[1], tensor[2], view_of(nb::object(tensor[3]))});
        _num_arguments += _parameters.back().argument.is_none() ? 0 : 1;
    }
}

void ModuleCall::set_result(nb::handle result, int32_t source, int32_t destination, bool is_final)
{
    const View view = view_of(result);
    _result.emplace(view);
    _is_result_like_input = _result == _layout && _layout.gapped == 0;
    _source = source < 0 ? source + view.rank : source;
    _destination = destination < 0 ? destination + view.rank : destination;
    _is_final = is_final;
}

void ModuleCall::take_over(const normkit_options &options, Operands &operands)
{
    for (const Operand *operand = operands.begin() + 2; operand != operands.end(); ++operand)
    {
        const auto is_named = [operand](const Parameter &parameter)
        { return operand->name != nullptr && parameter.argument.equal(nb::str(operand->name)); };
        const auto parameter = std::find_if(_parameters.begin(), _parameters.end(), is_named);
        if (parameter == _parameters.end())
        {
            return; // The function has more to do than to run the layer.
        }
        parameter->operand = *operand->given;
        parameter->role = operand->role;
        parameter->is_written = operand->is_written;
        parameter->name = operand->name;
    }
    _options = options;
}

bool ModuleCall::matches(nb::handle module, const View &input, const Layout &layout, nb::handle autocast) const
{
    bool is_match = layout == _layout && autocast.is(_autocast);
    for (int32_t axis = 0; is_match && axis < input.rank; ++axis)
    {
        is_match = (_fixed_axes >> axis & 1) == 0 || input.shape[axis] == _example.shape[axis];
    }
    PyObject *const *expectations = PySequence_Fast_ITEMS(_expectations.ptr());
    is_match = is_match && meets(module, expectations[0]);
    for (Py_ssize_t index = 1; is_match && index < PySequence_Fast_GET_SIZE(_expectations.ptr()); index += 2)
    {
        is_match = meets(expectations[index], expectations[index + 1]);
    }
    return is_match;
}

bool ModuleCall::read_tensors(nb::handle module, Arguments &arguments) const
{
    const nb::object attributes = attributes_of(module);
    arguments.arrays.clear();
    for (const Parameter &parameter : _parameters)
    {
        const nb::handle store = PyDict_GetItem(attributes.ptr(), parameter.store.ptr());
        const nb::handle tensor = store ? PyDict_GetItem(store.ptr(), parameter.key.ptr()) : nullptr;
        if (!tensor || !Torch::loaded()->is_plain(tensor) ||
            !has_same_form(
                arguments.arrays.emplace_back(tensor, "a module's tensor", Access::Read, Types::Floats).view(),
                parameter.view))
        {
            return false;
        }
    }
    return true;
}

void ModuleCall::read_tensors(const nb::tuple &tensors, Arguments &arguments) const
{
    for (size_t index = 0; index < _num_arguments; ++index)
    {
        const Parameter &parameter = _parameters[index];
        const Array &array =
            arguments.arrays.emplace_back(nb::object(tensors[index]), parameter.name, Access::Read, Types::Floats);
        if (!has_same_form(array.view(), parameter.view))
        {
            raise(PyExc_RuntimeError, "%s has another dtype, shape or strides than in the forward pass",
                  parameter.name);
        }
    }
}

void ModuleCall::add_operands(Operands &operands, Arguments &arguments, bool is_backward) const
{
    for (size_t index = 0; index < _num_arguments; ++index)
    {
        const Parameter &parameter = _parameters[index];
        if (!is_backward || !parameter.is_written)
        {
            View &view = arguments.views[index] = parameter.operand;
            view.data = arguments.arrays[index].view().data;
            operands.add(parameter.role, view, parameter.name, parameter.is_written);
        }
    }
}

View ModuleCall::moved(View view) const
{
    const int32_t first = std::min(_source, _destination);
    const int32_t end = std::max(_source, _destination) + 1;
    for (int64_t *axes : {view.shape.data(), view.strides.data()})
    {
        std::rotate(axes + first, axes + (_source < _destination ? first + 1 : end - 1), axes + end);
    }
    return view;
}

nb::object ModuleCall::new_result(const Array &input) const
{
    if (_is_result_like_input)
    {
        return Torch::loaded()->empty_like(input.object(), true, nullptr);
    }
    View view = input.view();
    view.type = _result.value().type;
    int64_t dense = view.element_size();
    for (int32_t index = 0; index < view.rank; ++index)
    {
        const size_t axis = _result->order >> 4 * index & 15;
        view.strides[axis] = dense;
        dense *= view.shape[axis];
    }
    return Torch::loaded()->empty_strided(input.object(), view);
}

nb::object ModuleCall::run(const Array &input, Arguments &arguments, const normkit_options &options) const
{
    const Array result(new_result(input), "out", Access::Fill, Types::Floats);
    const View input_view = moved(input.view());
    const View result_view = moved(result.view());
    Operands operands;
    operands.add(NORMKIT_INPUT, input_view, "input", false);
    operands.add(NORMKIT_OUTPUT, result_view, "out", true);
    add_operands(operands, arguments, false);
    compute(operands, options, input, true);
    return nb::borrow(result.object());
}

nb::object ModuleCall::forward(nb::handle input, const nb::tuple &tensors, std::optional<float> momentum) const
{
    Arguments arguments;
    read_tensors(tensors, arguments);
    normkit_options options = _options.value();
    options.momentum = momentum.value_or(options.momentum);
    return run(Array(input, "input", Access::Read, Types::Floats), arguments, options);
}

/// `gradients` are new tensors or None: for the input, and then for each of `tensors`.
void ModuleCall::backward(nb::handle output_gradient, nb::handle input, const nb::tuple &tensors,
                          const nb::list &gradients) const
{
    Arguments arguments;
    read_tensors(tensors, arguments);
    InlineList<Array, 5> arrays;
    InlineList<View, 5> views;
    Operands operands;
    const auto add_stream = [&](normkit_role role, nb::handle tensor, const char *name, Access access)
    {
        const View &view = arrays.emplace_back(tensor, name, access, Types::Floats).view();
        operands.add(role, views.emplace_back(moved(view)), name, access != Access::Read);
    };
    add_stream(NORMKIT_INPUT, input, "input", Access::Read);
    add_stream(NORMKIT_OUTPUT_GRADIENT, output_gradient, "the result's gradient", Access::Read);
    add_operands(operands, arguments, true);
    if (const nb::object gradient = gradients[0]; !gradient.is_none())
    {
        add_stream(NORMKIT_INPUT_GRADIENT, gradient, "input's gradient", Access::Fill);
    }
    for (size_t index = 0; index < _num_arguments; ++index)
    {
        if (const nb::object gradient = gradients[index + 1]; !gradient.is_none())
        {
            const Parameter &parameter = _parameters[index];
            const View &given = arrays.emplace_back(gradient, "a gradient", Access::Fill, Types::Floats).view();
            if (!has_same_form(given, parameter.view) ||
                (parameter.role != NORMKIT_GAMMA && parameter.role != NORMKIT_BETA))
            {
                raise(PyExc_RuntimeError, "normkit computes no such gradient for %s", parameter.name);
            }
            View &view = views.emplace_back(parameter.operand);
            view.data = given.data;
            operands.add(parameter.role == NORMKIT_GAMMA ? NORMKIT_GAMMA_GRADIENT : NORMKIT_BETA_GRADIENT, view,
                         "a gradient", true);
        }
    }
    compute(operands, _options.value(), arrays[0], false);
}

nb::object ModuleCall::find(const nb::list &calls, nb::handle module, const View &input, Arguments &arguments)
{
    const Layout layout(input);
    const nb::object autocast = Torch::loaded()->autocast_dtype();
    // Another thread may change the list at any call to Python.
    for (size_t index = 0; index < calls.size() && input.count() != 0; ++index)
    {
        nb::object call = calls[index];
        const auto &candidate = nb::cast<const ModuleCall &>(call);
        if (candidate.matches(module, input, layout, autocast) && candidate.read_tensors(module, arguments))
        {
            return call;
        }
    }
    return nb::none();
}

nb::object ModuleCall::find_or_none(const nb::list &calls, nb::handle module, nb::handle input)
{
    Arguments arguments;
    return or_none([&] { return find(calls, module, view_of(input), arguments); });
}

/// The result, if one of the calls gives it without Python's help. If one matches but needs that help, a tuple of the
/// call, the route, the input and the layer's other tensors. Otherwise None.
nb::object ModuleCall::repeat(const nb::list &calls, nb::handle module, nb::handle input)
{
    const Torch &torch = *Torch::loaded();
    if (PyList_GET_SIZE(calls.ptr()) == 0 || !torch.is_plain(input))
    {
        return nb::none();
    }
    const Torch::State state = torch.state();
    if (state.is_traced || state.records_forward)
    {
        return nb::none();
    }
    return or_none(
        [&]() -> nb::object
        {
            const Array array(input, "input", Access::Read, Types::Floats);
            Arguments arguments;
            const nb::object found = find(calls, module, array.view(), arguments);
            const auto *call = found.is_none() ? nullptr : nb::inst_ptr<const ModuleCall>(found);
            if (call == nullptr || !call->_options)
            {
                return nb::none();
            }
            Route route = torch.route_of(input, state);
            for (size_t index = 0; index < call->_num_arguments; ++index)
            {
                route = std::max(route, torch.route_of(arguments.arrays[index].object(), state));
            }
            if (route == Route::Direct && call->_is_final)
            {
                return call->run(array, arguments, *call->_options);
            }
            nb::list rest;
            rest.append(found);
            rest.append(static_cast<int>(route));
            rest.append(input);
            for (size_t index = 0; index < call->_num_arguments; ++index)
            {
                rest.append(arguments.arrays[index].object());
            }
            return nb::tuple(rest);
        });
}

/// An expected value may refer back to the module. The lists in such a cycle are what the collector clears.
int ModuleCall::visit_references(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self))
    {
        Py_VISIT(nb::inst_ptr<ModuleCall>(self)->_recipe.ptr());
        Py_VISIT(nb::inst_ptr<ModuleCall>(self)->_expectations.ptr());
    }
    return 0;
}

void ModuleCall::bind(nb::module_ &module)
{
    using namespace nb::literals;
    // Python does not free every model before it exits.
    nb::set_leak_warnings(false);
    static PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void *>(visit_references)}, {}};
    nb::class_<ModuleCall>(module, "ModuleCall", nb::type_slots(slots))
        .def(nb::init<nb::object, nb::object, nb::handle, uint32_t, const nb::list &>(), "recipe"_a.none(),
             "expectations"_a, "input"_a, "fixed_axes"_a, "tensors"_a)
        .def_ro("recipe", &ModuleCall::_recipe)
        .def_prop_ro("is_repeatable", [](const ModuleCall &call) { return call._options.has_value(); })
        .def("set_result", &ModuleCall::set_result)
        .def("new_result", [](const ModuleCall &call, nb::handle input)
             { return call.new_result(Array(input, "input", Access::Read, Types::Floats)); })
        .def("forward", &ModuleCall::forward, "input"_a, "tensors"_a, "momentum"_a.none())
        .def("backward", &ModuleCall::backward);
    module.def("find_call", find_or_none);
    module.def("repeat_call", repeat);
}
} // namespace normkit::python
