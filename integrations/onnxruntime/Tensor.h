#pragma once

/// @file
/// Tensors during a run, and the little arithmetic on them that is not normkit's.

#include "Shape.h"
#include "arm_compute/normkit.h"

#include <vector>

namespace normkit::ort
{
/// F32 or F16 elements that another owns.
struct View
{
    void *data = nullptr;
    normkit_type type = NORMKIT_F32;
    Shape shape;
    PerAxis strides; ///< In elements.

    static View dense(void *data, normkit_type type, const Shape &shape);

    /// The same elements, along a layer's axes.
    View along(const AxisMap &axes) const;
    bool is_dense() const;
    /// It borrows this view's shape and strides.
    normkit_tensor as(normkit_role role) const;
};

/// The shape that two of one rank broadcast to. Throws if there is none.
Shape broadcast(const Shape &first, const Shape &second);

/// What Reshape makes of `shape` when it is asked for `target`. Throws if the elements do not fit.
Shape reshaped(const Shape &shape, Shape target, bool allows_zero);

/// Copies to a dense tensor of the same shape and type.
void copy(const View &from, const View &to);

/// A dense F32 tensor that owns its elements.
class Floats
{
public:
    explicit Floats(const Shape &shape) : _shape(shape), _elements(shape.product()) {}
    explicit Floats(const View &view);

    /// These broadcast both ways, as in NumPy.
    /// @{
    static Floats sum(const View &first, const View &second);
    static Floats product(const View &first, const View &second);
    /// @}

    View view() { return View::dense(_elements.data(), NORMKIT_F32, _shape); }
    std::vector<float> &elements() { return _elements; }
    const Shape &shape() const { return _shape; }
    void reshape(const Shape &shape) { _shape = shape; }

    /// Rounds into a dense tensor with as many elements.
    void store(const View &to) const;

private:
    template <typename Function>
    static Floats combine(const View &first, const View &second, Function function);

    Shape _shape;
    std::vector<float> _elements;
};
} // namespace normkit::ort
