#pragma once

/// @file
/// A call's views as the C interface is to see them, with copies of those that it cannot walk. Nothing here needs the
/// GIL.

#include "python/src/InlineList.h"
#include "python/src/View.h"

namespace normkit::python
{
struct Operand
{
    struct Copy
    {
        View view;
        Memory memory; ///< Null if the copy lies in the output.
    };

    const View &view() const { return copy ? copy->view : *given; }

    normkit_role role;
    bool is_written;
    float scale;
    int32_t zero_point;
    const char *name;
    const View *given;
    std::unique_ptr<Copy> copy;
};

/// The input, the output or in a backward call its gradient, and then the others.
class Operands
{
public:
    /// A backward call's: five streams, gamma and beta, the gradients of those, two that arrive, and two statistics.
    static constexpr size_t capacity = 18;

    void add(normkit_role role, const View &view, const char *name, bool is_written)
    {
        _all.emplace_back(role, is_written, 1.f, 0, name, &view, nullptr);
    }

    Operand &input() { return _all[0]; }
    Operand &output() { return _all[1]; }
    Operand *begin() { return _all.begin(); }
    Operand *end() { return _all.end(); }

    /// Runs the layer. Unless that succeeds, nothing is written but an output that `is_output_new`.
    normkit_status compute(const normkit_context &context, const normkit_options &options, bool is_output_new);

private:
    /// Which views are copied. Each attempt adds to the one before it.
    enum class Attempt
    {
        Irregular,  ///< Those of which the C interface cannot be told.
        Misaligned, ///< Streams that are not contiguous where the leader is.
        Gapped      ///< All that are not dense.
    };

    /// The stream whose layout the others follow: the output, or in a backward call the input.
    Operand &leader() { return output().role == NORMKIT_OUTPUT ? output() : input(); }
    /// Whether the first two operands have different contiguous axes.
    bool is_transposed();
    void make_copies(Attempt attempt, bool has_common_shape, bool is_output_new);
    void copy(Operand &operand, const View *order, bool may_use_output);
    normkit_status try_layer(const normkit_options &options);

    InlineList<Operand, capacity> _all;
    const normkit_context *_context = nullptr; ///< While it computes.
};
} // namespace normkit::python
