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

// ---- Maps: everything element-wise

/// x * scale + shift. Both arrays move on by `step` elements with each row. They are F32, or F16 for the fast maps.
struct Affine
{
    const void *scale;
    const void *shift;
    size_t step;
};

/// How a map's first `Affine`, and then its second if it has one, are indexed.
enum class Form
{
    Row,
    Lane,
    Packed, ///< Each row has `step` coefficients, 4 or 8, which repeat along it. It has `max_width` lanes or more.
    RowThenLane,
    LaneThenRow,
    Unchanged
};
constexpr size_t num_forms = at(Form::Unchanged);

constexpr bool starts_by_lane(Form form)
{
    return form == Form::Lane || form == Form::LaneThenRow;
}

/// How a map takes the mean away.
enum class Centring
{
    None,   ///< It reads no shifts.
    Folded, ///< The mean is part of the first shift.
    Pivoted ///< A pivot is subtracted first, which is exact where a shift would cancel.
};
constexpr size_t num_centrings = at(Centring::Pivoted) + 1;

/// What a map does last to a value y, with its constants a and b and the element z of its second input.
enum class Epilogue
{
    None,
    Relu,
    Clamp, ///< To [a, b].
    Leaky, ///< max(y, a * y)
    Silu,
    Gelu,
    AddClamp, ///< y + z, clamped.
    Swish,    ///< With a = 1, it is the precise SiLU.
    // No kernel fuses those below with an affine form.
    PreciseGelu,
    Logistic,
    Tanh,
    SoftRelu,
    Elu,
    Abs,
    Square,
    Sqrt,
    Linear,
    HardSwish,
    AnyLeaky, ///< y if it is positive, and else a * y.
    // These are not activations.
    Add,        ///< y + z
    AddDecoded, ///< y + (z + b) * a
    Multiply,   ///< y * z
    Gated       ///< y * SiLU(z)
};
constexpr size_t num_fused_epilogues = at(Epilogue::PreciseGelu);
constexpr size_t num_activations = at(Epilogue::Add);

constexpr bool is_clamp(Epilogue epilogue)
{
    return epilogue <= Epilogue::Clamp;
}

/// Whether it takes ten operations or more.
constexpr bool is_long(Epilogue epilogue)
{
    return epilogue == Epilogue::Silu || epilogue == Epilogue::Gelu || epilogue == Epilogue::Gated ||
           (epilogue >= Epilogue::Swish && epilogue <= Epilogue::Elu);
}

/// output = epilogue(second(first(input - pivot))), element by element. The output may be exactly either input.
/// Arrays by lane must be padded if there are fewer than `max_width` lanes, and packed ones always.
struct Map
{
    Rows input;
    Rows output;
    size_t lanes;
    size_t rows;
    Affine first{};
    const void *pivots = nullptr; ///< Indexed like `first`.
    Affine second{};
    Rows other{};     ///< The second input, if the epilogue has one.
    size_t ahead = 0; ///< If not 0, the bytes from each input element to an address to prefetch.
    float a = 0.f;
    float b = 0.f;
    /// Writes around the caches, if the CPU can. Every output row must start and end at a multiple of 16 bytes, and
    /// the thread must call `end_streaming` before another reads them.
    bool streams = false;
};
using MapKernel = void (*)(const Map &);

/// The elements in a map's vectors, and the bytes in an element of each of its arrays.
struct MapSizes
{
    uint8_t width;
    uint8_t input;
    uint8_t other; ///< 0 if it has none.
    uint8_t output;
    uint8_t coefficient;
};

/// Runs `kernel` on rows that are narrower than its vectors, through padded copies.
void map_narrow_rows(const Map &map, MapKernel kernel, MapSizes sizes);

// ---- Sums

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
constexpr size_t rows_per_chain = 32;
/// Chains of squares start from this in place of 0, so that none is ever subnormal: that costs Intel's cores a hundred
/// cycles an instruction.
constexpr float square_floor = 0x1p-105f;
/// A variance below this may be nothing but those floors.
constexpr float negligible_variance = 0x1p-98f;

/// Sums for each row, which are stored, or for each lane, which are added to what is there.
struct Summation
{
    Rows input;
    size_t lanes;
    size_t rows;
    float *sums;
    float *squares;
    float *pivots = nullptr;
    size_t step = 1; ///< Of the pivots, from row to row. A packed row has this many sums, and as many pivots.
    float floor = square_floor;
    Rows other{};     ///< For the kernels that add it to the input first,
    Rows output{};    ///< and store that here, which may be exactly either.
    size_t ahead = 0; ///< As in `Map`, for sums along F32 rows.
};
using SumKernel = void (*)(const Summation &);

/// How a pass that is not centred takes an L1 or a max norm, by the sum or the largest of |x - pivot|. The result goes
/// where the squares would, and NaN is the largest of all. Integers alone take a pivot, and the first stands for all.
struct NormKernels
{
    SumKernel rows[num_storages];
    SumKernel lanes[num_storages];
    SumKernel narrow_rows; ///< It takes no pivot.
};

// ---- Coefficients

/// A variance is trusted if the squared distance from the pivot to the mean is at most this many variances. The
/// subtraction then magnifies the sums' worst rounding errors, about 1e-6, to no more than 8e-6 in the result.
constexpr float max_cancellation = 5.f;
/// A mean within this many deviations of 0 is folded into the shift, at an error of 3e-6 * gamma or less.
constexpr float max_folded_mean = 16.f;
/// Below this deviation, the floors or the squares' underflow may matter.
constexpr float min_deviation = 0x1p-38f;
/// In place of a scale, these mark an *unresolved* group: one that cancels, or one that F32 cannot be trusted with.
constexpr float needs_new_sums = -1.f;
constexpr float out_of_range = -2.f;

/// What is asked of a measured group with a mean.
enum class Check
{
    Strict,  ///< If its squares underflow, it may be constant, and so its pivot must be its mean.
    Lenient, ///< A constant group would have its value as its pivot by now.
    Far      ///< As `Strict`, and it must be so far from 0 that it would certainly have failed without its pivot.
};

/// Turns the statistics of groups into (x - centre) * scale + shift. With fewer than `max_width` groups, all arrays are
/// padded.
struct Derivation
{
    const float *first;  ///< The sums, or the given means. Null if the mean is 0.
    const float *second; ///< The sums of squares, or the given variances.
    const float *pivots; ///< Null for zeros.
    size_t count;
    const Deviation *deviation;
    float *scale;
    float *shift;
    float *centres; ///< Written only if there are pivots or given means.
    float weight;   ///< 1 / the number of terms, or 0 for given statistics.
    Check check;
};

/// Each is true if it holds for any group.
struct alignas(4) Findings
{
    bool cancels;         ///< Its scale is `needs_new_sums`.
    bool is_out_of_range; ///< It is unresolved, whatever its pivot.
    bool has_centre;      ///< Its centre is not 0.

    bool is_unresolved() const { return cancels || is_out_of_range; }
};

/// Folds gamma and beta into coefficients. With fewer than `max_width` of them, all arrays are padded.
struct Composition
{
    const float *scale;
    const float *shift;
    const float *gamma;
    const float *beta;
    size_t count;
    void *new_scale; ///< These two may be the old ones, unless they are F16.
    void *new_shift;
    // The rest is for F16 coefficients, for which gamma and beta may both be null.
    const float *centres = nullptr; ///< Null for zeros.
    void *new_pivots = nullptr;
    /// With given statistics, what the results are to be divided by, and the epilogue then multiplies some by again.
    float divisor = 1.f;
    float reach = 0.f; ///< The most deviations that an element can be from its mean, or 0 if nothing limits that.
};

/// In place of an F16 scale, marks coefficients with which F16 arithmetic could miss its bound.
constexpr uint16_t unfit_for_halves = 0x7e00;

// ---- Single rows, whose arguments all travel in registers

struct RowSums
{
    float sum;
    float square;
};
/// The same bits as a `SumKernel` gives. `other` and `output` are as in `Summation`. One that adds nothing prefetches
/// an F32 row at `output`, unless that is the input.
using RowSumKernel = RowSums (*)(const void *input, size_t lanes, const void *other, void *output);

/// What follows a single row's normalization. The first three have no mean.
enum class RowForm
{
    Plain,
    Gamma,
    OnePlusGamma,
    Centred,
    CentredGammaAndBeta,
    CentredScalars ///< One gamma and one beta for the whole row.
};
constexpr size_t num_row_forms = at(RowForm::CentredScalars) + 1;

struct RowConstants;
/// The same bits as deriving and then mapping give. Returns false, and writes nothing, unless the row is ordinary.
using RowWriteKernel = bool (*)(const void *input, const RowConstants &, const void *gamma, void *output,
                                const void *beta, RowSums);

struct RowConstants
{
    Deviation deviation;
    float weight;
    float reach; ///< As in `Composition`.
    size_t lanes;
    RowWriteKernel write_in_floats; ///< For a kernel in F16 arithmetic whose parameters are not fit for it.
    size_t ahead = 0;               ///< As in `Map`.
};

// ---- Local response normalization

/// The exponents that have their own kernels.
enum class Power
{
    Half,
    ThreeQuarters,
    One,
    Any
};
constexpr size_t num_powers = at(Power::Any) + 1;

/// One direction of a window.
struct Taps
{
    size_t count = 1;
    size_t stride = 1; ///< In floats.
};

/// output = centre / (kappa + coefficient * S)^beta, where S sums the taps or their squares. Centres and terms are
/// padded.
struct WindowMap
{
    const float *centres;
    const float *terms; ///< The first element's first tap.
    size_t stride;      ///< In floats from row to row, in both.
    Taps taps;
    bool squares_terms;
    Rows output;
    size_t lanes;
    size_t rows;
    const ResponseWindow *window;
    float lowest; ///< The range of kappa + coefficient * S that the caller trusts.
    float highest;
    size_t ahead;           ///< The bytes from each output element to an address to prefetch.
    ptrdiff_t to_quotients; ///< In a backward pass, the floats from each centre to its quotient.
};
/// Returns false if that range may have been left.
using WindowKernel = bool (*)(const WindowMap &);

// ---- Dynamic quantization

/// Each F32 row's scale is its largest magnitude over `limit`, and its codes are x / scale + offset. Rows have
/// `max_width` lanes or more.
struct Quantization
{
    Rows input;
    Rows output;
    size_t lanes;
    size_t rows;
    float *scales;
    float limit;
    float offset;
};
using QuantizationKernel = void (*)(const Quantization &);

// ---- Pixels

/// Each `width` pixels give three vectors. In each lane of those, y = (2^23 + a byte - pivot) * scale + shift.
struct PixelRecipe
{
    uint32_t bytes[3][max_width]; ///< Counted from the first of the pixels.
    float pivots[3][max_width];
    float scales[3][max_width];
    float shifts[3][max_width];
};

/// Pixels come in batches of 4 * `width`. Up to `width` bytes past the last are read.
struct PixelMap
{
    const PixelRecipe *recipe;
    const uint8_t *input;
    size_t pixel_bytes;
    uint8_t *output;
    size_t plane_bytes; ///< From one plane to the next, if the output has planes.
    size_t batches;
};
using PixelKernel = void (*)(const PixelMap &);

// ---- The table

struct GradientKernels;

using FusedMaps = MapKernel[num_forms][num_centrings][num_fused_epilogues];
using PlainMaps = MapKernel[num_forms][num_centrings];
/// By whether gamma and beta have the input's type, rather than F32.
using RowWriteKernels = RowWriteKernel[2][num_row_forms];

/// F16 arithmetic, for `fast_math`. All are null on a CPU without it.
struct HalfKernels
{
    FusedMaps fused;
    RowWriteKernels write_row;
    MapKernel decode[2]; ///< F32 or F16 parameters to F16: `Row`, `Pivoted`.
    /// Makes F16 coefficients. `is_out_of_range` says whether any scale is `unfit_for_halves`.
    Findings (*compose)(const Composition &);
    /// Whether F32 or F16 parameters, `max_width` or more, are fit to follow by lane. Beta may be null.
    bool (*are_fit[2])(const void *gamma, const void *beta, size_t count);
};

/// Indexed by the enumerations above, with `Storage` first.
struct Kernels
{
    size_t width;       ///< Floats in the widest vector that any kernel uses.
    size_t pixel_width; ///< And in those of `normalize_pixels`, which an extension may inherit.

    /// Within one type. Any may be null: the drivers then take several steps, with the kernels that follow.
    FusedMaps fused[num_storages];
    MapKernel widen[num_storages][num_forms]; ///< To F32: `Folded`, with no epilogue.
    MapKernel convert[num_storages];          ///< To F32, unchanged.
    MapKernel decode[num_float_storages];     ///< To F32: `Row`, `Pivoted`.
    MapKernel narrow[num_storages];           ///< From F32: `Row`, `Folded`, then `Clamp`.
    MapKernel activate[num_activations];      ///< Within F32.
    MapKernel add[num_float_storages];        ///< Within one type.
    MapKernel add_decoded[num_storages];      ///< Adds that type to F32.
    MapKernel multiply[num_float_storages];   ///< To F32.
    MapKernel accumulate[num_float_storages]; ///< Adds that type to F32.
    MapKernel gate[num_float_storages];       ///< Gates F32 by that type.
    // Any of these may be null too.
    PlainMaps to_floats[num_storages];
    PlainMaps from_floats[num_storages];
    PlainMaps gated[num_float_storages];      ///< Within one type, the gate's included.
    MapKernel gate_first[num_float_storages]; ///< Gates that type by itself, to F32.
    /// Within one type, with a bias in `first.shift`. By whether it varies by lane, and whether a residual follows.
    MapKernel add_bias[num_float_storages][2][2];
    /// Replaces `max_width` or more bytes through a table of 256. Null where that is no faster than arithmetic.
    void (*look_up)(const uint8_t *input, uint8_t *output, size_t count, const uint8_t *table);
    void (*end_streaming)();

    // Rows have `max_width` lanes or more, unless a comment says otherwise.
    SumKernel sum_rows[num_storages][num_terms];
    SumKernel add_and_sum_rows[num_float_storages][num_terms]; ///< Not `Shifted`.
    SumKernel sum_packed[num_storages][num_terms];             ///< Not `Squares`.
    /// Fewer lanes than `width` need padded rows and arrays.
    SumKernel sum_lanes[num_storages][num_terms];
    /// `Raw`, after adding a bias, which is one row. The lanes are a multiple of `max_width`. Any may be null.
    SumKernel add_and_sum_lanes[num_float_storages];
    /// For dense F32 rows of fewer than `max_width` lanes, with room for `max_width` more rows in them and in the
    /// arrays. Multiples of that many rows of 2 to 4 lanes need no such room, except for `Raw`.
    /// `Shifted` writes the pivots: near each row's mean, and its value if it is constant.
    SumKernel sum_narrow_rows[num_terms];
    /// Writes as each row's pivot the mean of a few of its elements, which is its value if it is constant.
    SumKernel sample_rows[num_storages];
    NormKernels norms[2]; ///< By whether it is the max norm.

    Findings (*derive)(const Derivation &);
    void (*compose)(const Composition &);
    /// Writes each of `count` values `times` over. Both arrays are padded, and they do not overlap.
    void (*repeat)(const float *from, size_t count, size_t times, float *to);

    RowSumKernel sum_row[num_float_storages][2][2]; ///< By whether it adds, and whether it has a mean.
    RowSumKernel measure_row[2]; ///< The sum of squares that stands for an F32 row's L1 norm, or its max norm.
    RowWriteKernels write_row[num_float_storages]; ///< Any may be null.
    /// From F32, with F32 parameters. Any may be null.
    RowWriteKernel write_row_of_floats[num_float_storages][num_row_forms];

    HalfKernels halves;
    const GradientKernels *gradients; ///< Null in a build without backward passes.

    QuantizationKernel quantize_rows[num_storages][2]; ///< To 8 bits, by whether there is an offset.
    PixelKernel normalize_pixels[num_storages][2];     ///< By the output's type, and whether it has planes.

    WindowKernel divide_by_windows[num_float_storages][num_powers];
    WindowKernel sum_windows; ///< Stores S itself, in F32.
    /// The same in a time that does not grow with the taps, which are more than `max_width`. They are 1 float apart,
    /// and then the output is padded; or `max_width` or more, and then rows are one tap apart.
    WindowKernel sum_wide_windows;
    /// For one row, which is padded everywhere. With b = kappa + coefficient * S, it divides each quotient by b^beta
    /// in place, and stores in F32 that times centre / b. Both stay 0 where the centre and the quotient are.
    WindowKernel divide_gradients[num_powers];
    WindowKernel add_window_gradients[num_float_storages]; ///< quotient - 2 * coefficient * beta * centre * S
};
} // namespace normkit::cpu
