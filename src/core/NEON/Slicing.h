#pragma once

/// @file
/// Cuts a local response normalization into independent lines, and lays them out in a buffer.
///
/// The input is converted to F32, a few *slices* at a time, into a buffer with zeros around each slice. A window is
/// then a set of taps at fixed distances, with no edges to clip, and the output may replace the input. A slice is a run
/// of lanes for each position on the *inner* axis, if there is one. The buffer slides along the *outer* axis, which is
/// the window's slowest, or the items' fastest if a slice can hold all that the window spans.

#include "src/core/NEON/Invocation.h"

namespace normkit::cpu
{
/// How far a window reaches along one axis.
struct Reach
{
    size_t before = 0;
    size_t after = 0;

    size_t taps() const { return before + 1 + after; }
    size_t margins() const { return before + after; }
};

struct Slicing
{
    /// The buffer is kept within this, unless a window needs more.
    static constexpr size_t max_floats = 16 << 10;

    explicit Slicing(const Pass &pass);

    /// Whether they are summed by sliding, which from here on is cheaper than adding them. Counted on NEON.
    static bool is_wide(const Taps &taps) { return taps.count > max_width; }

    const Axis *outer;
    const Axis *inner; ///< Or null.
    bool has_outer_window;
    Reach outer_reach;
    Reach inner_reach;
    Reach lane_reach;
    Taps slow_taps;       ///< If there are several, they are summed first, into a plane of their own.
    Taps fast_taps;       ///< Likewise if they are wide.
    size_t lanes;         ///< Of the widest column.
    size_t columns;       ///< Lanes that the window does not span are cut into this many.
    size_t pitch;         ///< Floats in a run of lanes, with its margins.
    size_t slice;         ///< Floats in a slice, with its margins.
    size_t batch;         ///< Slices that are written at a time.
    size_t plane;         ///< Floats for the input's slices.
    size_t planes;        ///< Given squares have a second, and a backward pass has three.
    size_t floats_in_use; ///< The planes, and then the sums.
    size_t floats;        ///< The whole buffer. A backward pass's ends with a plane of doubles, for hard numbers.
    size_t lines_per_run; ///< Of the outer axis, in each column.
    size_t num_lines;
};
} // namespace normkit::cpu
