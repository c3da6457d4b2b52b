#pragma once

/// @file
/// The sweeps of a backward pass that take the incoming gradient, and the table of all its kernels.

#include "src/core/NEON/kernels/HardGradients.h"
#include "src/core/plan/Build.h"

namespace normkit::cpu
{
namespace
{
/// The sums of dz * xh and of dz for each row, as vectors, while a kernel goes from strip to strip.
struct RowTotals
{
    Vector gamma[max_rows_by_lane];
    Vector beta[max_rows_by_lane];
};

template <typename T, GradientForm Form, bool IsRamp = false>
struct Sweeps
{
    static constexpr bool by_lane = has_groups_by_lane(Form);
    static constexpr bool is_held = holds_parameters(Form);

    /// What every sweep works out of an element. A sweep has no registers for the members that it does not use.
    template <size_t Held>
    class Elements
    {
    public:
        Elements(const GradientBlock &block, const Spot<Held> &first)
            : _block(block), _centres(held(block.groups.centres, first)), _scales(held(block.groups.scales, first)),
              _shifts(held(block.groups.shifts, first))
        {
            if constexpr (is_held)
            {
                _gamma = of_parameters(block.gamma, first);
                Pack<Held> beta = of_parameters(block.beta, first);
                _steepness = pack_of<Held>([&](size_t i) { return _scales[i] * _gamma[i]; });
                _intercept = pack_of<Held>([&](size_t i) { return fma(_shifts[i], _gamma[i], beta[i]); });
            }
        }

        void finish(const Spot<Held> & /*first*/) {}

    protected:
        Pack<Held> held(const float *array, const Spot<Held> &first) const
        {
            return of_groups<by_lane>(_block, array, first);
        }
        template <size_t N>
        Pack<N> of_parameters(const float *array, const Spot<N> &spot) const
        {
            return values_at<has_parameters_by_lane(Form)>(array, _block.parameter_step, spot);
        }

        template <size_t N>
        Pack<N> centred(const Spot<N> &spot) const
        {
            Pack<N> x = load_at<T>(_block.input, spot);
            return pack_of<N>([&](size_t i) { return x[i] - _centres[i]; });
        }

        template <size_t N>
        Pack<N> normalized(const Pack<N> &d) const
        {
            return pack_of<N>([&](size_t i) { return fma(d[i], _scales[i], _shifts[i]); });
        }

        template <size_t N>
        Pack<N> gamma_at(const Spot<N> &spot) const
        {
            return is_held ? pack_of<N>([&](size_t i) { return _gamma[i]; }) : of_parameters(_block.gamma, spot);
        }

        /// d is x less the centre.
        template <size_t N>
        Pack<N> preactivated(const Spot<N> &spot, const Pack<N> &d) const
        {
            Pack<N> z = pack_of<N>([&](size_t i) { return fma(d[i], _steepness[i], _intercept[i]); });
            if constexpr (!is_held)
            {
                Pack<N> xh = normalized(d);
                Pack<N> gamma = gamma_at(spot);
                Pack<N> beta = of_parameters(_block.beta, spot);
                z = pack_of<N>([&](size_t i) { return fma(xh[i], gamma[i], beta[i]); });
            }
            if (_block.bypass.data != nullptr)
            {
                Pack<N> bypass = load_at<T>(_block.bypass, spot);
                z = pack_of<N>([&](size_t i) { return z[i] + bypass[i]; });
            }
            return z;
        }

        /// The incoming gradient, times the activation's slope.
        template <size_t N>
        Pack<N> sloped(const Spot<N> &spot, const Pack<N> &d) const
        {
            Pack<N> dy = load_at<T>(_block.incoming, spot);
            if constexpr (IsRamp)
            {
                Pack<N> z = preactivated(spot, d);
                return pack_of<N>([&](size_t i) { return times_ramp(dy[i], z[i], _block.ramp); });
            }
            if (_block.slopes != nullptr)
            {
                dy = pack_of<N>([&](size_t i) { return dy[i] * load(slopes_at(_block, spot) + i * width); });
            }
            return dy;
        }

        const GradientBlock &_block;
        Pack<Held> _centres;
        Pack<Held> _scales;
        Pack<Held> _shifts;
        Pack<Held> _gamma{};
        Pack<Held> _steepness{}; ///< z = d * steepness + intercept
        Pack<Held> _intercept{};
    };

    template <size_t Held>
    struct Preactivating : Elements<Held>
    {
        using Elements<Held>::Elements;

        template <size_t N>
        void step(const Spot<N> &spot)
        {
            store_at(slopes_at(this->_block, spot), spot, this->preactivated(spot, this->centred(spot)));
        }
    };

    /// With a ramp, the pivots are the centres. Gamma that is held multiplies the sums instead of their terms.
    template <size_t Held>
    class Reducing : public Elements<Held>
    {
    public:
        Reducing(const GradientBlock &block, const Spot<Held> &first)
            : Elements<Held>(block, first), _pivots(this->held(block.groups.pivots, first))
        {
        }

        template <size_t N>
        void step(const Spot<N> &spot)
        {
            prefetch_at<T, by_lane>(_block.ahead, spot, _block.input, _block.incoming);
            Pack<N> x = load_at<T>(_block.input, spot);
            Pack<N> d = spot.masked(pack_of<N>([&](size_t i) { return x[i] - _pivots[i]; }));
            Pack<N> h = this->sloped(spot, d);
            if constexpr (!is_held)
            {
                Pack<N> gamma = this->gamma_at(spot);
                h = pack_of<N>([&](size_t i) { return h[i] * gamma[i]; });
            }
            h = spot.masked(h);
            for_each_index<N>([&](size_t i) { _h[i] = _h[i] + h[i]; });
            for_each_index<N>([&](size_t i) { _products[i] = fma(h[i], d[i], _products[i]); });
            if (!IsRamp && _block.measures)
            {
                _moments.add(_block.is_exact, spot.masked(x), d);
            }
        }

        void finish(const Spot<Held> &first)
        {
            if constexpr (is_held)
            {
                Pack<Held> gamma = by_lane ? first.masked(this->_gamma) : this->_gamma;
                for_each_index<decltype(_h)::count>(
                    [&](size_t i)
                    {
                        _h[i] = _h[i] * gamma[i];
                        _products[i] = _products[i] * gamma[i];
                    });
            }
            add_running_sums(_h, _products, _block.sums.h, _block.sums.products, _block.group_step, first);
            if (_block.watches_outliers)
            {
                for_each_index<decltype(_h)::count>([&](size_t i) { _h[i] = abs(_h[i]); });
                add_running_sums(_h, _h, _block.sums.magnitudes, nullptr, _block.group_step, first);
            }
            if (!IsRamp && _block.measures)
            {
                _moments.finish(_block, first);
            }
        }

    private:
        using Elements<Held>::_block;

        Pack<Held> _pivots;
        RunningSums<by_lane, Held> _h;
        RunningSums<by_lane, Held> _products;
        Moments<by_lane, Held> _moments;
    };

    template <size_t Held>
    class Applying : public Elements<Held>
    {
    public:
        Applying(const GradientBlock &block, const Spot<Held> &first, RowTotals &totals)
            : Elements<Held>(block, first), _totals(totals), _means(this->held(block.groups.means, first)),
              _bends(this->held(block.groups.bends, first))
        {
        }

        template <size_t N>
        void step(const Spot<N> &spot)
        {
            prefetch_at<T, by_lane>(_block.ahead, spot, _block.input, _block.incoming);
            Pack<N> d = this->centred(spot);
            Pack<N> xh = this->normalized(d);
            Pack<N> dz = this->sloped(spot, d);
            add_to_parameters(spot, spot.masked(dz), spot.masked(xh));
            if (_block.output.data != nullptr)
            {
                write_output(spot, dz, xh);
            }
            if (_block.bypass_gradient.data != nullptr)
            {
                store_at(spot.template in<T>(_block.bypass_gradient), spot, dz);
            }
        }

        void finish(const Spot<Held> &first)
        {
            if constexpr (is_held)
            {
                add_running_sums(_gamma_sums, _beta_sums, _block.gamma_sums, _block.beta_sums, _block.parameter_step,
                                 first);
            }
        }

    private:
        using Elements<Held>::_block;

        template <size_t N>
        void write_output(const Spot<N> &spot, const Pack<N> &dz, const Pack<N> &xh) const
        {
            prefetch_at<T, by_lane>(_block.ahead, spot, _block.output);
            Pack<N> gamma = this->gamma_at(spot);
            // With constant statistics, not even an infinite x reaches the output.
            Pack<N> result =
                _block.is_measured
                    ? pack_of<N>([&](size_t i) { return fma(dz[i], gamma[i], fma(xh[i], _bends[i], _means[i])); })
                    : pack_of<N>([&](size_t i) { return dz[i] * gamma[i]; });
            result = pack_of<N>([&](size_t i) { return result[i] * this->_scales[i]; });
            if (_block.addend.data != nullptr)
            {
                Pack<N> addend = load_at<T>(_block.addend, spot);
                result = pack_of<N>([&](size_t i) { return result[i] + addend[i]; });
            }
            store_at(spot.template in<T>(_block.output), spot, result);
        }

        template <size_t N>
        void add_to_parameters(const Spot<N> &spot, const Pack<N> &dz, const Pack<N> &xh)
        {
            const auto add = [&](const double *sums, RunningSums<by_lane, Held> &chains, float *pending,
                                 Vector *of_rows, const auto &with_term)
            {
                if constexpr (is_held)
                {
                    for_each_index<N>([&](size_t i) { chains[i] = with_term(i, chains[i]); });
                }
                else if (sums != nullptr && by_lane)
                {
                    for_each_index<N>([&](size_t i) { of_rows[spot.row] = with_term(i, of_rows[spot.row]); });
                }
                else if (sums != nullptr)
                {
                    pending = pending + spot.row * _block.pending_step + spot.lane;
                    for_each_index<N>([&](size_t i)
                                      { store(pending + i * width, with_term(i, load(pending + i * width))); });
                }
            };
            add(_block.gamma_sums, _gamma_sums, _block.pending_gamma, _totals.gamma,
                [&](size_t i, Vector sum) { return fma(dz[i], xh[i], sum); });
            add(_block.beta_sums, _beta_sums, _block.pending_beta, _totals.beta,
                [&](size_t i, Vector sum) { return sum + dz[i]; });
        }

        RowTotals &_totals;
        Pack<Held> _means;
        Pack<Held> _bends;
        RunningSums<by_lane, Held> _gamma_sums;
        RunningSums<by_lane, Held> _beta_sums;
    };
};

template <typename T, GradientForm Form>
__attribute__((flatten)) void preactivate(const GradientBlock &block)
{
    sweep<has_groups_by_lane(Form), Sweeps<T, Form>::template Preactivating>(block);
}

template <typename T, GradientForm Form, bool IsRamp>
__attribute__((flatten)) void reduce_gradients(const GradientBlock &block)
{
    sweep<has_groups_by_lane(Form), Sweeps<T, Form, IsRamp>::template Reducing>(block);
}

template <typename T, GradientForm Form, bool IsRamp>
__attribute__((flatten)) void apply_gradients(const GradientBlock &block)
{
    RowTotals totals;
    const bool has_totals =
        Form == GradientForm::GroupsByLane && (block.gamma_sums != nullptr || block.beta_sums != nullptr);
    for (size_t row = 0; has_totals && row != block.rows; ++row)
    {
        totals.gamma[row] = totals.beta[row] = splat(0.f);
    }
    sweep<has_groups_by_lane(Form), Sweeps<T, Form, IsRamp>::template Applying>(block, totals);
    for (Spot<1> spot{}; has_totals && spot.row != block.rows; ++spot.row)
    {
        add_running_sums<false, 1>({{totals.gamma[spot.row]}}, {{totals.beta[spot.row]}}, block.gamma_sums,
                                   block.beta_sums, block.parameter_step, spot);
    }
}

inline __attribute__((flatten)) void flush_sums(float *pending, double *sums, size_t count)
{
    size_t index = 0;
    for (; index + width <= count; index += width)
    {
        add_to(sums + index, widen(load(pending + index)));
        store(pending + index, splat(0.f));
    }
    for (; index != count; ++index)
    {
        sums[index] += pending[index];
        pending[index] = 0.f;
    }
}

inline __attribute__((flatten)) void total_sums(const double *sums, size_t arrays, size_t stride, size_t count,
                                                float scale, float *totals)
{
    for (size_t index = 0; index < count; index += width)
    {
        Widened sum{};
        for (size_t array = 0; array != arrays; ++array)
        {
            Widened term = load_doubles(sums + array * stride + index);
            sum = {{sum[0] + term[0], sum[1] + term[1]}};
        }
        store(totals + index, narrow(sum[0] * double{scale}, sum[1] * double{scale}));
    }
}

/// A type that is left out goes through F32. BF16 needs no more than shifts for that, and code is scarce on phones.
template <typename T, Storage Type>
constexpr TypedGradientKernels make_typed_gradient_kernels()
{
    TypedGradientKernels kernels{};
    if constexpr (is_built(Type) && (Type != Storage::BF16 || width > 4))
    {
        kernels.measure[0] = measure_for_gradients<T, false>;
        kernels.measure[1] = measure_for_gradients<T, true>;
        for_each_index<num_gradient_forms>(
            [&](auto index)
            {
                constexpr auto form = GradientForm(index.value);
                kernels.preactivate[index.value] = preactivate<T, form>;
                kernels.reduce[index.value][0] = reduce_gradients<T, form, false>;
                kernels.apply[index.value][0] = apply_gradients<T, form, false>;
                if constexpr (holds_parameters(form))
                {
                    kernels.reduce[index.value][1] = reduce_gradients<T, form, true>;
                    kernels.apply[index.value][1] = apply_gradients<T, form, true>;
                }
            });
    }
    return kernels;
}

/// It is a template so that an extension, which does not name it, instantiates no kernel of these types.
template <typename F32, typename Half, typename Brain, typename... Integers>
constexpr GradientKernels gradient_kernels = {
    {make_typed_gradient_kernels<F32, Storage::F32>(), make_typed_gradient_kernels<Half, Storage::F16>(),
     make_typed_gradient_kernels<Brain, Storage::BF16>()},
    derive_for_gradients,
    conclude_for_gradients,
    take_slopes,
    {in_double<MeasuringInDouble, false>, in_double<MeasuringInDouble, true>},
    {in_double<PreactivatingInDouble, false>, in_double<PreactivatingInDouble, true>},
    {in_double<ReducingInDouble, false>, in_double<ReducingInDouble, true>},
    {in_double<ApplyingInDouble, false>, in_double<ApplyingInDouble, true>},
    flush_sums,
    total_sums};
} // namespace
} // namespace normkit::cpu
