#pragma once

/// @file
/// The statistics of a backward pass, and the coefficients that follow from them.

#include "src/core/NEON/kernels/Sweep.h"

namespace normkit::cpu
{
namespace
{
/// The like of `RunningSums`, in double.
template <bool IsByLane, size_t Held>
struct DoubleSums
{
    static constexpr size_t count = RunningSums<IsByLane, Held>::count;

    Widened &operator[](size_t index) { return pairs[index % count]; }

    void add(size_t index, const Widened &x)
    {
        Widened &sums = (*this)[index];
        sums = {{sums[0] + x[0], sums[1] + x[1]}};
    }

    void add_to_sums(double *sums, size_t step, const Spot<Held> &first) const
    {
        if constexpr (IsByLane)
        {
            for_each_index<Held>([&](size_t i) { add_to(sums + first.lane + i * width, pairs[i]); });
        }
        else
        {
            const Doubles folded = pairs[0][0] + pairs[0][1];
            sums[first.row * step] += total(count == 1 ? folded : folded + (pairs[count - 1][0] + pairs[count - 1][1]));
        }
    }

    Widened pairs[count]{};
};

/// What measuring sums.
template <bool IsByLane, size_t Held>
class Moments
{
public:
    template <size_t N>
    void add(bool is_exact, const Pack<N> &x, const Pack<N> &d)
    {
        for_each_index<N>([&](size_t i) { _squares[i] = fma(d[i], d[i], _squares[i]); });
        if (is_exact)
        {
            for_each_index<N>([&](size_t i) { _exact.add(i, widen(x[i])); });
        }
        else
        {
            for_each_index<N>([&](size_t i) { _first[i] = _first[i] + d[i]; });
        }
    }

    void finish(const GradientBlock &block, const Spot<Held> &first) const
    {
        add_running_sums(_first, _squares, block.is_exact ? nullptr : block.sums.first, block.sums.squares,
                         block.group_step, first);
        if (block.is_exact)
        {
            _exact.add_to_sums(block.sums.first, block.group_step, first);
        }
        if (block.watches_outliers)
        {
            double *const peaks = block.sums.peaks + group_index<IsByLane>(block, first);
            for_each_index<IsByLane ? Held : 1>(
                [&](size_t i)
                { raise_peaks<IsByLane>(peaks + i * width, IsByLane ? _squares.vectors[i] : _squares.largest()); });
        }
    }

private:
    RunningSums<IsByLane, Held> _first;
    RunningSums<IsByLane, Held> _squares;
    DoubleSums<IsByLane, Held> _exact;
};

template <typename T, bool IsByLane>
struct Measuring
{
    template <size_t Held>
    class Body
    {
    public:
        Body(const GradientBlock &block, const Spot<Held> &first)
            : _block(block), _pivots(of_groups<IsByLane>(block, block.groups.pivots, first))
        {
        }

        template <size_t N>
        void step(const Spot<N> &spot)
        {
            prefetch_at<T, IsByLane>(_block.ahead, spot, _block.input);
            Pack<N> x = load_at<T>(_block.input, spot);
            _moments.add(_block.is_exact, spot.masked(x),
                         spot.masked(pack_of<N>([&](size_t i) { return x[i] - _pivots[i]; })));
        }

        void finish(const Spot<Held> &first) { _moments.finish(_block, first); }

    private:
        const GradientBlock &_block;
        Pack<Held> _pivots;
        Moments<IsByLane, Held> _moments;
    };
};

template <typename T, bool IsByLane>
__attribute__((flatten)) void measure_for_gradients(const GradientBlock &block)
{
    sweep<IsByLane, Measuring<T, IsByLane>::template Body>(block);
}

/// The sums' rounding errors, about 1e-6 in F32 and 1e-15 in double, are magnified by up to these.
constexpr double max_cancellation_in_floats = 6;
constexpr double max_cancellation_in_doubles = 0x1p24;
/// In a smaller group, the bias of subtracting any float adds up to a fifth of the bound at most, and the float next to
/// the mean serves the elements there best.
constexpr double min_size_for_grid = 0x1p14;
/// With a deviation in this range, no square overflows or underflows, nor its product with any likely gradient.
constexpr float least_plain_deviation = 0x1p-30f;
constexpr float greatest_plain_deviation = 0x1p40f;
/// Below this mean, deviation and r, neither a difference from the mean nor the scale comes near the ends of F32's
/// range.
constexpr float huge_magnitude = 0x1p64f;

/// Half a vector of groups.
struct DerivedGroups
{
    DerivedGroups(const GradientDerivation &job, Doubles first, Doubles second, Doubles pivot)
    {
        const Deviation &rule = *job.deviation;
        const Doubles zero{};
        const bool is_measured = job.weight != 0;
        // A division, since a mean that equals an element must come out exactly.
        const Doubles average = !is_measured ? first : job.is_centred ? first / job.size : zero;
        const Doubles origin = is_measured && job.is_centred ? pivot : zero;
        const Doubles offset = job.is_exact ? average - origin : average;
        mean = job.is_exact ? average : origin + average;
        const Doubles raw = is_measured ? second * job.weight - offset * offset : second;
        const Doubles variance = is_measured ? (raw < 0 ? zero : raw) : raw;
        root = sqrt(variance + double{rule.inside});
        const Doubles floor = zero + double{rule.floor};
        const Doubles divisor = (root < floor ? floor : root) + double{rule.outside};
        const Doubles ratio = double{rule.gain} / divisor;
        scale = is_measured ? (divisor == 0 ? zero : ratio) : ratio;
        // Halving the exponent gives about the deviation. A number 2^36 times that has units of the centre's grid.
        const auto rounder = Doubles((DoubleBits(variance) >> 1) + (uint64_t{1023 + 2 * 36} << 51));
        centre = is_measured && job.size > min_size_for_grid ? (mean + rounder) - rounder : mean;
        bend = zero + 1;
        if (rule.outside != 0)
        {
            bend = divisor / root;
        }
        bend = root < floor + __DBL_MIN__ ? zero : bend * (-job.weight / (double{rule.gain} * rule.gain));
        // Epsilon hides the variance's errors, but in double a constant group gets its exact zeros too.
        excess = offset * offset -
                 (job.are_doubles ? variance * max_cancellation_in_doubles : root * root * max_cancellation_in_floats);
        excess = excess > 0 ? zero + 1 : zero;
    }

    Doubles mean, root, centre, scale, bend, excess;
};

inline __attribute__((flatten)) GradientFindings derive_for_gradients(const GradientDerivation &given)
{
    const GradientDerivation job = given;
    const GroupArrays &groups = job.groups;
    Bits cancels{};
    Bits is_hard{};
    for (size_t index = 0; index < job.count; index += width)
    {
        Widened first = load_doubles(job.sums.first + index);
        Widened second = load_doubles(job.sums.squares + index);
        const Vector pivot = load(groups.pivots + index);
        Widened pivots = widen(pivot);
        const DerivedGroups low(job, first[0], second[0], pivots[0]);
        // A few long rows have no groups in the upper half.
        const DerivedGroups high =
            index + double_width < job.count ? DerivedGroups(job, first[1], second[1], pivots[1]) : low;

        const Vector mean = narrow(low.mean, high.mean);
        const Vector scale = narrow(low.scale, high.scale);
        if (job.are_doubles)
        {
            store_doubles(job.hard.means + index, {{low.mean, high.mean}});
            store_doubles(job.hard.scales + index, {{low.scale, high.scale}});
            store_doubles(job.hard.bends + index, {{low.bend, high.bend}});
        }
        else
        {
            // A mean that is a float is its own centre, so that an element that equals it gives exactly 0.
            Widened rounded = widen(mean);
            const Vector centre = narrow(rounded[0] == low.mean ? low.mean : low.centre,
                                         rounded[1] == high.mean ? high.mean : high.centre);
            // The shift makes up for the rounded ones.
            Widened centres = widen(centre);
            Widened scales = widen(scale);
            store(groups.centres + index, centre);
            store(groups.scales + index, scale);
            store(groups.shifts + index,
                  narrow((centres[0] - low.mean) * scales[0], (centres[1] - high.mean) * scales[1]));
            store(groups.bends + index, narrow(low.bend, high.bend));
        }

        const Bits is_used = ~lanes_from(job.count - index < width ? job.count - index : width);
        const Bits own_cancels = less(splat(0.f), narrow(low.excess, high.excess));
        store(groups.means + index, select(own_cancels, mean, pivot));
        const Vector root = narrow(low.root, high.root);
        const Bits is_plain = less(splat(least_plain_deviation), root) & less(root, splat(greatest_plain_deviation));
        cancels |= own_cancels & is_used;
        const Bits is_huge = less(splat(huge_magnitude), max(scale, abs(mean) + root));
        is_hard |= (is_huge | (job.weight != 0 ? ~is_plain : Bits{})) & is_used;
    }
    return {any(cancels), any(is_hard)};
}

inline __attribute__((flatten)) void conclude_for_gradients(const GradientDerivation &given)
{
    const GradientDerivation job = given;
    const GroupArrays &groups = job.groups;
    for (size_t index = 0; index < job.count; index += width)
    {
        const Vector scale = load(groups.scales + index);
        const Vector at_pivot =
            fma(load(groups.pivots + index) - load(groups.centres + index), scale, load(groups.shifts + index));
        Widened h = load_doubles(job.sums.h + index);
        Widened products = load_doubles(job.sums.products + index);
        Widened scales = widen(scale);
        Widened offsets = widen(at_pivot);
        Widened bends = widen(load(groups.bends + index));
        const auto bend = [&](size_t i) { return bends[i] * (products[i] * scales[i] + h[i] * offsets[i]); };
        store(groups.bends + index, narrow(bend(0), bend(1)));
        store(groups.means + index, job.is_centred ? narrow(h[0] * -job.weight, h[1] * -job.weight) : splat(0.f));
    }
}
} // namespace
} // namespace normkit::cpu
