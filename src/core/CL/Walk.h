#pragma once

/// @file
/// How a kernel walks a pass: the width of its vectors, and its loops over them.

#include "src/core/CL/Target.h"
#include "src/core/plan/Pass.h"

#include <vector>

namespace normkit::opencl
{
/// Kernels count with 32 bits.
constexpr size_t max_elements = size_t{1} << 31;

// A kernel's position has an index for each stream, and then these.
constexpr size_t parameter_index = num_streams;
constexpr size_t statistic_index = num_streams + 1;
constexpr size_t lane_index = num_streams + 2; ///< Across, a vector's first lane. Else a straddling group's first.
constexpr size_t num_indices = num_streams + 3;

struct KernelLoop
{
    size_t size = 1;
    std::array<size_t, num_indices> step{}; ///< In elements.

    KernelLoop() = default;
    KernelLoop(const Pass &pass, const Axis &axis);
    /// The same, `count` iterations at a time.
    KernelLoop in_steps_of(size_t count) const;
};

/// Fastest first.
using KernelLoops = std::vector<KernelLoop>;

/// Appends the nest's axes from `first` on.
void append(KernelLoops &loops, const Pass &pass, const Nest &nest, size_t first = 0);

size_t count_of(const KernelLoops &loops);

/// How a vector's lanes find their values in a parameter or a statistic.
enum class LaneAccess
{
    OneForAll,
    OneEach, ///< They are a vector too.
    Gathered ///< Each works out its own index.
};

/// normalize.cl explains the terms. Neither list of loops is empty.
struct Walk
{
    bool is_across = false;
    bool straddles = false; ///< The inner loops cover all of an item's groups, and a team takes a stretch of them.
    size_t width = 1;
    KernelLoops inner;
    KernelLoops outer;
    size_t length = 1; ///< A team's vectors.
    /// Its elements, if they need not start and end with a whole vector; or else 0. It may then have one vector fewer.
    size_t ragged_length = 0;

    LaneAccess statistic_access = LaneAccess::OneForAll;
    LaneAccess parameter_access = LaneAccess::OneForAll;
    bool parameters_vary = false; ///< Among a team's vectors.
    size_t lanes_per_group = 1;   ///< Across.
    size_t lanes_per_parameter = 1;
    size_t lane_period = max_elements;

    /// The groups that a work-item has elements of.
    size_t slots() const { return is_across ? width : 1; }
    /// The fewest neighbouring teams whose lanes make whole groups.
    size_t teams_per_whole_groups() const;
};

/// The widest vector, of at most `most` lanes, into which `lanes` divide so that all are aligned in the other loops.
size_t widest_vector(const Pass &pass, const Target &target, size_t most, const KernelLoop &lanes,
                     const KernelLoops &others);

/// The most work-items in a work-group that measures with this walk.
size_t work_group_for(const Walk &walk, const Target &target);

/// Whether it subtracts a mean from a gate's product, and so may need gate.cl.
bool centres_product(const Pass &pass);

/// Whether a pass over pixels writes each one's channels side by side.
bool is_interleaved(const Pass &pass);

/// For any pass but a local response's.
Walk choose_walk(const Pass &pass, const Target &target);
} // namespace normkit::opencl
