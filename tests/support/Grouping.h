#pragma once

#include "arm_compute/core/LayerDescriptor.h"
#include "src/core/plan/Operands.h"
#include "tests/support/Values.h"

namespace arm_compute::test
{
using detail::LayerDescriptor;
using detail::LayerKind;
using normkit::Beta;
using normkit::Bias;
using normkit::FusedBias;
using normkit::Gamma;
using normkit::Input;
using normkit::Mean;
using normkit::num_operands;
using normkit::num_streams;
using normkit::Operand;
using normkit::Output;
using normkit::ResidualAfter;
using normkit::ResidualBefore;
using normkit::RunningMean;
using normkit::RunningVariance;
using normkit::SavedMean;
using normkit::SavedVariance;
using normkit::Sum;
using normkit::Variance;

/// The dimension that `letter` (W, H, D or C) names in a layout.
size_t dimension_of(char letter, DataLayout layout);

/// Which elements a layer normalizes together, and which gamma and beta each takes. Groups are numbered as their
/// statistics are stored. A layer without statistics has one group.
class Grouping
{
public:
    Grouping(const LayerDescriptor &layer, const Sizes &sizes, DataLayout layout);

    size_t num_groups() const;
    size_t num_parameters() const;

    /// For each element, its group.
    std::vector<size_t> groups() const;
    /// For each element, its index into gamma and beta.
    std::vector<size_t> parameters() const;

private:
    Sizes _sizes;
    Sizes _groups;     ///< How many groups lie along each dimension.
    Sizes _parameters; ///< How many values of gamma do.
};
} // namespace arm_compute::test
