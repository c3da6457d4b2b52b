#pragma once

/// @file
/// The windowed kernels of local response normalization.

#include "src/core/NEON/kernels/Coefficients.h"

namespace normkit::cpu
{
namespace
{
/// An estimate of d^-beta that is off by a factor of u^beta is corrected by the Taylor series of u^-beta at 1: to the
/// first order, or the second where estimates are coarse. Made monic, the series takes one instruction less. The factor
/// that this leaves over is made up for by multiplying d by `prescale` beforehand, which is free.
template <Power P>
struct Correction
{
    static constexpr float beta = P == Power::Half ? 0.5f : 0.75f;
    static constexpr bool is_linear = estimate_bits >= 11;
    /// The leading coefficient's size, which is beta or beta * (beta + 1) / 2, to the power of -1 / beta.
    static constexpr float prescale = P == Power::Half            ? (is_linear ? 4.f : 7.11111111f)
                                      : P == Power::ThreeQuarters ? (is_linear ? 1.46752322f : 1.7535073f)
                                                                  : 1.f;

    /// u is a * b.
    static Vector of(Vector a, Vector b)
    {
        if constexpr (is_linear)
        {
            return fma(-a, b, splat((1 + beta) / beta));
        }
        else
        {
            const Vector u = a * b;
            return fma(u - splat(2 + 2 / (beta + 1)), u, splat((beta + 2) / beta));
        }
    }
};

/// x / (d / prescale)^beta within 5e-6, for d from 2^-60 to 2^60 and d^beta from 2^-45 to 2^45.
template <Power P>
inline Vector divide_by_power(Vector x, Vector d, Vector minus_beta)
{
    if constexpr (P == Power::Half)
    {
        const Vector root = rsqrt_estimate(d);
        return x * root * Correction<P>::of(d * root, root);
    }
    else if constexpr (P == Power::ThreeQuarters)
    {
        const Vector fourth_root = rsqrt_estimate(d * rsqrt_estimate(d));
        const Vector square = fourth_root * fourth_root;
        return x * fourth_root * square * Correction<P>::of(d * square, square);
    }
    else if constexpr (P == Power::One)
    {
        return quotient(x, d);
    }
    else
    {
        return x * exp2(log2(d) * minus_beta);
    }
}

/// The smallest normal float. It does for a window's squares what `square_floor` does for a group's.
constexpr float window_floor = 0x1p-126f;
#ifdef __x86_64__
constexpr bool slows_on_subnormals = true;
#else
constexpr bool slows_on_subnormals = false;
#endif

/// Sums the taps of N vectors of windows, or their squares.
template <size_t N>
inline Pack<N> window_sums(const float *first, size_t count, size_t stride, bool squares_terms)
{
    Cursor<const float> tap(first, stride * sizeof(float), N * width);
    Pack<N> sums = take<N, 2>(tap, Next{});
    if (squares_terms)
    {
        sums = pack_of<N>(
            [&](size_t i)
            { return slows_on_subnormals ? fma(sums[i], sums[i], splat(window_floor)) : sums[i] * sums[i]; });
        while (--count != 0)
        {
            next_row(tap);
            Pack<N> x = take<N, 0>(tap, Next{});
            sums = pack_of<N>([&](size_t i) { return fma(x[i], x[i], sums[i]); });
        }
        return sums;
    }
    while (--count != 0)
    {
        next_row(tap);
        Pack<N> x = take<N, 0>(tap, Next{});
        sums = pack_of<N>([&](size_t i) { return sums[i] + x[i]; });
    }
    return sums;
}

/// Stores `result.of(the windows' sums, their centres)` for the whole output.
template <typename Out, size_t Largest, typename Result>
inline void store_windows(const WindowMap &w, Result &result)
{
    // A narrow row is written through a whole vector.
    Out padded[width];
    Rows rows = w.output;
    const size_t narrow_lanes = w.lanes < width ? w.lanes : 0;
    const size_t lanes = narrow_lanes != 0 ? width : w.lanes;
    const size_t whole = lanes / width * width;
    const size_t taps = w.taps.count;
    const size_t stride = w.taps.stride;
    const size_t ahead = w.ahead;
    const bool squares_terms = w.squares_terms;
    Cursor<const float> centres(w.centres, w.stride * sizeof(float), whole);
    Cursor<const float> terms(w.terms, w.stride * sizeof(float), whole);
    Cursor<Out> output(narrow_lanes != 0 ? static_cast<void *>(padded) : rows.data, narrow_lanes != 0 ? 0 : rows.stride,
                       whole);
    const auto get = [&](auto size, auto where)
    {
        constexpr size_t n = size.value;
        prefetch_pack<n>(output.at, ahead);
        return result.of(window_sums<n>(visit(terms, where, n * width), taps, stride, squares_terms), centres, where);
    };
    const auto set = [&](auto where, const auto &y) { put<0>(output, where, y); };
    for (size_t row = 0, end = w.rows; row != end; ++row, next_row(centres, terms, output))
    {
        transform<Largest>(lanes, get, set);
        for (size_t lane = 0; lane != narrow_lanes; ++lane)
        {
            // Volatile, or this becomes a call to memcpy that every row must save its registers for.
            reinterpret_cast<volatile Out *>(rows.data + row * rows.stride)[lane] = padded[lane];
        }
    }
}

struct SumsThemselves
{
    template <size_t N, typename Where>
    static Pack<N> of(const Pack<N> &sums, Cursor<const float> & /*centres*/, Where /*where*/)
    {
        return sums;
    }
};

__attribute__((flatten)) inline bool sum_windows(const WindowMap &w)
{
    SumsThemselves result;
    store_windows<float, unroll>(w, result);
    return true;
}

/// A sum whose error does not grow with its length: short chains, which are added with Kahan's correction.
class RunningSum
{
public:
    /// The sum so far, plus `x`.
    Vector plus(Vector x) const { return _earlier + (_chain + x); }

    void add(Vector x)
    {
        _chain = _chain + x;
        if (--_left == 0)
        {
            const Vector sum = _earlier + _chain;
            _chain = _chain - (sum - _earlier);
            _earlier = sum;
            _left = chain_length;
        }
    }

private:
    static constexpr size_t chain_length = 8;

    Vector _earlier = splat(0.f);
    Vector _chain = splat(0.f);
    size_t _left = chain_length;
};

/// Each lane's sum with all the lanes below it, or above it.
template <bool IsUpwards>
inline Vector scan(Vector x)
{
    constexpr size_t levels = __builtin_ctz(width);
    NORMKIT_FOR_EACH(level, levels)
    {
        const uint32_t distance = 1U << level;
        const Bits source = IsUpwards ? lane_indices() - distance : lane_indices() + distance;
        x = x + from_bits(bits_of(permute(x, permutation(source % width))) & Bits(source < width));
    }
    return x;
}

/// Window sums for `steps` vectors that follow each other in the window's direction: as neighbours if it
/// `IsContiguous`, and otherwise one tap apart.
///
/// They are taken in blocks that are shorter than a window. Every window then has a part inside its block, which is a
/// sum from the block's end backwards, and a part beyond, which is a sum from there onwards. Nothing is subtracted, so
/// a large term does no harm to the windows that it is not in.
template <bool IsContiguous>
inline void slide_window(const WindowMap &w, const float *terms, float *sums, size_t steps)
{
    constexpr size_t taps_per_step = IsContiguous ? width : 1;
    const size_t stride = w.taps.stride;
    const size_t step = taps_per_step * stride;
    const size_t block = (w.taps.count - 1) / taps_per_step;
    const auto term = [&](size_t offset)
    {
        const Vector x = load(terms + offset);
        return w.squares_terms ? fma(x, x, splat(window_floor)) : x;
    };
    const auto continued = [](RunningSum &sum, Vector x, auto is_upwards)
    {
        const Vector scanned = IsContiguous ? scan<is_upwards.value != 0>(x) : x;
        const Vector result = sum.plus(scanned);
        constexpr uint32_t last = is_upwards.value != 0 ? width - 1 : 0;
        sum.add(IsContiguous ? permute(scanned, permutation(Bits{} + last)) : x);
        return result;
    };
    for (size_t first = 0; first < steps; first += block)
    {
        const size_t end = first + block < steps ? first + block : steps;
        RunningSum inside;
        for (size_t index = end; index-- != first;)
        {
            store(sums + index * step, continued(inside, term(index * step), Count<0>{}));
        }
        RunningSum beyond;
        const size_t reach = (w.taps.count - 1) * stride;
        for (size_t offset = end * step; offset < first * step + reach; offset += step)
        {
            const size_t left = first * step + reach - offset;
            const Bits is_before = IsContiguous && left < width ? ~lanes_from(left) : ~Bits{};
            continued(beyond, from_bits(bits_of(term(offset)) & is_before), Count<1>{});
        }
        for (size_t offset = first * step; offset != end * step; offset += step)
        {
            store(sums + offset, load(sums + offset) + continued(beyond, term(offset + reach), Count<1>{}));
        }
    }
}

__attribute__((flatten)) inline bool sum_wide_windows(const WindowMap &arguments)
{
    WindowMap w = arguments;
    auto *const sums = reinterpret_cast<float *>(w.output.data);
    if (w.taps.stride == 1)
    {
        for (size_t row = 0; row != w.rows; ++row)
        {
            slide_window<true>(w, w.terms + row * w.stride, sums + row * w.stride, (w.lanes + width - 1) / width);
        }
        return true;
    }
    for_each_vector(w.lanes, [&](size_t lane) { slide_window<false>(w, w.terms + lane, sums + lane, w.rows); });
    return true;
}

/// Divides by the windows' powers, and watches their range.
template <Power P>
class Quotients
{
public:
    explicit Quotients(const WindowMap &w)
        : _coefficient(splat(w.window->coefficient * prescale)), _kappa(splat(w.window->kappa * prescale)),
          _lowest(splat(w.lowest * prescale)), _minus_beta(splat(-w.window->beta)),
          _may_be_low(w.window->kappa < w.lowest)
    {
    }

    template <size_t N, typename Where>
    Pack<N> of(const Pack<N> &sums, Cursor<const float> &centres, Where where)
    {
        auto bases = pack_of<N>([&](size_t i) { return fma(sums[i], _coefficient, _kappa); });
        watch(bases);
        if constexpr (N == 8)
        {
            Pack<4> first = divide<0>(Pack<4>{bases[0], bases[1], bases[2], bases[3]}, centres, where);
            Pack<4> second = divide<1>(Pack<4>{bases[4], bases[5], bases[6], bases[7]}, centres, where);
            return {first[0], first[1], first[2], first[3], second[0], second[1], second[2], second[3]};
        }
        else
        {
            return divide<0>(bases, centres, where);
        }
    }

    /// What `Kernels::divide_gradients` does to N vectors.
    template <size_t N>
    void divide_gradients(const Pack<N> &sums, const float *centres, float *quotients, float *terms)
    {
        auto x = pack_of<N>([&](size_t i) { return load(centres + i * width); });
        auto incoming = pack_of<N>([&](size_t i) { return load(quotients + i * width); });
        // A margin's window may have anything in it.
        auto bases = pack_of<N>(
            [&](size_t i)
            {
                const auto is_present = Bits((bits_of(x[i]) | bits_of(incoming[i])) != 0);
                return select(is_present, fma(sums[i], _coefficient, _kappa), splat(prescale));
            });
        watch(bases);
        NORMKIT_FOR_EACH(i, N)
        {
            const Vector divided = divide_by_power<P>(incoming[i], bases[i], _minus_beta);
            store(quotients + i * width, divided);
            store(terms + i * width, divided * quotient(x[i] * splat(prescale), bases[i]));
        }
    }

    bool has_stayed_within(float highest) const { return !any(Bits(_highest > bits_of(splat(highest * prescale)))); }

private:
    static constexpr float prescale = Correction<P>::prescale;

    template <size_t N>
    void watch(const Pack<N> &bases)
    {
        // GCC compares and blends on x86-64, which is too slow for one chain through all the vectors.
        const auto higher = [](Bits a, Bits b) { return a > b ? a : b; };
        Bits top = bits_of(bases[0]);
        for_each_index<N - 1>([&](size_t i) { top = higher(top, bits_of(bases[i + 1])); });
        _highest = higher(_highest, top);
        if (_may_be_low)
        {
            // All ones is higher than any limit.
            for_each_index<N>([&](size_t i) { _highest |= less(bases[i], _lowest); });
        }
    }

    template <size_t B, size_t N, typename Where>
    Pack<N> divide(const Pack<N> &bases, Cursor<const float> &centres, Where where) const
    {
        Pack<N> x = take<N, B>(centres, where);
        auto y = pack_of<N>([&](size_t i) { return divide_by_power<P>(x[i], bases[i], _minus_beta); });
        finish(y);
        return y;
    }

    Vector _coefficient;
    Vector _kappa;
    Vector _lowest;
    Vector _minus_beta;
    bool _may_be_low;
    Bits _highest{}; ///< As unsigned integers, floats keep their order, and NaN is highest.
};

template <typename Out, Power P>
__attribute__((flatten)) bool divide_by_windows(const WindowMap &w)
{
    Quotients<P> result(w);
    store_windows<Out, P == Power::Any ? 4 : unroll>(w, result);
    return result.has_stayed_within(w.highest);
}

template <Power P>
__attribute__((flatten)) bool divide_gradients(const WindowMap &arguments)
{
    WindowMap w = arguments;
    Quotients<P> result(w);
    size_t done = 0;
    const auto divide = [&](auto size)
    {
        constexpr size_t n = size.value;
        float *const centres = const_cast<float *>(w.centres) + done;
        result.divide_gradients(window_sums<n>(w.terms + done, w.taps.count, w.taps.stride, w.squares_terms), centres,
                                centres + w.to_quotients, reinterpret_cast<float *>(w.output.data) + done);
        done += n * width;
    };
    for_each_pack<4>(w.lanes + width - 1, divide);
    return result.has_stayed_within(w.highest);
}

/// Adds to each quotient what its element loses through the windows that hold it.
struct WindowGradients
{
    template <size_t N, typename Where>
    Pack<N> of(const Pack<N> &sums, Cursor<const float> &centres, Where where) const
    {
        const float *const x = visit(centres, where, N * width);
        auto gradients = pack_of<N>(
            [&](size_t i) { return fma(load(x + i * width) * factor, sums[i], load(x + to_quotients + i * width)); });
        finish(gradients);
        return gradients;
    }

    Vector factor;
    ptrdiff_t to_quotients;
};

template <typename Out>
__attribute__((flatten)) bool add_window_gradients(const WindowMap &arguments)
{
    WindowMap w = arguments;
    w.squares_terms = false; // Which spares the code for it.
    WindowGradients result{splat(-2 * w.window->coefficient * w.window->beta), w.to_quotients};
    store_windows<Out, 4>(w, result);
    return true;
}
} // namespace
} // namespace normkit::cpu
