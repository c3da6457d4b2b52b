#pragma once

/// @file
/// The kernels that are compiled once for each instruction set, as a table of plain functions.
///
/// Kernels take pointers, strides and counts. They hold no state, and know nothing of tensors or threads.

#include "src/core/plan/Pass.h"

namespace normkit::cpu
{
/// An enumerator as an index into `Kernels`.
template <typename Enum>
constexpr size_t at(Enum value)
{
    return static_cast<size_t>(value);
}

/// The floats in the widest vector. Arrays that are "padded" have this many to spare after their last element.
constexpr size_t max_width = 16;
/// The storage types that are floats come first.
constexpr size_t num_float_storages = at(Storage::S8);

/// Runs of contiguous elements, `stride` bytes apart.
struct Rows
{
    uint8_t *data;
    size_t stride;
};

/// x * scale + shift. Both arrays move on by `step` with each row.
struct Affine
{
    const float *scale;
    const float *shift;
    size_t step;
};

/// How a map's first and second `Affine` are indexed. The `Scale` forms read no shifts.
enum class Form
{
    RowThenRow,
    RowThenLane,
    Lane, ///< The first alone.
    LaneThenRow,
    RowThenRowScale,
    RowThenLaneScale,
    LaneScale,
    Unchanged
};
constexpr size_t num_affine_forms = at(Form::RowThenRowScale);
constexpr size_t num_forms = at(Form::Unchanged);

/// What a map does last to a value y, with its constants a and b and the element z of its second input.
enum class Finish
{
    None,
    Relu,
    Clamp,    ///< To [a, b].
    AddClamp, ///< y + z, clamped.
    Leaky,
    Swish,
    Gelu,
    // No kernel fuses those below with an affine form.
    Logistic,
    Tanh,
    SoftRelu,
    Elu,
    Abs,
    Square,
    Sqrt,
    Linear,
    HardSwish,
    // These are not activations.
    Add,        ///< y + z
    AddDecoded, ///< y + (z + b) * a
    Multiply    ///< y * z
};
constexpr size_t num_fused_finishes = at(Finish::Logistic);
constexpr size_t num_activations = at(Finish::Add);

constexpr bool is_clamp(Finish finish)
{
    return finish == Finish::None || finish == Finish::Relu || finish == Finish::Clamp;
}

/// Whether it takes an exponential.
constexpr bool is_long(Finish finish)
{
    return finish == Finish::Swish || finish == Finish::Gelu || finish == Finish::Logistic || finish == Finish::Tanh ||
           finish == Finish::SoftRelu || finish == Finish::Elu;
}

/// output = finish(second(first(input))), element by element. The output may be exactly either input.
struct Map
{
    Rows input;
    Rows other; ///< The second input, if the finish has one.
    Rows output;
    size_t lanes;
    size_t rows;
    Affine first;  ///< By lane, it must be padded if `lanes` is below `max_width`.
    Affine second; ///< Likewise.
    float a;
    float b;
    size_t ahead; ///< If not 0, the bytes from each input element to an address to prefetch.
    /// Writes around the caches, if the CPU can. Every output row must start and end at a multiple of 16 bytes, and
    /// the thread must call `end_streaming` before another reads them.
    bool streams;
};
using MapKernel = void (*)(const Map &);

/// Runs `kernel` on rows that are narrower than its vectors of `width`, through padded copies.
void map_narrow_rows(MapKernel kernel, const Map &map, size_t width, size_t input_size, size_t other_size,
                     size_t output_size);

/// What a sum adds up.
enum class Terms
{
    Squares, ///< x^2 alone.
    Raw,     ///< x and x^2.
    Shifted  ///< x - pivot and its square.
};
constexpr size_t num_terms = at(Terms::Shifted) + 1;

/// Rounding errors grow with the length of a chain of F32 additions, so no chain is much longer than 32. Two levels of
/// chains reach these limits; beyond them the caller adds in double.
constexpr size_t max_summed_lanes = 4096;
constexpr size_t max_summed_rows = 512;
/// A sum down the lanes takes rows this many at a time. Splitting it at multiples of this changes no bit.
constexpr size_t rows_per_chain = 16;

/// Sums for each row, which are stored, or for each lane, which are added to what is there. Rows narrower than a
/// vector must have `max_width` readable elements on either side, and then the arrays must be padded.
struct Summation
{
    Rows input;
    size_t lanes;
    size_t rows;
    const float *pivots;
    size_t pivot_step; ///< From row to row.
    float *sums;
    float *squares;
    Rows other;  ///< For the kernels that add it to the input first,
    Rows output; ///< and store that here, which may be exactly either.
};
using SumKernel = void (*)(const Summation &);

/// A variance is trusted if the squared distance from the pivot to the mean is at most this many variances. The
/// subtraction then magnifies the sums' worst rounding errors, about 1e-6, to no more than 8e-6 in the result.
constexpr float max_cancellation = 5.f;
/// A mean within this many deviations of 0 is folded into the shift, at an error of 3e-6 * gamma or less.
constexpr float max_folded_mean = 16.f;
/// Below this deviation, squares may have underflowed.
constexpr float min_deviation = 0x1p-40f;
/// Marks a group that `Settle` leaves to the caller.
constexpr float unsettled = -1.f;

/// Turns the statistics of ordinary groups into x * scale + shift. All arrays are padded.
struct Settle
{
    const float *first;  ///< The sums, or the given means. Null if the mean is the pivot.
    const float *second; ///< The sums of squares, or the given variances.
    const float *pivots; ///< Null for zeros.
    size_t count;
    float weight; ///< 1 / the number of terms, or 0 for given statistics.
    const Deviation *deviation;
    float *scale; ///< Receives `unsettled` for a group that F32 arithmetic would get wrong.
    float *shift;
};

/// The exponents of local response normalization that have their own kernels.
enum class Power
{
    Half,
    ThreeQuarters,
    One,
    Any
};
constexpr size_t num_powers = at(Power::Any) + 1;

/// One direction of a window.
struct Leg
{
    size_t taps = 1;
    size_t stride = 1; ///< In floats.
};

/// output = centre / (kappa + coefficient * S)^beta, where S sums the leg's taps or their squares. Centres and taps
/// are padded.
struct Respond
{
    const float *centres;
    const float *taps; ///< The first element's first.
    size_t stride;     ///< In floats from row to row, in both.
    Leg leg;
    bool squares_taps;
    Rows output;
    size_t lanes;
    size_t rows;
    const ResponseWindow *window;
    float lowest; ///< The range of kappa + coefficient * S that the caller trusts.
    float highest;
    size_t ahead; ///< The bytes from each output element to an address to prefetch.
};
/// Returns false if that range may have been left.
using RespondKernel = bool (*)(const Respond &);

/// Indexed by the enumerations above, with `Storage` first.
struct Kernels
{
    size_t width; ///< Floats in a vector.

    MapKernel fused[num_float_storages][num_forms][num_fused_finishes]; ///< Within one type. Some are null.
    MapKernel widen[num_storages][num_affine_forms];                    ///< To F32, with no finish.
    MapKernel requantize[num_storages][num_affine_forms];               ///< Within one 8-bit type, ending in `Linear`.
    MapKernel convert[num_float_storages];                              ///< To F32, unchanged.
    MapKernel narrow[num_storages];                                     ///< From F32: `RowThenRow`, then `Clamp`.
    MapKernel activate[num_activations];                                ///< Within F32.
    MapKernel add[num_float_storages];                                  ///< Within one type.
    MapKernel add_decoded[num_storages];                                ///< Adds that type to F32.
    MapKernel multiply[num_float_storages];                             ///< To F32.

    void (*end_streaming)();

    SumKernel sum_rows[num_storages][num_terms];
    SumKernel add_and_sum_rows[num_float_storages][num_terms]; ///< Not `Shifted`, nor for narrow rows.
    SumKernel sum_lanes[num_storages][num_terms];
    /// Returns whether every group is settled.
    bool (*settle)(const Settle &);
    /// Makes x * scale + shift into what it gives when `parameters` follow. Their step, 0 or 1, is along the arrays.
    void (*compose)(float *scale, float *shift, size_t count, const Affine &parameters);

    RespondKernel respond[num_float_storages][num_powers];
    RespondKernel sum_taps; ///< Stores S itself, in F32.
};
} // namespace normkit::cpu
