#pragma once

#include <string>
#include <vector>

namespace normkit::cpu
{
struct Kernels;

/// The kernels, compiled for one instruction set.
struct CpuPath
{
    const char *name; ///< Such as "avx2", "neon" or "neon-fp16".
    const Kernels *kernels;
};

/// The paths in this build that this CPU can run, fastest first.
const std::vector<CpuPath> &available_paths();

/// The path that newly configured layers take: the selected one, else the one that `NORMKIT_CPU_PATH` names, else the
/// fastest. Throws if the variable names a path that is not available.
const CpuPath &active_path();

/// Makes a path the active one; an empty name restores the default. Throws if it is not available.
void select_path(const std::string &name);
} // namespace normkit::cpu
