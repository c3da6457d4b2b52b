#pragma once

/// @file
/// The numerical method of every layer that normalizes by moments.
///
/// Variance = mean square - mean^2 takes one pass, but cancels when the mean is far from 0. So the sums are of
/// x - pivot, with a pivot of 0 at first, and each group is checked afterwards. One that fails is measured again around
/// the mean that it gave, which is nearer by a factor of a million. One whose squares overflow or underflow is measured
/// again, multiplied by a power of two. Ordinary data passes at once, and pays for the check alone.
///
/// The result is applied as x * scale + shift. That too would cancel for a far mean, and such a group first has its
/// pivot subtracted, which is exact.

#include "src/core/NEON/Tiling.h"

namespace normkit::cpu
{
struct alignas(64) Slots
{
    float &operator[](size_t slot) { return values[slot]; }
    float operator[](size_t slot) const { return values[slot]; }

    float values[max_slots + max_width];
};

class TileStatistics
{
public:
    TileStatistics(const Work &work, const Tiling &tiling) : _work(work), _pass(work.pass), _tiling(tiling) {}

    /// Settles a tile whose statistics are given, or that has none.
    void take_given(const Tile &tile);
    /// Moves to another tile if it has the same given statistics and parameters, and says whether it did.
    bool move_to(const Tile &tile);

    /// Starts on a tile that is to be measured into `sums` and `squares`, slot by slot.
    void begin(const Tile &tile);
    /// Chooses pivots from the sums over a sample of `rows`.
    void aim(size_t rows);
    /// Takes the sums over the whole tile. Returns false if it must be measured again.
    bool settle();
    /// Writes the saved and running statistics of a settled tile.
    void save() const;

    /// Repeats the coefficients for the tiling's folded rows.
    void repeat_coefficients();

    const Tile &tile() const { return _tile; }
    bool has_pivots() const { return _has_pivots; }
    /// Whether x * factors + addends must come first, while measuring or, once settled, while applying.
    bool needs_centring() const { return _needs_centring; }

    Slots sums;
    Slots squares;
    Slots pivots;
    Slots factors;
    Slots addends;
    Slots scale;
    Slots shift;

private:
    /// In the units of x * factor.
    struct Moments
    {
        double factor;
        double offset; ///< From the pivot to the mean.
        double variance;
    };

    Moments moments(size_t slot, size_t count) const;
    double deviation(const Moments &moments) const;
    bool is_hard(size_t slot) const { return scale[slot] == unsettled || (_is_rescaled && factors[slot] != 1.f); }
    float pivot(size_t slot) const { return _has_pivots ? pivots[slot] : 0.f; }
    void set_pivot(size_t slot, float pivot);
    void set_factor(size_t slot, float factor);
    bool revise(size_t slot);
    void settle_hard(size_t slot, double pivot, const Moments &moments, double ratio, bool may_fold);
    void settle_hard_given(size_t slot);
    void merge_groups();
    void repeat(Slots &slots) const;

    const Work &_work;
    const Pass &_pass;
    const Tiling &_tiling;
    Tile _tile;
    size_t _attempts;
    bool _has_pivots;
    bool _is_rescaled; ///< Whether `factors` holds any.
    bool _needs_centring;
};
} // namespace normkit::cpu
