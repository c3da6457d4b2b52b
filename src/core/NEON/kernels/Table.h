#pragma once

/// @file
/// Instantiates the kernels for the instruction set whose header came first. A base path makes a whole table, and an
/// extension calls the functions here for the entries that it improves.

#include "src/core/NEON/Kernels.h"
#include "src/core/plan/Build.h"

// Packs and cursors stay in registers only if a kernel is inlined whole, and Clang's `flatten` reaches one level.
#ifdef __clang__
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)
#endif
#include "src/core/NEON/kernels/Bias.h"
#include "src/core/NEON/kernels/Gradients.h"
#include "src/core/NEON/kernels/Pixels.h"
#include "src/core/NEON/kernels/Quantization.h"
#include "src/core/NEON/kernels/SingleRow.h"
#include "src/core/NEON/kernels/Windows.h"
#ifdef NORMKIT_HAS_NEON_BANKS
#include "src/core/NEON/kernels/Bytes.h"
#endif
#if defined(NORMKIT_HAS_NEON_BANKS) && defined(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC)
#include "src/core/NEON/kernels/FastMath.h"
#endif
#ifdef __clang__
#pragma clang attribute pop
#endif

namespace normkit::cpu
{
namespace
{
template <typename T>
constexpr size_t storage_of = at(std::is_same_v<T, float>     ? Storage::F32
                                 : std::is_same_v<T, F16>     ? Storage::F16
                                 : std::is_same_v<T, BF16>    ? Storage::BF16
                                 : std::is_same_v<T, int8_t>  ? Storage::S8
                                 : std::is_same_v<T, uint8_t> ? Storage::U8
                                 : std::is_same_v<T, int16_t> ? Storage::S16
                                                              : Storage::U16);

/// Each fusion costs most of a kilobyte, so only those that models use are made. The rest take further passes over a
/// buffer in L1.
template <typename T>
constexpr bool is_fused(Form form, Centring centring, Epilogue last)
{
    const bool is_of_images = form == Form::Row || form == Form::Lane || form == Form::Packed;
    const bool is_plain = last == Epilogue::None;
    if (std::is_integral_v<T> && sizeof(T) > 1)
    {
        return is_plain && centring == Centring::Folded && form != Form::Packed;
    }
    if (!has_image_layers)
    {
        return is_plain && (form == Form::RowThenLane || form == Form::Row) &&
               (centring == Centring::Folded || sizeof(T) > 1);
    }
    if (last == Epilogue::Swish)
    {
        return std::is_same_v<T, float> && form == Form::Row && centring != Centring::None;
    }
    if (centring == Centring::None)
    {
        return is_plain && sizeof(T) > 1 && form != Form::Packed && form != Form::LaneThenRow;
    }
    if (sizeof(T) == 1 || (std::is_same_v<T, BF16> && (centring == Centring::Pivoted || form == Form::Packed)))
    {
        return sizeof(T) > 1 ? is_plain
                             : centring == Centring::Folded && (is_plain || (last == Epilogue::Clamp && is_of_images));
    }
    return is_plain || is_of_images ||
           (form == Form::RowThenLane && last >= Epilogue::Silu && centring == Centring::Folded) ||
           (form == Form::LaneThenRow && last == Epilogue::Gelu);
}

/// Calls `body(form, centring, epilogue)`, with each as a `Count`.
template <typename Body>
constexpr void for_each_fusion(const Body &body)
{
    for_each_index<num_forms * num_centrings * num_fused_epilogues>(
        [&](auto index)
        {
            constexpr size_t rest = index.value / num_fused_epilogues;
            body(Count<rest / num_centrings>{}, Count<rest % num_centrings>{},
                 Count<index.value % num_fused_epilogues>{});
        });
}

/// Whether a map between F32 and another type is made, beside those that `widen` has.
constexpr bool is_mixed(Form form, Centring centring)
{
    return has_image_layers && centring != Centring::Pivoted && form != Form::Packed && form != Form::LaneThenRow;
}

/// Calls `body(form, centring)`, with each as a `Count`.
template <typename Body>
constexpr void for_each_plain_map(const Body &body)
{
    for_each_index<num_forms * num_centrings>(
        [&](auto index) { body(Count<index.value / num_centrings>{}, Count<index.value % num_centrings>{}); });
}

/// The maps that write T from F32 or with more operands, and spare a step.
template <typename T>
constexpr void add_fused_operands(Kernels &kernels)
{
    for_each_plain_map(
        [&](auto form, auto centring)
        {
            using Scale = Scaler<Form(form.value), Centring(centring.value)>;
            if constexpr (is_mixed(Form(form.value), Centring(centring.value)))
            {
                kernels.from_floats[storage_of<T>][form.value][centring.value] = map<float, T, Scale, Epilogue::None>;
                if constexpr (!std::is_integral_v<T> && Form(form.value) == Form::RowThenLane)
                {
                    kernels.gated[storage_of<T>][form.value][centring.value] = map<T, T, Scale, Epilogue::Gated>;
                }
            }
        });
    if constexpr (has_image_layers && !std::is_integral_v<T>)
    {
        for_each_index<2>(
            [&](auto is_by_lane)
            {
                using Bias = Biaser<T, is_by_lane.value != 0>;
                kernels.add_bias[storage_of<T>][is_by_lane.value][0] = map<T, T, Bias, Epilogue::None>;
                kernels.add_bias[storage_of<T>][is_by_lane.value][1] = map<T, T, Bias, Epilogue::Add>;
            });
    }
    if constexpr (has_image_layers && !std::is_integral_v<T> && sizeof(T) == 2)
    {
        kernels.add_and_sum_lanes[storage_of<T>] = add_and_sum_lanes<T>;
        for_each_index<at(RowForm::CentredScalars)>(
            [&](auto form)
            {
                if constexpr (RowForm(form.value) != RowForm::OnePlusGamma)
                {
                    kernels.write_row_of_floats[storage_of<T>][form.value] =
                        write_row<float, float, RowForm(form.value), T>;
                }
            });
    }
    if constexpr (sizeof(T) == 1)
    {
        kernels.quantize_rows[storage_of<T>][0] = quantize_rows<T, std::is_unsigned_v<T>>;
        kernels.quantize_rows[storage_of<T>][1] = quantize_rows<T, true>;
    }
    if constexpr (is_built(Kind::Pixels))
    {
        kernels.pixel_width = width;
        kernels.normalize_pixels[storage_of<T>][0] = normalize_pixels<T, false>;
        kernels.normalize_pixels[storage_of<T>][1] = normalize_pixels<T, true>;
    }
}

/// The maps that write T. `OnlyShort` leaves out those with pivots or a long epilogue.
template <typename T, bool OnlyShort = false>
constexpr void add_writing_kernels(Kernels &kernels)
{
    for_each_fusion(
        [&](auto form, auto centring, auto last)
        {
            constexpr bool is_short = Centring(centring.value) != Centring::Pivoted && !is_long(Epilogue(last.value));
            if constexpr (is_fused<T>(Form(form.value), Centring(centring.value), Epilogue(last.value)) &&
                          (is_short || !OnlyShort))
            {
                kernels.fused[storage_of<T>][form.value][centring.value][last.value] =
                    map<T, T, Scaler<Form(form.value), Centring(centring.value)>, Epilogue(last.value)>;
            }
        });
    if constexpr (!OnlyShort)
    {
        add_fused_operands<T>(kernels);
    }
    kernels.narrow[storage_of<T>] = map<float, T, Scaler<Form::Row, Centring::Folded>, Epilogue::Clamp>;
    if constexpr (!std::is_integral_v<T>)
    {
        for_each_index<num_row_forms>(
            [&](auto index)
            {
                constexpr auto form = RowForm(index.value);
                using Narrow = std::conditional_t<follows_by_lane(form), T, float>;
                if constexpr (form != RowForm::CentredScalars || (has_image_layers && std::is_same_v<T, float>))
                {
                    kernels.write_row[storage_of<T>][0][index.value] = write_row<T, float, form>;
                    kernels.write_row[storage_of<T>][1][index.value] = write_row<T, Narrow, form>;
                }
            });
    }
}

/// The maps that take T to F32, as steps of what is not fused.
template <typename T>
constexpr void add_widening_kernels(Kernels &kernels)
{
    for_each_index<num_forms>(
        [&](auto form)
        {
            if constexpr (has_image_layers || Form(form.value) != Form::Packed)
            {
                kernels.widen[storage_of<T>][form.value] =
                    map<T, float, Scaler<Form(form.value), Centring::Folded>, Epilogue::None>;
            }
        });
    for_each_plain_map(
        [&](auto form, auto centring)
        {
            constexpr auto f = Form(form.value);
            constexpr auto c = Centring(centring.value);
            // An integer's zero point is its pivot, when it is multiplied by its channel's scale.
            if constexpr (std::is_integral_v<T> ? c != Centring::None && is_mixed(f, Centring::Folded) : is_mixed(f, c))
            {
                kernels.to_floats[storage_of<T>][form.value][centring.value] =
                    map<T, float, Scaler<f, c>, Epilogue::None>;
            }
        });
    kernels.convert[storage_of<T>] = map<T, float, Unscaled, Epilogue::None>;
    kernels.add_decoded[storage_of<T>] = map<float, float, Unscaled, Epilogue::AddDecoded, T>;
    if constexpr (!std::is_integral_v<T>)
    {
        kernels.decode[storage_of<T>] = map<T, float, Scaler<Form::Row, Centring::Pivoted>, Epilogue::None>;
        kernels.accumulate[storage_of<T>] = map<float, float, Unscaled, Epilogue::Add, T>;
        kernels.gate[storage_of<T>] = map<float, float, Unscaled, Epilogue::Gated, T>;
        if constexpr (has_image_layers)
        {
            kernels.gate_first[storage_of<T>] = map<T, float, Unscaled, Epilogue::Gated>;
        }
    }
}

/// The sums along rows that take no pivots, with or without a residual.
template <typename T, bool Adds>
constexpr void add_row_sums(Kernels &kernels)
{
    for_each_index<at(Terms::Shifted)>(
        [&](auto terms)
        {
            (Adds ? kernels.add_and_sum_rows : kernels.sum_rows)[storage_of<T>][terms.value] =
                sum_rows<T, Terms(terms.value), Adds>;
            if constexpr (!std::is_integral_v<T>)
            {
                kernels.sum_row[storage_of<T>][Adds][terms.value] = sum_row<T, Terms(terms.value), Adds>;
            }
        });
}

/// The sums that keep lanes apart, and take no pivots.
template <typename T>
constexpr void add_lane_sums(Kernels &kernels)
{
    kernels.sum_lanes[storage_of<T>][at(Terms::Squares)] = sum_lanes<T, Terms::Squares>;
    kernels.sum_lanes[storage_of<T>][at(Terms::Raw)] = sum_lanes<T, Terms::Raw>;
    if constexpr (has_image_layers)
    {
        kernels.sum_packed[storage_of<T>][at(Terms::Raw)] = sum_rows<T, Terms::Raw, false, true>;
    }
}

template <typename T>
constexpr void add_shifted_sums(Kernels &kernels)
{
    kernels.sum_rows[storage_of<T>][at(Terms::Shifted)] = sum_rows<T, Terms::Shifted>;
    kernels.sum_lanes[storage_of<T>][at(Terms::Shifted)] = sum_lanes<T, Terms::Shifted>;
    if constexpr (has_image_layers)
    {
        kernels.sum_packed[storage_of<T>][at(Terms::Shifted)] = sum_rows<T, Terms::Shifted, false, true>;
    }
    kernels.sample_rows[storage_of<T>] = sample_rows<T>;
}

/// Global response takes the L1 norm of floats, and a dynamic output their max norm.
template <typename T, bool IsMax>
constexpr void add_norm_kernels(Kernels &kernels)
{
    constexpr bool is_composed =
        IsMax ? is_built(Storage::S8) || is_built(Storage::U8) : is_built(Kind::GlobalResponse);
    if constexpr (is_built(Kind::L2) || (is_composed && std::is_same_v<T, float>))
    {
        kernels.norms[IsMax].rows[storage_of<T>] = measure_rows<T, IsMax>;
        kernels.norms[IsMax].lanes[storage_of<T>] = measure_lanes<T, IsMax>;
        kernels.norms[IsMax].narrow_rows = measure_narrow_rows<IsMax>;
        kernels.measure_row[IsMax] = measure_single_row<IsMax>;
    }
}

template <typename T>
constexpr void add_local_response_kernels(Kernels &kernels)
{
    for_each_index<num_powers>(
        [&](auto power)
        { kernels.divide_by_windows[storage_of<T>][power.value] = divide_by_windows<T, Power(power.value)>; });
    if constexpr (has_backward)
    {
        for_each_index<num_powers>([&](auto power)
                                   { kernels.divide_gradients[power.value] = divide_gradients<Power(power.value)>; });
        kernels.add_window_gradients[storage_of<T>] = add_window_gradients<T>;
    }
    kernels.sum_windows = sum_windows;
    kernels.sum_wide_windows = sum_wide_windows;
}

template <typename T>
constexpr void add_kernels(Kernels &kernels)
{
    add_writing_kernels<T>(kernels);
    add_widening_kernels<T>(kernels);
    add_row_sums<T, false>(kernels);
    add_lane_sums<T>(kernels);
    add_shifted_sums<T>(kernels);
    add_norm_kernels<T, false>(kernels);
    add_norm_kernels<T, true>(kernels);
    if constexpr (!std::is_integral_v<T>)
    {
        add_row_sums<T, true>(kernels);
        kernels.add[storage_of<T>] = map<T, T, Unscaled, Epilogue::Add>;
        if constexpr (is_built(Kind::Multiplication))
        {
            kernels.multiply[storage_of<T>] = map<T, float, Unscaled, Epilogue::Multiply>;
        }
        if constexpr (is_built(Kind::LocalResponse))
        {
            add_local_response_kernels<T>(kernels);
        }
    }
#ifdef NORMKIT_HAS_NEON_BANKS
    else
    {
        kernels.look_up = look_up;
    }
#endif
}

template <typename T>
constexpr void add_if_built(Kernels &kernels)
{
    if constexpr (is_built(Storage(storage_of<T>)))
    {
        add_kernels<T>(kernels);
    }
}

/// The table for the types given, which include `float`.
template <typename... Types>
constexpr Kernels make_kernels_for()
{
    Kernels kernels{};
    kernels.width = width;
    (add_if_built<Types>(kernels), ...);
    for_each_index<num_activations>(
        [&](auto index)
        {
            constexpr auto last = Epilogue(index.value);
            if constexpr (!is_clamp(last) && !takes_other(last))
            {
                kernels.activate[index.value] = map<float, float, Unscaled, last>;
            }
        });
    for_each_index<num_terms>([&](auto terms)
                              { kernels.sum_narrow_rows[terms.value] = sum_narrow_rows<Terms(terms.value)>; });
    kernels.end_streaming = end_streaming;
    kernels.derive = derive;
    kernels.compose = compose;
    kernels.repeat = repeat;
    if constexpr (has_backward)
    {
        kernels.gradients = &gradient_kernels<Types...>;
    }
    return kernels;
}

/// A path that the build leaves out gets an empty table. Neither it nor an extension, which does not call this,
/// instantiates any kernel.
template <bool IsBuilt, typename F32 = float>
constexpr Kernels make_kernels()
{
    if constexpr (IsBuilt)
    {
        return make_kernels_for<F32, F16, BF16, int8_t, uint8_t, int16_t, uint16_t>();
    }
    return {};
}
} // namespace
} // namespace normkit::cpu
