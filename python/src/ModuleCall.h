#pragma once

#include "python/src/Array.h"
#include "python/src/Operands.h"

#include <vector>

namespace normkit::python
{
/// What a converted module does with the inputs of one layout, for as long as its attributes stay as they are.
///
/// Between two layers of a model the caches turn over, and each line of Python, each keyword and each call to PyTorch
/// then costs several times what it does in a loop. So a module's call is parsed once, on an example, and repeated
/// here.
class ModuleCall
{
public:
    /// The most tensors that a module has for a layer: gamma, beta and two statistics.
    static constexpr size_t max_tensors = 4;

    /// \param recipe       Python's own, which this only holds.
    /// \param expectations Of the module, and of anything else that the recipe rests on: see `meets`.
    /// \param example      An input. Others match if they have its layout, and its sizes along `fixed_axes`, a mask.
    /// \param tensors      For each of the module's tensors: the argument that it is or else None, the name of the dict
    ///                     that holds it, its key there, and the tensor. The arguments come first.
    ModuleCall(nb::object recipe, nb::object expectations, nb::handle example, uint32_t fixed_axes,
               const nb::list &tensors);

    /// Says what results look like, from a miniature, and which of their axes the layer sees in another place, as
    /// in `movedim`. If a result `is_final`, Python has nothing to add to it.
    void set_result(nb::handle result, int32_t source, int32_t destination, bool is_final);
    /// Keeps the options of a call on a miniature, and its views of the module's tensors.
    void take_over(const normkit_options &options, Operands &operands);

    static void bind(nb::module_ &module);

private:
    /// All that decides the order of the strides that PyTorch's operators give their results.
    struct Layout
    {
        explicit Layout(const View &view);
        bool operator==(const Layout &other) const;

        normkit_type type;
        int32_t rank;
        uint64_t order = 0; ///< Four bits for each axis, from the fastest up.
        // A bit for each axis:
        uint32_t single = 0;    ///< It has one element.
        uint32_t gapped = 0;    ///< It does not continue the faster ones.
        uint32_t broadcast = 0; ///< It has a stride of 0.
    };

    struct Parameter
    {
        nb::object argument;
        nb::object store;
        nb::object key;
        View view; ///< As the module holds it.
        // As the layer takes it:
        View operand{};
        normkit_role role = NORMKIT_INPUT;
        bool is_written = false;
        const char *name = nullptr;
    };

    /// The tensors of one call, and the views that the layer takes of them.
    struct Arguments
    {
        InlineList<Array, max_tensors> arrays;
        std::array<View, max_tensors> views;
    };

    static nb::object find(const nb::list &calls, nb::handle module, const View &input, Arguments &arguments);
    static nb::object find_or_none(const nb::list &calls, nb::handle module, nb::handle input);
    static nb::object repeat(const nb::list &calls, nb::handle module, nb::handle input);

    static int visit_references(PyObject *self, visitproc visit, void *arg);

    bool matches(nb::handle module, const View &input, const Layout &layout, nb::handle autocast) const;
    bool read_tensors(nb::handle module, Arguments &arguments) const;
    void read_tensors(const nb::tuple &tensors, Arguments &arguments) const;
    void add_operands(Operands &operands, Arguments &arguments, bool is_backward) const;
    View moved(View view) const;
    nb::object new_result(const Array &input) const;
    nb::object run(const Array &input, Arguments &arguments, const normkit_options &options) const;

    nb::object forward(nb::handle input, const nb::tuple &tensors, std::optional<float> momentum) const;
    void backward(nb::handle output_gradient, nb::handle input, const nb::tuple &tensors,
                  const nb::list &gradients) const;

    nb::object _recipe;
    nb::object _expectations;
    nb::object _autocast;
    View _example;
    Layout _layout;
    uint32_t _fixed_axes;
    std::vector<Parameter> _parameters;
    size_t _num_arguments = 0;

    std::optional<Layout> _result;
    bool _is_result_like_input = false;
    int32_t _source = 0;
    int32_t _destination = 0;
    bool _is_final = false;
    std::optional<normkit_options> _options;
};
} // namespace normkit::python
