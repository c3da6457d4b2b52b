#pragma once

#include "arm_compute/core/LayerDescriptor.h"
#include "src/core/plan/Operands.h"
#include "tests/support/Values.h"

namespace arm_compute::test
{
using detail::LayerDescriptor;
using detail::LayerKind;
using normkit::Beta;
using normkit::BetaGradient;
using normkit::Bias;
using normkit::FusedBias;
using normkit::Gamma;
using normkit::GammaGradient;
using normkit::Gate;
using normkit::GateGradient;
using normkit::Input;
using normkit::InputBias;
using normkit::InputBiasGradient;
using normkit::InputGradient;
using normkit::InputScales;
using normkit::Mean;
using normkit::num_operands;
using normkit::num_streams;
using normkit::Operand;
using normkit::Output;
using normkit::OutputGradient;
using normkit::OutputScales;
using normkit::ResidualAfter;
using normkit::ResidualAfterGradient;
using normkit::ResidualBefore;
using normkit::ResidualBeforeGradient;
using normkit::RunningMean;
using normkit::RunningVariance;
using normkit::SavedMean;
using normkit::SavedVariance;
using normkit::Scales;
using normkit::Sum;
using normkit::SumGradient;
using normkit::Variance;

/// The gradients that a backward call may write.
constexpr Operand written_gradients[] = {InputGradient,     ResidualBeforeGradient, ResidualAfterGradient,
                                         InputBiasGradient, GateGradient,           GammaGradient,
                                         BetaGradient};

/// The operand whose gradient this is, and whose shape it has. For any other, the operand itself.
Operand primal_of(Operand operand);

/// The dimension that `letter` (W, H, D or C) names in a layout.
size_t dimension_of(char letter, DataLayout layout);

/// Cuts each dimension into `cuts` equal pieces, and gives each element the number of the block that it is in. With a
/// shape that broadcasts for `cuts`, that is its index into that shape.
std::vector<size_t> blocks(const Sizes &sizes, const Sizes &cuts);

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
    /// For each element, its index into a parameter of this shape. Zeros stand for the usual shape.
    std::vector<size_t> parameters(const Sizes &shape = {}) const;

    /// The shapes of parameters with a value for each channel, or for each channel of each sample, and so on. Empty for
    /// a layer that has no channels.
    std::vector<Sizes> channel_shapes(bool includes_groups = true) const;

private:
    struct ChannelShape
    {
        Sizes shape;
        Sizes cuts;
        bool is_per_group;
    };
    void add_channel_shapes(const LayerDescriptor &layer, size_t channel_dimension, size_t batch_dimension);

    std::vector<ChannelShape> _channel_shapes; ///< Of two with one shape, the first counts.
    bool _broadcasts;
    Sizes _sizes;
    Sizes _groups;     ///< How many groups lie along each dimension.
    Sizes _parameters; ///< How many values of gamma do.
};
} // namespace arm_compute::test
