#pragma once

/// @file
/// The kernels that a backward pass needs for extreme magnitudes, and for the L1 and max norms. They take F32, a vector
/// at a time.

#include "src/core/NEON/kernels/GradientStatistics.h"
#include "src/core/NEON/kernels/Slopes.h"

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
struct MeasuringInDouble
{
    template <size_t Held>
    class Body
    {
    public:
        Body(const GradientBlock &block, const Spot<Held> &first)
            : _block(block), _pivot(of_groups<IsByLane>(block, block.groups.pivots, first)[0])
        {
        }

        void step(const Spot<1> &spot)
        {
            // A group that needs its pivot lies within a factor of two of it, so the difference is exact.
            const Vector x = load_at<float>(_block.input, spot)[0];
            const Vector term = _block.terms == ExactTerms::Differences ? x - _pivot
                                : _block.terms == ExactTerms::Ties      ? abs(sign_from(_pivot, x))
                                                                        : abs(x);
            Widened wide = widen(spot.masked({{term}})[0]);
            _first.add(0, wide);
            _squares.add(0, {{wide[0] * wide[0], wide[1] * wide[1]}});
        }

        void finish(const Spot<Held> &first)
        {
            _first.add_to_sums(_block.sums.first, _block.group_step, first);
            _squares.add_to_sums(_block.sums.squares, _block.group_step, first);
        }

    private:
        const GradientBlock &_block;
        Vector _pivot;
        DoubleSums<IsByLane, Held> _first;
        DoubleSums<IsByLane, Held> _squares;
    };
};

template <bool IsByLane>
__attribute__((flatten)) void measure_in_double(const GradientBlock &block)
{
    sweep<IsByLane, MeasuringInDouble<IsByLane>::template Body, 1>(block);
}

template <bool IsByLane>
__attribute__((flatten)) void find_largest(const GradientBlock &block)
{
    for (size_t row = 0; row != block.rows; ++row)
    {
        Vector largest = splat(0.f);
        for_each_spot<1>(row, block.lanes,
                         [&](const Spot<1> &spot)
                         {
                             const Vector size = abs(spot.masked(load_at<float>(block.input, spot))[0]);
                             float *const own = block.groups.pivots + spot.lane;
                             IsByLane ? store(own, max(size, load(own))) : void(largest = max(size, largest));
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

/// output = `result(x, a function from an array to its value there, the output's address)`
template <bool IsByLane, typename Result>
inline void map_with_groups(const GradientBlock &given, const Result &result)
{
    const GradientBlock block = given;
    for (size_t row = 0; row != block.rows; ++row)
    {
        for_each_spot<1>(row, block.lanes,
                         [&](const Spot<1> &spot)
                         {
                             const auto of = [&](float *GroupArrays::*array)
                             { return of_groups<IsByLane>(block, block.groups.*array, spot)[0]; };
                             float *const to = spot.in<float>(block.output);
                             store_at(to, spot, {{result(load_at<float>(block.input, spot)[0], of, to)}});
                         });
    }
}

template <bool IsByLane>
__attribute__((flatten)) void rescale(const GradientBlock &block)
{
    using G = GroupArrays;
    map_with_groups<IsByLane>(block, [](Vector x, const auto &of, const float * /*output*/)
                              { return fma(x * of(&G::prescales) - of(&G::centres), of(&G::scales), of(&G::shifts)); });
}

template <bool IsByLane>
__attribute__((flatten)) void add_signs(const GradientBlock &block)
{
    using G = GroupArrays;
    map_with_groups<IsByLane>(block, [](Vector x, const auto &of, const float *output)
                              { return fma(sign_from(of(&G::pivots), x), of(&G::bends), load(output)); });
}
} // namespace
} // namespace normkit::cpu
