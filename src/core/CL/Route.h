#pragma once

#include "src/core/CL/Job.h"

namespace normkit::opencl
{
/// A way for normalize.cl to walk a pass. Its runs go along `rows`, a vector at each step, and the outer axes first
/// count the runs of an item and then the items. `lanes` matters only across.
struct Route : Walk
{
    size_t variant = 0;
    size_t lanes_per_group = 1;
    size_t lanes_per_parameter = max_elements;
    size_t lane_period = max_elements;
    size_t runs = 1;
    size_t ragged_length = 0;
    size_t near_runs = 0;         ///< If not 0, this many runs at a time lie side by side in memory.
    bool parameters_vary = false; ///< Within a run. Across, also from run to run.
};

/// Limits on a route.
struct RouteLimits
{
    const Tilings &tilings;
    size_t work_group;
    size_t segment_bytes;
    bool is_brief; ///< Whole vectors along are for the brief kernel.
};

/// The route with the widest accesses and the fullest tiles.
Route choose_route(const Pass &pass, const Addresses &addresses, const RouteLimits &limits);

/// The fewest neighbouring teams whose lanes make whole groups.
size_t teams_per_whole_groups(const Pass &pass, const Route &route, const Tiling &tiling);
} // namespace normkit::opencl
