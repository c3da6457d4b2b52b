#pragma once

#include "src/core/CL/Job.h"
#include "src/core/CL/LaunchTable.h"

namespace normkit::opencl
{
/// The partial moments that the scratch buffer holds: 2.5 MiB. A layer with more groups than that needs no split.
constexpr size_t max_partials = size_t{1} << 17;

/// Divides a pass that is not empty among the work-groups of normalize.cl.
Launches<Normalization> plan_normalization(const Pass &pass, const Addresses &addresses, const Machine &machine,
                                           const LaunchShape &shape);

/// The local memory that a work-item of a kernel that measures needs.
constexpr size_t cell_bytes(const Tiling &tiling)
{
    return (tiling.is_across ? tiling.width : 1) * sizeof(Moments);
}
} // namespace normkit::opencl
