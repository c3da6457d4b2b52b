#pragma once

#include "tests/c/HostArray.h"
#include "tests/support/Formulas.h"

/// One layer on [N, C, D, H, W] tensors, as the C interface and as the formulas take it.
struct FormulaCase
{
    FormulaCase &over(int32_t axis, int32_t num_axes);

    const char *name;
    normkit_options options;
    arm_compute::detail::LayerDescriptor layer;
    std::vector<normkit_role> roles; ///< Besides the input, and the output or else the input's gradient.
};

/// The tensors of one case, and what the layer must write to them.
class FormulaCall
{
public:
    FormulaCall(const FormulaCase &each, const Shape &shape, const std::vector<size_t> &order, int64_t padding);

    std::vector<normkit_tensor> tensors() { return tensors_of(_arrays); }

    /// Compares the tensors that the layer writes with the formulas, and the others with what they were.
    void check() const;
    /// The values of the former, one after another.
    std::vector<double> results() const;

private:
    std::vector<HostArray> _arrays;
    std::array<arm_compute::test::Values, normkit::num_operands> _before;
    arm_compute::test::Results _expected;
};
