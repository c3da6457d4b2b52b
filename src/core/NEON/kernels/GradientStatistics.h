#pragma once

/// @file
/// The statistics of a backward pass. They are summed in double, where no square overflows or underflows, and where the
/// mean comes out far more exact than a float.

#include "src/core/NEON/kernels/Slopes.h"
#include "src/core/NEON/kernels/Sweep.h"
#include "src/core/NEON/vector/Doubles.h"

namespace normkit::cpu
{
namespace
{
/// 1 or -1 where |x| reaches the threshold, and else 0.
inline Vector sign_from(Vector threshold, Vector x)
{
    return from_bits(bits_of(sign(x)) & ~less(abs(x), threshold));
}

template <bool IsByLane>
struct Measuring
{
    template <size_t Held>
    class Body
    {
    public:
        Body(const GradientBlock &block, const Spot<Held> & /*first*/) : _block(block) {}

        template <size_t N>
        void step(const Spot<N> &spot)
        {
            prefetch_at(_block.upcoming, spot);
            Pack<N> x = spot.masked(load_at(_block.input, spot));
            if (_block.terms == GradientTerms::Squares)
            {
                return for_each_index<N>([&](size_t i) { add_squares(i, widen(x[i])); });
            }
            if (__builtin_expect(_block.terms == GradientTerms::Raw, 1))
            {
                return for_each_index<N>([&](size_t i) { add(i, widen(x[i])); });
            }
            Pack<N> pivots = spot.masked(values_at<IsByLane>(_block.groups.pivots, _block.group_step, spot));
            for_each_index<N>([&](size_t i) { add(i, other_terms(x[i], pivots[i])); });
        }

        void finish(const Spot<Held> &first)
        {
            if constexpr (IsByLane)
            {
                for_each_index<Held>(
                    [&](size_t i)
                    {
                        add_to(_block.first_sums + first.lane + i * width, _sums[i]);
                        add_to(_block.second_sums + first.lane + i * width, _squares[i]);
                    });
            }
            else
            {
                const auto all = [](const Widened *x) { return total((x[0][0] + x[0][1]) + (x[1][0] + x[1][1])); };
                _block.first_sums[first.row * _block.group_step] += all(_sums);
                _block.second_sums[first.row * _block.group_step] += all(_squares);
            }
        }

    private:
        static constexpr size_t chains = IsByLane ? Held : 2;

        Widened other_terms(Vector x, Vector pivot) const
        {
            // A group that needs its pivot lies within a factor of two of it, so the difference is exact.
            return widen(_block.terms == GradientTerms::Shifted ? x - pivot
                         : _block.terms == GradientTerms::Ties  ? abs(sign_from(pivot, x))
                                                                : abs(x));
        }

        void add_squares(size_t index, const Widened &x)
        {
            Widened &squares = _squares[index % chains];
            squares = {{fma(x[0], x[0], squares[0]), fma(x[1], x[1], squares[1])}};
        }

        void add(size_t index, const Widened &x)
        {
            Widened &sums = _sums[index % chains];
            sums = {{sums[0] + x[0], sums[1] + x[1]}};
            add_squares(index, x);
        }

        const GradientBlock &_block;
        Widened _sums[chains]{};
        Widened _squares[chains]{};
    };
};

template <bool IsByLane>
__attribute__((flatten)) void measure_for_gradients(const GradientBlock &given)
{
    const GradientBlock block = given;
    sweep<IsByLane, Measuring<IsByLane>::template Body>(block);
}

template <bool IsByLane>
__attribute__((flatten)) void find_largest(const GradientBlock &block)
{
    for (size_t row = 0; row != block.rows; ++row)
    {
        Vector largest = splat(0.f);
        for_each_spot(row, block.lanes,
                      [&](auto spot)
                      {
                          auto x = spot.masked(load_at(block.input, spot));
                          for_each_index<decltype(spot)::size>(
                              [&](size_t i)
                              {
                                  float *const own = block.groups.pivots + spot.lane + i * width;
                                  IsByLane ? store(own, max(abs(x[i]), load(own)))
                                           : void(largest = max(abs(x[i]), largest));
                              });
                      });
        float lanes[width];
        store(lanes, largest);
        for (size_t lane = 0; !IsByLane && lane != width; ++lane)
        {
            float &own = block.groups.pivots[row * block.group_step];
            own = own < lanes[lane] ? lanes[lane] : own;
        }
    }
}

/// Sums without a pivot leave the variance this many times their rounding errors, which are about 1e-15.
constexpr float max_squared_mean = 0x1p24f;
/// Below this mean and deviation, no difference from the mean overflows, even times `tiny_prescale`.
constexpr float huge_magnitude = 0x1p64f;

struct DerivedGroups
{
    Doubles mean, centre, scale, bend, cancellation, magnitude;
};

inline DerivedGroups derive_groups(const GradientDerivation &job, Doubles first, Doubles second, Doubles pivot)
{
    const Deviation &rule = *job.deviation;
    const bool is_measured = job.weight != 0;
    const Doubles offset = is_measured ? first * job.weight : Doubles{};
    const Doubles mean = is_measured ? pivot + offset : first;
    const Doubles raw = is_measured ? second * job.weight - offset * offset : second;
    const Doubles variance = is_measured ? (raw < 0 ? Doubles{} : raw) : raw;
    const Doubles root = sqrt(variance + double{rule.inside});
    const Doubles floor = Doubles{} + double{rule.floor};
    const Doubles divisor = (root < floor ? floor : root) + double{rule.outside};
    // Halving the exponent gives about the deviation. A number 2^36 times that has units of the centre's grid.
    const auto rounder = Doubles((DoubleBits(variance) >> 1) + (uint64_t{1023 + 2 * 36} << 51));
    const Doubles scale = double{rule.gain} / (divisor * double{job.prescale});
    const Doubles bend = rule.outside == 0 ? Doubles{} + 1 : divisor / root;
    return {mean,
            is_measured ? (mean + rounder) - rounder : mean,
            is_measured ? (divisor == 0 ? Doubles{} : scale) : scale,
            ((root < floor) | (root == 0)) ? Doubles{} : bend * (-job.weight / rule.gain / rule.gain),
            offset * offset > variance * double{max_squared_mean} ? Doubles{} + 1 : Doubles{},
            (mean < 0 ? -mean : mean) + root};
}

inline __attribute__((flatten)) GradientFindings derive_for_gradients(const GradientDerivation &job)
{
    const GroupCoefficients &groups = job.groups;
    Bits cancels{};
    Bits is_tiny{};
    Bits is_huge{};
    for (size_t index = 0; index < job.count; index += width)
    {
        Widened first = load_doubles(job.first_sums + index);
        Widened second = load_doubles(job.second_sums + index);
        const Vector pivot = job.has_pivots ? load(groups.pivots + index) : splat(0.f);
        Widened pivots = widen(pivot);
        const DerivedGroups low = derive_groups(job, first[0], second[0], pivots[0]);
        const DerivedGroups high = derive_groups(job, first[1], second[1], pivots[1]);

        const Vector centre = narrow(low.centre, high.centre);
        const Vector scale = narrow(low.scale, high.scale);
        Widened rounded = widen(centre);
        // With the rounded scale, so that xh is 0 at the mean.
        Widened factor = widen(min(splat(__FLT_MAX__), scale));
        const double prescale = job.prescale;
        store(groups.centres + index, centre * splat(job.prescale));
        store(groups.scales + index, scale);
        store(groups.shifts + index,
              narrow((rounded[0] - low.mean) * prescale * factor[0], (rounded[1] - high.mean) * prescale * factor[1]));
        store(groups.bends + index, narrow(low.bend, high.bend));
        const Bits own_cancels = less(splat(0.f), narrow(low.cancellation, high.cancellation));
        store(groups.means + index, select(own_cancels, narrow(low.mean, high.mean), pivot));
        cancels |= own_cancels;
        is_tiny |= less(splat(__FLT_MAX__), scale);
        is_huge |= less(splat(huge_magnitude), narrow(low.magnitude, high.magnitude));
    }
    return {any(cancels), any(is_tiny), any(is_huge)};
}
} // namespace
} // namespace normkit::cpu
