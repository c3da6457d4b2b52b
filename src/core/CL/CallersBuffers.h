#pragma once

/// @file
/// The checks of the buffers that a caller gives to a run.

#include "src/core/CL/Programs.h"
#include "src/core/plan/Description.h"

namespace normkit::opencl
{
/// Finds a given operand at an offset in a buffer, or refuses the buffer.
Location locate_operand(const Programs &programs, const Description &layer, Operand operand, cl_mem buffer,
                        size_t offset);

/// The same for `size` bytes of workspace.
Location locate_workspace(const Programs &programs, const Description &layer, cl_mem buffer, size_t offset,
                          size_t size);

/// OpenCL leaves it undefined what a kernel sees through one buffer while it writes through another that overlaps it.
/// So where the given operands and the workspace have such buffers, they are moved to the parent, in which overlapping
/// elements also show. All others stay in the buffers that the caller gave. `workspace` may be null.
void join_aliases(const Description &layer, Locations &locations, Location *workspace);
} // namespace normkit::opencl
