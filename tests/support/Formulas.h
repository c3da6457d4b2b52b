#pragma once

/// @file
/// Every layer's formula in float64, one element at a time. It shares no code with the plan or the kernels, and needs
/// no library.

#include "tests/support/Contract.h"
#include "tests/support/Grouping.h"

namespace arm_compute::test
{
/// The inputs of a valid call of a layer.
struct PlainCall
{
    Sizes sizes;
    DataLayout layout = DataLayout::NCHW;
    DataType input_type = DataType::F32;
    DataType output_type = DataType::F32;
    std::array<Values, num_operands> values{}; ///< By `Operand`; empty for a missing one.
    Sizes second_sizes{};                      ///< Of a multiplication's second factor.
};

/// By `Operand`, all that the layer could write.
using Results = std::array<std::vector<Expected>, num_operands>;

Results expect(const LayerDescriptor &layer, PlainCall call);
} // namespace arm_compute::test
