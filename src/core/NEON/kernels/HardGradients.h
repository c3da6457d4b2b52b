#pragma once

/// @file
/// The sweeps of a backward pass in double: for extreme magnitudes, for outliers, and for the L1 and max norms. They
/// take F32, a vector at a time.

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

inline Widened operator*(const Widened &a, const Widened &b)
{
    return {{a[0] * b[0], a[1] * b[1]}};
}
inline Widened operator+(const Widened &a, const Widened &b)
{
    return {{a[0] + b[0], a[1] + b[1]}};
}
inline Widened operator-(const Widened &a, const Widened &b)
{
    return {{a[0] - b[0], a[1] - b[1]}};
}
inline Vector narrow(const Widened &x)
{
    return narrow(x[0], x[1]);
}
inline Widened splat_doubles(double value)
{
    // Subtracting keeps the sign of a zero.
    return {{value - Doubles{}, value - Doubles{}}};
}

/// What the sweeps work out of an element.
template <bool IsByLane>
class ElementsInDouble
{
public:
    ElementsInDouble(const GradientBlock &block, const Spot<1> &first, const HardBlock &hard)
        : _block(block), _hard(hard), _group(group_index<IsByLane>(block, first)),
          _pivot(of_groups<IsByLane>(block, block.groups.pivots, first)[0]), _mean(held(hard.groups.means)),
          _scale(held(hard.groups.scales))
    {
    }

    void finish(const Spot<1> & /*first*/) {}

protected:
    Widened held(const double *array) const
    {
        return IsByLane ? load_doubles(array + _group) : splat_doubles(array[_group]);
    }
    Widened parameter(const float *array, const Spot<1> &spot) const
    {
        return widen((_hard.has_parameters_by_lane ? values_at<true>(array, _block.parameter_step, spot)
                                                   : values_at<false>(array, _block.parameter_step, spot))[0]);
    }
    static Vector stream(const Rows &rows, const Spot<1> &spot) { return load_at<float>(rows, spot)[0]; }

    Widened normalized(const Spot<1> &spot) const { return (widen(stream(_block.input, spot)) - _mean) * _scale; }

    Widened sloped(const Spot<1> &spot) const
    {
        const Widened dy = widen(stream(_block.incoming, spot));
        return _block.slopes != nullptr ? dy * widen(load(slopes_at(_block, spot))) : dy;
    }

    const GradientBlock &_block;
    const HardBlock &_hard;
    ptrdiff_t _group;
    Vector _pivot;
    Widened _mean;
    Widened _scale;
};

template <bool IsByLane>
class MeasuringInDouble
{
public:
    MeasuringInDouble(const GradientBlock &block, const Spot<1> &first, const HardBlock &hard)
        : _block(block), _terms(hard.terms), _pivot(of_groups<IsByLane>(block, block.groups.pivots, first)[0])
    {
    }

    void step(const Spot<1> &spot)
    {
        // A group that needs its pivot lies within a factor of two of it, so the difference is exact.
        const Vector x = load_at<float>(_block.input, spot)[0];
        const Vector term = spot.masked(Pack<1>{{_terms == ExactTerms::Differences ? x - _pivot
                                                 : _terms == ExactTerms::Ties      ? abs(sign_from(_pivot, x))
                                                                                   : abs(x)}})[0];
        const Widened wide = widen(term);
        _peak = max(abs(term), _peak);
        _first.add(0, wide);
        _squares.add(0, wide * wide);
    }

    void finish(const Spot<1> &first)
    {
        raise_peaks<IsByLane>(_block.sums.peaks + group_index<IsByLane>(_block, first), _peak);
        _first.add_to_sums(_block.sums.first, _block.group_step, first);
        _squares.add_to_sums(_block.sums.squares, _block.group_step, first);
    }

private:
    const GradientBlock &_block;
    ExactTerms _terms;
    Vector _pivot;
    Vector _peak = splat(0.f);
    DoubleSums<IsByLane, 1> _first;
    DoubleSums<IsByLane, 1> _squares;
};

template <bool IsByLane>
struct PreactivatingInDouble : ElementsInDouble<IsByLane>
{
    using ElementsInDouble<IsByLane>::ElementsInDouble;

    void step(const Spot<1> &spot)
    {
        const GradientBlock &block = this->_block;
        Widened z = this->normalized(spot) * this->parameter(block.gamma, spot) + this->parameter(block.beta, spot);
        if (block.bypass.data != nullptr)
        {
            z = z + widen(this->stream(block.bypass, spot));
        }
        store_at(slopes_at(block, spot), spot, {{narrow(z)}});
    }
};

template <bool IsByLane>
class ReducingInDouble : public ElementsInDouble<IsByLane>
{
public:
    using ElementsInDouble<IsByLane>::ElementsInDouble;

    void step(const Spot<1> &spot)
    {
        const Widened h = this->sloped(spot) * this->parameter(_block.gamma, spot);
        _h.add(0, spot.masked(h));
        _products.add(0, spot.masked(h * this->normalized(spot)));
    }

    void finish(const Spot<1> &first)
    {
        _h.add_to_sums(_block.sums.h, _block.group_step, first);
        _products.add_to_sums(_block.sums.products, _block.group_step, first);
    }

private:
    using ElementsInDouble<IsByLane>::_block;

    DoubleSums<IsByLane, 1> _h;
    DoubleSums<IsByLane, 1> _products;
};

template <bool IsByLane>
class ApplyingInDouble : public ElementsInDouble<IsByLane>
{
public:
    ApplyingInDouble(const GradientBlock &block, const Spot<1> &first, const HardBlock &hard)
        : ElementsInDouble<IsByLane>(block, first, hard)
    {
        if (block.is_measured && block.output.data != nullptr)
        {
            _shift = hard.mean_weight != 0 ? this->held(block.sums.h) * splat_doubles(-hard.mean_weight) : _shift;
            _bend = this->held(block.sums.products) * this->held(hard.groups.bends);
        }
    }

    void step(const Spot<1> &spot)
    {
        const Widened xh = this->normalized(spot);
        const Widened dz = this->sloped(spot);
        add_to_parameters(_block.gamma_sums, spot, dz * xh);
        add_to_parameters(_block.beta_sums, spot, dz);
        if (_block.output.data != nullptr)
        {
            write_output(spot, dz, xh);
        }
        if (_block.bypass_gradient.data != nullptr)
        {
            store_at(spot.template in<float>(_block.bypass_gradient), spot, {{narrow(dz)}});
        }
    }

private:
    using ElementsInDouble<IsByLane>::_block;
    using ElementsInDouble<IsByLane>::_hard;

    void write_output(const Spot<1> &spot, const Widened &dz, const Widened &xh) const
    {
        Widened result = dz * this->parameter(_block.gamma, spot);
        if (_block.is_measured)
        {
            const Widened bent =
                _hard.bends_by_sign ? widen(sign_from(this->_pivot, this->stream(_block.input, spot))) : xh;
            result = result + (bent * _bend + _shift);
        }
        result = result * this->_scale;
        if (_block.addend.data != nullptr)
        {
            result = result + widen(this->stream(_block.addend, spot));
        }
        store_at(spot.template in<float>(_block.output), spot, {{narrow(result)}});
    }

    void add_to_parameters(double *sums, const Spot<1> &spot, const Widened &terms) const
    {
        if (sums != nullptr)
        {
            sums += spot.row * _block.parameter_step;
            const Widened own = spot.masked(terms);
            _hard.has_parameters_by_lane ? add_to(sums + spot.lane, own) : void(*sums += total(own[0] + own[1]));
        }
    }

    Widened _shift{};
    Widened _bend{};
};

template <template <bool> class Sweeping, bool IsByLane>
struct OfOneVector
{
    template <size_t>
    using Body = Sweeping<IsByLane>;
};

template <template <bool> class Sweeping, bool IsByLane>
__attribute__((flatten)) void in_double(const GradientBlock &block, const HardBlock &given)
{
    const HardBlock hard = given;
    sweep<IsByLane, OfOneVector<Sweeping, IsByLane>::template Body, 1>(block, hard);
}
} // namespace
} // namespace normkit::cpu
