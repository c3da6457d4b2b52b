#pragma once

/// @file
/// From a description's axes to the loops of its passes. No stream is ever permuted or copied.

#include "src/core/plan/Indexing.h"

namespace normkit
{
/// One of the output's axes, or the part of a channel axis that is within a group or between groups.
struct Loop
{
    Axis axis;
    bool is_reduced;
    size_t channels_per_step; ///< 0 if it is not a channel axis.
    size_t groups_per_step;
};

/// Loops, fastest first.
struct Loops
{
    const Loop *begin() const { return all.data(); }
    const Loop *end() const { return all.data() + count; }
    Loop *begin() { return all.data(); }
    Loop *end() { return all.data() + count; }

    size_t count = 0;
    std::array<Loop, max_rank + 1> all;
};

/// The axes of a valid layer that is not empty, in the order in which the output lies in memory.
///
/// Passes number parameters and statistics densely in that order. One that the caller keeps in any other way, be it
/// transposed, with gaps, or broadcast unlike its twin, is *staged*: a pass copies it to or from the workspace.
class Geometry
{
public:
    /// For `repeats_values`, see `Abilities`.
    Geometry(const Description &layer, const Indexings &indexings, bool repeats_values);

    /// Fills in the loops and the counts of a pass that has its operation, operands, encodings and statistics.
    void arrange(Pass &pass) const;

    /// The same for `Operation::Pixels`, whose input is described along the output's axes.
    void arrange_pixels(Pass &pass) const;

    bool is_staged(Operand operand) const;
    /// Of a staged operand, in elements.
    size_t staged_count(Operand operand) const;
    /// The same as `arrange`, for a pass that copies an operand into the workspace, or out of it.
    void arrange_copy(Operand operand, bool is_inwards, Pass &pass) const;
    /// The same, for a pass that sums a staged gradient, in F32, along the loops where the caller's does not vary. A
    /// copy out of the workspace starts from those sums.
    void arrange_sum(Operand gradient, Pass &pass) const;
    /// The same, for a pass whose input and output are dense and hold an element for each group.
    void arrange_per_group(Pass &pass) const;

private:
    Axis axis_of(size_t dimension) const;
    void insert(const Loop &loop);
    void insert_channels();
    void insert_channel_axis(Axis axis, size_t channels_per_step);
    bool take_as_packs(const Axis &lanes, const Axis &packs);
    void number_parameters_and_statistics();
    size_t stride_of(Operand operand, const Loop &loop) const;
    size_t period_of(Operand operand) const;
    void nest(const Loops &loops, bool may_have_lanes, Pass &pass) const;
    const Loop *take_lanes(const Loops &merged, Pass &pass) const;

    const Description &_layer;
    const Indexings &_indexings;
    const bool _repeats_values;
    size_t _channels_per_group = 1;
    size_t _num_leading = 0; ///< Loops that stay first whatever their strides: those of packed channels.
    size_t _pack_lanes = 0;
    Axis _packs;
    size_t _num_parameters = 1;
    size_t _num_groups = 1;
    size_t _group_size = 1;
    Loops _loops;
};
} // namespace normkit
