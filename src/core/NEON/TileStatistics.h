#pragma once

/// @file
/// The numerical method of every layer that normalizes by moments.
///
/// Variance = mean square - mean^2 takes one sweep, but cancels when the mean is far from 0. So the sums are of
/// x - pivot, and each group is checked afterwards. Ordinary data has a pivot of 0, passes at once, and pays for the
/// check alone. Where a few elements foretell a far mean, they give the pivots. A group that still fails is measured
/// again around the mean that it gave, which is nearer by a factor of a million. One whose squares overflow or
/// underflow is *hard*: it is measured again, multiplied by a power of two, and finished in double.
///
/// The result is applied as x * scale + shift. That too would cancel for a far mean, and such a group first has its
/// pivot subtracted, as its *centre*, which is exact. A gate's product has been rounded by then, so one with a far mean
/// is treated as hard: the prologue forms that in double.

#include "src/core/NEON/Measurer.h"

namespace normkit::cpu
{
/// Fills the sums and the sums of squares for all the parts of a sweep.
using SweepRunner = Callback<const Sweep &, float *, float *>;

class TileStatistics
{
public:
    /// The memory has `Capacities::floats_for_statistics`.
    TileStatistics(const Invocation &invocation, const Tiling &tiling, const Capacities &capacities, float *memory);

    /// For a tile whose statistics are given, or that has none.
    void take_given(const Tile &tile);
    /// Moves to another tile if it has the same given statistics and parameters, and says whether it did.
    bool move_to(const Tile &tile);

    /// `is_sum_stored` says that the prologue's sum has been stored already.
    void measure(const Tile &tile, Measurer &sampler, const SweepRunner &run, bool is_sum_stored);
    /// Writes the saved and running statistics of a measured tile.
    void save(const Workspace &workspace) const;

    const Tile &tile() const { return _tile; }
    size_t num_groups() const { return _count; }

    // Each group's output is (x * factor - centre) * scale + shift. The arrays are padded.
    const float *scale() const { return _scale; }
    const float *shift() const { return _shift; }
    /// Null for zeros, and then so are the factors.
    const float *centres() const { return _has_centres ? _centres : nullptr; }
    /// Null for ones.
    const float *factors() const { return _has_factors ? _factors : nullptr; }

private:
    /// In the units of x * factor.
    struct Moments
    {
        double factor;
        double offset; ///< From the pivot to the mean.
        double variance;
    };

    /// Whether an Along tile's means are expected to be far.
    enum class Forecast
    {
        None,
        Near,
        Far
    };

    void begin(const Tile &tile);
    Findings measure_items(Measurer &sampler);
    Findings measure_lanes(Measurer &sampler);
    Findings refine(Findings findings, Check check);
    size_t count_far_groups(Measurer &sampler, size_t groups, size_t elements, float limit);
    void move_all_pivots(size_t terms);
    void ensure_pivots();
    Tile subtile(Range groups) const;
    void sweep(Range groups, bool uses_pivots);
    /// Visits runs of the groups whose scale is at most 0 and at least `lowest`. An Across tile is one run, or none.
    void for_each_marked(float lowest, const Callback<Range> &visit) const;
    Findings derive(Check check);
    void square_norms(Range groups);
    bool take_scales(const float *given);
    void save_divisors() const;

    // HardGroups.cpp has these.
    void begin_hard_groups();
    void resolve_hard_groups();
    void resolve_hard_given(const float *means, const float *spreads);
    void resolve_far_products();
    void resolve_scaled_groups();
    bool is_far(const Moments &moments, double mean) const;
    bool revise(size_t group);
    void resolve(size_t group, double pivot, const Moments &moments, double ratio, bool may_fold);
    Moments moments(size_t group) const;
    /// Epsilon is measured in `unit`s.
    double deviation(const Moments &moments, double unit = 1) const;
    /// What one step of the input is worth in that group.
    double input_scale(size_t group) const;

    const Invocation &_invocation;
    const Pass &_pass;
    const Tiling &_tiling;
    float *_sums;
    float *_squares;
    float *_pivots;
    float *_factors;
    float *_scale;
    float *_shift;
    float *_centres;
    const SweepRunner *_run = nullptr;
    Tile _tile{};
    size_t _count = 0;
    Forecast _forecast = Forecast::None;
    bool _has_pivots = false;
    bool _has_factors = false;
    bool _has_centres = false;
    bool _has_hard_groups = false;
    bool _is_swept = false;
    bool _is_sum_stored = false;
};
} // namespace normkit::cpu
