#pragma once

/// @file
/// The list of passes that computes a layer.

#include "src/core/plan/Backend.h"
#include "src/core/plan/Description.h"

namespace normkit
{
/// Where a pass finds one of its operands: in one of the caller's tensors, or at an offset in the workspace.
struct Place
{
    static constexpr Place of(Operand operand) { return {operand, false, 0}; }

    Operand operand;
    bool is_in_workspace;
    size_t offset;
};
using Places = std::array<Place, num_operands>;

struct Step
{
    /// Leaves the members unset, since planning fills them on every new shape.
    Step() {} // NOLINT(modernize-use-equals-default)

    const char *name;
    bool stages_input; ///< It copies a small input to the workspace, which each share of a run must do for itself.
    Places places;     ///< Of the pass's operands.
    Pass pass;
};

/// A layer of several large passes may be run on one *slab* of whole groups at a time, so that what lies between the
/// passes stays in the cache.
struct Slabs
{
    struct Axis
    {
        size_t size;
        std::array<size_t, num_operands> steps; ///< In bytes, in each of the caller's tensors.
    };

    size_t count = 1;
    size_t rank = 0;
    std::array<Axis, 3> axes; ///< Slowest first.
    /// If not 0, the steps from this one on are for the slabs at the end of the last axis, which are thinner.
    size_t first_for_remainder = 0;
};

struct Steps
{
    /// A multiple of what any back end asks.
    static constexpr size_t alignment = 128;

    /// Sets aside some of the workspace.
    Place allocate(size_t bytes);

    Abilities abilities;   ///< Of the back end that they are for.
    std::vector<Step> all; ///< In order. An empty layer has none.
    size_t workspace_size = 0;
    /// Whether the passes can be cut into shares that do not wait for each other. Slabs always can.
    bool can_be_shared = true;
    Slabs slabs;
    Description stage; ///< Room for describing the parts of a composed layer.
};

/// Validates a layer, completing its description, and lists its passes. It allocates only if `steps` lacks the room.
/// For `configured`, see `validate`.
void plan_steps(Description &layer, Steps &steps, const Description *configured = nullptr);
} // namespace normkit
