#pragma once

/// @file
/// Every layer's formula in float64, one element at a time. It shares no code with the plan or the kernels, and needs
/// no library.

#include "tests/support/Contract.h"
#include "tests/support/Grouping.h"

namespace arm_compute::test
{
/// The inputs of a valid call of a layer. With `InputScales`, the input holds its codes less the zero point.
struct PlainCall
{
    Sizes sizes;
    DataLayout layout = DataLayout::NCHW; ///< For pixels, the output's.
    DataType input_type = DataType::F32;
    DataType output_type = DataType::F32;
    std::array<Values, num_operands> values{};  ///< By `Operand`; empty for a missing one.
    Sizes second_sizes{};                       ///< Of a multiplication's second factor.
    DataType residual_type = DataType::UNKNOWN; ///< Of the earlier residual; UNKNOWN for the input's.
    /// Of the input's bias, of a dynamic output's scales, and of parameters unless they have the usual one; else zeros.
    std::array<Sizes, num_operands> shapes{};
};

/// By `Operand`, all that the layer could write. With `OutputScales`, the output is in codes less the zero point.
using Results = std::array<std::vector<Expected>, num_operands>;

Results expect(const LayerDescriptor &layer, PlainCall call);

/// A dynamic output's codes less the zero point, for the scales that the layer wrote.
std::vector<Expected> dynamic_codes(const Results &results, const Values &scales);
} // namespace arm_compute::test
