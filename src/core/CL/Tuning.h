#pragma once

/// @file
/// How a front lets its user choose launch shapes.

#include <functional>
#include <string>

namespace normkit::opencl
{
/// The choices in a launch that do not affect the accuracy. Each is a wish, which is clamped to what the kernel and the
/// tensor allow. Tuners' files hold them, so they keep their meanings.
struct LaunchShape
{
    unsigned int work_group;      ///< Work-items in a work-group.
    unsigned int segment_bytes;   ///< The least that neighbouring work-items read in one piece.
    unsigned int groups_per_unit; ///< Work-groups that a compute unit should be given. Fewer mean a split.
};

/// Runs a pass with a launch shape, on buffers of its own, and returns the seconds that the device took.
using Trial = std::function<double(const LaunchShape &)>;

/// Is asked about each pass of a layer that is being configured, given the device's `model_of` and the pass's key.
using Tuner = LaunchShape (*)(const std::string &model, const std::string &key, const LaunchShape &standard,
                              const Trial &trial);

/// For all layers that are configured from now on. It may be null.
void set_tuner(Tuner tuner);
} // namespace normkit::opencl
