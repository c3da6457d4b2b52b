#pragma once

#include "python/src/Array.h"

namespace normkit::python
{
/// The arguments that every function has besides PyTorch's.
struct Extras
{
    nb::handle out;
    std::optional<const char *> activation;
    const char *backend;
};

normkit_backend backend_named(const char *name);

/// One call of a layer: its arrays, its result, and the dense copies of any views that the kernels cannot walk.
class Call
{
public:
    Call(normkit_kind kind, nb::handle input, const Extras &extras);

    normkit_options &options() { return _options; }
    const Array &input() const { return _input; }
    Recording &recording() { return _recording; }

    /// Adds a parameter or a statistic, unless it is None.
    void add(normkit_role role, nb::handle object, const char *name);
    /// Adds memory of the module's own.
    void add(normkit_role role, const View &view, const char *name = nullptr, bool is_written = true);
    /// Refuses an array that overlaps another that the call writes. The library cannot, where it is given a copy.
    void keep_apart(const Array &written);

    /// Presents the input's and the output's axes in another order: first those that are not in the set, one bit each.
    void move_axes_last(uint32_t axes) { _last_axes = axes; }

    /// Runs the layer without the GIL, and returns `out` or a new array.
    nb::object run();

private:
    /// A tensor as the C interface is to see it.
    struct Operand
    {
        normkit_role role;
        const char *name;
        bool is_written;
        const View *given;
        bool is_copied = false;
        View copy;
        Memory memory; ///< Of the copy, unless that lies in the output.

        const View &view() const { return is_copied ? copy : *given; }
        void use_copy();
    };
    /// The input, the output, gamma, beta, and two statistics.
    static constexpr size_t max_operands = 6;

    void copy_input();
    void make_output(bool keeps_order);
    normkit_status compute();
    normkit_status compute_with_copies();
    /// Calls one of those two, and on success copies back what was written to copies.
    normkit_status without_gil(normkit_status (Call::*method)());

    normkit_options _options;
    Recording _recording;
    Array _input;
    std::optional<Array> _output;
    bool _is_output_given;
    std::array<std::optional<Array>, max_operands - 2> _vectors;
    std::array<Operand, max_operands> _operands;
    size_t _count = 0;
    std::array<const Array *, 3> _written; ///< `out` and the running statistics.
    size_t _written_count = 0;
    uint32_t _last_axes = 0;
};
} // namespace normkit::python
