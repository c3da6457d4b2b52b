#pragma once

/// @file
/// The sweeps of a backward pass that follow its statistics, and the table of all its kernels.

#include "src/core/NEON/kernels/GradientStatistics.h"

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

template <GradientForm Form>
struct Sweeps
{
    static constexpr bool groups_by_lane = has_groups_by_lane(Form);
    static constexpr bool parameters_by_lane = has_parameters_by_lane(Form);
    /// Whether gamma and beta stay the same along the inner loop.
    static constexpr bool holds_parameters = groups_by_lane == parameters_by_lane;

    /// What every sweep works out of an element.
    template <size_t Held>
    class Elements
    {
    public:
        Elements(const GradientBlock &block, const Spot<Held> &first)
            : _block(block), _centres(of_groups(block.groups.centres, first)),
              _scales(of_groups(block.groups.scales, first)), _shifts(of_groups(block.groups.shifts, first))
        {
            if constexpr (holds_parameters)
            {
                _gamma = of_parameters(block.gamma, first);
            }
        }

        void finish(const Spot<Held> & /*first*/) {}

    protected:
        template <size_t N>
        Pack<N> of_groups(const float *array, const Spot<N> &spot) const
        {
            return values_at<groups_by_lane>(array, groups_by_lane ? 0 : _block.group_step, spot);
        }
        template <size_t N>
        Pack<N> of_parameters(const float *array, const Spot<N> &spot) const
        {
            return values_at<parameters_by_lane>(array, _block.parameter_step, spot);
        }
        template <size_t N>
        float *slopes_at(const Spot<N> &spot) const
        {
            return _block.slopes + spot.row * _block.lanes + spot.lane;
        }

        template <size_t N>
        Pack<N> prescaled(const Pack<N> &x) const
        {
            if (__builtin_expect(bits_of_float(_block.prescale) == bits_of_float(1.f), 1))
            {
                return x;
            }
            return pack_of<N>([&](size_t i) { return x[i] * splat(_block.prescale); });
        }

        template <size_t N>
        Pack<N> normalized(const Spot<N> &spot) const
        {
            Pack<N> x = prescaled(load_at(_block.input, spot));
            return spot.masked(pack_of<N>([&](size_t i) { return fma(x[i] - _centres[i], _scales[i], _shifts[i]); }));
        }

        template <size_t N>
        Pack<N> gamma_at(const Spot<N> &spot) const
        {
            return holds_parameters ? pack_of<N>([&](size_t i) { return _gamma[i]; })
                                    : spot.masked(of_parameters(_block.gamma, spot));
        }

        template <size_t N>
        Pack<N> preactivated(const Spot<N> &spot, const Pack<N> &xh, const Pack<N> &gamma) const
        {
            Pack<N> beta = of_parameters(_block.beta, spot);
            return pack_of<N>([&](size_t i) { return fma(xh[i], gamma[i], beta[i]); });
        }

        /// The incoming gradient, times the activation's slope.
        template <size_t N>
        Pack<N> sloped(const Spot<N> &spot, const Pack<N> &xh, const Pack<N> &gamma) const
        {
            Pack<N> dy = load_at(_block.incoming, spot);
            if (_block.slopes != nullptr)
            {
                Pack<N> slopes = load_pack<N>(slopes_at(spot));
                dy = pack_of<N>([&](size_t i) { return dy[i] * slopes[i]; });
            }
            else if (_block.ramp != nullptr)
            {
                Pack<N> z = preactivated(spot, xh, gamma);
                const Ramp &ramp = *_block.ramp;
                dy = pack_of<N>(
                    [&](size_t i)
                    {
                        const Bits is_inside = less(splat(ramp.low), z[i]) & ~less(splat(ramp.high), z[i]);
                        return select(is_inside, dy[i], dy[i] * splat(ramp.outside));
                    });
            }
            return spot.masked(dy);
        }

        /// output = r * h + addend
        template <size_t N>
        void write_output(const Spot<N> &spot, const Pack<N> &h) const
        {
            Pack<N> result = prescaled(pack_of<N>([&](size_t i) { return h[i] * _scales[i]; }));
            if (_block.addend.data != nullptr)
            {
                Pack<N> addend = load_at(_block.addend, spot);
                result = pack_of<N>([&](size_t i) { return result[i] + addend[i]; });
            }
            store_at(_block.output, spot, result);
        }

        const GradientBlock &_block;

    private:
        static uint32_t bits_of_float(float value) { return read<uint32_t>(&value); }

        Pack<Held> _centres;
        Pack<Held> _scales;
        Pack<Held> _shifts;
        Pack<Held> _gamma{};
    };

    template <size_t Held>
    struct Preactivating : Elements<Held>
    {
        using Elements<Held>::Elements;

        template <size_t N>
        void step(const Spot<N> &spot)
        {
            prefetch_at(this->_block.incoming, spot);
            store_at(this->slopes_at(spot), spot,
                     this->preactivated(spot, this->normalized(spot), this->gamma_at(spot)));
        }
    };

    /// While gamma is held, the sums are of dz and dz * xh, and serve both the group and the parameter.
    template <size_t Held>
    class Reducing : public Elements<Held>
    {
    public:
        Reducing(const GradientBlock &block, const Spot<Held> &first, RowTotals &totals)
            : Elements<Held>(block, first), _totals(totals)
        {
        }

        template <size_t N>
        void step(const Spot<N> &spot)
        {
            prefetch_at(_block.upcoming, spot);
            Pack<N> xh = this->normalized(spot);
            Pack<N> gamma = this->gamma_at(spot);
            Pack<N> dz = this->sloped(spot, xh, gamma);
            auto h = pack_of<N>([&](size_t i) { return dz[i] * gamma[i]; });
            for_each_index<N>(
                [&](size_t i)
                {
                    _first[i] = _first[i] + (holds_parameters ? dz[i] : h[i]);
                    _second[i] = fma(holds_parameters ? dz[i] : h[i], xh[i], _second[i]);
                });
            if constexpr (!holds_parameters)
            {
                add_to_parameters(spot, dz, xh);
            }
            if (_block.output.data != nullptr)
            {
                this->write_output(spot, h);
            }
        }

        void finish(const Spot<Held> &first)
        {
            if constexpr (groups_by_lane)
            {
                Pack<Held> gamma = first.masked(this->gamma_at(first));
                add_by_lane(_block.first_sums, _block.beta_sums, first, _first, gamma);
                add_by_lane(_block.second_sums, _block.gamma_sums, first, _second, gamma);
            }
            else
            {
                float sums[2];
                store_totals((_first[0] + _first[1]) + (_first[2] + _first[3]),
                             (_second[0] + _second[1]) + (_second[2] + _second[3]), sums, sums + 1);
                add_by_row(_block.first_sums, _block.beta_sums, first.row, sums[0]);
                add_by_row(_block.second_sums, _block.gamma_sums, first.row, sums[1]);
            }
        }

    private:
        using Elements<Held>::_block;

        template <size_t N>
        void add_to_parameters(const Spot<N> &spot, const Pack<N> &dz, const Pack<N> &xh)
        {
            const auto add = [&](float *pending, Vector &of_row, const auto &with_term)
            {
                if constexpr (parameters_by_lane)
                {
                    pending += spot.row * _block.pending_step + spot.lane;
                    for_each_index<N>([&](size_t i)
                                      { store(pending + i * width, with_term(i, load(pending + i * width))); });
                }
                else
                {
                    for_each_index<N>([&](size_t i) { of_row = with_term(i, of_row); });
                }
            };
            const size_t row = groups_by_lane ? spot.row : 0;
            if (_block.gamma_sums != nullptr)
            {
                add(_block.pending_gamma, _totals.gamma[row],
                    [&](size_t i, Vector sum) { return fma(dz[i], xh[i], sum); });
            }
            if (_block.beta_sums != nullptr)
            {
                add(_block.pending_beta, _totals.beta[row], [&](size_t i, Vector sum) { return sum + dz[i]; });
            }
        }

        void add_by_lane(double *of_groups, double *of_parameters, const Spot<Held> &first, const Pack<Held> &sums,
                         const Pack<Held> &gamma) const
        {
            if (of_groups != nullptr)
            {
                for_each_index<Held>(
                    [&](size_t i) {
                        add_to(of_groups + first.lane + i * width,
                               widen(holds_parameters ? sums[i] * gamma[i] : sums[i]));
                    });
            }
            if (holds_parameters && of_parameters != nullptr)
            {
                for_each_index<Held>([&](size_t i) { add_to(of_parameters + first.lane + i * width, widen(sums[i])); });
            }
        }

        void add_by_row(double *of_groups, double *of_parameters, size_t row, double sum) const
        {
            const size_t parameter = row * _block.parameter_step;
            if (of_groups != nullptr)
            {
                of_groups[row * _block.group_step] += holds_parameters ? sum * _block.gamma[parameter] : sum;
            }
            if (holds_parameters && of_parameters != nullptr)
            {
                of_parameters[parameter] += sum;
            }
        }

        RowTotals &_totals;
        Pack<Held> _first{};
        Pack<Held> _second{};
    };

    template <size_t Held>
    class Applying : public Elements<Held>
    {
    public:
        Applying(const GradientBlock &block, const Spot<Held> &first)
            : Elements<Held>(block, first), _means(this->of_groups(block.groups.means, first)),
              _bends(this->of_groups(block.groups.bends, first))
        {
        }

        template <size_t N>
        void step(const Spot<N> &spot)
        {
            const GradientBlock &block = this->_block;
            prefetch_at(block.upcoming, spot);
            Pack<N> xh = this->normalized(spot);
            Pack<N> gamma = this->gamma_at(spot);
            Pack<N> dz = this->sloped(spot, xh, gamma);
            if (__builtin_expect(block.takes_signs, 0))
            {
                Pack<N> thresholds = this->of_groups(block.groups.pivots, spot);
                Pack<N> x = load_at(block.input, spot);
                xh = pack_of<N>([&](size_t i) { return sign_from(thresholds[i], x[i]); });
            }
            this->write_output(
                spot, pack_of<N>([&](size_t i) { return fma(dz[i], gamma[i], fma(xh[i], _bends[i], _means[i])); }));
        }

    private:
        Pack<Held> _means;
        Pack<Held> _bends;
    };
};

// Each kernel copies its block, which no store can then alias.

template <GradientForm Form>
__attribute__((flatten)) void preactivate(const GradientBlock &given)
{
    const GradientBlock block = given;
    sweep<has_groups_by_lane(Form), Sweeps<Form>::template Preactivating>(block);
}

template <GradientForm Form>
__attribute__((flatten)) void reduce_gradients(const GradientBlock &given)
{
    const GradientBlock block = given;
    RowTotals totals;
    const bool has_totals =
        Form == GradientForm::GroupsByLane && (block.gamma_sums != nullptr || block.beta_sums != nullptr);
    for (size_t row = 0; has_totals && row != block.rows; ++row)
    {
        totals.gamma[row] = totals.beta[row] = splat(0.f);
    }
    sweep<has_groups_by_lane(Form), Sweeps<Form>::template Reducing>(block, totals);
    for (size_t row = 0; has_totals && row != block.rows; ++row)
    {
        float gamma;
        float beta;
        store_totals(totals.gamma[row], totals.beta[row], &gamma, &beta);
        block.gamma_sums != nullptr ? void(block.gamma_sums[row * block.parameter_step] += gamma) : void();
        block.beta_sums != nullptr ? void(block.beta_sums[row * block.parameter_step] += beta) : void();
    }
}

template <GradientForm Form>
__attribute__((flatten)) void apply_gradients(const GradientBlock &given)
{
    const GradientBlock block = given;
    sweep<has_groups_by_lane(Form), Sweeps<Form>::template Applying>(block);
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

template <bool IsByLane>
constexpr GradientKernels make_gradient_kernels()
{
    GradientKernels kernels{};
    kernels.measure[0] = measure_for_gradients<!IsByLane>;
    kernels.measure[1] = measure_for_gradients<IsByLane>;
    kernels.find_largest[0] = find_largest<!IsByLane>;
    kernels.find_largest[1] = find_largest<IsByLane>;
    kernels.derive = derive_for_gradients;
    kernels.take_slopes = take_slopes;
    for_each_index<num_gradient_forms>(
        [&](auto index)
        {
            constexpr auto form = GradientForm(index.value);
            kernels.preactivate[index.value] = preactivate<form>;
            kernels.reduce[index.value] = reduce_gradients<form>;
            kernels.apply[index.value] = apply_gradients<form>;
        });
    kernels.flush = flush_sums;
    kernels.total = total_sums;
    return kernels;
}

/// It is a template so that an extension, which does not name it, instantiates no kernel.
template <typename... Types>
constexpr GradientKernels gradient_kernels = make_gradient_kernels<sizeof...(Types) != 0>();
} // namespace
} // namespace normkit::cpu
