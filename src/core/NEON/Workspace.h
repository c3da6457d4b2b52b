#pragma once

/// @file
/// The buffers with which one thread normalizes. They are sized for the pass, and so a small one's fit on the stack.

#include "src/core/NEON/Invocation.h"

namespace normkit::cpu
{
/// The least and the usual number of elements that are staged at once. Two buffers of the usual size leave half of L1
/// for what streams through them.
constexpr size_t min_staged_elements = 512;
constexpr size_t usual_staged_elements = 2048;

/// What each kind of array holds, without its padding. All are multiples of `max_width`.
struct Capacities
{
    static constexpr size_t group_arrays = 7;
    static constexpr size_t slot_arrays = 10;
    static constexpr size_t parameter_arrays = 3;

    size_t groups;
    size_t slots;
    size_t parameters;
    size_t staged;
    /// Whether any stream may need a buffer of its own, beside the one for values.
    bool stages_streams;
    /// Whether a group's sums are added from several parts.
    bool has_parts;

    size_t floats_for_statistics() const { return group_arrays * (groups + max_width); }
    /// For each thread.
    size_t floats() const
    {
        return floats_for_statistics() + slot_arrays * (slots + max_width) +
               parameter_arrays * (parameters + max_width) + (stages_streams ? 4 : 1) * (staged + max_width) +
               (has_parts ? 4 * groups : 0);
    }
};

enum class Stage
{
    Values, ///< F32. If streams are staged too, it may be read and cleared past its padding, into `Other`.
    Other,
    Input, ///< The only one that keeps its contents from one sweep to the next.
    Output
};

class Workspace
{
public:
    /// The memory is aligned to a vector.
    Workspace(const Capacities &capacities, void *memory)
        : _capacities(capacities), _statistics(static_cast<float *>(memory)),
          _slots(_statistics + capacities.floats_for_statistics()),
          _parameters(_slots + Capacities::slot_arrays * (capacities.slots + max_width)),
          _staged(_parameters + Capacities::parameter_arrays * (capacities.parameters + max_width))
    {
    }

    const Capacities &capacities() const { return _capacities; }

    float *statistics() const { return _statistics; }
    /// Measuring and applying take turns with these. Two neighbours may hold doubles.
    float *slots(size_t index) const { return _slots + index * (_capacities.slots + max_width); }
    float *parameters(size_t index) const { return _parameters + index * (_capacities.parameters + max_width); }
    /// Null for a stream, unless streams are staged.
    float *staged(Stage stage) const
    {
        const bool exists = stage == Stage::Values || _capacities.stages_streams;
        return exists ? _staged + at(stage) * (_capacities.staged + max_width) : nullptr;
    }
    /// Two doubles for each group, if there are parts.
    void *part_totals() const { return _statistics + _capacities.floats() - 4 * _capacities.groups; }

    /// The block whose values the prologue last formed in `Stage::Input`, by its place in the output.
    struct Formed
    {
        size_t offset;
        const Offsets *row_step;
        size_t lanes;
        size_t rows;
    };
    Formed &formed() const { return _formed; }

private:
    mutable Formed _formed{};
    const Capacities &_capacities;
    float *_statistics;
    float *_slots;
    float *_parameters;
    float *_staged;
};
} // namespace normkit::cpu
