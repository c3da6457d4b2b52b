#pragma once

#include "python/src/Array.h"
#include "python/src/Operands.h"

namespace normkit::python
{
/// The keywords that the functions have besides PyTorch's. docs/python.md says what each means.
struct Extras
{
    std::optional<const char *> activation;
    const char *backend;
    bool fast_math = false;
    nb::handle out_dtype = Py_None;
    nb::handle input_bias = Py_None;
    nb::handle residual = Py_None;
    nb::handle sum_out = Py_None;
    nb::handle gate = Py_None;
    bool gate_first = false;
    nb::handle residual_after = Py_None;
    bool unit_offset = false;
    bool eps_outside = false;
    nb::handle input_scale = Py_None;
    nb::handle input_zero_point = Py_None;
    nb::handle output_scale = Py_None;
    nb::handle output_zero_point = Py_None;
    nb::handle scales_out = Py_None;
    /// For normkit.torch alone, which asks for something else than the result:
    /// - A dict makes the call a backward one. It has the gradients of `out` and `sum_out`, which are read, and under
    ///   other arguments' names the new tensors that receive theirs.
    /// - A `ModuleCall` takes the call's options over.
    nb::handle request = Py_None;
};

normkit_backend backend_named(const char *name);

/// Computes without the GIL, and on PyTorch's threads if the input is its tensor.
void compute(Operands &operands, const normkit_options &options, const Array &input, bool is_output_new);

/// One call of a layer: its arrays and its result.
class Call
{
public:
    Call(normkit_kind kind, nb::handle input, nb::handle out, const Extras &extras);

    normkit_options &options() { return _options; }
    const Array &input() const { return _input; }

    /// Adds an array of floats, unless it is None.
    void add(normkit_role role, nb::handle object, const char *name, Access access = Access::Read)
    {
        if (!object.is_none())
        {
            add_array(role, object, name, access);
        }
    }
    /// Adds memory of the module's own.
    void add(normkit_role role, const View &view, const char *name, Access access);
    /// Refuses an array that overlaps another that the call writes. The library cannot, where it is given a copy.
    void keep_apart(const Array &written);

    /// Has the layer read another view of the input, and give a result of another shape. Both must outlast the call.
    void reshape(const View &input, const View &result);

    /// Runs the layer without the GIL, and returns `out` or a new array. A backward call returns its `out` gradient.
    nb::object run();

private:
    void add_array(normkit_role role, nb::handle object, const char *name, Access access);
    void add_gradients(nb::handle gradients);
    void add_fusions(const Extras &extras);
    void choose_result_type(const Extras &extras);
    void quantize(Operand &operand, normkit_type type, nb::handle scale, nb::handle zero_point);
    bool result_keeps_order() const;

    normkit_options _options;
    nb::handle _request;
    Array _input;
    InlineList<Array, Operands::capacity - 1> _others;
    const Array *_output = nullptr; ///< One of those.
    normkit_type _result_type;
    const View *_result_shape = nullptr; ///< If it is not the input's.
    Operands _operands;
    std::array<const Array *, 5> _written; ///< `out`, `sum_out`, `scales_out` and the running statistics.
    size_t _written_count = 0;
    size_t _marked_count = 0; ///< Those before the running statistics, whose versions PyTorch does not raise either.
};
} // namespace normkit::python
