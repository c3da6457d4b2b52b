#pragma once

#include "tests/support/Formulas.h"
#include "tests/support/TensorValues.h"

namespace arm_compute::test
{
/// By `Operand`. Missing ones are null.
template <typename T>
using Operands = std::array<const T *, num_operands>;

/// The operand's name in messages.
const char *name_of(Operand operand);

/// What one call of a layer must write.
class Reference
{
public:
    /// Reads the inputs, which must be valid for the layer and in host memory. For a layer that overwrites an input,
    /// construct it before the run. A null output means in place.
    Reference(const LayerDescriptor &layer, const Operands<ITensor> &tensors);

    /// Compares every tensor that the layer writes.
    Comparison compare(const Operands<ITensor> &tensors) const;

    const std::vector<Expected> &operator[](Operand operand) const { return _expected[operand]; }

private:
    LayerKind _kind;
    Results _expected;
};
} // namespace arm_compute::test
