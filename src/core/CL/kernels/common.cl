// What every kernel needs: its arguments, and positions in its loops.
//
// The host defines the names in capitals that no file here does (Launch.h). Mesa's compilers put a struct in private
// memory if it is copied, and an array if its index is not constant. So structs go by pointer, and arrays are indexed
// only in REPEAT.

// A specialized program folds every test of a feature, and unrolls its loops so that arrays become registers. A general
// one does neither, and serves many layers.
#define ROLLED _Pragma("unroll 1")
#if IS_SPECIALIZED
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED ROLLED
#endif
#define BY_FOURS _Pragma("unroll 4")
#define REPEAT(index, count) UNROLLED for (uint index = 0; index < (count); ++index)

// Mesa inlines everything by itself. If Clang does so first, it turns a struct's first member into a cast of the whole,
// and Mesa then keeps the struct in private memory.
#if IS_SPECIALIZED && !IS_MESA
#define FUNCTION static inline __attribute__((always_inline))
#else
#define FUNCTION static
#endif

// Mesa's ordinary ones are long sequences. Its native ones are Vulkan's, whose error is specified and small enough
// here.
#if IS_MESA
#define EXP2 native_exp2
#define LOG2 native_log2
#else
#define EXP2 exp2
#define LOG2 log2
#endif

// normkit::Storage, plus one.
enum
{
    ABSENT,
    F32,
    F16,
    BF16,
    S8,
    U8,
    S16,
    U16
};

#define HAS(tensor) (tensor##_TYPE != ABSENT)

// For n up to 2^31, n / x is (mul_hi(n, y) + n) >> z. Below 2^15 it is also n * w >> (15 + z).
typedef uint4 Divisor;

// An index into each tensor, in elements. Tensors with the same strides share a component, which INPUT_INDEX and the
// like name. Its components have 32 bits unless a tensor needs more.
typedef POSITION Position;

// A kernel takes those of these that it uses, each as an argument of its own, and TAKE_ARGUMENTS gathers them.
typedef struct
{
    global uchar *data[NUM_BUFFERS];
    uint start[NUM_BUFFERS];
    float scale[NUM_BUFFERS]; // Of gamma and beta, normkit::Parameter; of the others, normkit::Encoding.
    float offset[NUM_BUFFERS];
    uchar8 features[NUM_FEATURE_VECTORS]; // In a general program.
    Divisor size[NUM_LOOPS];              // The inner loops and then the outer ones, fastest first.
    Position step[NUM_LOOPS];
    uint work_group; // Less any work-items that only pad it.
    uint zero;       // Which the compiler does not know.

    // Who takes which vectors, in normalize.cl.
    Divisor near;    // This many teams take turns among neighbouring work-items.
    Divisor members; // Of a team.
    uint teams;      // In a work-group.
    uint num_teams;
    uint length;     // A team's vectors.
    uint group_size; // Its elements, along. If IS_RAGGED, its vectors hold fewer.
    uint span;       // Those in one part.
    uint tiles;      // In one part.
    uint goes_backwards;

    // How lanes find their statistics and parameters.
    Divisor lanes_per_group;
    Divisor lanes_per_parameter;
    Divisor lane_period; // After this many lanes, both repeat.

    // The reduction.
    Divisor groups; // In a work-group.
    Divisor num_input_scales;
    uint rows_of_cells;
    float inverse_sample_size;
    float inverse_group_size;
    float magnification;  // The scale for elements whose squares underflow.
    uint epsilon_is_tiny; // Too small to outweigh such squares.

    // Partial moments, in a row for each part, in SCRATCH.
    uint partials_per_row;
    uint first_row_read;
    uint rows_read;
    float part_size; // In elements.
    float last_part_size;
    float inverse_part_size;
    float inverse_last_part_size;
    uint first_row_written;

    float inside; // These four are normkit::Deviation.
    float floor;
    float outside;
    float gain;
    float keep; // These three are normkit::RunningUpdate.
    float mean_weight;
    float variance_weight;
    float multiplier; // Of a multiplication.
    float activation_a;
    float activation_b;

    // A dynamic output.
    Divisor block_size;
    uint scales_per_work_group;
    uint num_scales;
    float largest_code;

    // A backward pass. The first four are places in SCRATCH, in maps and in pairs of floats.
    uint first_map;
    uint first_moments;
    uint read_records;
    uint written_records;
    uint rows_of_records;
    uint plane_cells;
    uint turns; // The blocks that a work-group takes.

    uint last_pixels; // The input's index of the vector of pixels that lies last in memory.

    // Local response normalization.
    uint num_work_items;
    uint before; // The window's reach.
    uint after;
    float coefficient;
    float kappa;
    float beta;
    float least_base; // Between these two, a base and its power are far from the ends of F32's range.
    float greatest_base;
    float root_fraction; // sqrt(coefficient) = root_fraction * 2^root_exponent.
    int root_exponent;
    float kappa_fraction; // kappa = kappa_fraction * 4^kappa_exponent.
    int kappa_exponent;
    float fourth_root; // Of the coefficient.
} Arguments;

// Opens every kernel, and declares `a`, through which the functions and the host's macros reach the arguments.
#define TAKE_ARGUMENTS                                                                                                 \
    Arguments arguments;                                                                                               \
    Arguments *const a = &arguments;                                                                                   \
    ASSIGNMENTS

// ELEMENT_AT is the address of the `index`-th element of `size` bytes. Mali and Adreno take several instructions for
// each 64-bit operation, so there all but the last addition have 32 bits. NVIDIA widens as it multiplies, for free, but
// adds a pointer's offset again for every access unless they were added as integers.
#if HAS_LARGE_BUFFERS
#define TAKE_BUFFER(buffer, pointer, offset) a->data[buffer] = (global uchar *)((size_t)(pointer) + (offset))
#define ELEMENT_AT(buffer, index, size) (a->data[buffer] + (size_t)(index) * (size))
#else
#define TAKE_BUFFER(buffer, pointer, offset) a->data[buffer] = (pointer), a->start[buffer] = (offset)
#define ELEMENT_AT(buffer, index, size) (a->data[buffer] + (a->start[buffer] + (index) * (uint)(size)))
#endif

// `n` must differ between work-items: Adreno's compiler is reported to crash on mul_hi of two uniform values.
FUNCTION uint quotient(uint n, Divisor divisor)
{
    return (mul_hi(n, divisor.y) + n) >> divisor.z;
}

// Returns the remainder, and leaves the quotient in `n`.
FUNCTION uint split_off(uint *n, Divisor divisor)
{
    const uint whole = *n;
    *n = quotient(whole, divisor);
    return whole - *n * divisor.x;
}

// For what counts within a work-group. On Mali, mul_hi takes a dozen instructions.
FUNCTION uint split_off_small(uint *n, Divisor divisor)
{
    const uint whole = *n;
    *n = whole * divisor.w >> (15 + divisor.z);
    return whole - *n * divisor.x;
}

// The `index`-th iteration of the loops from `first` to before `end`.
FUNCTION Position position_in(const Arguments *a, uint first, uint end, uint index)
{
    Position position = 0;
    REPEAT(loop, end - 1 - first)
    {
        position += (Position)split_off(&index, a->size[first + loop]) * a->step[first + loop];
    }
    return position + (Position)index * a->step[end - 1];
}

// Hides a value from Mesa, which would simplify (x + y) - x. `shape` gives a built-in function's name for its lanes.
#define FOR_ONE(name) name
#define OPAQUE_AS(shape, value) (IS_MESA ? shape(as_float)(shape(as_uint)(value) ^ a->zero) : (value))

// Unlike fmax, it keeps a NaN. It takes scalars and vectors.
#define AT_LEAST(value, least) ((value) <= (least) ? (least) : (value))
